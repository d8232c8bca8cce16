//! Decoding of the bytes that the outer terminal sends to `attach`.

use witty_testing::Sandbox;

use crate::support::{attach_in_outer_pane, wait_until};

/// Returns the outer server, the inner one, and the viewer of a pane that shows its raw input.
fn start_viewer() -> (Sandbox, Sandbox, String) {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.tab(r"stty raw -echo; printf 'input:'; exec cat -v");
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "100x20", "attach");
    outer_sandbox.wait(&viewer, "^input:");
    (outer_sandbox, inner_sandbox, viewer)
}

#[test]
fn decodes_sequence_split_across_reads() {
    let (outer_sandbox, inner_sandbox, viewer) = start_viewer();
    // One MCP connection keeps the gaps far below the decoder's timeout on a loaded machine.
    let mut mcp = outer_sandbox.connect_mcp(&[]);
    for keys in [r"\e", "[<35;10;10M", "."] {
        mcp.call_tool_text(
            "send_keys",
            serde_json::json!({ "pane": viewer.parse::<u32>().unwrap(), "text": keys }),
        );
    }
    assert_eq!(inner_sandbox.wait("1", r"\.$"), "input:.");
}

#[test]
fn forwards_keys_that_are_sequence_prefixes() {
    let (outer_sandbox, inner_sandbox, viewer) = start_viewer();
    let mut expected = String::from("input:");
    for (bytes, expected_echo) in
        [(r"\e\e", "^[^["), (r"\e[", "^[["), (r"\eO", "^[O"), (r"\e]", "^[]")]
    {
        outer_sandbox.send_keys(&viewer, bytes);
        expected += expected_echo;
        inner_sandbox.ok(&["wait", "-p", "1", "--text", &expected, "--timeout", "60"]);
    }
}

#[test]
fn handles_control_keys_and_bindings_on_cyrillic_layout() {
    let (outer_sandbox, inner_sandbox, viewer) = start_viewer();
    outer_sandbox.send_keys(&viewer, r"\e[1089::99;5uс.");
    assert_eq!(inner_sandbox.wait("1", r"\.$"), "input:^CM-QM-^A.");
    // Ctrl+Shift+T, then the prefix and `v`, which arrives as text with no base layout key.
    outer_sandbox.send_keys(&viewer, r"\e[1077:1045:116;6u");
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}м");
    outer_sandbox.wait(&viewer, r"│\$");
    // Ctrl+Shift+P opens the palette, and Ctrl+C closes it.
    outer_sandbox.send_keys(&viewer, r"\e[1079:1047:112;6u");
    outer_sandbox.wait(&viewer, "palette: commands");
    outer_sandbox.send_keys(&viewer, r"\e[1089::99;5u");
    wait_until("the palette is closed", || {
        (!outer_sandbox.get_screen_text(&viewer).contains('╭')).then_some(())
    });
}

#[test]
fn selects_tab_with_alt_digit_on_azerty() {
    let (outer_sandbox, inner_sandbox, viewer) = start_viewer();
    inner_sandbox.tab("echo second tab; cat");
    outer_sandbox.send_keys(&viewer, r"\e[233::50;3u");
    outer_sandbox.wait(&viewer, "^second tab");
    outer_sandbox.send_keys(&viewer, r"\e[38::49;3u");
    outer_sandbox.wait(&viewer, "^input:");
}
