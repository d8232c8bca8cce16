//! Keys that would terminate a program require confirmation.

use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane, wait_until};

const CONFIRMATION_TEXT: &str = "any other key cancels";

/// An inner server with two idle tabs, shown by `attach` in a pane of an outer one.
struct Fixture {
    outer_sandbox: Sandbox,
    inner_sandbox: Sandbox,
    viewer: String,
}

impl Fixture {
    fn new(size: &str) -> Self {
        let outer_sandbox = Sandbox::new();
        let inner_sandbox = Sandbox::new();
        inner_sandbox.write_config(
            "[keys]\nf5 = 'popup \"sleep 603\"'\nf6 = 'session kill 1'\nf7 = 'tab close 1'\nf8 = 'pane close'",
        );
        inner_sandbox.create_shell_tab();
        inner_sandbox.create_shell_tab();
        let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, size, "attach");
        outer_sandbox.wait(&viewer, r"^\$");
        Self { outer_sandbox, inner_sandbox, viewer }
    }

    fn start_program(&self, pane: &str, name: &str) {
        self.inner_sandbox
            .send_keys(pane, &format!("sh -c 'echo started {name}; exec sleep {name}'{{Enter}}"));
        self.inner_sandbox.wait(pane, &format!("^started {name}"));
    }

    /// Presses `keys`, and waits until the viewer shows `pattern`.
    #[track_caller]
    fn press_until(&self, keys: &str, pattern: &str) {
        self.outer_sandbox.send_keys(&self.viewer, keys);
        self.outer_sandbox.wait(&self.viewer, pattern);
    }

    #[track_caller]
    fn dismiss_confirmation(&self, key: &str) {
        self.outer_sandbox.send_keys(&self.viewer, key);
        wait_until("the confirmation is closed", || {
            (!self.outer_sandbox.get_screen_text(&self.viewer).contains(CONFIRMATION_TEXT))
                .then_some(())
        });
    }

    #[track_caller]
    fn assert_open(&self, pane: &str) {
        assert_contains(&self.inner_sandbox.ok(&["list"]), &format!("  {pane}\t"));
    }

    #[track_caller]
    fn wait_until_closed(&self, pane: &str) {
        assert_ne!(
            self.inner_sandbox.run(&["wait", "-p", pane, "--exit", "--timeout", "60"]).exit_code,
            3
        );
    }
}

#[test]
fn confirms_or_cancels_closing_busy_pane() {
    let fixture = Fixture::new("80x24");
    fixture.start_program("1", "601");
    let expected = fixture.inner_sandbox.get_screen_text("1");
    for (keys, cancel_key) in
        [("{Ctrl-Shift-q}", "n"), (r"{Ctrl-\}x", "{Escape}"), ("{F8}", "{Ctrl-c}")]
    {
        fixture.press_until(keys, "│ +sleep 601");
        fixture.dismiss_confirmation(cancel_key);
    }
    // Repeating the same key does not confirm.
    fixture.press_until("{Ctrl-Shift-q}{Ctrl-Shift-q}", CONFIRMATION_TEXT);
    fixture.assert_open("1");
    assert_eq!(fixture.inner_sandbox.get_screen_text("1"), expected);
    fixture.outer_sandbox.send_keys(&fixture.viewer, "y");
    fixture.wait_until_closed("1");
    fixture.assert_open("2");
}

#[test]
fn lists_jobs_of_every_pane_before_closing_tab() {
    let fixture = Fixture::new("80x24");
    let split_pane = fixture.inner_sandbox.ok(&["split", "v", "-p", "1", "--", "sleep", "602"]);
    fixture.start_program("1", "601");
    fixture.inner_sandbox.send_keys("1", "{Ctrl-z}");
    fixture.inner_sandbox.wait("1", "Stopped");
    fixture.press_until("{Ctrl-Shift-w}", "Close this tab");
    fixture.outer_sandbox.wait(&fixture.viewer, "│ +sleep 601");
    fixture.outer_sandbox.wait(&fixture.viewer, "│ +sleep 602");
    fixture.outer_sandbox.send_keys(&fixture.viewer, "{Enter}");
    fixture.wait_until_closed("1");
    fixture.wait_until_closed(&split_pane);
}

#[test]
fn skips_confirmation_for_idle_shell_and_script() {
    let fixture = Fixture::new("80x24");
    fixture.outer_sandbox.send_keys(&fixture.viewer, "{Ctrl-Shift-w}");
    fixture.wait_until_closed("1");
    fixture.start_program("2", "601");
    fixture.inner_sandbox.ok(&["tab", "close"]);
    fixture.wait_until_closed("2");
}

#[test]
fn confirms_bound_commands_that_close_panes() {
    let fixture = Fixture::new("80x24");
    fixture.start_program("1", "601");
    for (key, title) in [("{F6}", "Close the session"), ("{F7}", "Close the tab")] {
        fixture.press_until(key, title);
        fixture.dismiss_confirmation("n");
    }
    fixture.press_until("{F5}", "╭");
    fixture.press_until("{F5}", "Close the open popup");
    fixture.assert_open("3");
    fixture.outer_sandbox.send_keys(&fixture.viewer, "y");
    fixture.wait_until_closed("3");
}

#[test]
fn confirms_closing_from_palette() {
    let fixture = Fixture::new("100x24");
    fixture.start_program("1", "601");
    for key in ["{Escape}", "y"] {
        fixture.assert_open("1");
        fixture.press_until(r"{Ctrl-\}P", "agent await");
        fixture.press_until("tab close{Enter}", CONFIRMATION_TEXT);
        fixture.outer_sandbox.wait(&fixture.viewer, "Close a tab and terminate");
        fixture.dismiss_confirmation(key);
    }
    fixture.wait_until_closed("1");
}

#[test]
fn confirms_replacing_popup_from_palette() {
    let fixture = Fixture::new("100x24");
    fixture.press_until("{F5}", "╭");
    for key in ["{Escape}", "y"] {
        fixture.assert_open("3");
        fixture.press_until(r"{Ctrl-\}P", "agent await");
        fixture.press_until("popup{Enter}", "popup command:");
        fixture.press_until("sleep 604{Enter}", CONFIRMATION_TEXT);
        fixture.dismiss_confirmation(key);
    }
    fixture.wait_until_closed("3");
}

#[test]
fn shows_confirmation_in_tab_bar_of_small_viewer() {
    let fixture = Fixture::new("60x5");
    fixture.start_program("1", "601");
    fixture.press_until("{Ctrl-Shift-q}", "y ends sleep 601");
}
