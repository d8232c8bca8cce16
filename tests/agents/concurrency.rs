//! Tests of ten concurrent agents in one home directory and one working directory.

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use witty_testing::Sandbox;

use crate::history::list_files;
use crate::sandbox::{Agent, create_sandbox, run_program};
use crate::ssh::start_sshd;

const AGENT_COUNT: usize = 10;
const ROUND_COUNT: usize = 20;
const TIMEOUT_OPTION: &str = "--timeout=55";

/// One agent's prompt, which determines its reply and its token count.
struct PromptTask {
    kind: &'static str,
    prompt: String,
    input_tokens: usize,
}

impl PromptTask {
    fn new(round: usize, index: usize) -> Self {
        let input_tokens = 2000 + round * AGENT_COUNT + index;
        let prompt = format!("round {round} agent {index} TOKENS {input_tokens}");
        Self { kind: ["claude", "codex"][index % 2], prompt, input_tokens }
    }

    fn get_reply(&self) -> String {
        format!("Mock reply to: {}", self.prompt)
    }

    /// Starts the agent with `options`, and returns once its turn has started.
    fn start_agent<'a>(&self, witty: &'a Sandbox, options: &[&str]) -> Agent<'a> {
        let command = ["agent", "start", self.kind, "--cwd", "project", TIMEOUT_OPTION];
        let output = witty.run(&[&command, &["--prompt", &self.prompt][..], options].concat());
        let agent = Agent { witty, pane: output.stdout.trim().into() };
        assert_eq!(output.exit_code, 0, "{output:?}");
        agent
    }

    /// Checks the reply, the usage and the transcript, and returns the conversation id.
    fn check_transcript(&self, agent: &Agent, result: &Value) -> String {
        assert_eq!(result["output"], self.get_reply(), "{result}");
        assert_eq!(result["output_source"], "transcript", "{result}");
        assert_eq!(agent.run_command("read", &[]).1["message"], self.get_reply());
        let record = agent.get_record();
        assert_eq!(record["usage"]["input_tokens"], self.input_tokens, "{record}");
        // Both agents name a transcript after its conversation.
        let id = record["conversation"].as_str().unwrap();
        let mut files = list_files(&agent.witty.get_path(&format!(".{}", self.kind)));
        files.retain(|path| path.to_string_lossy().ends_with(&format!("{id}.jsonl")));
        let transcript = fs::read_to_string(&files[0]).unwrap();
        assert!(transcript.contains(&self.get_reply()), "{id} is not {:?}", self.prompt);
        id.into()
    }
}

/// Runs `run_task` concurrently for every agent of `round`.
fn run_round<T: Send>(round: usize, run_task: impl Fn(PromptTask) -> T + Sync) -> [T; AGENT_COUNT] {
    let run_task = &run_task;
    thread::scope(|scope| {
        std::array::from_fn(|index| scope.spawn(move || run_task(PromptTask::new(round, index))))
            .map(|thread| thread.join().unwrap())
    })
}

/// Polls `condition` for up to 60 seconds, for a change that sends no event.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "condition is still false after 60 seconds");
        thread::sleep(Duration::from_millis(10));
    }
}

fn await_reply(agent: &Agent) -> Value {
    let (code, result) = agent.run_command("await", &["--capture", TIMEOUT_OPTION]);
    assert_eq!(code, 0, "{result}");
    result
}

/// Runs `launcher KIND` in a shell, and sends the task's prompt to the resulting agent.
fn send_through_launcher<'a>(
    witty: &'a Sandbox,
    launcher: &str,
    task: &PromptTask,
) -> (Agent<'a>, Value) {
    let agent = Agent { witty, pane: witty.create_shell_tab() };
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &agent.pane]);
    witty.send_keys(&agent.pane, &format!("cd project; {launcher} {}{{Enter}}", task.kind));
    watch.wait_for_value(|record| record["state"] == "idle");
    assert_eq!(agent.get_record()["agent"], task.kind);
    let result = agent.run_turn(&task.prompt, "done");
    (agent, result)
}

fn check_command_is_escaped(agent: &Agent) {
    // Claude Code reports nothing for a second turn that starts and ends between two frames.
    let result = agent.run_turn("/exit is broken SLOW 2", "done");
    assert!(result["output"].as_str().unwrap().starts_with("Slow reply"), "{result}");
}

fn check_local_launcher(witty: &Sandbox, launcher: &str) {
    run_round(0, |task| {
        let (agent, result) = send_through_launcher(witty, launcher, &task);
        assert_eq!(result["tokens"]["input"], task.input_tokens, "{result}");
        task.check_transcript(&agent, &result);
        check_command_is_escaped(&agent);
        agent
    });
}

#[test]
#[ignore = "run with `make test-agents`"]
fn attributes_reply_usage_and_conversation_to_each_agent() {
    let witty = create_sandbox();
    for round in 0..ROUND_COUNT {
        let agents = run_round(round, |task| {
            let agent = task.start_agent(&witty, &[]);
            task.check_transcript(&agent, &await_reply(&agent));
            agent
        });
        for agent in agents {
            witty.ok(&["agent", "stop", "-p", &agent.pane]);
        }
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn finds_transcripts_under_uv() {
    check_local_launcher(&create_sandbox(), "uv run --no-project --offline");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn finds_transcripts_under_npx() {
    let witty = create_sandbox();
    let packages = env::var("AGENTS_BIN").unwrap() + "/../npm/node_modules";
    std::os::unix::fs::symlink(packages, witty.get_path("project/node_modules")).unwrap();
    check_local_launcher(&witty, "npx --offline");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_replies_from_screen_under_ssh() {
    let witty = create_sandbox();
    let launcher = start_sshd(&witty);
    run_round(0, |task| {
        let (agent, result) = send_through_launcher(&witty, &launcher, &task);
        assert_eq!(result["output_source"], "screen", "{result}");
        assert_eq!(result["output"].as_str().unwrap().trim(), task.get_reply());
        assert_eq!(result["tokens"]["input"], Value::Null, "{result}");
        assert_eq!(agent.get_record()["conversation"], Value::Null);
        check_command_is_escaped(&agent);
        agent
    });
}

#[test]
#[ignore = "run with `make test-agents`"]
fn restores_conversations_and_options_after_server_crash() {
    let witty = create_sandbox();
    let get_options = |task: &PromptTask| match task.kind {
        "claude" => ["--permission-mode", "plan", "--model", "claude-haiku-4-5"],
        _ => ["--sandbox", "workspace-write", "--model", "other-model"],
    };
    let agents = run_round(0, |task| {
        let agent = task.start_agent(&witty, &[&["--"], &get_options(&task)[..]].concat());
        let id = task.check_transcript(&agent, &await_reply(&agent));
        (task, agent, id)
    });
    let sessions = witty.get_path(".local/state/witty/saved/sessions.json");
    wait_until(|| {
        let saved_sessions = fs::read_to_string(&sessions).unwrap_or_default();
        agents.iter().all(|(.., id)| saved_sessions.contains(id))
    });
    let pid = witty.get_server_pid().to_string();
    run_program(&witty, "sh", &["-c", "kill -9 $0", &pid]);
    wait_until(|| !fs::exists(format!("/proc/{pid}")).unwrap());

    let resumable_agents = witty.run_json(&["list", "agents", "--all", "--resumable"]);
    assert_eq!(resumable_agents.as_array().unwrap().len(), AGENT_COUNT);
    let resume_result = witty.run_json(&["agent", "resume", "--all", TIMEOUT_OPTION]);
    assert_eq!(resume_result["panes"].as_array().unwrap().len(), AGENT_COUNT);
    for (task, agent, id) in &agents {
        assert_eq!(agent.run_turn("again", "done")["output"], "Mock reply to: again");
        let messages = agent.run_command("read", &["--count", "9"]).1["messages"].take();
        assert_eq!(messages, serde_json::json!([task.get_reply(), "Mock reply to: again"]));
        let record = agent.get_record();
        assert_eq!(record["conversation"], *id);
        let options = get_options(task);
        assert_eq!(record["usage"]["model"], options[3]);
        let arguments = fs::read_to_string(format!("/proc/{}/cmdline", record["pid"])).unwrap();
        assert!(arguments.contains(&options[..2].join("\0")), "{arguments:?}");
    }
}
