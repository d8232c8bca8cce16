//! The environment, directory and process state that a new pane inherits.

mod agent_variables;
mod directories;
mod process_state;
mod shells;

use std::env;

use witty_testing::{Sandbox, find_witty, wait_for_output};

/// Runs `script` with bash in the sandbox's home, with `witty` on PATH, and returns its standard
/// output. The script must succeed.
#[track_caller]
fn run_script(sandbox: &Sandbox, script: &str) -> String {
    let path =
        format!("{}:{}", find_witty().parent().unwrap().display(), env::var("PATH").unwrap());
    let bash = sandbox.prepare_program("bash").env("PATH", path).args(["-ec", script]).spawn();
    let result = wait_for_output(bash.unwrap());
    assert_eq!(result.exit_code, 0, "{script}\n{result:#?}");
    result.stdout
}

/// Creates the repository `repository`, whose `post-checkout` hook runs `hook`.
fn create_repository(sandbox: &Sandbox, hook: &str) {
    sandbox.write_file(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    run_script(sandbox, "git init -q repository; git -C repository commit -qm first --allow-empty");
    sandbox.write_file("repository/.git/hooks/post-checkout", format!("#!/bin/bash\n{hook}"));
    run_script(sandbox, "chmod +x repository/.git/hooks/post-checkout");
}

/// A command that makes the `agents` plugin run `git worktree add` through `programs`.
const WORKTREE_AGENT_COMMAND: &str = "witty agent start sh --cwd repository --worktree branch -- \
    -c 'witty agent report --state idle; cat'";
