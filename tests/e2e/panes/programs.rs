//! Common interactive programs in a pane.

use witty_testing::Sandbox;

use crate::support::assert_contains;

#[test]
fn edits_wrapped_line_in_bash() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let long_word = "x".repeat(100);
    witty.send_keys(&pane, &format!("cho {long_word}yz{{Backspace}}{{Home}}e{{Enter}}"));
    witty.wait(&pane, "^x{100}y$");
    witty.wait(&pane, r"^\$ $");
    assert_eq!(
        witty.ok(&["get-text", "-p", &pane, "--join"]),
        format!("$ echo {long_word}y\n{long_word}y\n$")
    );
}

#[test]
fn restores_primary_screen_after_less() {
    require_programs!("less");
    let witty = Sandbox::new();
    let pane = witty.tab("echo before; seq 1000 | less; echo after");
    witty.wait(&pane, "^:");
    witty.send_keys(&pane, "/^500{Enter}{Up}");
    witty.wait(&pane, "^499");
    assert_eq!(witty.run_json(&["get-text", "-p", &pane])["alternate_screen"], true);
    witty.send_keys(&pane, "q");
    witty.wait(&pane, "^after");
    assert_eq!(witty.get_screen_text(&pane), "before\nafter");
}

#[test]
fn saves_typed_text_in_vim() {
    require_programs!("vim");
    let witty = Sandbox::new();
    let pane = witty.tab("vim --clean note.txt");
    witty.wait(&pane, r"\[New");
    witty.send_keys(&pane, "iwörld{Home}héllo {Escape}:wq{Enter}");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert_eq!(std::fs::read_to_string(witty.get_path("note.txt")).unwrap(), "héllo wörld\n");
}

#[test]
fn renders_htop_and_sends_function_keys() {
    require_programs!("htop");
    let witty = Sandbox::new();
    let pane = witty.tab("htop");
    witty.wait(&pane, "F10Quit");
    assert_contains(&witty.wait(&pane, "Mem"), "Mem[");
    witty.send_keys(&pane, "{F10}");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
}
