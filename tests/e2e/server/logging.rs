//! The server's log and `WITTY_LOG`.

use witty_testing::Sandbox;

use crate::support::{assert_contains, read_server_log};

#[test]
fn logs_connections_at_debug_level() {
    let witty = Sandbox::new().with_env("WITTY_LOG", "debug");
    witty.ok(&["list"]);
    let log = read_server_log(&witty);
    assert_contains(&log, "is listening on");
    assert_contains(&log, r#"accepted a connection for the command "list""#);
}

#[test]
fn reports_invalid_log_level_in_status() {
    let witty = Sandbox::new().with_env("WITTY_LOG", "verbose");
    witty.ok(&["list"]);
    assert_contains(&witty.ok(&["server", "status"]), r#"invalid level "verbose" in WITTY_LOG"#);
}
