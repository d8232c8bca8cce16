//! The variables that agents set for their own tools.

use std::fs;

use witty_testing::Sandbox;

use super::{WORKTREE_AGENT_COMMAND, create_repository, run_script};
use crate::support::query_shell;

const CLAUDE_CODE_VARIABLES: &str = "CLAUDECODE=1 AI_AGENT=claude-code GIT_EDITOR=true CLAUDE_EFFORT=medium \
    CLAUDE_CODE_MESSAGING_TOKEN=secret CLAUDE_CODE_MESSAGING_SOCKET=/socket";
const CODEX_VARIABLES: &str = "CODEX_CI=1 CODEX_THREAD_ID=1 CODEX_SESSION_ID=1 NO_COLOR=1 TERM=dumb \
    COLORTERM= LC_ALL=C.UTF-8 LC_CTYPE=C.UTF-8 PAGER=cat GIT_PAGER=cat GH_PAGER=cat";
const GEMINI_CLI_VARIABLES: &str = "GEMINI_CLI=1 GEMINI_CLI_IN_SHELL=1 PAGER=cat DISPLAY= GIT_ASKPASS= \
    GIT_TERMINAL_PROMPT=0 GIT_CONFIG_SYSTEM=/dev/null GIT_CONFIG_COUNT=2 \
    GIT_CONFIG_KEY_1=core.hooksPath GIT_CONFIG_VALUE_1= GEMINI_CLI_NO_RELAUNCH=true";

/// Returns a sandbox with user-defined values for the variables that agents override.
fn create_sandbox() -> Sandbox {
    Sandbox::new()
        .with_env("PAGER", "most")
        .with_env("GIT_EDITOR", "ed")
        .with_env("DISPLAY", ":77")
        .with_env("GIT_CONFIG_COUNT", "1")
        .with_env("GIT_CONFIG_KEY_0", "user.name")
        .with_env("GIT_CONFIG_VALUE_0", "Own")
}

/// Runs `command` with `variables` from a parent that lacks them, as an agent runs a tool.
#[track_caller]
fn run_as_tool(witty: &Sandbox, variables: &str, command: &str) -> String {
    // The last command keeps bash from replacing itself with the tool.
    run_script(witty, &format!("{variables} {command}; true"))
}

#[test]
fn gives_user_environment_to_pane_opened_by_agent() {
    let witty = create_sandbox();
    // The server has none of the user's values, so they must come from the caller's ancestor.
    run_script(&witty, "unset PAGER GIT_EDITOR DISPLAY ${!GIT_CONFIG_*}; witty list");
    let command = "witty run --wait 'env -u WITTY_PANE -u OSC7577_TOKEN'";
    let expected = sort_lines(&run_as_tool(&witty, "", command));
    for variables in [
        CLAUDE_CODE_VARIABLES,
        CODEX_VARIABLES,
        GEMINI_CLI_VARIABLES,
        &format!("{CLAUDE_CODE_VARIABLES} {CODEX_VARIABLES}"),
    ] {
        assert_eq!(sort_lines(&run_as_tool(&witty, variables, command)), expected, "{variables}");
    }
}

fn sort_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn keeps_variables_set_explicitly_by_caller() {
    let witty = create_sandbox();
    let command = "witty run --wait 'echo $NO_COLOR $PAGER'";
    assert_eq!(run_as_tool(&witty, "NO_COLOR=1 PAGER=cat", command), "1 cat\n");
    assert_eq!(run_as_tool(&witty, &format!("{CODEX_VARIABLES} PAGER=less"), command), "less\n");
    assert_eq!(
        run_as_tool(&witty, CODEX_VARIABLES, &format!("{command} --env NO_COLOR=1")),
        "1 most\n"
    );
}

#[test]
fn restores_pane_with_user_environment_when_agent_starts_server() {
    let witty = create_sandbox();
    let pane = witty.create_shell_tab();
    witty.ok(&["server", "stop"]);
    run_as_tool(&witty, &format!("{GEMINI_CLI_VARIABLES} {CLAUDE_CODE_VARIABLES}"), "witty list");
    let command = "echo $PAGER $GIT_EDITOR $DISPLAY $GIT_CONFIG_COUNT $CLAUDE_CODE_MESSAGING_TOKEN";
    assert_eq!(query_shell(&witty, &pane, command), "most ed :77 1");

    // At a restart, the ancestors of the process that started the server have exited.
    witty.ok(&["server", "restart"]);
    let environment = fs::read(format!("/proc/{}/environ", witty.get_server_pid())).unwrap();
    assert!(environment.split(|&byte| byte == 0).any(|entry| entry == b"PAGER=most"));
}

#[test]
fn runs_git_hooks_in_plugin_program_called_by_agent() {
    require_programs!("git");
    let witty = create_sandbox();
    create_repository(&witty, "touch ~/hook-ran");
    run_as_tool(&witty, GEMINI_CLI_VARIABLES, WORKTREE_AGENT_COMMAND);
    assert!(witty.get_path("hook-ran").exists());
}
