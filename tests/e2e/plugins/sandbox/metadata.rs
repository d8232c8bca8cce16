//! Forged pane metadata, which any plugin with `arrange` can set as `pane set` does.

use witty_testing::{Sandbox, wait_for_output};

use crate::support::assert_contains;

const AGENT_SCRIPT: &str = "witty agent report --state idle; cat";

fn create_repository() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_file(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    witty.write_file("linked/file", "");
    let script = "mkdir -p .local; ln -s ~/linked .local/share
        git init -q repository; cd repository; git commit -qm first --allow-empty
        git worktree add -q ~/witty/worktrees/other-0123abcd/outside";
    let result =
        wait_for_output(witty.prepare_program("sh").args(["-ec", script]).spawn().unwrap());
    assert_eq!(result.exit_code, 0, "{result:#?}");
    witty
}

/// Returns the agent's pane and worktree.
fn start_agent(witty: &Sandbox, options: &[&str]) -> (String, String) {
    let arguments = [&["agent", "start", "sh"], options, &["--", "-c", AGENT_SCRIPT]].concat();
    let start_result = witty.run_json(&arguments);
    (
        start_result["pane"].to_string(),
        start_result["worktree"].as_str().unwrap_or_default().to_owned(),
    )
}

#[test]
fn does_not_remove_forged_worktree() {
    require_programs!("git");
    let witty = create_repository();
    let (unused_pane, unused_worktree) =
        start_agent(&witty, &["--cwd", "repository", "--worktree", "a"]);
    witty.ok(&["agent", "stop", "-p", &unused_pane]);
    let outside_path =
        witty.get_path("witty/worktrees/other-0123abcd/outside").display().to_string();
    for (options, path, expected_error) in [
        (
            &["--cwd", "repository", "--worktree", "b"][..],
            &unused_worktree,
            "assigned a different worktree",
        ),
        (&["--cwd", "repository"], &unused_worktree, "does not run in the worktree"),
        (&["--cwd", &outside_path], &outside_path, "not in witty's worktree directory"),
    ] {
        let (pane, _) = start_agent(&witty, options);
        witty.ok(&["pane", "set", "worktree", path, "-p", &pane]);
        assert_contains(
            &witty.error(&["agent", "stop", "--remove-worktree", "-p", &pane]),
            expected_error,
        );
        assert!(witty.get_path(path).exists());
        witty.ok(&["pane", "close", "-p", &pane]);
    }
}

#[test]
fn removes_own_worktree_after_exit_or_restore() {
    require_programs!("git");
    let witty = create_repository();
    let (restored_pane, restored_worktree) =
        start_agent(&witty, &["--cwd", "repository", "--worktree", "a"]);
    witty.ok(&["server", "stop", "--force"]);
    witty.wait(&restored_pane, r"^\$");
    let (failed_pane, failed_worktree) =
        start_agent(&witty, &["--cwd", "repository", "--worktree", "b"]);
    witty.send_keys(&failed_pane, "{Ctrl-c}");
    witty.run(&["wait", "-p", &failed_pane, "--exit"]);
    for (pane, path) in [(restored_pane, restored_worktree), (failed_pane, failed_worktree)] {
        witty.ok(&["agent", "stop", "--remove-worktree", "-p", &pane]);
        assert!(!witty.get_path(&path).exists());
    }
}

#[test]
fn does_not_resume_forged_conversation() {
    let witty = Sandbox::new();
    // An empty search path keeps a real agent from running if the forged value is accepted.
    witty.write_file(".bashrc", "PS1='$ '; PATH=/nonexistent");
    let pane = witty.create_shell_tab();
    let long_id = "a".repeat(129);
    for (kind, id) in [
        ("pi", "/tmp/session.jsonl"),
        ("pi", "a/../session.jsonl"),
        ("claude", "run this prompt"),
        ("claude", &long_id),
        ("touch", "file"),
    ] {
        let forged_conversation = serde_json::json!({"agent": kind, "id": id}).to_string();
        witty.ok(&["pane", "set", "agent-conversation", &forged_conversation, "-p", &pane]);
        assert_contains(
            &witty.error(&["agent", "resume", "-p", &pane]),
            "no conversation to resume",
        );
    }
}

#[test]
fn sends_no_input_to_forged_panel() {
    let witty = Sandbox::new();
    witty.ok(&["panel", "shell", "real", "true", "--timeout", "60"]);
    let info = witty.run_json(&["pane", "info", "-p", "real"]);
    witty.ok(&["tab", "create", "--name", "build"]);
    witty.wait("build", r"^\$");
    for secret in ["x", info["meta"]["panel"].as_str().unwrap()] {
        witty.ok(&["pane", "set", "panel", secret, "-p", "build"]);
        assert_contains(&witty.error(&["panel", "send-keys", "build", "text"]), "not a panel");
        assert_contains(&witty.error(&["panel", "read", "build"]), "panel not found");
    }

    witty.ok(&["pane", "set", "panel", "x", "-p", "real"]);
    assert_eq!(witty.ok(&["panel", "shell", "real", "echo same", "--timeout", "60"]), "same");
}
