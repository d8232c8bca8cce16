//! A private D-Bus session that records desktop notifications.

use witty_testing::{ChildGuard, Sandbox};

use super::timeout::read_lines;

/// Starts a private D-Bus session. Returns the sandbox that uses it, guards for the bus and its
/// monitor, and a function that reads the summary and body of the next notification.
pub fn start_notification_monitor(
    witty: Sandbox,
) -> (Sandbox, [ChildGuard; 2], impl FnMut() -> String) {
    let address = format!("unix:path={}", witty.get_path("bus").display());
    let witty = witty.with_env("DBUS_SESSION_BUS_ADDRESS", &address);
    let policy = r#"<policy context="default"><allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/></policy>"#;
    witty.write_file(
        "bus.conf",
        format!("<busconfig><listen>{address}</listen>{policy}</busconfig>"),
    );
    let spawn_program = |program, arguments: &[&str]| {
        let mut child = witty.prepare_program(program).args(arguments).spawn().unwrap();
        let mut lines = read_lines(child.stdout.take().unwrap()).map(Result::unwrap);
        lines.next();
        (ChildGuard(child), lines)
    };
    let (bus, _) = spawn_program("dbus-daemon", &["--config-file=bus.conf", "--print-address"]);
    let (monitor, mut lines) = spawn_program("dbus-monitor", &["member=Notify"]);
    lines.find(|line| line.contains("NameLost"));
    let read_notification = move || {
        lines.find(|line| line.contains("member=Notify"));
        let texts = lines.by_ref().skip(3).take(2).map(|line| line.trim().replace("string ", ""));
        texts.collect::<Vec<_>>().join(" ")
    };
    (witty, [bus, monitor], read_notification)
}
