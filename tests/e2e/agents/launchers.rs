//! Agent recognition under launchers, on a nested PTY, in tmux and over ssh.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use witty_testing::{Sandbox, find_program};

use super::mock_agent::MockAgent;
use super::resume_support::get_stored_conversation;
use crate::support::{assert_contains, wait_until, write_executable};

/// A mock agent that sends no reports, so only [`BOT_RULES`] can detect its `idle` state.
const BOT_SCRIPT: &str = r#"#!/bin/bash
echo $$ >~/pid
while read -rp 'ready> ' line; do echo "got $line"; done
"#;
const BOT_RULES: &str = r"resume = ['--continue']
rule = [{ state = 'idle', screen = '(?m)^ready>\z' }]";

fn create_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_file(".config/witty/agents/bot.toml", BOT_RULES);
    write_executable(&witty, "bin/bot", BOT_SCRIPT);
    witty.ok(&["agent", "doctor", "bot"]);
    witty
}

fn wait_for_idle(witty: &Sandbox, pane: &str) -> Value {
    witty
        .spawn_json_stream(&["watch", "agents", "-p", pane])
        .wait_for_value(|record| record["state"] == "idle")
}

/// Runs `command` in a new tab, asserts that `bot` is listed with its own pid, and returns the
/// pane.
#[track_caller]
fn assert_recognized(witty: &Sandbox, command: &str) -> String {
    let pane = witty.tab(command);
    let record = wait_for_idle(witty, &pane);
    let pid: u32 = std::fs::read_to_string(witty.get_path("pid")).unwrap().trim().parse().unwrap();
    assert_eq!([&record["agent"], &record["pid"]], [&json!("bot"), &json!(pid)], "{command}");
    pane
}

#[test]
fn recognizes_child_of_secondary_thread() {
    require_programs!("python3");
    let witty = create_sandbox();
    // This launcher starts its program in the same way as uv.
    let launcher = "import subprocess, sys, threading\n\
        threading.Thread(target=subprocess.run, args=(sys.argv[1:],)).start()";
    witty.write_file("launcher.py", launcher);
    assert_recognized(&witty, "python3 ~/launcher.py ~/bin/bot");
}

#[test]
fn recognizes_agent_under_package_runner() {
    let witty = create_sandbox();
    write_executable(&witty, "bin/wrap", "#!/bin/bash\n\"$@\"; exit\n");
    // npx replaces its command line with a title that ends in the package's name.
    let wrappers = "~/bin/wrap ".repeat(5);
    let runner = format!("exec -a 'npm exec @scope/bot' bash -c '{wrappers} ~/bin/bot; exit'");
    witty.write_file("npx", runner);
    assert_recognized(&witty, "bash ~/npx");
}

#[test]
fn recognizes_entry_script_of_package() {
    let witty = create_sandbox();
    symlink(find_program("bash").unwrap(), witty.get_path("bin/node")).unwrap();
    witty.write_file("lib/bot-code/cli.js", BOT_SCRIPT);
    assert_recognized(&witty, "~/bin/node ~/lib/bot-code/cli.js");
}

#[test]
fn recognizes_agent_on_relayed_pty_only_in_foreground() {
    require_programs!("script");
    let witty = create_sandbox();
    let pane = witty.tab("script -q -c 'bash --norc' /dev/null");
    witty.wait(&pane, r"[$#] ?$");
    witty.send_keys(&pane, "~/bin/bot{Enter}");
    assert_eq!(wait_for_idle(&witty, &pane)["agent"], "bot");
    witty.ok(&["agent", "send", "-p", &pane, "--wait", "hello"]);
    witty.wait(&pane, "got hello");

    witty.send_keys(&pane, "{Ctrl-z}");
    witty.wait(&pane, "Stopped");
    assert_eq!(witty.run(&["agent", "send", "-p", &pane, "hello"]).exit_code, 1);
}

#[test]
fn ignores_agent_on_pty_that_is_not_relayed() {
    require_programs!("python3");
    let witty = create_sandbox();
    let harness = "import os, pty, sys\npid, fd = pty.fork()\n\
        if pid == 0: os.execv(sys.argv[1], sys.argv[1:])\n\
        print(os.read(fd, 99), flush=True); input()";
    witty.write_file("harness.py", harness);
    let pane = witty.tab("python3 ~/harness.py ~/bin/bot");
    witty.wait(&pane, "ready>");
    assert_eq!(witty.run_json(&["list", "agents", "-p", &pane]), json!([]));
}

#[test]
fn recognizes_agent_in_active_tmux_pane() {
    require_programs!("tmux");
    let witty = create_sandbox();
    // The tmux server exits with its client, and therefore with the sandbox.
    witty.write_file("tmux.conf", "set -g destroy-unattached on");
    let pane = assert_recognized(&witty, "tmux -f ~/tmux.conf -S ~/tmux.socket new ~/bin/bot");
    witty.ok(&["agent", "send", "-p", &pane, "--wait", "hello"]);
    witty.wait(&pane, "got hello");
    assert_eq!(get_stored_conversation(&witty, &pane), Value::Null);

    witty.send_keys(&pane, "{Ctrl-b}c");
    wait_until("the agent in the other window is not listed", || {
        (witty.run_json(&["list", "agents", "-p", &pane]) == json!([])).then_some(())
    });
    witty.send_keys(&pane, "{Ctrl-b}p");
    assert_eq!(wait_for_idle(&witty, &pane)["agent"], "bot");
}

#[test]
fn derives_kind_from_ssh_remote_command() {
    let witty = create_sandbox();
    write_executable(&witty, "bin/ssh", BOT_SCRIPT);
    for arguments in [
        "-tt -p 22 -oBatchMode=yes host bot",
        "host -t 'cd project && A=1 exec ~/bin/bot --flag'",
        r#"-t host "bash -lc 'cd project; bot'""#,
    ] {
        let pane = assert_recognized(&witty, &format!("~/bin/ssh {arguments}"));
        assert_eq!(get_stored_conversation(&witty, &pane), Value::Null);
    }
    for arguments in ["bot", "-l bot host", "-i key bot", "host vim bot"] {
        let pane = witty.tab(&format!("~/bin/ssh {arguments}"));
        witty.wait(&pane, "ready>");
        assert_eq!(witty.run_json(&["list", "agents", "-p", &pane]), json!([]), "{arguments}");
    }
}

#[test]
fn derives_kind_and_rules_from_reported_app_name() {
    let witty = Sandbox::new();
    let ssh = MockAgent::new(&witty, "ssh");
    ssh.send_osc("7501;state=idle:app=claude-code");
    assert_eq!(ssh.wait_for_state("idle")["agent"], "claude");
    ssh.write_output("Select a model\r\nEnter to confirm");
    ssh.wait_for_state("input");
    assert_contains(&witty.ok(&["agent", "explain", "-p", &ssh.pane]), "rule `dialog`");
    assert_eq!(get_stored_conversation(&witty, &ssh.pane), Value::Null);
}

#[test]
fn sends_no_prompt_when_startup_file_attaches_tmux() {
    require_programs!("tmux");
    let witty = create_sandbox();
    // The tmux server exits with its client, and therefore with the sandbox.
    witty.write_file("tmux.conf", "set -g destroy-unattached on");
    let attach_command = "exec tmux -f ~/tmux.conf -S ~/tmux.socket new ~/bin/bot";
    witty.write_file(
        ".bashrc",
        format!("alias bot=~/bin/bot; [ -t 0 ] && [ -z \"$TMUX\" ] && {attach_command}"),
    );
    let output = witty.run(&["agent", "start", "bot", "--prompt", "hello"]);
    assert_eq!(output.exit_code, 4, "{output:?}");
    assert_contains(&output.stderr, "attached to tmux");
    assert!(!witty.get_screen_text(output.stdout.trim()).contains("hello"));
}
