//! Desktop notifications that programs request with OSC 9 and OSC 777.

use witty_testing::Sandbox;

use crate::support::{assert_contains, start_notification_monitor};

#[test]
fn delivers_agent_notification_during_program_flood() {
    require_programs!("dbus-daemon", "dbus-monitor");
    let (witty, _bus_processes, mut read_notification) = start_notification_monitor(Sandbox::new());
    witty.ok(&["plugin", "list"]);
    witty.tab(r"printf '\e]9;4;3\a\e]9;built; 3 warnings\a'; cat");
    assert_eq!(read_notification(), r#""notify: pane 1" "built; 3 warnings""#);
    witty.tab(r"printf '\e]777;notify;make;a;b\e\\'; cat");
    assert_eq!(read_notification(), r#""notify: make in pane 2" "a;b""#);

    let flooding_pane = witty.tab(
        r"printf '\e]9;again\a%.0s' $(seq 99); read go; printf '\e]7501;state=blocked\a'; cat",
    );
    assert_eq!(read_notification(), r#""notify: pane 3" "again""#);
    witty.send_keys(&flooding_pane, "{Enter}");
    assert!((0..10).any(|_| read_notification().contains("in pane 3 needs input")));
}

#[test]
fn summarizes_agent_notifications_over_limit() {
    require_programs!("dbus-daemon", "dbus-monitor");
    let (witty, _bus_processes, mut read_notification) = start_notification_monitor(Sandbox::new());
    witty.ok(&["plugin", "list"]);
    let script = r"until [ -e go ]; do sleep 0.1; done; printf '\e]7501;state=blocked\a'; cat";
    let panes = Vec::from_iter((0..12).map(|_| witty.tab(script)));
    witty.write_file("go", "");
    let notifications = Vec::from_iter((0..11).map(|_| read_notification()));
    assert_contains(&notifications[10], "2 more notifications");
    for pane in panes {
        assert_contains(&notifications.concat(), &format!("in pane {pane} needs input"));
    }
}

#[test]
fn summarizes_program_notifications_over_limit() {
    require_programs!("dbus-daemon", "dbus-monitor");
    let (witty, _bus_processes, mut read_notification) = start_notification_monitor(Sandbox::new());
    witty.ok(&["plugin", "list"]);
    witty.tab(r"printf '\e]9;again\a%.0s' $(seq 8); cat");
    let notifications = Vec::from_iter((0..6).map(|_| read_notification()));
    assert_contains(&notifications[5], "notify: 3 more from pane 1");
}
