//! Compatibility with the tools that the Attyx and amux manuals document.

use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::{list_tool_names, list_tools};
use crate::agents::turns;
use crate::support::assert_contains;

/// Each tool and its arguments. A `*` marks a required argument.
const EXPECTED_SIGNATURES: &str = "
    list session; list_tabs session; list_panes session; list_agents pane session;
    split_close pane session; split_rotate pane session; split_zoom pane session;
    get_text pane lines since cursor_only session; send_keys text* pane session;
    send_image path data filename pane session;
    agent_send pane* text* wait capture tokens timeout session;
    agent_await pane* state timeout session; agent_read pane* offset session;
    focus direction* session; scroll to* session; tab_create command wait session;
    split direction* command wait session; tab_close tab session; tab_select index* session;
    tab_rename name* tab session; tab_switch direction* session; tab_move direction* session;
    config_reload; session_list; session_create name cwd background; session_kill session_id*;
    session_switch session_id*; session_rename name* session_id;
    amux_shell name* command* timeout; amux_send_keys name* keys; amux_read name* full;
    amux_kill name*; amux_list";

fn list_pane_ids(witty: &Sandbox) -> Vec<String> {
    witty
        .run_json(&["list", "panes"])
        .as_array()
        .unwrap()
        .iter()
        .map(|pane| pane["id"].to_string())
        .collect()
}

#[test]
fn lists_expected_tools_with_arguments_and_defaults() {
    let witty = Sandbox::new();
    let tools = list_tools(&mut witty.connect_mcp(&[]));
    let find_tool = |name: &str| {
        tools.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("{name}"))
    };
    for signature in EXPECTED_SIGNATURES.split(';') {
        let mut words = signature.split_whitespace();
        let schema = &find_tool(words.next().unwrap())["inputSchema"];
        let required_names = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        assert_eq!(required_names.len(), signature.matches('*').count(), "{signature}");
        for word in words {
            let name = word.trim_end_matches('*');
            assert!(schema["properties"][name].is_object(), "{name} of {signature}");
            assert_eq!(
                required_names.contains(&name.into()),
                word != name,
                "{name} of {signature}"
            );
        }
    }
    let get_default = |name, argument: &str| {
        find_tool(name)["inputSchema"]["properties"][argument]["default"].to_string()
    };
    assert_eq!(
        ["wait", "capture", "timeout"].map(|argument| get_default("agent_send", argument)),
        ["true", "true", "600"]
    );
    assert_eq!(
        [get_default("agent_await", "state"), get_default("amux_shell", "timeout")],
        ["\"idle\"", "5"]
    );
    assert_eq!(find_tool("get_text")["annotations"]["readOnlyHint"], true);
    assert_eq!(find_tool("session_kill")["annotations"]["destructiveHint"], true);
    assert_eq!(find_tool("pane_info")["outputSchema"]["properties"]["id"]["type"], "integer");
}

#[test]
fn limits_tool_list_size_and_omits_human_commands() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let definitions: String = list_tools(&mut mcp)
        .iter()
        .map(|tool| format!("{}{}{}", tool["name"], tool["description"], tool["inputSchema"]))
        .collect();
    assert!(definitions.len() < 24_000, "{} bytes", definitions.len());
    for cli_phrase in ["standard input", " -p", " -s"] {
        assert!(!definitions.contains(cli_phrase), "{cli_phrase:?} in {definitions}");
    }
    for name in list_tool_names(&mut mcp) {
        assert!(
            !["plugin", "server", "mcp", "skill", "watch", "agent_install"]
                .iter()
                .any(|prefix| name.starts_with(prefix)),
            "{name}"
        );
    }
}

#[test]
fn creates_controls_and_reads_panes() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let first_pane: u32 = mcp.call_tool_text("tab_create", json!({})).parse().unwrap();
    mcp.call_tool_text("wait", json!({ "pane": first_pane, "regex": r"^\$ $" }));
    let cursor =
        mcp.call_tool_json("get_text", json!({ "pane": first_pane, "since": "" }))["cursor"].take();
    mcp.call_tool_text(
        "send_keys",
        json!({ "pane": first_pane, "text": "echo $((6*7)){Enter}", "wait_for": r"42\n?" }),
    );
    let incremental_read: Value = serde_json::from_str(
        &mcp.call_tool_text("get_text", json!({ "pane": first_pane, "since": cursor })),
    )
    .unwrap();
    assert_contains(incremental_read["text"].as_str().unwrap(), "42");

    let failed_result = mcp.call_tool(
        "split",
        json!({ "direction": "vertical", "command": "echo out; exit 3", "wait": true }),
    );
    assert_eq!(
        (&failed_result["isError"], &failed_result["content"][0]["text"]),
        (&json!(true), &json!("exit_code=3\nout\n"))
    );
    assert_contains(
        &mcp.call_tool_text(
            "wait",
            json!({ "pane": first_pane, "text": "never", "timeout": 0.01 }),
        ),
        "exit_code=3",
    );

    let second_pane: u32 = mcp
        .call_tool_text(
            "split",
            json!({ "direction": "horizontal", "pane": first_pane, "command": "cat" }),
        )
        .parse()
        .unwrap();
    mcp.call_tool_text(
        "send_image",
        json!({ "pane": second_pane, "data": "aGk=", "filename": "../a b.png" }),
    );
    let path = witty.wait(&second_pane.to_string(), r"a_b\.png");
    assert_eq!(std::fs::read_to_string(path.trim().trim_matches('\'')).unwrap(), "hi");
    let image = mcp.call_tool("screenshot", json!({ "pane": first_pane }))["content"].take();
    assert_contains(&image.to_string(), r#""data":"iVBORw0KGgo"#);
    for (tool, arguments) in [
        ("scroll", json!({ "to": "page_up" })),
        ("split_zoom", json!({ "pane": first_pane })),
        ("split_close", json!({ "pane": second_pane })),
        ("config_reload", json!({})),
    ] {
        mcp.call_tool_text(tool, arguments);
    }
    assert!(!list_pane_ids(&witty).contains(&second_pane.to_string()));
}

#[test]
fn treats_session_cwd_as_directory_not_name() {
    let witty = Sandbox::new();
    witty.write_file("api/file", "");
    witty.connect_mcp(&[]).call_tool_text("session_create", json!({ "cwd": "api" }));
    assert_eq!(
        witty.run_json(&["session", "list"])[0]["cwd"],
        witty.get_path("api").to_str().unwrap()
    );
}

#[test]
fn renames_moves_and_switches_tabs_and_sessions() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    let session: u32 =
        mcp.call_tool_text("session_create", json!({ "name": "work" })).parse().unwrap();
    let other_pane: u32 = mcp
        .call_tool_text("session_create", json!({ "name": "other", "background": true }))
        .parse()
        .unwrap();
    // A numeric `name` is a name, although the same word on a command line could be an id.
    mcp.call_tool_text("session_rename", json!({ "name": "2027" }));
    mcp.call_tool_text("tab_rename", json!({ "name": "first" }));
    mcp.call_tool_text("tab_create", json!({ "session": session }));
    mcp.call_tool_text("tab_rename", json!({ "name": "second", "tab": 2 }));
    mcp.call_tool_text("tab_switch", json!({ "direction": "prev" }));
    mcp.call_tool_text("tab_move", json!({ "direction": "left" }));
    let mut list_names =
        |tool, arguments| {
            let entries = mcp.call_tool_json(tool, arguments)["result"].take();
            Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| {
                entry["name"].as_str().or(entry["title"].as_str()).unwrap().to_owned()
            }))
        };
    assert_eq!(list_names("list_tabs", json!({})), ["second", "first"]);
    assert_eq!(list_names("list_tabs", json!({ "session": other_pane })).len(), 1);
    assert_eq!(list_names("session_list", json!({})), ["2027", "other"]);
    mcp.call_tool_text("session_switch", json!({ "session_id": other_pane }));
    mcp.call_tool_text("session_kill", json!({ "session_id": session }));
    assert!(!mcp.call_tool_text("session_list", json!({})).contains("2027"));
}

#[test]
fn closes_only_panes_owned_by_client() {
    let witty = Sandbox::new();
    let user_pane = witty.create_shell_tab();
    let mut clients = [witty.connect_mcp(&[]), witty.connect_mcp(&[])];
    let [_, second_pane] =
        clients.each_mut().map(|mcp| mcp.call_tool_text("tab_create", json!({})));
    clients[0].call_tool_text("pane_close", json!({ "mine": true }));
    assert_eq!(list_pane_ids(&witty), [user_pane, second_pane]);
}

#[test]
fn returns_agent_outcome_without_error_flag() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane: u32 = turns::start_composer(&witty, "bot", &["bracketed"]).parse().unwrap();
    let mut mcp = witty.connect_mcp(&[]);
    let mut call_json = |tool, arguments| {
        serde_json::from_str::<Value>(&mcp.call_tool_text(tool, arguments)).unwrap()
    };
    assert_contains(
        call_json("agent_send", json!({ "pane": pane, "text": "hello" }))["output"]
            .as_str()
            .unwrap(),
        "reply to hello",
    );
    assert_eq!(
        call_json("agent_send", json!({ "pane": pane, "text": "fail" }))["outcome"],
        "failed"
    );
    assert_eq!(
        call_json("agent_send", json!({ "pane": pane, "text": "block" }))["outcome"],
        "needs_input"
    );
    assert_eq!(
        call_json("agent_await", json!({ "pane": pane, "state": "input" }))["outcome"],
        "needs_input"
    );
    assert_eq!(call_json("list_agents", json!({}))[0]["state"], "input");
}

#[test]
fn preserves_panel_shell_between_calls() {
    let witty = Sandbox::new();
    let mut mcp = witty.connect_mcp(&[]);
    mcp.call_tool_text(
        "amux_shell",
        json!({ "name": "build", "command": "cd /usr; WORD=kept", "timeout": 60 }),
    );
    assert_contains(
        &mcp.call_tool_text(
            "amux_shell",
            json!({ "name": "build", "command": "echo $WORD $PWD", "timeout": 60 }),
        ),
        "kept /usr",
    );
    assert_contains(
        &mcp.call_tool("amux_shell", json!({ "name": "build", "command": "cat", "timeout": 0.2 }))
            .to_string(),
        "still running",
    );
    mcp.call_tool_text(
        "amux_send_keys",
        json!({ "name": "build", "keys": ["typed", "Enter", "C-d"] }),
    );
    mcp.call_tool_text("amux_shell", json!({ "name": "build", "command": "true", "timeout": 60 }));
    assert_contains(
        &mcp.call_tool_text("amux_read", json!({ "name": "build", "full": true })),
        "typed",
    );
    assert_contains(&mcp.call_tool_text("amux_list", json!({})), "build");
    mcp.call_tool_text("amux_kill", json!({ "name": "build" }));
    assert!(!mcp.call_tool_text("amux_list", json!({})).contains("build"));
}
