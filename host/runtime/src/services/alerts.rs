//! Rate-limits desktop notifications, and summarizes the suppressed notifications.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use witty_mux::Mux;
use witty_protocol::Alert;

pub const MAX_ALERTS_PER_INTERVAL: usize = 10;
pub const ALERT_INTERVAL: Duration = Duration::from_secs(10);
/// The maximum number of titles per plugin in a summary, so that one plugin cannot hide another's.
const MAX_SUMMARY_TITLES: usize = 10;

/// Shows desktop notifications under a rate limit that all plugins share.
pub struct Alerts {
    mux: Arc<Mux>,
    io_runtime: Handle,
    /// Shows a notification when no viewer is attached.
    show_on_desktop: fn(Alert),
    limiter: Mutex<RateLimiter>,
}

#[derive(Default)]
struct RateLimiter {
    /// The time of each notification in the last `ALERT_INTERVAL`, oldest first.
    display_times: Vec<Instant>,
    /// The suppressed alerts by plugin name. A summary is scheduled whenever this map is not empty.
    suppressed_alerts: BTreeMap<String, SuppressedAlerts>,
}

#[derive(Default)]
struct SuppressedAlerts {
    count: usize,
    titles: Vec<String>,
}

impl RateLimiter {
    fn suppress_alert(&mut self, plugin: &str, title: String) {
        let suppressed_alerts = self.suppressed_alerts.entry(plugin.to_owned()).or_default();
        suppressed_alerts.count += 1;
        if suppressed_alerts.titles.len() < MAX_SUMMARY_TITLES
            && !suppressed_alerts.titles.contains(&title)
        {
            suppressed_alerts.titles.push(title);
        }
    }

    fn take_summary(&mut self) -> Alert {
        let suppressed_alerts = std::mem::take(&mut self.suppressed_alerts);
        let count: usize =
            suppressed_alerts.values().map(|suppressed_alerts| suppressed_alerts.count).sum();
        let titles =
            Vec::from_iter(suppressed_alerts.into_values().flat_map(|alerts| alerts.titles));
        let noun = if count == 1 { "notification" } else { "notifications" };
        Alert { title: format!("{count} more {noun}"), body: titles.join("; ") }
    }
}

impl Alerts {
    pub fn new(mux: Arc<Mux>, io_runtime: Handle, show_on_desktop: fn(Alert)) -> Self {
        Self { mux, io_runtime, show_on_desktop, limiter: Mutex::default() }
    }

    /// Shows `alert` and returns `true` or, over the rate limit, adds it to the next summary.
    pub fn submit_alert(self: &Arc<Self>, plugin: &str, alert: Alert) -> bool {
        let mut limiter = self.limiter.lock();
        limiter.display_times.retain(|time| time.elapsed() < ALERT_INTERVAL);
        if limiter.display_times.len() < MAX_ALERTS_PER_INTERVAL {
            limiter.display_times.push(Instant::now());
            drop(limiter);
            self.show_alert(alert);
            return true;
        }
        if limiter.suppressed_alerts.is_empty() {
            self.io_runtime
                .spawn(self.clone().show_summary_at(limiter.display_times[0] + ALERT_INTERVAL));
        }
        limiter.suppress_alert(plugin, alert.title);
        false
    }

    async fn show_summary_at(self: Arc<Self>, deadline: Instant) {
        tokio::time::sleep_until(deadline.into()).await;
        let summary = self.limiter.lock().take_summary();
        self.show_alert(summary);
    }

    fn show_alert(&self, alert: Alert) {
        if let Some(alert) = self.mux.update_tree(|tree| tree.viewers.send_alert(alert)) {
            (self.show_on_desktop)(alert);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_every_plugin_in_summary_despite_flood() {
        let mut limiter = RateLimiter::default();
        for index in 0..1000 {
            limiter.suppress_alert("flood", format!("flood: {index}"));
        }
        limiter.suppress_alert("quiet", "quiet: needs input".into());
        let summary = limiter.take_summary();
        assert_eq!(summary.title, "1001 more notifications");
        assert!(summary.body.ends_with("flood: 9; quiet: needs input"), "{}", summary.body);
        assert!(limiter.suppressed_alerts.is_empty());
    }
}
