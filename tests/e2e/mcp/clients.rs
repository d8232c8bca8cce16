//! Interoperability with the official TypeScript and Python MCP clients.

use witty_testing::{Sandbox, find_witty, wait_for_output};

use super::start_http_server;

/// Runs a script that opens a pane per transport and revision, and prints each negotiated version.
fn assert_client_output(interpreter: &str, script: &str, expected: &[&str]) {
    let (sandbox, url, token) = start_http_server();
    // A desktop session sets this variable, but MCP clients do not pass it to the server.
    let sandbox: Sandbox = sandbox.with_env("XDG_RUNTIME_DIR", "/run/user/none");
    let mut client = sandbox.prepare_program(interpreter);
    client.arg(format!("{}/../../tests/e2e/mcp/{script}", env!("CARGO_MANIFEST_DIR")));
    let output = wait_for_output(client.arg(find_witty()).args([url, token]).spawn().unwrap());
    assert_eq!(output.stdout.lines().collect::<Vec<_>>(), expected, "{}", output.stderr);
    assert_eq!(sandbox.run_json(&["server", "status"])["panes"], expected.len());
}

const TRANSPORTS_AND_VERSIONS: [&str; 4] =
    ["stdio 2025-11-25", "stdio 2026-07-28", "http 2025-11-25", "http 2026-07-28"];

#[test]
fn connects_typescript_clients_to_running_server() {
    require_programs!("client-node");
    assert_client_output(
        "client-node",
        "client.cjs",
        &[&TRANSPORTS_AND_VERSIONS[..], &["stdio 1.x", "http 1.x"]].concat(),
    );
}

#[test]
fn connects_python_client_to_running_server() {
    require_programs!("client-python");
    assert_client_output("client-python", "client.py", &TRANSPORTS_AND_VERSIONS);
}
