//! The manifests of the plugins that are built into the executable.

use serde_json::{Value, json};
use witty_package::Package;

const BUNDLED_PLUGINS: &[(&[u8], &str)] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// Returns the declaration of every command of every bundled plugin, as JSON.
pub fn list_bundled_commands() -> Vec<Value> {
    let packages = BUNDLED_PLUGINS.iter().map(|plugin| Package::from_bundled(*plugin).unwrap());
    let commands = packages.flat_map(|package| package.manifest.commands);
    commands.map(|command| json!(command)).collect()
}
