//! Input that is still queued at `server restart`.

use std::fs;

use witty_testing::Sandbox;

use crate::support::wait_until;

#[test]
fn checks_queued_long_lines_after_a_restart() {
    let witty = Sandbox::new();
    let pane = witty.tab(
        "stty -icanon -echo; echo ready; until [ -e go ]; do sleep 0.05; done; \
         stty icanon; exec cat >received",
    );
    witty.wait(&pane, "ready");
    let short_lines = String::from_iter((0..50_000).map(|number| format!("{number}\n")));
    let first_input = format!("{short_lines}{}\nskipped\n", "x".repeat(5000));
    for input in [&first_input, "second input\n"] {
        let arguments = ["send-keys", "-p", &pane, "--timeout", "1", "-"];
        assert_eq!(witty.run_with_input(&arguments, input.as_bytes()).exit_code, 3);
    }
    witty.ok(&["server", "restart"]);
    witty.ok(&["server", "restart"]);
    witty.write_file("go", "");
    let received_text = wait_until("the second input arrives", || {
        fs::read_to_string(witty.get_path("received")).ok().filter(|text| text.ends_with("input\n"))
    });
    // The kernel would truncate the long line, so `first_input` is written only up to that line.
    assert_eq!(received_text.strip_prefix(&short_lines), Some("second input\n"));
}
