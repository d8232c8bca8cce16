//! Color queries report the viewer's palette.

use witty_testing::Sandbox;

use crate::support::{attach_in_outer_pane, query_terminal};

const QUERIES: &str = r"\e]10;?\a\e]11;?\a\e]4;1;?\a";

fn create_sandbox(theme: &str) -> Sandbox {
    let witty = Sandbox::new();
    witty.write_config(&format!("theme.name = '{theme}'"));
    witty
}

#[test]
fn reports_outer_terminal_colors_to_first_program() {
    let outer_sandbox = create_sandbox("paper");
    let inner_sandbox = Sandbox::new();
    let script = inner_sandbox
        .write_file("query", format!("stty -echo -icanon; printf '{QUERIES}got '; cat -v"));
    let viewer = attach_in_outer_pane(
        &outer_sandbox,
        &inner_sandbox,
        "120x20",
        &format!("-e bash {}", script.display()),
    );
    let expected = query_terminal(&outer_sandbox, QUERIES);
    assert_eq!(outer_sandbox.wait(&viewer, r"^got .*4;1;.*\^G"), expected);
    assert_eq!(query_terminal(&inner_sandbox, QUERIES), expected);
}

#[test]
fn reports_colors_of_each_sessions_viewer() {
    let inner_sandbox = Sandbox::new();
    inner_sandbox.ok(&["session", "create", "first"]);
    inner_sandbox.ok(&["session", "create", "second"]);
    let outer_sandboxes = ["paper", "ember"].map(create_sandbox);
    for (outer_sandbox, session) in outer_sandboxes.iter().zip(["1", "2"]) {
        outer_sandbox.wait(
            &attach_in_outer_pane(
                outer_sandbox,
                &inner_sandbox,
                "120x20",
                &format!("attach -s {session}"),
            ),
            r"^\$",
        );
    }
    let script = inner_sandbox
        .write_file("query", format!("stty -echo -icanon; printf '{QUERIES}got '; cat -v"));
    for (outer_sandbox, pane) in outer_sandboxes.iter().zip(["1", "2"]) {
        inner_sandbox.send_keys(pane, &format!("bash {}{{Enter}}", script.display()));
        assert_eq!(
            inner_sandbox.wait(pane, r"^got .*4;1;.*\^G"),
            query_terminal(outer_sandbox, QUERIES)
        );
    }
}

#[test]
fn notifies_subscribed_program_of_outer_theme_change() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let pane = inner_sandbox.tab(r"stty -echo -icanon; printf '\e[?2031hsubscribed\n'; cat -v");
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "80x20", "attach"),
        "^subscribed",
    );
    outer_sandbox.ok(&["theme", "light"]);
    inner_sandbox.wait(&pane, r"\?997;2n");
}
