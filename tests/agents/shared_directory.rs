//! Two agents of one kind in one directory, with a home that holds an earlier conversation.

use std::thread;

use serde_json::{Value, json};
use witty_testing::Sandbox;

use crate::sandbox::Agent;

/// Runs `turn_count` turns whose replies name `label`, and returns the agent's record.
fn run_turns(agent: &Agent, label: &str, turn_count: u64) -> Value {
    for turn_index in 0..turn_count {
        let turn = agent.run_turn(&format!("ECHO {label} {turn_index}"), "done");
        let expected = format!("Echo: {label} {turn_index}");
        let output = turn["output"].as_str().unwrap();
        // Under load, aider's screen may show two copies of a reply.
        let first_copy = output.strip_suffix(&expected).map(str::trim_end);
        let is_drawn_twice = turn["output_source"] == "screen" && first_copy == Some(&expected);
        assert!(output == expected || is_drawn_twice, "{turn}");
    }
    agent.get_record()
}

/// Checks that each agent has only its own replies, usage and id. `resume_option` takes that id,
/// and is `None` for an agent that has no transcript.
pub fn check_concurrent_agents(witty: &Sandbox, kind: &str, resume_option: Option<&str>) {
    let run_conversation = |label, turn_count| {
        let agent = Agent::start(witty, kind);
        assert_eq!(agent.run_command("read", &[]).1["message"], Value::Null);
        let record = run_turns(&agent, label, turn_count);
        if resume_option.is_some() {
            assert_eq!(record["usage"]["input_tokens"], 800 * turn_count, "{record}");
        }
        (agent, record)
    };
    let (earlier_agent, earlier_record) = run_conversation("earlier", 1);
    earlier_agent.run_command("stop", &[]);
    let [(first_agent, first_record), (second_agent, second_record)] = thread::scope(|scope| {
        [("first", 2), ("second", 3)]
            .map(|(label, turn_count)| scope.spawn(move || run_conversation(label, turn_count)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(first_agent.get_record()["usage"], first_record["usage"]);
    let ids = [&earlier_record, &first_record, &second_record]
        .map(|record| record["conversation"].as_str());
    let Some(resume_option) = resume_option else { return assert_eq!(ids, [None; 3]) };
    let [earlier_id, first_id, second_id] = ids.map(Option::unwrap);
    assert!(earlier_id != first_id && first_id != second_id && second_id != earlier_id);

    first_agent.run_command("stop", &[]);
    let pane =
        witty.ok(&["agent", "start", kind, "--cwd", "project", "--", resume_option, first_id]);
    let resumed_agent = Agent { witty, pane: pane.trim().into() };
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &resumed_agent.pane]);
    assert_eq!(
        watch.wait_for_value(|record| record["usage"] == first_record["usage"])["conversation"],
        first_id
    );
    let read_messages =
        |agent: &Agent| agent.run_command("read", &["--count", "9"]).1["messages"].take();
    assert_eq!(read_messages(&resumed_agent), json!(["Echo: first 0", "Echo: first 1"]));
    assert_eq!(
        read_messages(&second_agent),
        json!(["Echo: second 0", "Echo: second 1", "Echo: second 2"])
    );
}
