//! Formatting of table cells.

use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use witty_sdk::json;

use crate::{AgentRecord, Usage};

/// The placeholder for an unknown value.
pub const UNKNOWN_VALUE: &str = "-";

/// Returns the serialized name of `variant`, such as a state, a source or an outcome.
pub fn format_variant(variant: impl Serialize) -> String {
    json::to_string(&variant).unwrap_or_default().trim_matches('"').to_owned()
}

/// Returns the state of `record`, refined to `failed`, or to `stopped` or `mid-turn` if resumable.
pub fn format_state(record: &AgentRecord) -> String {
    match record {
        _ if record.has_failed() => "failed".into(),
        AgentRecord { resumable: true, was_in_turn: true, .. } => "mid-turn".into(),
        AgentRecord { resumable: true, .. } => "stopped".into(),
        _ => format_variant(record.state),
    }
}

/// Returns the display width of `text`, in terminal columns.
pub fn measure_width(text: &str) -> usize {
    text.width()
}

/// Formats a token count, such as `999`, `82K` or `1.2M`.
pub fn format_token_count(tokens: Option<u64>) -> String {
    let format_tenths =
        |format_tenths: u64, unit| format!("{}.{}{unit}", format_tenths / 10, format_tenths % 10);
    match tokens {
        None => UNKNOWN_VALUE.into(),
        Some(tokens @ ..1000) => tokens.to_string(),
        Some(tokens @ ..1_000_000) => format!("{}K", tokens / 1000),
        Some(tokens @ ..1_000_000_000) => format_tenths(tokens / 100_000, 'M'),
        Some(tokens) => format_tenths(tokens / 100_000_000, 'B'),
    }
}

/// Formats the used and maximum context size, such as `82K/200K`.
pub fn format_context(usage: &Usage) -> String {
    match (usage.context_used, usage.context_max) {
        (used @ Some(_), max @ Some(_)) => {
            format!("{}/{}", format_token_count(used), format_token_count(max))
        }
        (used, _) => format_token_count(used),
    }
}

/// Formats the cost, such as `$0.42`, or `~$0.42` for an estimate.
pub fn format_cost(usage: &Usage) -> String {
    let prefix = if usage.cost_is_estimate == Some(true) { "~" } else { "" };
    usage.cost_usd.map_or(UNKNOWN_VALUE.into(), |dollars| format!("{prefix}${dollars:.2}"))
}

/// Pads `text`, or truncates it with an ellipsis, to exactly `width` columns.
pub fn fit_to_width(text: &str, width: usize) -> String {
    let mut fitted_text = text.to_owned();
    if text.width() > width {
        let mut used_width = 0;
        let fits_in_width = |character: &char| {
            used_width += character.width().unwrap_or(0);
            used_width < width
        };
        fitted_text =
            text.chars().take_while(fits_in_width).chain((width > 0).then_some('…')).collect();
    }
    let padding = width.saturating_sub(fitted_text.width());
    fitted_text + &" ".repeat(padding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncates_token_counts_to_unit() {
        for (count, expected) in
            [(999, "999"), (1000, "1K"), (999_999, "999K"), (1_290_000, "1.2M"), (1 << 30, "1.0B")]
        {
            assert_eq!(format_token_count(Some(count)), expected);
        }
    }

    #[test]
    fn fits_text_to_display_width() {
        for (text, width, expected) in [
            ("ab", 4, "ab  "),
            ("abcd", 4, "abcd"),
            ("abcde", 4, "abc…"),
            ("日本語", 4, "日… "),
            ("a", 0, ""),
        ] {
            assert_eq!(fit_to_width(text, width), expected);
        }
    }
}
