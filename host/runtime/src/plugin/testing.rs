//! Plugin fixtures for unit tests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use witty_package::Package;

use super::{Limits, LoadDecision, PluginSpec};

/// Returns a plugin with all its capabilities granted. Its component contains only a manifest,
/// which has `name`, `version` and the other `members`.
pub fn create_spec(name: &str, version: &str, mut members: Value) -> PluginSpec {
    members["name"] = name.into();
    members["version"] = version.into();
    let section = format!("\x0ewitty-manifest{members}");
    let mut wasm = b"\0asm\x0d\0\x01\0".to_vec();
    // The id of a custom section, and its length as a two-byte LEB128.
    wasm.extend([0, section.len() as u8 | 0x80, (section.len() >> 7) as u8]);
    wasm.extend(section.bytes());
    let package = Package::from_bytes(wasm).unwrap();
    let timeout = Duration::from_secs(1);
    PluginSpec {
        load_decision: LoadDecision::Allowed(package.manifest.capabilities.clone()),
        package: Arc::new(package),
        path: None,
        settings: "{}".into(),
        limits: Limits { cpu_time: timeout, reply_timeout: timeout, memory_bytes: 1 << 20 },
        http_address: None,
    }
}

/// Returns the manifest members that declare the commands `names`.
pub fn declare_commands(names: &[&str]) -> Value {
    let commands = Vec::from_iter(names.iter().map(|name| json!({ "name": name, "help": "" })));
    json!({ "capabilities": { "commands": true }, "commands": commands })
}

/// Returns the manifest members that declare the service `name`.
pub fn declare_service(name: &str) -> Value {
    json!({ "capabilities": { "serve": [name] } })
}
