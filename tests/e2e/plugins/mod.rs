//! Tests of the plugin runtime and the bundled plugins.

mod authoring;
mod cache;
mod capabilities;
mod dashboard;
mod examples;
mod faults;
mod lifecycle;
mod limits;
mod notifications;
mod palette;
mod pane_rules;
mod policy;
mod released_api;
mod sandbox;
mod skill;

use std::path::PathBuf;
use std::process::ChildStdout;
use std::sync::LazyLock;

use serde_json::Value;
use witty_testing::{ChildGuard, Sandbox};

use crate::support::{TimeoutLines, TimeoutReader, read_lines, wait_for_status};

const PLUGIN_DIRECTORY: &str = ".local/share/witty/plugins";

/// The plugin in `tests/probe`.
static PROBE_WASM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let witty = Sandbox::new();
    std::fs::read(witty.build_plugin(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/probe")))
        .unwrap()
});

/// The `wake_body` of a component that does nothing.
const EMPTY_WAKE_BODY: &str = "";

/// Returns a sandbox with the probe installed, and `settings` under `[plugins.probe]`.
fn create_sandbox_with_probe(settings: &str) -> Sandbox {
    let witty = Sandbox::new();
    install_probe(&witty, settings);
    witty
}

fn install_probe(witty: &Sandbox, settings: &str) {
    witty.write_config(&format!("[plugins.probe]\n{settings}"));
    witty.write_file("probe.wasm", &*PROBE_WASM);
    witty.ok(&["plugin", "install", "probe.wasm", "--yes"]);
}

/// Returns a component with `imports`, whose `wake` export runs the instructions `wake_body`.
fn build_component(imports: &str, wake_body: &str) -> Vec<u8> {
    let text = format!(
        r#"(component {imports}
            (core module $code
                (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 8)
                (func (export "wake") (param i32 i32) {wake_body}))
            (core instance $running (instantiate $code))
            (func (export "wake") (param "tokens" (list u32)) (canon lift (core func $running "wake")
                (memory (core memory $running "memory")) (realloc (core func $running "realloc")))))"#
    );
    wat::parse_str(text).unwrap()
}

/// Builds `packed.wasm` from `wasm` and `manifest`, and returns its path.
fn build_package(witty: &Sandbox, wasm: &[u8], manifest: &str) -> PathBuf {
    witty.write_file("source/plugin.toml", manifest);
    witty.write_file("source/code.wasm", wasm);
    witty.get_path(&witty.ok(&[
        "plugin",
        "build",
        "source",
        "--wasm",
        "source/code.wasm",
        "-o",
        "packed.wasm",
    ]))
}

fn format_minimal_manifest(name: &str, version: u32) -> String {
    format!("name = '{name}'\nversion = '{version}'\n")
}

/// Returns the version and state of each plugin called `name`.
fn list_plugin_states(witty: &Sandbox, name: &str) -> Vec<String> {
    let plugins = witty.run_json(&["plugin", "list"]);
    let matching_plugins =
        plugins.as_array().unwrap().iter().filter(|plugin| plugin["name"] == name);
    matching_plugins
        .map(|plugin| {
            format!("{} {}", plugin["version"].as_str().unwrap(), plugin["state"].as_str().unwrap())
        })
        .collect()
}

/// Spawns a command and waits for its line `ready`. Returns the process and its remaining lines.
fn spawn_until_ready(
    witty: &Sandbox,
    arguments: &[&str],
) -> (ChildGuard, TimeoutLines<ChildStdout>) {
    let mut process = ChildGuard(witty.spawn(arguments));
    let mut lines = read_lines(process.0.stdout.take().unwrap());
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    (process, lines)
}

/// Waits until `process` exits with code 1, and returns its stderr.
fn wait_for_failure(mut process: ChildGuard) -> String {
    assert_eq!(wait_for_status(&mut process.0).code(), Some(1));
    std::io::read_to_string(TimeoutReader(process.0.stderr.take().unwrap())).unwrap()
}

fn read_audit_log(path: PathBuf) -> Vec<Value> {
    std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
