//! Limits on command arguments, input and configuration values.

use witty_testing::Sandbox;

use crate::support::{assert_contains, assert_limit, run_on_memory_limited_server, try_command};

/// Runs `test` on a memory-limited server whose pane 1 discards its input.
fn run_with_input_sink(test: impl FnOnce(&Sandbox)) {
    run_on_memory_limited_server("", |witty| {
        witty.wait(&witty.tab("stty raw -echo; echo ready; cat >/dev/null"), "ready");
        test(witty);
    });
}

fn create_text(length: usize) -> String {
    "x".repeat(length)
}

fn run_with_stdin_length(
    witty: &Sandbox,
    arguments: &[&str],
    length: usize,
) -> Result<String, String> {
    let result = witty.run_with_input(arguments, create_text(length).as_bytes());
    if result.exit_code == 0 { Ok(result.stdout) } else { Err(result.stderr) }
}

#[test]
fn limits_name_metadata_and_input_size() {
    run_with_input_sink(|witty| {
        assert_limit(256, "256 bytes", |size| {
            try_command(witty, &["tab", "create", "--name", &create_text(size)])
        });
        assert_limit(64 << 10, "65536", |size| {
            try_command(witty, &["pane", "set", "-p1", "k", &create_text(size - 1)])
        });
        assert_limit(16 << 20, "16", |size| {
            run_with_stdin_length(witty, &["send-keys", "-p1", "-"], size)
        });
    });
}

#[test]
fn limits_config_values() {
    run_with_input_sink(|witty| {
        let apply_config = |toml: String| {
            witty.write_config(&toml);
            try_command(witty, &["reload"])
        };
        assert_limit(10_000_000, "from 0 to", |size| {
            apply_config(format!("scrollback.lines = {size}"))
        });
        assert_limit(200, "from 4 to 200", |size| apply_config(format!("font.size = {size}")));
        assert_contains(&apply_config("font.size = 3.9".into()).unwrap_err(), "from 4 to 200");
        apply_config("font.size = 4".into()).unwrap();
    });
}

#[test]
fn limits_tmux_formats_chains_and_buffers() {
    run_with_input_sink(|witty| {
        let display_format =
            |format: String| try_command(witty, &["tmux", "display", "-p", &format]);
        assert_limit(64 << 10, "64 KB", |size| display_format(create_text(size)));
        // The top-level format string counts as one nesting level.
        assert_limit(50, "50 levels", |size| {
            display_format("#{?1,,".repeat(size - 1) + &"}".repeat(size - 1))
        });
        let run_chain = |command: &[&str], count| {
            try_command(witty, &[vec!["tmux"], vec![command; count].join(&";")].concat())
        };
        assert_limit(1000, "1000 commands", |size| run_chain(&["has-session"], size));
        assert_limit(2 << 20, "2", |size| {
            run_with_stdin_length(witty, &["tmux", "load-buffer", "-b", "a", "-"], size)
        });
        assert_limit(8, "16 MB", |size| run_chain(&["show-buffer", "-b", "a"], size));
        let load_second_buffer =
            |length| run_with_stdin_length(witty, &["tmux", "load-buffer", "-b", "b", "-"], length);
        assert_contains(&load_second_buffer(2 << 20).unwrap_err(), "4 MB");
        load_second_buffer((2 << 20) - 1024).unwrap();
    });
}

#[test]
fn limits_pane_screenshot_and_title_size() {
    run_with_input_sink(|witty| {
        let get_info = |pane: &str| witty.run_json(&["pane", "info", "-p", pane]);
        let create_pane = |size| witty.ok(&["tab", "create", "--size", size, "--", "cat"]);
        let largest_pane = create_pane("2000x1000");
        assert!(get_info(&largest_pane)["cols"] == 2000 && get_info(&largest_pane)["rows"] == 1000);
        assert_contains(
            &witty.error(&["screenshot", "-p", &largest_pane, "-o", "a.png"]),
            "exceeds the limit",
        );
        for length in [1024, 1025] {
            let pane = witty.tab(&format!(r"printf '\e]2;{}\aset'; cat", create_text(length)));
            witty.wait(&pane, "set");
            assert_eq!(get_info(&pane)["title"], create_text(1024));
        }
    });
}

#[test]
fn retains_last_32_closed_panes() {
    run_with_input_sink(|witty| {
        let mut closed_panes = (0..).map(|_| {
            let pane = witty.tab("cat");
            witty.ok(&["pane", "close", "-p", &pane]);
            pane
        });
        let first_pane = closed_panes.next().unwrap();
        closed_panes.nth(30);
        witty.get_screen_text(&first_pane);
        closed_panes.next();
        assert_contains(&witty.error(&["get-text", "-p", &first_pane]), "not found");
    });
}

#[test]
fn limits_plugin_and_manifest_size() {
    run_with_input_sink(|witty| {
        witty.write_file("empty.wasm", b"\0asm\x0d\0\x01\0");
        let manifest =
            "name = 'a'\nversion = '0.1.0'\ndescription = 'a'\ncapabilities.spawn = true";
        witty.write_file("plugin.toml", manifest);
        let build_with_file = |length| {
            witty.write_file("files/a", create_text(length));
            try_command(witty, &["plugin", "build", ".", "--wasm", "empty.wasm"])
        };
        build_with_file((1 << 20) - 1024).unwrap();
        assert_contains(&build_with_file(1 << 20).unwrap_err(), "exceeds the limit of 1 MB");
        for (length, expected_error) in [(60 << 20, "not WebAssembly"), ((60 << 20) + 1, "60 MB")] {
            std::fs::File::create(witty.get_path("big.wasm")).unwrap().set_len(length).unwrap();
            assert_contains(&witty.error(&["plugin", "install", "big.wasm"]), expected_error);
        }
    });
}
