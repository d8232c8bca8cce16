//! Limits on a pane's output and on its saved history.

use witty_testing::Sandbox;

use crate::support::{
    assert_silent_limit, run_on_memory_limited_server, start_memory_limited_server,
};

/// Opens a pane, waits until it has processed `output`, and returns its id.
fn open_pane_with_output(witty: &Sandbox, output: &str) -> String {
    let file = witty.write_file("output", format!("{output}end"));
    let pane = witty.tab(&format!("cat {}; cat", file.display()));
    witty.wait(&pane, "end");
    pane
}

#[test]
fn limits_escape_sequences_and_grapheme_clusters() {
    run_on_memory_limited_server("", |witty| {
        let render_output = |output: String| {
            witty.ok(&["get-text", "--ansi", "-n100", "-p", &open_pane_with_output(witty, &output)])
        };
        assert_silent_limit(1 << 20, |size| {
            let pane = open_pane_with_output(
                witty,
                &format!("\x1b]2;{}\x07", "x".repeat(size - "2;".len())),
            );
            witty.run_json(&["pane", "info", "-p", &pane])["title"] == "x".repeat(1024)
        });
        assert_silent_limit(32, |size| {
            render_output(format!("\x1b[{}1m", "0;".repeat(size - 1))).contains('\x1b')
        });
        // The base letter and each combining mark are two bytes in UTF-8.
        assert_silent_limit(48 / 2, |size| {
            let cluster = format!("é{}", "\u{301}".repeat(size - 1));
            render_output(cluster.clone()).contains(&cluster)
        });
        assert_silent_limit(2000, |size| {
            render_output(format!("x\x1b[{size}b")).matches('x').count() == size + 1
        });
    });
}

#[test]
fn limits_saved_history_to_last_rows() {
    let witty = Sandbox::new();
    witty.write_config("scrollback.lines = 20000");
    start_memory_limited_server(&witty);
    let format_rows = |count| String::from_iter((1..count).map(|row| format!("row{row}\n")));
    // The screen's rows are saved too, and do not count toward the limit.
    let screen_rows =
        witty.run_json(&["pane", "info", "-p", &witty.tab("cat")])["rows"].as_u64().unwrap();
    let panes = [10_000, 10_001]
        .map(|count| open_pane_with_output(&witty, &format_rows(count + screen_rows)));
    witty.ok(&["server", "stop", "--force"]);
    start_memory_limited_server(&witty);
    let histories = panes.map(|pane| witty.ok(&["get-text", "-p", &pane, "-n", "20000"]));
    assert_eq!(histories.each_ref().map(|text| text.lines().next().unwrap()), ["row1", "row2"]);
}
