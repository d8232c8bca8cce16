//! `witty plugin new` and `witty plugin build`, which need no server.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use witty_package::Manifest;
use witty_sys::files::with_path_context;

use super::arguments::list_native_commands;
use super::output::OutputFormat;

/// The path and contents of each file of a new plugin. `NAME` is replaced by the plugin's name.
const TEMPLATE_FILES: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("../../template/Cargo.toml.in")),
    ("plugin.toml", include_str!("../../template/plugin.toml")),
    ("src/lib.rs", include_str!("../../template/lib.rs.in")),
    ("tests/hello.rs", include_str!("../../template/hello.rs.in")),
    (".gitignore", "/target\n/*.wasm\n"),
];

/// The path and contents of each file of the SDK and the WIT, which are copied into a new plugin.
const SDK_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk_sources.rs"));

/// Creates the directory `name`, with the source of a plugin of that name.
pub fn create_plugin(name: &str, format: OutputFormat) -> Result<()> {
    Manifest::validate_name(name)?;
    let is_reserved = name == "help"
        || list_native_commands()
            .iter()
            .any(|command| command.name.split(' ').next() == Some(name));
    ensure!(
        !is_reserved,
        "invalid plugin name `{name}`: the name is reserved for a native command; choose another \
         name"
    );

    let directory = Path::new(name);
    fs::create_dir(directory).map_err(with_path_context("create", directory))?;
    for (path, contents) in TEMPLATE_FILES {
        write_source_file(&directory.join(path), &contents.replace("NAME", name))?;
    }
    for (path, contents) in SDK_SOURCES {
        write_source_file(&directory.join("witty").join(path), contents)?;
    }
    let instructions = format!(
        "Created {name}/. Next:\n  witty plugin build {name} -o {name}.wasm\n  \
         witty plugin install {name}.wasm\n  witty {name} hello\n"
    );
    format.print_result(&json!({ "folder": name }), &instructions)
}

/// Builds the plugin in `directory` with cargo, unless `wasm_path` is given, and packs the
/// component with its manifest into `output_path`.
pub fn build_plugin(
    directory: &Path,
    output_path: Option<PathBuf>,
    wasm_path: Option<PathBuf>,
    format: OutputFormat,
) -> Result<()> {
    let manifest_path = directory.join("plugin.toml");
    ensure!(
        manifest_path.is_file(),
        "the directory {} has no plugin.toml; run `witty plugin new NAME` to create a plugin",
        directory.display()
    );
    let wasm_path = match wasm_path {
        Some(path) => path,
        None => witty_package::build_modules(directory, &["--release", "--lib"])?.pop().context(
            "cargo produced no Wasm module; add `crate-type = [\"cdylib\"]` under [lib] in \
             Cargo.toml",
        )?,
    };
    let package = witty_package::pack_plugin(&manifest_path, &wasm_path)?;
    let name = &package.manifest.name;
    let output_path = output_path.unwrap_or_else(|| Path::new(name).with_extension("wasm"));
    fs::write(&output_path, package.wasm()).map_err(with_path_context("write", &output_path))?;
    let file = output_path.display().to_string();
    let result = json!({ "name": name, "file": file, "sha256": package.sha256() });
    format.print_result(&result, &format!("{file}\n"))
}

/// Writes `contents` to `path`, creating its missing ancestors.
fn write_source_file(path: &Path, contents: &str) -> Result<()> {
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory).map_err(with_path_context("create", directory))?;
    }
    Ok(fs::write(path, contents).map_err(with_path_context("write", path))?)
}
