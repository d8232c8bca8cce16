//! Shows desktop notifications that programs request by OSC, unless the user is viewing the pane.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use witty_sdk::screen::{self, Osc};
use witty_sdk::{PaneId, Result, clock, layout, task, ui};

witty_sdk::plugin!(start: forward_notifications);

/// The iTerm2 notification OSC. The payload is the message.
const ITERM_OSC: u32 = 9;
/// The urxvt notification OSC. The payload is `notify;TITLE;MESSAGE`.
const URXVT_OSC: u32 = 777;

/// All plugins share ten notifications per interval, and half are left for agent notifications.
const RATE_LIMIT_INTERVAL: Duration = Duration::from_secs(10);
const MAX_NOTIFICATIONS_PER_INTERVAL: usize = 5;
/// The maximum number of panes that a summary lists.
const MAX_SUMMARY_PANES: usize = 20;

/// The notifications over the rate limit, until their summary is shown.
#[derive(Default)]
struct SuppressedNotifications {
    count: usize,
    panes: BTreeSet<PaneId>,
}

async fn forward_notifications() -> Result<()> {
    let oscs = screen::subscribe(&[ITERM_OSC, URXVT_OSC])?;
    let mut shown_at = Vec::new();
    let suppressed_notifications = Rc::new(RefCell::new(SuppressedNotifications::default()));
    loop {
        let osc = oscs.next().await;
        let Some((title, message)) = parse_notification(&osc) else { continue };
        if layout::is_watched(osc.pane) != Ok(false) {
            continue;
        }
        let now = clock::get_monotonic_time();
        shown_at.retain(|&time| now - time < RATE_LIMIT_INTERVAL);
        if shown_at.len() < MAX_NOTIFICATIONS_PER_INTERVAL {
            shown_at.push(now);
            let location_prefix = if title.is_empty() { "pane" } else { " in pane" };
            _ = ui::alert(&format!("{title}{location_prefix} {}", osc.pane), message);
            continue;
        }
        let mut pending_summary = suppressed_notifications.borrow_mut();
        pending_summary.count += 1;
        pending_summary.panes.insert(osc.pane);
        if pending_summary.count == 1 {
            task::spawn(show_summary(
                shown_at[0] + RATE_LIMIT_INTERVAL - now,
                suppressed_notifications.clone(),
            ));
        }
    }
}

async fn show_summary(
    delay: Duration,
    suppressed_notifications: Rc<RefCell<SuppressedNotifications>>,
) {
    clock::sleep(delay).await;
    let SuppressedNotifications { count, panes } = suppressed_notifications.take();
    let mut names =
        Vec::from_iter(panes.iter().take(MAX_SUMMARY_PANES).map(|pane| format!("pane {pane}")));
    if panes.len() > MAX_SUMMARY_PANES {
        names.push("others".into());
    }
    _ = ui::alert(&format!("{count} more from {}", names.join(", ")), "");
}

fn parse_notification(osc: &Osc) -> Option<(&str, &str)> {
    fn split_field(text: &str) -> (&str, &str) {
        text.split_once(';').unwrap_or((text, ""))
    }
    match (osc.number, split_field(&osc.payload)) {
        (URXVT_OSC, ("notify", remaining_fields)) => Some(split_field(remaining_fields)),
        // A leading number from 1 to 12 is a ConEmu command, such as a progress report.
        (ITERM_OSC, (first_field, _)) if !matches!(first_field.parse(), Ok(1..=12_u8)) => {
            Some(("", &osc.payload))
        }
        _ => None,
    }
}
