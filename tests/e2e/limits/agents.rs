//! Size limits on reading an agent's transcript.

use serde_json::json;
use witty_testing::Sandbox;

use crate::agents::mock_agent::MockAgent;
use crate::support::{
    assert_contains, assert_silent_limit, run_on_memory_limited_server, try_command, wait_until,
};

/// Starts a mock agent whose transcript has messages of `lengths` bytes. Returns its pane id.
fn start_agent_with_transcript(witty: &Sandbox, lengths: &[usize]) -> String {
    let format_line = |kind, payload| {
        let line = json!({ "timestamp": "2027-01-02T07:04:24Z", "type": kind, "payload": payload });
        format!("{line}\n")
    };
    let mut transcript = format_line("session_meta", json!({ "id": "a", "session_id": "a" }));
    for (id, &length) in lengths.iter().enumerate() {
        let content = json!([{ "text": "x".repeat(length) }]);
        let message = json!({ "type": "message", "role": "assistant", "id": id.to_string(), "content": content });
        transcript += &format_line("response_item", message);
    }
    let agent = MockAgent::new(witty, "codex");
    let file =
        witty.write_file(&format!(".codex/sessions/rollout-{}.jsonl", agent.pane), transcript);
    agent.run_script(&format!("exec 9>>{}", file.display()));
    agent.send_osc("7501;state=idle");
    wait_until("the transcript is found", || {
        agent.get_record()["usage"]["transcript_path"].is_string().then_some(())
    });
    agent.pane
}

#[test]
fn limits_size_of_agent_messages() {
    run_on_memory_limited_server("", |witty| {
        let can_read = |lengths: &[usize], option, number, expected_error| {
            let pane = start_agent_with_transcript(witty, lengths);
            let result = try_command(witty, &["agent", "read", "-p", &pane, option, number]);
            if let Err(error) = &result {
                assert_contains(error, expected_error);
            }
            result.is_ok()
        };
        assert_silent_limit(480 << 10, |size| can_read(&[1, size - 1], "--count", "2", "480 KB"));
        assert_silent_limit(4 << 20, |size| {
            can_read(&[1, size / 2, size - size / 2 - 1], "--offset", "2", "4 MB")
        });
    });
}
