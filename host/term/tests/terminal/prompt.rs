//! Resizing at a shell's prompt. The output is what zsh 5.9, bash 5.2 and fish 3.6 send.

use witty_term::{Size, Terminal, TextFormat};

use crate::{create_terminal, get_screen_text, get_styled_text};

const ZSH_PROMPT: &str = "\r\x1b[J==========\r\n> \x1b[K\x1b[?2004h";

fn resize_and_redraw(terminal: &mut Terminal, cols: u16, redraw: &str) -> String {
    terminal.resize(Size { cols, rows: 8 });
    if !redraw.is_empty() {
        terminal.feed(redraw.as_bytes());
    }
    get_screen_text(terminal).trim_end_matches('|').to_owned()
}

#[test]
fn leaves_no_stale_row_at_zsh_prompt() {
    let mut terminal =
        create_terminal(10, 8, &format!("\x1b]133;A\x07from a hook\r\n{ZSH_PROMPT}"));
    let format_redraw = |cols| format!("\r\x1b[A\x1b[J{}\r\n> ", "=".repeat(cols));
    assert_eq!(resize_and_redraw(&mut terminal, 8, &format_redraw(8)), "from a h|ook|========|>");
    assert_eq!(resize_and_redraw(&mut terminal, 6, &format_redraw(6)), "from a| hook|======|>");
}

#[test]
fn leaves_no_stale_row_at_fish_prompt() {
    let prompt = "\x1b[?2004h\x1b]133;A;redraw=1\x07==========\x1b[K\r\n> \x1b[K";
    let redraw = "\r\x1b[A======\x1b[K\r\n> \x1b[J";
    assert_eq!(resize_and_redraw(&mut create_terminal(10, 8, prompt), 6, redraw), "======|>");
}

#[test]
fn crops_all_fish_4_prompt_lines_before_end_mark() {
    let prompt =
        "\x1b]133;A;redraw=1\x07\x1b[?2004h\x1b]133;A\x07==========\r\n\r\n> \x1b]133;B\x07";
    let redraw = "\r\x1b[2A\x1b[K======\r\n\r\n> \x1b[J";
    assert_eq!(resize_and_redraw(&mut create_terminal(10, 8, prompt), 6, redraw), "======||>");
}

#[test]
fn keeps_output_when_widening_at_wrapped_bash_input() {
    for (input, expected) in [("abcdef", "> abcdef"), ("abcd \r", "> abcd")] {
        let prompt = format!("\x1b]133;A\x07\x1b[?2004hfirst line\r\n> {input}");
        let redraw = format!("\r\x1b[K\x1b[A\x1b[K{expected}");
        let mut terminal = create_terminal(6, 8, &prompt);
        assert_eq!(resize_and_redraw(&mut terminal, 12, &redraw), format!("first line|{expected}"));
    }
}

#[test]
fn restores_prompt_when_size_reverts_before_redraw() {
    let mut terminal =
        create_terminal(10, 8, &format!("\x1b]133;A\x07\x1b[38;2;1;2;3m{ZSH_PROMPT}abc"));
    let expected = get_styled_text(&terminal);
    resize_and_redraw(&mut terminal, 3, "");
    terminal.compact();
    resize_and_redraw(&mut terminal, 10, "");
    assert_eq!(get_styled_text(&terminal), expected);
    assert_eq!(terminal.get_cursor().unwrap().position.col, 5);
}

#[test]
fn keeps_text_outside_prompt() {
    for output in [
        "\r\nbackground output\r\n",
        "\x1b[?2004l\r\ncommand output\x1b[?2004h",
        "\x1b]133;C\x07\r\ncommand output",
    ] {
        let mut terminal = create_terminal(10, 8, &format!("\x1b]133;A\x07{ZSH_PROMPT}ls{output}"));
        let expected = get_styled_text(&terminal);
        resize_and_redraw(&mut terminal, 4, "");
        assert_eq!(get_styled_text(&terminal).trim_end(), expected.trim_end(), "{output:?}");
    }
}

const BASH_MARK: &str = "\x1b]133;A\x07\x1b[?2004h";
const BASH_REDRAW: &str = "\r\x1b[K\r> ";

#[test]
fn keeps_output_on_prompt_line() {
    for output in ["abc", "0123456789abcdefghij", "0123456789abcdefghijklm"] {
        for cols in [4, 7, 30] {
            let mut terminal = create_terminal(10, 8, &format!("{output}{BASH_MARK}> "));
            resize_and_redraw(&mut terminal, cols, "");
            assert_eq!(get_joined_text(&terminal), format!("{output}\n>"), "{cols} columns");
            terminal.feed(BASH_REDRAW.as_bytes());
            assert_eq!(get_joined_text(&terminal), format!("{output}\n>"), "{cols} columns");
        }
    }
}

#[test]
fn restores_background_output_above_redrawn_row() {
    let zsh_mark = "\x1b]133;A\x07\r\x1b[J\x1b[?2004h";
    for (mark, redraw) in [(BASH_MARK, BASH_REDRAW), (zsh_mark, "\r\r\x1b[J> ")] {
        for cols in [4, 7, 30] {
            let mut terminal = create_terminal(10, 8, &format!("{mark}> 23456789abcdefghijX"));
            resize_and_redraw(&mut terminal, 5, "");
            resize_and_redraw(&mut terminal, cols, redraw);
            assert_eq!(get_joined_text(&terminal), "> 23456789abcdefghij\n>", "{cols} columns");
        }
    }
}

#[test]
fn restores_cropped_rows_without_redraw() {
    let input = "> 23456789abcdefgh";
    for (output, suffix) in
        [("ij", "ij"), ("\r\nnext", "\nnext"), ("\x1b[?1049hother\x1b[?1049l", "")]
    {
        let mut terminal = create_terminal(10, 8, &format!("{BASH_MARK}{input}"));
        resize_and_redraw(&mut terminal, 4, output);
        assert_eq!(get_joined_text(&terminal), format!("{input}{suffix}"), "{output:?}");
    }

    let mut terminal = create_terminal(10, 8, &format!("{BASH_MARK}{input}"));
    resize_and_redraw(&mut terminal, 4, "");
    terminal.flush_pending_input();
    assert_eq!(get_joined_text(&terminal), input);
}

#[test]
fn keeps_output_when_widening_at_multiline_bash_input() {
    let erase_sequence = "\r\x1b[K\r\x1b[A\x1b[K\r\x1b[A\x1b[K\r";
    for (motion, motion_back) in [("", ""), ("\x1b[2A", "\r\r\n\r\n")] {
        let output = format!("output\r\n{BASH_MARK}> 23456789abc\r\nsecond{motion}");
        let redraw = format!("{motion_back}{erase_sequence}> 23456789abc\r\nsecond");
        let actual = resize_and_redraw(&mut create_terminal(10, 8, &output), 20, &redraw);
        assert_eq!(actual, "output|> 23456789abc|second");
    }
}

#[test]
fn skips_cropping_for_rows_entering_history() {
    let input = "> 23456789abcdefghijklm";
    let mut terminal = create_terminal(10, 8, &format!("{BASH_MARK}{input}"));
    terminal.resize(Size { cols: 4, rows: 2 });
    assert_eq!(get_joined_text(&terminal), input);
}

#[test]
fn leaves_no_stale_row_at_bash_prompt_after_clear() {
    let mut terminal = create_terminal(10, 8, &format!("a\r\n{BASH_MARK}> \x1b[H\x1b[2J> abcdef"));
    assert_eq!(resize_and_redraw(&mut terminal, 5, "\r\x1b[K\r> abcdef"), "> abc|def");
}

fn get_joined_text(terminal: &Terminal) -> String {
    let format =
        TextFormat { joins_wrapped_rows: true, keeps_styles: false, hides_dim_text: false };
    terminal.read_text(Some(usize::MAX), format).text.trim_end().to_owned()
}
