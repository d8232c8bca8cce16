//! Continuations for slow calls and large results.

use serde_json::{Value, json};
use witty_testing::{McpClient, Sandbox};

use crate::support::assert_contains;

fn begin_wait(mcp: &mut McpClient, pane: &str, text: &str, token: Value) -> u64 {
    let arguments = json!({ "pane": pane, "text": text, "timeout": 300 });
    mcp.send_request(
        "tools/call",
        json!({ "name": "wait", "arguments": arguments, "_meta": { "progressToken": token } }),
    )
}

/// Runs for 45 seconds, the default `wait-seconds`. The test client has the common 60 s timeout.
#[test]
fn returns_continuation_before_client_timeout() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    let mut mcp = witty.connect_mcp(&[]);
    let id = begin_wait(&mut mcp, &pane, "at last", Value::Null);
    assert_contains(&mcp.call_tool_text("list_panes", json!({})), &pane);
    let result = mcp.wait_for_message(|message| message["id"] == id)["result"].take();
    assert_contains(result["content"][0]["text"].as_str().unwrap(), "still running");

    // Output between two calls is still matched, even if it has scrolled off the screen.
    witty.send_keys(&pane, &format!("at last{}end\n", "\n".repeat(200)));
    witty.wait(&pane, "end");
    let continuation = json!({ "continuation": result["structuredContent"]["continuation"] });
    assert_eq!(mcp.call_tool_text("continue", continuation.clone()), "at last");
    assert_eq!(mcp.call_tool("continue", continuation)["isError"], true);
}

#[test]
fn reports_progress_and_frees_cancelled_calls() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    let mut mcp = witty.connect_mcp(&[]);
    let surviving_id = begin_wait(&mut mcp, &pane, "word", "kept".into());
    // The total number of calls exceeds the concurrency limits of a client and of a plugin.
    for _ in 0..30 {
        let ids = [(); 200].map(|()| begin_wait(&mut mcp, &pane, "word", Value::Null));
        mcp.call_tool_text("list_panes", json!({}));
        ids.into_iter().for_each(|id| {
            mcp.send_notification("notifications/cancelled", json!({ "requestId": id }))
        });
        mcp.call_tool_text("list_panes", json!({}));
    }
    assert_eq!(
        mcp.wait_for_message(|message| message["method"] == "notifications/progress")["params"]["progressToken"],
        "kept"
    );
    witty.send_keys(&pane, "word\n");
    assert_eq!(
        mcp.wait_for_message(|message| message["id"] == surviving_id)["result"]["content"][0]["text"],
        "word\n"
    );
    mcp.call_tool_text("list_panes", json!({}));
    assert!(
        mcp.unmatched_messages.iter().all(|message| message["id"].is_null()),
        "{:?}",
        mcp.unmatched_messages
    );
}

#[test]
fn paginates_output_of_program_running_between_calls() {
    let witty = Sandbox::new();
    witty.write_config("[plugins.mcp]\nwait-seconds = 0.05");
    let mut mcp = witty.connect_mcp(&[]);
    let script = "mkfifo go; read <go; seq -f 'é%.0f' 100000";
    let mut result = mcp.call_tool_json("tab_create", json!({ "command": script, "wait": true }));
    assert_eq!(result["still_running"], true);
    while result["pane"].is_null() {
        result = mcp.call_tool_json("continue", json!({ "continuation": result["continuation"] }));
    }
    let cancelled_id = mcp.send_request(
        "tools/call",
        json!({ "name": "continue", "arguments": { "continuation": result["continuation"] } }),
    );
    mcp.send_notification("notifications/cancelled", json!({ "requestId": cancelled_id }));
    witty.tab("until [ -p go ]; do :; done; echo >go");
    let mut output = String::new();
    while result["continuation"].is_string() {
        result = mcp.call_tool_json("continue", json!({ "continuation": result["continuation"] }));
        let part = result["part"].as_str().unwrap_or_default();
        assert!(part.len() <= 48_000);
        assert_eq!(result["pane"], 1);
        output += part;
    }
    let lines: String = (1..=100_000).map(|number| format!("é{number}\n")).collect();
    assert!(output == format!("exit_code=0\n{lines}"), "{output:.200}");
}

#[test]
fn includes_short_fields_in_each_page() {
    let witty = Sandbox::new();
    let pane = witty.tab("read; seq -f %070.0f 3000; echo end; cat");
    let mut mcp = witty.connect_mcp(&[]);
    let cursor =
        mcp.call_tool_json("get_text", json!({ "pane": pane, "cursor_only": true }))["cursor"]
            .take();
    mcp.call_tool_text("send_keys", json!({ "pane": pane, "text": "{Enter}", "wait_for": "end" }));
    let first_page = mcp.call_tool_json("get_text", json!({ "pane": pane, "since": cursor }));
    assert!(
        ["cursor", "part", "continuation"].iter().all(|field| first_page[field].is_string()),
        "{first_page}"
    );

    let zeros =
        mcp.call_tool("tab_create", json!({ "command": "head -c 47000 /dev/zero", "wait": true }));
    assert_eq!(zeros["structuredContent"]["exit_code"], 0);
    assert!((90_000..100_000).contains(&zeros.to_string().len()));
}

#[test]
fn evicts_unread_results_over_memory_limit() {
    let witty = Sandbox::new();
    witty.write_config("[plugins.mcp]\nmemory-limit-mb = 200");
    let large_output_arguments =
        json!({ "command": "head -c 8000000 /dev/zero | tr '\\0' a", "wait": true });
    let mut clients = [(); 26].map(|()| witty.connect_mcp(&[]));
    let results = clients
        .each_mut()
        .map(|mcp| mcp.call_tool_json("tab_create", large_output_arguments.clone()));
    let mut is_stored = |index: usize| {
        clients[index]
            .call_tool("continue", json!({ "continuation": results[index]["continuation"] }))["isError"]
            == false
    };
    assert_eq!([0, 25].map(&mut is_stored), [false, true]);
}
