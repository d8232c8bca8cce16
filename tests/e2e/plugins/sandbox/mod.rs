//! No plugin gains a permission through another plugin, a topic, a client or a file grant.

mod audit;
mod files;
mod keys;
mod management;
mod memory;
mod metadata;
mod redirect;
mod topics;

use std::sync::LazyLock;

use serde_json::Value;
use witty_testing::Sandbox;

use super::{build_package, format_minimal_manifest, read_audit_log};

/// The plugin in `tests/service-probe`.
static SERVICE_PROBE_WASM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let witty = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/service-probe");
    std::fs::read(witty.build_plugin(source)).unwrap()
});

/// Installs the service probe as the plugin and service `name`, and returns the install prompt.
/// `manifest_tail` continues its `[capabilities]` table.
fn install_service(witty: &Sandbox, name: &str, manifest_tail: &str) -> String {
    let manifest = format!(
        "{}[capabilities]\nserve = ['{name}']\n{manifest_tail}",
        format_minimal_manifest(name, 1)
    );
    build_package(witty, &SERVICE_PROBE_WASM, &manifest);
    let result = witty.run(&["plugin", "install", "packed.wasm", "--yes"]);
    assert_eq!(result.exit_code, 0, "{result:#?}");
    result.stderr
}

fn read_user_audit_log(witty: &Sandbox) -> Vec<Value> {
    read_audit_log(witty.get_path(".local/state/witty/audit.jsonl"))
}
