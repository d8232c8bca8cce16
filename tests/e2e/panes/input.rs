//! Input reaches a pane complete and in order, or the caller gets an error.

use witty_testing::{Sandbox, wait_for_output};

use crate::support::assert_contains;

/// Opens a pane that prints `setup` and then saves `length` bytes of raw input. Returns its id.
fn start_input_recorder(witty: &Sandbox, setup: &str, length: usize) -> String {
    let pane =
        witty.tab(&format!("stty raw -echo; printf '{setup}ready'; head -c {length} > received"));
    witty.wait(&pane, "ready");
    pane
}

fn read_recorded_input(witty: &Sandbox, pane: &str) -> String {
    witty.ok(&["wait", "-p", pane, "--exit"]);
    std::fs::read_to_string(witty.get_path("received")).unwrap()
}

#[test]
fn encodes_keys_for_terminal_modes() {
    let witty = Sandbox::new();
    for (modes, expected) in [("", "é\x1b[A\x1b[1;5C\x03\r"), (r"\e[?1h", "é\x1bOA\x1b[1;5C\x03\r")]
    {
        let pane = start_input_recorder(&witty, modes, expected.len());
        witty.send_keys(&pane, "é{Up}{Ctrl-Right}{Ctrl-c}{Enter}");
        assert_eq!(read_recorded_input(&witty, &pane), expected);
    }
}

#[test]
fn strips_end_marker_from_bracketed_paste() {
    let witty = Sandbox::new();
    let pane = witty.tab(r"stty raw -echo; printf '\e[?2004hready'; IFS= read -r -d '!' all; printf %s $all > received");
    witty.wait(&pane, "ready");
    witty.ok(&["send-keys", "-p", &pane, "--paste", "a\x1b[201~{Enter}"]);
    witty.send_keys(&pane, "!");
    let received_input = read_recorded_input(&witty, &pane);
    assert!(
        received_input.starts_with("\x1b[200~a") && received_input.ends_with("{Enter}\x1b[201~"),
        "{received_input:?}"
    );
    assert_eq!(received_input.matches("\x1b[201~").count(), 1);
}

#[test]
fn does_not_interleave_concurrent_senders() {
    let witty = Sandbox::new();
    let pane = start_input_recorder(&witty, "", 20 * 50_000);
    let texts: Vec<_> = ('a'..).take(20).map(|letter| letter.to_string().repeat(50_000)).collect();
    let senders: Vec<_> =
        texts.iter().map(|text| witty.spawn(&["send-keys", "-p", &pane, text])).collect();
    assert!(senders.into_iter().map(wait_for_output).all(|sender| sender.exit_code == 0));
    let received_input = read_recorded_input(&witty, &pane);
    let mut chunks: Vec<_> = received_input.as_bytes().chunks(50_000).collect();
    chunks.sort();
    assert!(chunks.into_iter().eq(texts.iter().map(String::as_bytes)));
}

#[test]
fn rejects_line_over_canonical_mode_limit() {
    let witty = Sandbox::new();
    let pane = witty.tab("stty -echo; echo ready; head -n 1 | wc -c");
    witty.wait(&pane, "ready");
    assert_contains(
        &witty.error(&["send-keys", "-p", &pane, &"x".repeat(4096)]),
        "nothing was sent",
    );
    witty.send_keys(&pane, &"x".repeat(4000));
    assert_contains(&witty.error(&["send-keys", "-p", &pane, &"x".repeat(96)]), "4095 bytes");
    witty.send_keys(&pane, &("x".repeat(95) + "{Enter}"));
    assert_eq!(witty.wait(&pane, r"^\d+$"), "4096");
}

#[test]
fn reports_input_unread_at_pane_exit() {
    let witty = Sandbox::new();
    let pane = start_input_recorder(&witty, "", 10);
    let result = witty.run_with_input(&["send-keys", "-p", &pane, "-"], &[b'x'; 1 << 20]);
    assert_eq!(result.exit_code, 1);
    assert_contains(&result.stderr, "exited before reading all input");
    assert_contains(&witty.error(&["send-keys", "-p", &pane, "x"]), "has exited");
}

#[test]
fn delivers_sigint_when_server_starter_ignores_it() {
    let witty = Sandbox::new();
    let script = format!("trap '' INT; {} list", witty_testing::find_witty().display());
    assert_eq!(
        wait_for_output(witty.prepare_program("sh").args(["-c", &script]).spawn().unwrap())
            .exit_code,
        0
    );
    let pane = witty.tab("echo ready; exec cat");
    witty.wait(&pane, "ready");
    witty.send_keys(&pane, "{Ctrl-c}");
    assert_eq!(witty.run(&["wait", "-p", &pane, "--exit"]).exit_code, 130);
}

#[test]
fn reports_long_line_after_switch_to_canonical_mode() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let keys = format!("read -r line{{Enter}}{}{{Enter}}", "x".repeat(200_000));
    let result = witty.run_with_input(&["send-keys", "-p", &pane, "-"], keys.as_bytes());
    assert_eq!(result.exit_code, 1);
    assert_contains(&result.stderr, "sending stopped");
}

#[test]
fn sends_ctrl_c_ahead_of_queued_input() {
    let witty = Sandbox::new();
    let pane = witty.tab("stty -icanon; echo ready; exec sleep 600");
    witty.wait(&pane, "ready");
    let blocked_sender = witty.spawn(&["send-keys", "-p", &pane, &"x".repeat(100_000)]);
    witty.wait(&pane, "xxx");
    witty.send_keys(&pane, "{Ctrl-c}");
    assert_contains(&wait_for_output(blocked_sender).stderr, "was interrupted");
    assert_eq!(witty.run(&["wait", "-p", &pane, "--exit"]).exit_code, 130);
}
