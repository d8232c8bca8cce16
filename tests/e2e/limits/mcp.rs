//! Limits on MCP requests, results and sessions.

use std::io::Write;

use serde_json::{Value, json};
use witty_testing::McpClient;

use crate::support::{
    assert_contains, assert_limit, assert_silent_limit, connect_tcp, run_on_memory_limited_server,
};

#[test]
fn limits_message_and_batch_size() {
    run_on_memory_limited_server("", |witty| {
        let mut mcp = witty.connect_mcp(&[]);
        let mut send_request = |line: String| {
            mcp.write_line(&line);
            let reply = mcp.wait_for_message(|message| message.get("method").is_none()).to_string();
            if reply.contains("\"error\"") { Err(reply) } else { Ok(reply) }
        };
        let create_ping = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
        let line = create_ping(0).to_string();
        // The limit includes the newline.
        assert_limit(16 << 20, "16 MB", |size| {
            send_request(" ".repeat(size - 1 - line.len()) + &line)
        });
        assert_limit(32, "32 messages", |size| {
            send_request(Value::from_iter((0..size).map(create_ping)).to_string())
        });
    });
}

#[test]
fn rejects_oversized_environment() {
    run_on_memory_limited_server("", |witty| {
        let arguments = json!({ "env": vec!["A=b"; 1_500_000] });
        let call = json!({ "name": "tab_create", "arguments": arguments });
        let response = witty.connect_mcp(&[]).call_method("tools/call", call);
        assert_contains(&response.to_string(), "at most");
    });
}

#[test]
fn limits_concurrent_requests() {
    run_on_memory_limited_server("", |witty| {
        let pane = witty.tab("head -1");
        let wait_call = json!({ "name": "wait", "arguments": { "pane": pane, "exit": true } });
        let mut mcp = witty.connect_mcp(&[]);
        let ids = [(); 257].map(|()| mcp.send_request("tools/call", wait_call.clone()));
        let error_response = mcp.wait_for_message(|message| message.get("id").is_some());
        assert_eq!(error_response["id"], ids[256], "{error_response}");
        assert_contains(&error_response.to_string(), "the limit is 256");
        witty.send_keys(&pane, "{Enter}");
        for id in &ids[..256] {
            let response = mcp.wait_for_message(|message| message["id"] == *id);
            assert_eq!(response["result"]["structuredContent"]["exit_code"], 0, "{response}");
        }
    });
}

#[test]
fn limits_result_size() {
    run_on_memory_limited_server("plugins.mcp.result-bytes = 1000000", |witty| {
        let mut mcp = witty.connect_mcp(&[]);
        assert_silent_limit(8 << 20, |size| {
            let command = format!(r"head -c {size} /dev/zero | tr '\0' x");
            let mut result =
                mcp.call_tool("tab_create", json!({ "command": command, "wait": true }));
            let mut text = result["content"].to_string();
            while let Some(continuation) = result["structuredContent"]["continuation"].as_str() {
                result = mcp.call_tool("continue", json!({ "continuation": continuation }));
                text += &result["content"].to_string();
            }
            assert!(text.len() > 8 << 20, "{text:.300}");
            !text.contains("Output truncated to the first 8388608 bytes")
        });
    });
}

#[test]
fn limits_http_body_size_and_session_count() {
    run_on_memory_limited_server("plugins.mcp.http = '127.0.0.1:0'", |witty| {
        let config = witty.run_json(&["mcp", "config", "--http"]);
        let url = config["mcpServers"]["witty"]["url"].as_str().unwrap();
        let address = url.split('/').nth(2).unwrap();
        let token = witty.ok(&["mcp", "token"]);
        let send_post = |headers: &str, length: usize, body: &str| {
            let mut stream = connect_tcp(address);
            let request = format!(
                "POST /mcp HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
                 Connection: close\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
            );
            stream.write_all(request.as_bytes()).unwrap();
            std::io::read_to_string(stream).unwrap()
        };
        let [ping_request, initialize_request] = ["ping", "initialize"]
            .map(|method| json!({ "jsonrpc": "2.0", "id": 1, "method": method }).to_string());
        assert_contains(
            &send_post("", 8 << 20, &(" ".repeat((8 << 20) - ping_request.len()) + &ping_request)),
            "200 OK",
        );
        assert_contains(&send_post("", (8 << 20) + 1, ""), "HTTP/1.1 413");

        let open_session = || {
            let response = send_post("", initialize_request.len(), &initialize_request);
            let header = response.lines().find(|line| line.starts_with("mcp-session-id"));
            format!("{}\r\n", header.unwrap())
        };
        let is_known = |session: &String| {
            send_post(session, ping_request.len(), &ping_request).contains("200 OK")
        };
        let sessions = [(); 256].map(|()| open_session());
        // This request makes the second session the least recently used.
        assert!(is_known(&sessions[0]));
        open_session();
        assert_eq!(Vec::from_iter(sessions[..3].iter().map(is_known)), [true, false, true]);
    });
}

fn continue_call(mcp: &mut McpClient, previous_result: &Value) -> Value {
    let continuation = &previous_result["structuredContent"]["continuation"];
    mcp.call_tool("continue", json!({ "continuation": continuation }))
}

fn can_continue(mcp: &mut McpClient, previous_result: &Value) -> bool {
    !continue_call(mcp, previous_result).to_string().contains("has expired")
}

#[test]
fn limits_continuation_count() {
    run_on_memory_limited_server("plugins.mcp.result-bytes = 1000", |witty| {
        let pane = witty.tab("seq -f %079g 20; cat");
        witty.wait(&pane, "20$");
        assert_silent_limit(1024, |count| {
            let mut mcp = witty.connect_mcp(&[]);
            let read_pane = |_| mcp.call_tool("get_text", json!({ "pane": pane }));
            let results = Vec::from_iter((0..count).map(read_pane));
            can_continue(&mut mcp, &results[0])
        });
    });
}

/// Starts a call whose program prints `length` bytes and exits on Enter, and returns its result
/// once all bytes are buffered.
fn start_buffering_call(mcp: &mut McpClient, length: usize) -> Value {
    // NUL bytes are the cheapest for the terminal to process.
    let command = format!("head -c {} /dev/zero; printf end; read line", length - "end".len());
    let mut call = mcp.call_tool("tab_create", json!({ "command": command, "wait": true }));
    while !call["structuredContent"]["latest_output"].as_str().unwrap().ends_with("end") {
        call = continue_call(mcp, &call);
    }
    call
}

#[test]
fn limits_total_size_of_buffered_results() {
    const MAX_RESULT_BYTES: usize = 8 << 20;
    run_on_memory_limited_server("plugins.mcp.wait-seconds = 0.1", |witty| {
        let mut mcp = witty.connect_mcp(&[]);
        let is_complete = |mcp: &mut McpClient, length: usize| {
            let command = format!("head -c {length} /dev/zero");
            let mut call = mcp.call_tool("tab_create", json!({ "command": command, "wait": true }));
            while call["structuredContent"]["still_running"] == true {
                call = continue_call(mcp, &call);
            }
            let continuation = &call["structuredContent"]["continuation"];
            mcp.call_tool("continue", json!({ "continuation": continuation, "cancel": true }));
            !call.to_string().contains("Output truncated to the first")
        };
        let mut calls =
            Vec::from_iter((0..11).map(|_| start_buffering_call(&mut mcp, MAX_RESULT_BYTES)));
        let last_call = start_buffering_call(&mut mcp, MAX_RESULT_BYTES - (1 << 20));
        assert_silent_limit(1 << 20, |length| is_complete(&mut mcp, length));

        // Finished results of 64 MB in total are retained, and one more byte evicts the oldest.
        for call in calls.drain(8..).chain([last_call]) {
            let continuation = &call["structuredContent"]["continuation"];
            mcp.call_tool("continue", json!({ "continuation": continuation, "cancel": true }));
        }
        for call in &mut calls {
            witty.send_keys(&call["structuredContent"]["pane"].to_string(), "{Enter}");
            while call["structuredContent"]["still_running"] == true {
                *call = continue_call(&mut mcp, call);
            }
        }
        assert!(calls.iter().all(|call| can_continue(&mut mcp, call)));
        let extra_call = start_buffering_call(&mut mcp, "end".len());
        continue_call(&mut mcp, &extra_call);
        assert_eq!([0, 1].map(|index| can_continue(&mut mcp, &calls[index])), [false, true]);
    });
}
