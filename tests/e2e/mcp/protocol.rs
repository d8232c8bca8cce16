//! Version negotiation, error handling and notifications.

use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::{
    add_stateless_meta, call_expecting_invalid_params, install_conformance_plugin, list_tool_names,
};
use crate::support::assert_contains;

#[test]
fn negotiates_each_protocol_revision() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let mut negotiate_version = |requested_version| {
        mcp.call_method("initialize", json!({ "protocolVersion": requested_version }))["result"]["protocolVersion"]
            .take()
    };
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        assert_eq!(negotiate_version(revision), revision);
    }
    assert_eq!(negotiate_version("1999-01-01"), "2025-11-25");

    let discovery =
        mcp.call_method("server/discover", add_stateless_meta(json!({})))["result"].take();
    assert_eq!(
        [&discovery["supportedVersions"][0], &discovery["resultType"]],
        ["2026-07-28", "complete"]
    );
    let mut future_params = add_stateless_meta(json!({}));
    future_params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let error = mcp.call_method("tools/list", future_params)["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]["supported"]),
        (&json!(-32022), &discovery["supportedVersions"])
    );
}

#[test]
fn keeps_connection_open_after_invalid_message() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let nested_json = "[".repeat(100_000);
    let oversized_line = format!("\"{}\"", "x".repeat(17 << 20));
    let oversized_batch =
        json!(vec![json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }); 33]).to_string();
    let lines = [
        ("{\"jsonrpc\":", -32700),
        (&nested_json, -32700),
        (&oversized_line, -32600),
        ("[]", -32600),
        ("7", -32600),
        (&oversized_batch, -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":"a","method":"resources/list"}"#, -32601),
        (
            r#"{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"list","arguments":1}}"#,
            -32602,
        ),
    ];
    for (line, code) in lines {
        mcp.write_line(line);
        assert_eq!(mcp.wait_for_message(|_| true)["error"]["code"], code, "{line:.80}");
    }
    mcp.write_line("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"method\":\"ping\"}\r\n\r");
    assert_eq!(
        mcp.wait_for_message(|_| true),
        json!({ "jsonrpc": "2.0", "id": "a", "result": {} })
    );
}

#[test]
fn names_invalid_arguments_in_errors() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    assert_contains(&call_expecting_invalid_params(&mut mcp, "lsit", json!({})), "lsit");
    assert_contains(&call_expecting_invalid_params(&mut mcp, "send_keys", json!({})), "`text`");
    assert_contains(
        &call_expecting_invalid_params(&mut mcp, "get_text", json!({ "lnies": 1 })),
        "lnies",
    );
    assert_contains(
        &call_expecting_invalid_params(&mut mcp, "get_text", json!({ "lines": "many" })),
        "lines",
    );

    assert_contains(
        &call_expecting_invalid_params(&mut mcp, "screenshot", json!({ "output": "a.png" })),
        "in the result",
    );
    witty.create_shell_tab();
    assert_contains(
        &mcp.call_tool("send_image", json!({ "pane": 1.0, "path": "no.png" })).to_string(),
        "no such file",
    );
    assert_contains(
        &mcp.call_tool("get_text", json!({ "lines": 0 })).to_string(),
        "`lines`: expected at least 1",
    );

    let failed_result = mcp.call_tool("get_text", json!({ "pane": 99 }));
    assert_eq!(failed_result["isError"], true);
    assert_contains(&failed_result["content"].to_string(), "99");
    let stateless_result = mcp
        .call_method("tools/call", add_stateless_meta(json!({ "name": "send_keys" })))["result"]
        .take();
    assert_eq!(stateless_result["isError"], true);
    assert_contains(&stateless_result["content"].to_string(), "`text`");
}

#[test]
fn responds_to_pending_requests_after_eof() {
    let witty = Sandbox::new();
    let build_call = |id, command| {
        let params =
            json!({ "name": "tab_create", "arguments": { "command": command, "wait": true } });
        json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
    };
    let output = witty.run_with_input(
        &["mcp"],
        json!([build_call(1, "echo one"), build_call(2, "echo two")]).to_string().as_bytes(),
    );
    let batch: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        [0, 1].map(|index| &batch[index]["result"]["content"][0]["text"]),
        ["exit_code=0\none\n", "exit_code=0\ntwo\n"]
    );
}

#[test]
fn notifies_clients_when_plugin_adds_tools() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let subscription = mcp.send_request(
        "subscriptions/listen",
        add_stateless_meta(json!({ "notifications": { "toolsListChanged": true } })),
    );
    mcp.wait_for_message(|message| message["method"] == "notifications/subscriptions/acknowledged");
    assert!(!list_tool_names(&mut mcp).contains(&"test_simple_text".into()));

    install_conformance_plugin(&witty);
    for id in [Value::Null, subscription.into()] {
        mcp.wait_for_message(|message| {
            message["method"] == "notifications/tools/list_changed"
                && message["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == id
        });
    }
    assert!(list_tool_names(&mut mcp).contains(&"test_simple_text".into()));
    assert_eq!(mcp.call_tool_json("test_simple_text", json!({})), json!({ "result": "sample" }));
    assert_eq!(mcp.call_tool_text("test_streaming_elicitation", json!({})), "one\ntwo");
    assert_eq!(
        mcp.call_tool("test_embedded_resource", json!({}))["content"][0]["resource"]["text"],
        "sample"
    );
}
