//! Replies to queries, and events.

use witty_term::{
    Clipboard, ColorOverrides, Event, FixedReply, Palette, Position, Rgb, Settings, Size,
};

use crate::{create_terminal, create_terminal_with_settings};

#[track_caller]
fn assert_replies(output: &str, expected: &str) {
    let replies = create_terminal(80, 24, output).take_replies();
    assert_eq!(String::from_utf8_lossy(&replies), expected, "to {output:?}");
}

/// Returns the events that `output` produces, except `Event::Osc`.
fn collect_events(output: &str) -> Vec<Event> {
    let mut events = create_terminal(80, 24, output).take_events();
    events.retain(|event| !matches!(event, Event::Osc { .. }));
    events
}

#[test]
fn replies_to_queries() {
    assert_replies("\x1b[5;9r\x1b[?6h\x1b[2;3H\x1b[6n", "\x1b[2;3R");
    assert_replies("\x1b[>q", concat!("\x1bP>|witty ", env!("CARGO_PKG_VERSION"), "\x1b\\"));
    assert_replies("\x1b[?2004h\x1b[?2004$p\x1b[?2026$p", "\x1b[?2004;1$y\x1b[?2026;2$y");
    assert_replies("\x1b[?1016$p", "\x1b[?1016;0$y");
    assert_replies("\x1b[14t\x1b[16t\x1b[18t", "\x1b[4;384;640t\x1b[6;16;8t\x1b[8;24;80t");
    assert_replies("\x1b[1;31m\x1bP$qm\x1b\\", "\x1bP1$r0;1;31m\x1b\\");
    assert_replies("\x1bP+q436f\x1b\\", "\x1bP1+r436f=323536\x1b\\");
    assert_replies("\x1b[>4;2m\x1b[?4m", "\x1b[>4;2m");
    assert_replies(
        "\x1b[>1u\x1b[>5u\x1b[?u\x1b[<u\x1b[?u\x1b[?47h\x1b[?u",
        "\x1b[?5u\x1b[?1u\x1b[?0u",
    );
}

#[test]
fn sets_reports_and_resets_colors() {
    assert_replies("\x1b]4;16;#123456;16;?\x07", "\x1b]4;16;rgb:1212/3434/5656\x07");
    assert_replies(
        "\x1b]4;16;#123456\x07\x1b]104\x07\x1b]4;16;?\x07",
        "\x1b]4;16;rgb:0000/0000/0000\x07",
    );
    assert_replies("\x1b]10;#000;rgb:f/f/f\x07\x1b]11;?\x1b\\", "\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
}

#[test]
fn rejects_queries_that_leak_or_echo_text() {
    assert_replies("\x1b]2;ls\x07\x1b[20t\x1b[21t\x1b]52;c;?\x07\x05\x1b[1;1;1;1;1;1*y", "");
    assert_replies("\x1bP$qls\x1b\\\x1bP+qls\x1b\\", "\x1bP0$r\x1b\\\x1bP0+r\x1b\\");
    assert_eq!(collect_events("\x1b]52;c;?\x07\x1b[8;5;5t"), []);
}

#[test]
fn allows_checksums_and_resizing_in_conformance_mode() {
    let settings = Settings { conformance_testing: true, ..Settings::default() };
    let mut terminal =
        create_terminal_with_settings(settings, 80, 24, "A\x1b[7;1;1;1;1;1*y\x1b[8;5;6t");
    assert_eq!(terminal.take_replies(), b"\x1bP7!~FFBF\x1b\\");
    assert_eq!(terminal.take_events(), [Event::ResizeRequest(Size { cols: 6, rows: 5 })]);
}

#[test]
fn sends_fixed_replies_in_stream_order() {
    let fixed_reply = FixedReply { osc: "7501;?".into(), reply: "7501;yes".into() };
    let settings = Settings { fixed_replies: vec![fixed_reply], ..Settings::default() };
    let mut terminal =
        create_terminal_with_settings(settings, 80, 24, "\x1b[5n\x1b]7501;?\x07\x1b[5n");
    assert_eq!(terminal.take_replies(), b"\x1b[0n\x1b]7501;yes\x07\x1b[0n");
}

#[test]
fn reports_theme_change_only_with_mode_2031() {
    let palette = Palette { background: Rgb(255, 255, 255), ..Palette::default() };
    for (output, expected) in [("\x1b[?2031h", "\x1b[?997;2n"), ("", "")] {
        let mut terminal = create_terminal(80, 24, output);
        terminal.set_settings(Settings { palette: palette.clone(), ..Settings::default() }.into());
        assert_eq!(terminal.take_replies(), expected.as_bytes());
    }
}

#[test]
fn sanitizes_truncates_and_stacks_titles() {
    let title = |output: &str| create_terminal(80, 24, output).title().map(str::to_owned);
    assert_eq!(title("\x1b]0;a;\n\u{9b}b\x07").unwrap(), "a;b");
    assert_eq!(title(&format!("\x1b]2;{}\x07", "世".repeat(1000))).unwrap().len(), 1023);
    assert_eq!(title("\x1b]2;a\x07\x1b[22t\x1b]2;b\x07\x1b[23t").unwrap(), "a");
    assert_eq!(title("\x1b]2;a\x07\x1b]2;\x07"), None);
}

#[test]
fn emits_bell_clipboard_and_mark_events() {
    assert_eq!(
        collect_events("\x07\x07\x1b]52;c;aGk=\x07"),
        [Event::Bell, Event::Clipboard(Clipboard::Main, "hi".into())]
    );
    let position = Position { line: 1, offset: 2 };
    assert_eq!(
        collect_events("\nab\x1b]133;D;3;aid=1\x07"),
        [Event::Mark { position, is_end: true }]
    );
}

#[test]
fn keeps_all_osc_payload_fields() {
    let payload = "field;".repeat(40);
    let events = create_terminal(80, 24, &format!("\x1b]7501;{payload}\x1b\\")).take_events();
    assert_eq!(events, [Event::Osc { number: 7501, payload }]);
}

#[test]
fn writes_osc_52_to_target_clipboards() {
    use Clipboard::{Main, Primary};

    let cases: [(_, &[_]); _] = [
        ("p", &[Primary]),
        ("s0", &[Primary]),
        ("", &[Main]),
        ("cp", &[Primary, Main]),
        ("7", &[]),
    ];
    for (targets, clipboards) in cases {
        let expected = clipboards.iter().map(|&clipboard| Event::Clipboard(clipboard, "hi".into()));
        assert_eq!(
            collect_events(&format!("\x1b]52;{targets};aGk=\x07")),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn reports_program_colors_before_viewer_colors() {
    let mut colors = ColorOverrides::default();
    for reply in
        ["11;rgba:ffff/ffff/ffff/8000", "4;200;rgb:01/02/03", "4;1;rgb:0/0/0", "4;999;#fff"]
    {
        colors.record_reply(reply);
    }
    let mut terminal = create_terminal(80, 24, "\x1b[?2031h");
    terminal.set_viewer_colors(colors.into());
    assert_eq!(terminal.take_replies(), b"\x1b[?997;2n");
    terminal.feed(b"\x1bc\x1b]4;1;#f00000\x07\x1b]11;?\x07\x1b]4;200;?;1;?\x07");
    assert_eq!(
        String::from_utf8(terminal.take_replies()).unwrap(),
        "\x1b]11;rgb:ffff/ffff/ffff\x07\x1b]4;200;rgb:0101/0202/0303\x07\x1b]4;1;rgb:f0f0/0000/0000\x07"
    );
}
