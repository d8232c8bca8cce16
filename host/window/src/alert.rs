//! Desktop notifications.

use std::env;

use witty_protocol::Alert;

/// Shows a notification on this process's desktop, if it has one, without blocking.
pub fn show_alert(Alert { title, body }: Alert) {
    // Without these variables, notify-rust would guess the D-Bus address of another login session.
    if env::var_os("DBUS_SESSION_BUS_ADDRESS").or(env::var_os("XDG_RUNTIME_DIR")).is_none() {
        return;
    }
    // Most notification servers parse the body as markup.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    _ = std::thread::Builder::new().name("alert".into()).spawn(move || {
        _ = notify_rust::Notification::new().appname("witty").summary(&title).body(&body).show();
    });
}
