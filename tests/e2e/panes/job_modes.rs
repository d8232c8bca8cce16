//! Input modes are reset when the job that set them exits, under real shells.

use witty_testing::{Sandbox, find_program};

use crate::support::assert_contains;

const SET_MODES_SCRIPT: &str = r"printf '\033[>1u\033[>4;2m\033[?1;1003;1004h'";
/// Prints the terminal's replies to queries of the modes in [`SET_MODES_SCRIPT`].
const REPORT_MODES_SCRIPT: &str = r#"stty -echo -icanon
printf '\033[?u\033[?4m\033[?1$p\033[?1003$p\033[?1004$p\033[5n'
IFS= read -rd n replies
stty sane
echo "modes $(tr -dc '0-9; ' <<<"${replies//$'\033'/ }")""#;
const DISABLED_MODES_REPORT: &str = "modes  0 4;0 1;2 1003;2 1004;2 0";

/// Starts `shell` with the prompt `ready>`, and with `job` as the script `./job`.
fn start_shell(shell: &str, job: &str) -> (Sandbox, String) {
    let witty =
        Sandbox::new().with_env("SHELL", find_program(shell).unwrap()).with_env("PS1", "ready> ");
    witty.write_file(".bashrc", "PS1='ready> '");
    witty.write_file(".zshrc", "PROMPT='ready> '");
    witty.write_file(".config/fish/config.fish", "function fish_prompt; echo 'ready> '; end");
    witty.write_file(".local/share/fish/generated_completions/none", "");
    witty.write_file("job", job);
    witty.write_file("report", REPORT_MODES_SCRIPT);
    let pane = witty.ok(&["tab", "create"]);
    witty.wait(&pane, "^ready>");
    (witty, pane)
}

#[track_caller]
fn send_until(witty: &Sandbox, pane: &str, keys: &str, pattern: &str) {
    witty.ok(&["send-keys", "-p", pane, keys, "--wait-for", pattern, "--timeout", "60"]);
}

#[track_caller]
fn assert_modes_disabled(witty: &Sandbox, pane: &str) {
    witty.send_keys(pane, "discarded{Ctrl-c}");
    witty.ok(&["wait", "-p", pane, "--stable", "100"]);
    witty.send_keys(pane, "bash report{Enter}");
    assert_eq!(witty.wait(pane, "^modes |not found|Unknown command"), DISABLED_MODES_REPORT);
}

#[test]
fn resets_input_modes_of_killed_job() {
    require_programs!("dash", "zsh", "fish");
    for shell in ["bash", "zsh", "fish", "dash"] {
        let job = format!("{SET_MODES_SCRIPT}; echo started; read line; kill -KILL $$");
        let (witty, pane) = start_shell(shell, &job);
        send_until(&witty, &pane, "sh job{Enter}", "^started");
        send_until(&witty, &pane, "{Enter}", "^ready>");
        assert_modes_disabled(&witty, &pane);
    }
}

#[test]
fn resets_input_modes_of_job_that_exits_before_output_is_parsed() {
    require_programs!("zsh", "fish");
    for shell in ["bash", "zsh", "fish"] {
        // The terminal buffers a synchronized update until the shell ends it, after the job exits.
        let job = format!(r"printf '\033[?2026h'; {SET_MODES_SCRIPT}");
        let (witty, pane) = start_shell(shell, &job);
        send_until(&witty, &pane, r"sh job; printf '\\033[?2026l%s\\n' ended{Enter}", "^ended");
        witty.wait(&pane, "^ready> $");
        assert_modes_disabled(&witty, &pane);
    }
}

#[test]
fn restores_input_modes_of_suspended_job_after_restart() {
    let job =
        format!("{SET_MODES_SCRIPT}; echo started; read line; kill -STOP $$; echo resumed; cat -v");
    let (witty, pane) = start_shell("bash", &job);
    send_until(&witty, &pane, "sh job{Enter}", "^started");
    send_until(&witty, &pane, "{Enter}", "^ready>");
    assert_modes_disabled(&witty, &pane);
    witty.ok(&["server", "restart"]);
    send_until(&witty, &pane, "fg{Enter}", "^resumed");
    witty.send_keys(&pane, "{Ctrl-c}{Enter}");
    witty.wait(&pane, r"^\^\[\[99;5u$");
}

#[test]
fn keeps_mode_from_startup_file_across_commands() {
    let witty = Sandbox::new();
    witty.write_file(".bashrc", r"PS1='$ '; printf '\033[?1h'");
    let pane = witty.create_shell_tab();
    send_until(&witty, &pane, "env echo first{Enter}", "^first");
    send_until(&witty, &pane, "sh -c 'echo second; exec cat -v'{Enter}", "^second");
    witty.send_keys(&pane, "{Up}{Enter}");
    witty.wait(&pane, r"^\^\[OA$");
}

#[test]
fn keeps_line_editor_modes_when_zsh_widget_runs_prompt_hooks() {
    require_programs!("zsh");
    let (witty, pane) = start_shell("zsh", "");
    let setup = r"
        zle-line-init() { printf '\e[?1h' }; zle -N zle-line-init
        zle-line-finish() { printf '\e[?1l' }; zle -N zle-line-finish
        redraw() { for hook in $precmd_functions; do $hook; done; BUFFER=redrawn }; zle -N redraw
        bindkey '^G' redraw; bindkey -s '^[OA' application; bindkey -s '^[[A' normal";
    witty.write_file("setup", setup);
    send_until(&witty, &pane, "source setup; PROMPT='next> '{Enter}", "^next>");
    send_until(&witty, &pane, "{Ctrl-g}", "redrawn");
    witty.send_keys(&pane, "{Up}");
    assert_contains(&witty.wait(&pane, "application|normal"), "application");
}
