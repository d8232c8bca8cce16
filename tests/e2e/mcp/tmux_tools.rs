//! Tests of the MCP tools that `--toolset tmux` selects.

use serde_json::json;
use witty_testing::Sandbox;

use super::{call_expecting_invalid_params, list_tool_names};
use crate::support::assert_contains;

#[test]
fn creates_controls_and_kills_session() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&["--toolset", "tmux"]);
    assert_eq!(
        list_tool_names(&mut mcp),
        ["status", "new_session", "send_keys", "capture_pane", "list_sessions", "kill_session"]
    );
    assert_eq!(
        mcp.call_tool_json("status", json!({}))["socket"],
        witty.run_json(&["server", "status"])["socket"]
    );
    assert_eq!(mcp.call_tool_text("list_sessions", json!({})), "[]");

    mcp.call_tool_text(
        "new_session",
        json!({ "name": "dev-server", "command": "stty -echo; seq 300; cat;" }),
    );
    let pane = witty.run_json(&["list", "panes", "--all"])[0]["id"].to_string();
    witty.wait(&pane, "300");
    mcp.call_tool_text(
        "send_keys",
        json!({ "session": "dev-server", "keys": "-l Enter;", "enter": false }),
    );
    mcp.call_tool_text("send_keys", json!({ "session": "dev-server", "keys": "C-c" }));
    witty.wait(&pane, "C-c");
    let mut capture_pane = |lines| {
        mcp.call_tool_json("capture_pane", json!({ "session": "dev-server", "lines": lines }))["output"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(capture_pane(Some(2)), "300\n-l Enter;C-c\n");
    assert_eq!(capture_pane(None).lines().count(), 200);
    let session_entry = mcp.call_tool_json("list_sessions", json!({}))["sessions"][0].take();
    assert_eq!(
        (&session_entry["name"], &session_entry["windows"]),
        (&json!("dev-server"), &json!(1))
    );

    let mut kill_session =
        |session| mcp.call_tool("kill_session", json!({ "session": session }))["isError"] == false;
    assert_eq!(["dev", "dev-server", "dev-server"].map(&mut kill_session), [false, true, false]);
}

#[test]
fn rejects_invalid_name_and_line_count() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&["--toolset", "tmux"]);
    for name in ["", "a b", "a:b", "é", &"x".repeat(65)] {
        assert_contains(
            &call_expecting_invalid_params(&mut mcp, "new_session", json!({ "name": name })),
            "1 to 64",
        );
    }
    for lines in [0, 2001] {
        assert_contains(
            &call_expecting_invalid_params(
                &mut mcp,
                "capture_pane",
                json!({ "session": "a", "lines": lines }),
            ),
            "1 to 2000",
        );
    }
    mcp.call_tool_text("new_session", json!({ "name": "x".repeat(64) }));
    mcp.call_tool_text("capture_pane", json!({ "session": "x".repeat(64), "lines": 2000 }));
}
