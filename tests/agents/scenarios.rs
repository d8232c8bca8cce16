//! Scenarios that run against every agent.

use serde_json::{Value, json};

use crate::sandbox::{
    Agent, Release, create_sandbox, create_sandbox_for, install_required_hooks, run_program,
};

/// The inputs and expected values that differ between agents.
pub struct AgentScenario {
    pub kind: &'static str,
    pub release: Release,
    /// The suffixes of the mock's replies to `hello`, and to a prompt of the lines `one` to `five`.
    pub reply_suffixes: [&'static str; 2],
    /// The result of `--tokens` for a turn with one request.
    pub expected_tokens: Value,
    /// A subset of `usage` after two turns with one request each.
    pub expected_usage: Value,
    pub has_transcript: bool,
    /// The file that the mock's tool call creates.
    pub marker_file: &'static str,
    /// The keys for each dialog of one approval.
    pub approve_keys: &'static [&'static str],
    /// The keys that deny a tool call, and the resulting outcome.
    pub denial: (&'static str, &'static str),
    pub interrupt_keys: &'static str,
    /// The prompt that starts a subagent, whether it needs approval, and the total input tokens.
    pub subagent: Option<(&'static str, bool, u64)>,
    pub exit_command: &'static str,
}

impl AgentScenario {
    pub fn run_checks(self) {
        let witty = create_sandbox_for(self.release);
        install_required_hooks(&witty, self.kind, self.release);
        let agent = Agent::start(&witty, self.kind);
        let mut watch = agent.watch_records();
        assert_eq!(
            [&agent.get_record()["agent"], &agent.get_record()["state"]],
            [self.kind, "idle"]
        );
        self.check_turns(&agent);
        self.check_permissions(&agent);
        self.check_interrupts_and_failures(&agent);
        let states = ["working", "idle", "working", "idle", "working", "input"];
        assert_eq!(watch.collect_changes("state", "idle", states.len()), states);
        if let Some(subagent) = self.subagent {
            self.check_subagent(&agent, subagent);
        }

        agent.run_command("send", &["--raw", self.exit_command]);
        assert_eq!(witty.run(&["wait", "--exit", "-p", &agent.pane]).exit_code, 0);
        watch.wait_for_value(|record| record["state"] == "none");

        // Under a shell, the pane stays open after the agent exits, and sends no exit event.
        let shell = witty.create_shell_tab();
        let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &shell]);
        witty.send_keys(&shell, &format!("cd project; {}{{Enter}}", self.kind));
        let pid = watch.wait_for_value(|record| record["state"] == "idle")["pid"].to_string();
        let agent = Agent { witty: &witty, pane: shell };
        assert_eq!(agent.run_command("send", &["SLOW 30"]).0, 0);
        run_program(&witty, "sh", &["-c", "kill -9 -$0", &pid]);
        let (code, result) = agent.run_command("await", &["--timeout", "5"]);
        assert_eq!((code, &result["outcome"]), (4, &json!("ended")));
    }

    fn check_turns(&self, agent: &Agent) {
        for (prompt, reply) in
            ["hello", "one\ntwo\nthree\nfour\nfive"].into_iter().zip(self.reply_suffixes)
        {
            let turn = agent.run_turn(prompt, "done");
            let output = turn["output"].as_str().unwrap();
            assert!(output.starts_with("Mock reply") && output.ends_with(reply), "{turn}");
            if self.has_transcript {
                assert_eq!(agent.run_command("read", &[]).1["message"], output);
            }
            if self.has_transcript || prompt == "hello" {
                assert_eq!(turn["tokens"], self.expected_tokens);
            }
        }
        let usage = agent.get_record()["usage"].take();
        for (key, value) in self.expected_usage.as_object().unwrap() {
            assert_eq!(&usage[key], value, "{key} in {usage}");
        }
    }

    fn check_permissions(&self, agent: &Agent) {
        let marker = agent.witty.get_path("project").join(self.marker_file);
        agent.run_turn("TOOL", "needs_input");
        for queue in [&[][..], &["--queue"]] {
            let (code, result) = agent.run_command("send", &[queue, &["yes"]].concat());
            assert_eq!(
                (code, &result["sent"], &result["reason"]),
                (1, &json!(false), &json!("input"))
            );
        }
        agent.answer_with_keys(self.denial.0, self.denial.1);
        assert!(!marker.exists());

        agent.run_turn("TOOL", "needs_input");
        self.approve_dialog(agent);
        std::fs::remove_file(&marker).unwrap();

        let answer_dialog = |answer| {
            agent.run_turn("TOOL", "needs_input");
            let (code, result) = agent.run_command("answer", &[answer]);
            assert_eq!(code, 0, "{answer}: {result}");
            agent.run_command("await", &["--state", "any", "--timeout", "60"]).1["outcome"].take()
        };
        assert_eq!(answer_dialog("deny"), self.denial.1);
        assert!(!marker.exists());
        assert_eq!(answer_dialog("approve"), "done");
        std::fs::remove_file(marker).unwrap();
        assert_eq!(agent.run_command("answer", &["approve"]).0, 1);
    }

    fn approve_dialog(&self, agent: &Agent) {
        let (last_key, earlier_keys) = self.approve_keys.split_last().unwrap();
        earlier_keys.iter().for_each(|keys| agent.answer_with_keys(keys, "needs_input"));
        agent.answer_with_keys(last_key, "done");
    }

    fn check_interrupts_and_failures(&self, agent: &Agent) {
        assert_eq!(agent.run_command("send", &["SLOW 30"]).0, 0);
        agent.witty.wait(&agent.pane, "tick ?1");
        assert_eq!(agent.run_command("send", &["more"]).1["reason"], "working");
        agent.answer_with_keys(self.interrupt_keys, "interrupted");

        // Before any output, an agent may return the prompt to its input box.
        for prompt in [&["SLOW 30"][..], &["one\ntwo\nHANG SLOW 30"], &["--wait", "TOOL"]] {
            assert_eq!(agent.run_command("send", prompt).1["sent"], true);
            let (code, result) = agent.run_command("interrupt", &["--timeout", "20"]);
            assert_eq!((code, &result["was_in_turn"]), (0, &json!(true)), "{result}");
            let explanation = agent.run_command("explain", &[]).1;
            assert_eq!(
                (&explanation["state"], &explanation["draft"]),
                (&json!("idle"), &json!(false))
            );
        }
        assert_eq!(agent.run_command("send", &["--wait", "FAIL"]).0, 5);
        assert_eq!(agent.get_record()["outcome"], "failed");

        // If pasted verbatim, each of these would run a command or would not be submitted.
        for prompt in
            ["!touch ran", "/help", r"ends in \", "ends in @READ", "ends in $word", "exit"]
        {
            let turn = agent.run_turn(prompt, "done");
            assert!(turn["output"].as_str().unwrap().starts_with("Mock reply"), "{prompt}: {turn}");
        }
        assert!(!agent.witty.get_path("project/ran").exists());

        agent.witty.ok(&["send-keys", "-p", &agent.pane, "half typed", "--wait-stable"]);
        agent.witty.wait(&agent.pane, "half typed");
        assert_eq!(agent.run_command("send", &["more"]).1["reason"], "draft");
        agent.witty.ok(&["send-keys", "-p", &agent.pane, "{Ctrl-u}", "--wait-stable"]);
    }

    fn check_subagent(&self, agent: &Agent, (prompt, needs_approval, tokens): (&str, bool, u64)) {
        let mut watch = agent.watch_records();
        let get_input_tokens = |record: &Value| record["usage"]["input_tokens"].as_u64().unwrap();
        let tokens_before = get_input_tokens(&agent.get_record());
        agent.run_turn(prompt, if needs_approval { "needs_input" } else { "done" });
        if needs_approval {
            self.approve_dialog(agent);
        }
        let record = watch.wait_for_value(|record| {
            record["state"] == "idle" && get_input_tokens(record) >= tokens_before + tokens
        });
        assert_eq!(get_input_tokens(&record) - tokens_before, tokens);
        let expected = match (self.kind, self.release) {
            // This release reports the subagent's end as a user message, which the mock answers.
            ("claude", Release::Legacy) => "Mock reply to: </task-notification>",
            _ => "Tool finished.",
        };
        assert_eq!(agent.run_command("read", &[]).1["message"], expected);
    }
}

/// Sends 100 prompts, some of them while a dialog is open, which must stay open.
pub fn check_100_prompts(kind: &str) {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, kind);
    let mut expected = Vec::new();
    for number in 1..=100 {
        let turn = agent.run_turn(&format!("a first line\nprompt {number}"), "done");
        expected.push(format!("Mock reply to: prompt {number}"));
        assert_eq!(turn["output"].as_str(), expected.last().map(|reply| &**reply));
        if number % 10 == 0 {
            // The next `send` races with the opening of the dialog.
            assert_eq!(agent.run_command("send", &["TOOL"]).0, 0);
            assert_eq!(
                agent.run_command("send", &["--queue", "--timeout", "1", "y"]).1["sent"],
                false
            );
            assert_eq!(agent.run_command("await", &["--state", "input"]).0, 2);
            agent.answer_with_keys("{Escape}", "interrupted");
        }
    }
    let (_, read_result) = agent.run_command("read", &["--count", "1000"]);
    let mut replies = read_result["messages"].as_array().unwrap().clone();
    replies.retain(|reply| reply != "I will run a command.");
    assert_eq!(replies, expected);
    assert!(!witty.get_path("project/mock-file").exists());
}

/// Starts a second conversation with `new_command`, and resumes it with `resume_option`.
pub fn check_new_and_resumed_session(kind: &str, new_command: &str, resume_option: &str) {
    let witty = create_sandbox();
    install_required_hooks(&witty, kind, Release::Latest);
    let agent = Agent::start(&witty, kind);
    agent.run_turn("hello", "done");
    let first_record = agent.get_record();
    let mut watch = agent.watch_records();
    agent.run_command("send", &["--raw", new_command]);
    watch.wait_for_value(|record| {
        record["conversation"] != first_record["conversation"] && record["state"] == "idle"
    });
    let reply = agent.run_turn("one\ntwo", "done")["output"].take();
    let second_record = agent.get_record();
    assert_eq!(second_record["usage"]["input_tokens"], first_record["usage"]["input_tokens"]);
    agent.run_command("stop", &[]);

    let pane =
        witty.ok(&["agent", "start", kind, "--cwd", "project", "--", resume_option]).trim().into();
    let agent = Agent { witty: &witty, pane };
    let is_resumed = |record: &Value| record["usage"] == second_record["usage"];
    witty.spawn_json_stream(&["watch", "agents", "-p", &agent.pane]).wait_for_value(is_resumed);
    assert_eq!(agent.run_command("read", &[]).1["message"], reply);
    let tokens = agent.run_turn("hello", "done")["tokens"].take();
    assert_eq!(tokens["input"], second_record["usage"]["input_tokens"]);
    assert_eq!(
        agent.run_command("read", &["--count", "9"]).1["messages"].as_array().unwrap().len(),
        2
    );
}
