//! Size limits on copying and pasting in a viewer.

use std::fs;

use witty_testing::Sandbox;

use crate::support::{attach_in_outer_pane, wait_until};

const MAX_CLIPBOARD_BYTES: usize = 16 << 20;

#[test]
fn limits_copy_size() {
    for (length, expected) in [
        (MAX_CLIPBOARD_BYTES, "this paste may run 2 lines"),
        (MAX_CLIPBOARD_BYTES + 1, "16 MB can be copied"),
    ] {
        let outer_sandbox = Sandbox::new();
        let inner_sandbox = Sandbox::new();
        inner_sandbox.write_config("scrollback.lines = 20000");
        inner_sandbox.write_file("text", "x".repeat(length - "\nend".len()) + "\nend");
        let pane =
            inner_sandbox.ok(&["tab", "create", "--size", "2000x2", "--cmd", "cat text; cat"]);
        inner_sandbox.wait(&pane, "^end");
        let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "2000x3", "attach");
        outer_sandbox.wait(&viewer, "^end");
        outer_sandbox.send_keys(&viewer, r"{Ctrl-\}[gVGy");
        if length == MAX_CLIPBOARD_BYTES {
            outer_sandbox.send_keys(&viewer, r"{Ctrl-\}]");
        }
        outer_sandbox.wait(&viewer, expected);
    }
}

#[test]
fn limits_paste_size() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.tab("stty raw -echo; echo ready; exec cat >pasted");
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "90x20", "attach");
    outer_sandbox.wait(&viewer, "^ready");
    // Sends a bracketed paste like an outer terminal, in chunks within the limit of `send-keys`.
    let paste_bytes = |length: usize| {
        outer_sandbox.send_keys(&viewer, r"\e[200~");
        for chunk in "x".repeat(length).as_bytes().chunks(MAX_CLIPBOARD_BYTES) {
            assert_eq!(
                outer_sandbox.run_with_input(&["send-keys", "-p", &viewer, "-"], chunk).exit_code,
                0
            );
        }
        outer_sandbox.send_keys(&viewer, r"\e[201~");
    };
    paste_bytes(MAX_CLIPBOARD_BYTES + 1);
    outer_sandbox.wait(&viewer, "exceeds the limit of 16 MB");
    paste_bytes(MAX_CLIPBOARD_BYTES);
    outer_sandbox.send_keys(&viewer, ".");
    let pasted_input = wait_until("the pane has received the paste", || {
        fs::read(inner_sandbox.get_path("pasted")).ok().filter(|bytes| bytes.ends_with(b"."))
    });
    assert_eq!(pasted_input.len(), MAX_CLIPBOARD_BYTES + 1);
}
