//! Reads the reply of one turn from the transcript, or from the screen as a fallback.

use std::time::Duration;

use witty_agent::protocol::{AdapterRequest, TurnSummary};
use witty_agent::{State, TokenUsage};
use witty_sdk::{PaneId, Result, clock, data, screen};

use crate::adapter_rpc::{call_adapter, find_transcript_adapter};
use crate::detection::rules::Rules;
use crate::detection::screen_diff::ScreenSnapshot;
use crate::detection::screen_sample::ScreenSample;
use crate::detection::turn::TurnStart;
use crate::outcome::WaitOutcome;
use crate::tracker::{self, with_tracker};

/// The idle time after which a frame is complete. An agent may report the end of a turn before it
/// draws the reply.
const DRAW_IDLE_DELAY: Duration = Duration::from_millis(150);
/// The timeout for the reply to appear on the screen.
const DRAW_TIMEOUT: Duration = Duration::from_secs(2);

pub const NO_REPLY_MESSAGE: &str = "found no reply in a transcript or on the screen";
pub const NO_INITIAL_TURN_MESSAGE: &str = "the prompt in the agent's arguments started no turn";

/// The source of a reply.
#[data]
#[derive(Clone, Copy, PartialEq)]
pub enum OutputSource {
    Transcript,
    Screen,
}

#[data]
#[derive(Clone)]
pub struct Reply {
    /// The reply, from the agent's transcript or else from its screen
    pub output: String,
    /// The source of `output`
    pub output_source: OutputSource,
    /// True if `output` is incomplete
    pub truncated: bool,
}

impl Reply {
    /// Returns the standard error lines that describe the source and truncation of the reply.
    pub fn format_note(&self, pane: PaneId) -> String {
        let mut note = String::new();
        if self.output_source == OutputSource::Screen {
            note += &format!("pane {pane}: the reply is from the screen, not from a transcript\n");
        }
        if self.truncated {
            note += &format!("pane {pane}: the reply was truncated\n");
        }
        note
    }
}

/// Returns the reply and usage that the transcript in `pane` has recorded since `turn_start`.
pub async fn query_transcript(pane: PaneId, turn_start: &TurnStart) -> Result<TurnSummary> {
    let agent = with_tracker(|tracker| {
        tracker
            .refresh_agent(pane)
            .map(|agent| (agent.record.agent.clone(), agent.build_presence()))
    });
    if let Some((kind, presence)) = agent
        && let Some(adapter) = find_transcript_adapter(&kind)
    {
        return call_adapter(&adapter, AdapterRequest::Turn(presence, turn_start.unix_time_ms))
            .await;
    }
    Ok(TurnSummary::default())
}

/// Returns whether the agent in `pane` has a prompt argument with no observed or recorded turn.
pub async fn is_initial_turn_missing(pane: PaneId) -> Result<bool> {
    let unobserved_start = with_tracker(|tracker| {
        let turns = &tracker.agents.get(&pane)?.turns;
        turns.last_start.clone().filter(|_| turns.has_initial_turn_timed_out)
    });
    let Some(turn_start) = unobserved_start else { return Ok(false) };
    let TurnSummary { reply, usage: token_usage, .. } = query_transcript(pane, &turn_start).await?;
    Ok(reply.is_none() && token_usage == TokenUsage::default())
}

/// Returns the reply of the turn that began at `turn_start`, never empty if `outcome` is `Done`.
pub async fn read_reply(
    pane: PaneId,
    turn_start: &TurnStart,
    recorded_turn: TurnSummary,
    outcome: WaitOutcome,
) -> Result<Option<Reply>> {
    let output = recorded_turn.reply.unwrap_or_default();
    if recorded_turn.is_recorded && (outcome != WaitOutcome::Done || !output.trim().is_empty()) {
        let output_source = OutputSource::Transcript;
        return Ok(Some(Reply { output, output_source, truncated: recorded_turn.is_truncated }));
    }
    let Some(snapshot) = &turn_start.screen else { return Ok(None) };
    let rules = tracker::get_rules(pane).unwrap_or_default();
    if outcome == WaitOutcome::Done {
        let screen_reply = wait_for_reply(pane, snapshot, &rules);
        if let Some(reply) = clock::timeout(DRAW_TIMEOUT, screen_reply).await {
            return reply.map(Some);
        }
    }
    // If neither the transcript nor the rule has a reply, the new lines are only the echoed prompt
    // and status rows.
    let requires_match = recorded_turn.is_recorded && rules.read.reply.is_some();
    let reply = read_screen_reply(pane, snapshot, &rules, outcome).await?;
    Ok(reply.filter(|&(_, is_match)| is_match || !requires_match).map(|(reply, _)| reply))
}

/// Waits until the screen shows a finished turn, and returns its reply.
async fn wait_for_reply(pane: PaneId, snapshot: &ScreenSnapshot, rules: &Rules) -> Result<Reply> {
    loop {
        let idle_duration = Duration::from_millis(screen::get_status(pane)?.idle_ms);
        if idle_duration < DRAW_IDLE_DELAY {
            screen::wait_until_idle(pane, DRAW_IDLE_DELAY).await?;
        }
        let sample = ScreenSample::from_pane(pane, rules)?;
        if sample.get_state() != Some(State::Working)
            && let Some((reply, is_match)) =
                read_screen_reply(pane, snapshot, rules, WaitOutcome::Done).await?
            && (is_match || rules.read.reply.is_none())
        {
            return Ok(reply);
        }
        screen::wait_for_change(pane, sample.status.revision).await?;
    }
}

/// Returns the reply on the screen and whether the `reply` rule matched, or `None` if it is blank.
async fn read_screen_reply(
    pane: PaneId,
    snapshot: &ScreenSnapshot,
    rules: &Rules,
    outcome: WaitOutcome,
) -> Result<Option<(Reply, bool)>> {
    let diff = snapshot.compute_diff(pane).await?;
    let new_lines = diff.get_new_lines();
    let apply_rule = |text: &str| {
        let scrollbar = rules.read.scrollbar.as_ref().filter(|_| diff.is_alternate);
        let cropped_text = scrollbar.map(|pattern| {
            let rows =
                text.split('\n').map(|row| pattern.find_capture(row).unwrap_or_else(|| row.into()));
            Vec::from_iter(rows).join("\n")
        });
        let text = cropped_text.as_deref().unwrap_or(text);
        let reply = rules.read.reply.as_ref()?.find_capture(text)?;
        Some(remove_hanging_indent(&reply, text))
    };
    // On the alternate screen, a turn that repeats the previous one leaves the text unchanged.
    let may_repeat = diff.is_alternate && outcome == WaitOutcome::Done;
    let mut matched_reply = apply_rule(new_lines);
    if matched_reply.is_none() && may_repeat {
        matched_reply = apply_rule(&diff.text);
    }
    let is_match = matched_reply.is_some();
    let output = matched_reply.unwrap_or_else(|| trim_borders(new_lines).into());
    let is_truncated = diff.is_truncated && !(is_match && diff.is_alternate);
    let reply = Reply { output, output_source: OutputSource::Screen, truncated: is_truncated };
    Ok((!reply.output.trim().is_empty()).then_some((reply, is_match)))
}

/// Unindents the continuation lines of `reply` if they all align with its first column in `text`.
fn remove_hanging_indent(reply: &str, text: &str) -> String {
    let prefix = &text[..text.rfind(reply).unwrap_or(0)];
    // A variation selector after a bullet takes no column.
    let row_prefix = prefix.chars().rev().take_while(|&character| character != '\n');
    let indent = " ".repeat(
        row_prefix.filter(|character| !matches!(character, '\u{fe0e}' | '\u{fe0f}')).count(),
    );
    let is_hanging = reply.lines().skip(1).all(|line| line.is_empty() || line.starts_with(&indent));
    if is_hanging { reply.replace(&format!("\n{indent}"), "\n") } else { reply.into() }
}

/// Removes the first and last lines of `text` that hold only blanks and box-drawing characters.
fn trim_borders(text: &str) -> &str {
    let is_border = |line: &&str| {
        line.chars().all(|character| {
            character.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&character)
        })
    };
    let prefix_length = text.split_inclusive('\n').take_while(is_border).map(str::len).sum();
    let text = &text[prefix_length..];
    let suffix_length: usize =
        text.split_inclusive('\n').rev().take_while(is_border).map(str::len).sum();
    &text[..text.len() - suffix_length]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_indent_only_if_every_line_hangs() {
        for (prefix, reply, expected) in [
            ("● ", "a\n  b\n\n    c", "a\nb\n\n  c"),
            ("earlier\n✦\u{fe0e} ", "a\n  b", "a\nb"),
            ("● ", "a\n  b\nc", "a\n  b\nc"),
        ] {
            assert_eq!(remove_hanging_indent(reply, &format!("{prefix}{reply}")), expected);
        }
    }

    #[test]
    fn trims_only_outer_border_lines() {
        assert_eq!(trim_borders("\n╭──╮\na\n──\nb\n▄▄\n "), "a\n──\nb\n");
        assert_eq!(trim_borders("──\n\n"), "");
    }
}
