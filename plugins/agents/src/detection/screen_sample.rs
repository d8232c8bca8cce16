//! Reads a pane's screen, and matches an agent's rules against it.

use std::time::Duration;

use witty_agent::State;
use witty_agent::protocol::Told;
use witty_sdk::screen::{self, Format, PaneStatus};
use witty_sdk::{PaneId, Result};

use super::rules::Rules;
use super::tmux;

/// A pane's status and screen at one point in time.
pub struct ScreenSample {
    pub status: PaneStatus,
    /// The screen text without trailing blank rows. Empty if the agent has no screen rules.
    pub screen: String,
    /// The name and report of the first rule that matches.
    pub matched_rule: Option<(String, Told)>,
}

impl ScreenSample {
    pub fn from_pane(pane: PaneId, rules: &Rules) -> Result<Self> {
        let status = screen::get_status(pane)?;
        let screen = if rules.screen_rules.is_empty() {
            String::new()
        } else {
            read_screen_text(pane, Format::empty())?
        };
        let matched_rule = rules
            .screen_rules
            .iter()
            .find_map(|rule| Some((rule.name.clone()?, rule.match_screen(&status, &screen)?)));
        Ok(Self { status, screen, matched_rule })
    }

    pub fn get_rule_report(&self) -> Option<&Told> {
        self.matched_rule.as_ref().map(|(_, report)| report)
    }

    /// Returns the state that the matched rule reports.
    pub fn get_state(&self) -> Option<State> {
        self.get_rule_report().map(|report| report.state)
    }

    /// Returns the time since the pane's last output.
    pub fn get_idle_duration(&self) -> Duration {
        Duration::from_millis(self.status.idle_ms)
    }

    /// Creates a sample in which the rule named `rule` produced `report`. The pane has had no
    /// input.
    #[cfg(test)]
    pub fn from_report(report: Option<Told>, idle_ms: u64) -> Self {
        let status = PaneStatus {
            idle_ms,
            cursor: Some((2, 0)),
            bracketed_paste: true,
            ..PaneStatus::default()
        };
        let matched_rule = report.map(|report| ("rule".into(), report));
        Self { status, screen: "text".into(), matched_rule }
    }
}

/// Returns the screen text that rules are matched against: without trailing blank rows, and cropped
/// to the active tmux pane if there is one.
pub fn read_screen_text(pane: PaneId, format: Format) -> Result<String> {
    let mut text = match tmux::get_active_pane(pane) {
        Some(active_pane) => {
            active_pane.crop_screen(&screen::read(pane, None, format & !Format::JOIN)?.text)
        }
        None => screen::read(pane, None, format)?.text,
    };
    text.truncate(text.trim_end_matches('\n').len());
    Ok(text)
}
