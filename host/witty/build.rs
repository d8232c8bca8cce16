//! Builds the bundled plugins from source, for the host executable to embed along with the SDK.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use witty_package::pack_plugin;

/// The plugins to compile first at run time. A plugin that a caller is waiting for precedes them.
const PRIORITY_PLUGINS: &[&str] = &["cli", "workspace", "agents"];

fn main() -> ExitCode {
    if let Err(error) = build_bundled_plugins() {
        eprintln!("cannot build the bundled plugins: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Returns the names of the plugins in `directory`, in compilation order.
fn list_bundled_plugins(directory: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.path().join("plugin.toml").exists() {
            names.push(entry.file_name().display().to_string());
        }
    }
    names.sort();
    names.sort_by_key(|name| {
        PRIORITY_PLUGINS
            .iter()
            .position(|priority_name| priority_name == name)
            .unwrap_or(PRIORITY_PLUGINS.len())
    });
    Ok(names)
}

fn build_bundled_plugins() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for source in ["plugins", "sdk", "wit", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    // A sibling of the host's profile directories, shared by all of them: cargo has locked those.
    let profile = output_directory
        .ancestors()
        .find(|directory| directory.ends_with("build"))
        .and_then(Path::parent);
    let target = profile.and_then(Path::parent).unwrap_or(&output_directory).join("plugins");

    let plugin_names = list_bundled_plugins(&root.join("plugins"))?;
    let packages: Vec<_> =
        plugin_names.iter().map(|name| format!("--package=witty-plugin-{name}")).collect();
    let target = format!("--target-dir={}", target.display());
    let arguments: Vec<_> = ["--profile=plugin", &target]
        .into_iter()
        .chain(packages.iter().map(|name| &**name))
        .collect();
    let modules = witty_package::build_modules(&root, &arguments)?;

    let mut bundled_entries = String::new();
    for name in &plugin_names {
        let file_name = format!("witty_plugin_{}.wasm", name.replace('-', "_"));
        let module = modules
            .iter()
            .find(|module| module.ends_with(&file_name))
            .ok_or(format!("cargo did not produce the module {file_name}"))?;
        let plugin_path = output_directory.join(name).with_extension("wasm");
        let package = pack_plugin(&root.join("plugins").join(name).join("plugin.toml"), module)?;
        fs::write(&plugin_path, package.wasm())?;
        bundled_entries += &format!("(include_bytes!({plugin_path:?}), {:?}),", package.sha256());
    }
    fs::write(output_directory.join("bundled.rs"), format!("&[{bundled_entries}]"))?;
    let mut sdk_entries = String::new();
    for directory in ["sdk", "wit"] {
        sdk_entries += &generate_source_entries(&root, directory.as_ref())?;
    }
    Ok(fs::write(output_directory.join("sdk_sources.rs"), format!("&[{sdk_entries}]"))?)
}

/// Returns a `(path, contents)` tuple expression for each source file at or below `path`.
fn generate_source_entries(root: &Path, path: &Path) -> io::Result<String> {
    let full_path = root.join(path);
    if full_path.is_dir() && !path.ends_with("target") {
        return fs::read_dir(full_path)?
            .map(|entry| generate_source_entries(root, &path.join(entry?.file_name())))
            .collect();
    }
    let is_source = path
        .extension()
        .is_some_and(|extension| extension == "rs" || extension == "toml" || extension == "wit");
    Ok(if is_source { format!("({path:?}, include_str!({full_path:?})),") } else { String::new() })
}
