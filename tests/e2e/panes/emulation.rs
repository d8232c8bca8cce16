//! Terminal emulation, as seen by a program in a pane.

use witty_testing::Sandbox;

use crate::support::query_terminal;

#[test]
fn replies_to_queries_without_viewer() {
    assert_eq!(
        query_terminal(&Sandbox::new(), r"\e[3;7H\e[6n\e[?2026$p\e[H"),
        "got ^[[3;7R^[[?2026;2$y"
    );
}

#[test]
fn ignores_screen_queries_unless_conformance_testing_is_enabled() {
    let witty = Sandbox::new();
    let checksum_query = r"x\r\e[1;1;1;1;1;1*y";
    assert_eq!(
        query_terminal(&witty, &format!(r"{checksum_query}\e]52;c;?\a\e]2;rm -rf\a\e[21t")),
        "got"
    );
    witty.write_config("[terminal]\nconformance-testing = true");
    assert!(query_terminal(&witty, checksum_query).starts_with("got ^[P1!~"));
}

#[test]
fn flushes_unterminated_synchronized_update() {
    let witty = Sandbox::new();
    witty.wait(&witty.tab(r"printf '\e[?2026hheld back'; cat"), "held back");
}

#[test]
fn does_not_block_program_that_ignores_replies() {
    let witty = Sandbox::new();
    let pane =
        witty.tab(r"stty raw -echo; yes $'\e[c' | tr -d '\n' | head -c 3000000; echo finished");
    witty.wait(&pane, "finished");
}

#[test]
fn reflows_text_on_split_and_close() {
    let witty = Sandbox::new();
    let pane = witty.tab("seq -f '%070g' 3000; echo end; cat");
    witty.wait(&pane, "^end");
    let read_history = || witty.ok(&["get-text", "-p", &pane, "-n", "99999", "--join"]);
    let history_before = read_history();
    let split_pane = witty.ok(&["split", "v", "-p", &pane, "--", "cat"]);
    assert!(witty.get_screen_text(&pane).lines().all(|row| row.len() <= 40));
    assert!(read_history() == history_before);
    witty.ok(&["split", "close", "-p", &split_pane]);
    assert!(read_history() == history_before);
}

#[test]
fn gives_spacing_vowel_sign_one_column() {
    assert_eq!(query_terminal(&Sandbox::new(), "a\u{cc0}\\e[6n\\r\\e[K"), "got ^[[1;3R");
}
