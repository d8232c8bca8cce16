//! Builds a plugin package from its source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};

use crate::file::MANIFEST_SECTION;
use crate::{Manifest, Package};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// The custom section in which the SDK stores the command declarations, as concatenated JSON.
const COMMANDS_SECTION: &str = "witty-commands";

/// An error from building or packaging a plugin.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the error messages document the variants")]
pub enum BuildError {
    #[error(
        "the Rust target {WASM_TARGET} is not installed; run `rustup target add {WASM_TARGET}`"
    )]
    MissingTarget,
    #[error("cannot run cargo: {0}")]
    Cargo(io::Error),
    #[error("cannot build the plugin: cargo failed")]
    CargoFailed,
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
}

/// Runs `cargo build ARGUMENTS` for Wasm in `directory`, and returns the paths of the modules.
pub fn build_modules(directory: &Path, arguments: &[&str]) -> Result<Vec<PathBuf>, BuildError> {
    // Cargo reports a missing target too, but only among the errors of every dependency.
    if !has_target(directory) {
        return Err(BuildError::MissingTarget);
    }
    let mut cargo_command = Command::new("cargo");
    // A build script inherits these variables from the native build; they do not apply to Wasm.
    for name in
        ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"]
    {
        cargo_command.env_remove(name);
    }
    let output = cargo_command
        .args(["build", "--target", WASM_TARGET, "--message-format", "json-render-diagnostics"])
        .args(arguments)
        .current_dir(directory)
        .stderr(Stdio::inherit())
        .output()
        .map_err(BuildError::Cargo)?;
    if !output.status.success() {
        return Err(BuildError::CargoFailed);
    }

    #[derive(serde::Deserialize)]
    struct CargoMessage {
        #[serde(default)]
        filenames: Vec<PathBuf>,
    }
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<CargoMessage>();
    let files = messages.map_while(Result::ok).flat_map(|message| message.filenames);
    Ok(files.filter(|file| file.extension().is_some_and(|extension| extension == "wasm")).collect())
}

fn has_target(directory: &Path) -> bool {
    let mut rustc_command = Command::new("rustc");
    rustc_command.args(["--print=target-libdir", "--target", WASM_TARGET]).current_dir(directory);
    rustc_command
        .output()
        .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
}

/// Creates a package from a `plugin.toml` and either a component or a `wit-bindgen` core module.
pub fn pack_plugin(manifest_file: &Path, wasm_file: &Path) -> Result<Package, BuildError> {
    fn with_file_context<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> BuildError {
        move |cause| BuildError::File { path: path.to_owned(), cause: format!("{cause:#}") }
    }
    let text = fs::read_to_string(manifest_file).map_err(with_file_context(manifest_file))?;
    let mut manifest: Manifest = toml::from_str(&text).map_err(with_file_context(manifest_file))?;
    let files_directory = manifest_file.with_file_name("files");
    if files_directory.is_dir() {
        read_files(&files_directory, "", &mut manifest.panes.files)
            .map_err(with_file_context(&files_directory))?;
    }
    let mut wasm = fs::read(wasm_file).map_err(with_file_context(wasm_file))?;

    for payload in Parser::new(0).parse_all(&wasm) {
        if let Payload::CustomSection(section) = payload.map_err(with_file_context(wasm_file))?
            && section.name() == COMMANDS_SECTION
        {
            for command in serde_json::Deserializer::from_slice(section.data()).into_iter() {
                manifest.commands.push(command.map_err(with_file_context(wasm_file))?);
            }
        }
    }
    manifest.commands.sort_by(|a, b| a.name.cmp(&b.name));
    manifest.validate().map_err(with_file_context(manifest_file))?;

    if Parser::is_core_wasm(&wasm) {
        let mut encoder = wit_component::ComponentEncoder::default();
        let component = encoder.validate(true).module(&wasm).and_then(|encoder| encoder.encode());
        wasm = component.map_err(with_file_context(wasm_file))?;
    }
    let json = serde_json::to_vec(&manifest).expect("a manifest always serializes to JSON");
    CustomSection { name: MANIFEST_SECTION.into(), data: json.into() }
        .append_to_component(&mut wasm);
    Package::from_bytes(wasm).map_err(with_file_context(wasm_file))
}

/// Adds every file under `directory` to `files`, keyed by `prefix` plus its relative path.
fn read_files(
    directory: &Path,
    prefix: &str,
    files: &mut BTreeMap<String, String>,
) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            read_files(&entry.path(), &format!("{name}/"), files)?;
        } else {
            files.insert(name, fs::read_to_string(entry.path())?);
        }
    }
    Ok(())
}
