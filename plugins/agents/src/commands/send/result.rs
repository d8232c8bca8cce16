//! The result of `agent send`.

use witty_agent::{Usage, cells};
use witty_sdk::{PaneId, Report, SessionId, data};

use crate::input::guarded_keys::Refusal;
use crate::outcome::WaitOutcome;
use crate::prices::round_cost;
use crate::reply::Reply;

/// The usage of one turn. Unknown values are omitted.
#[data]
pub struct TurnUsage {
    /// Input tokens that were neither read from nor written to the cache
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<u64>,
    /// Generated tokens
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<u64>,
    /// Tokens read from the cache
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_read: Option<u64>,
    /// Tokens written to the cache
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_write: Option<u64>,
    /// The reasoning tokens that `output` includes
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<u64>,
    /// The cost in US dollars
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    /// True if the cost is an estimate, not the provider's figure
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_is_estimate: Option<bool>,
}

impl From<Usage> for TurnUsage {
    fn from(Usage { tokens, cost_usd, cost_is_estimate, .. }: Usage) -> Self {
        Self {
            input: tokens.input,
            output: tokens.output,
            cache_read: tokens.cache_read,
            cache_write: tokens.cache_write,
            reasoning: tokens.reasoning,
            cost_usd,
            cost_is_estimate,
        }
    }
}

/// Returns the increase in tokens and cost from `baseline` to `current_usage`.
pub fn subtract_usage(current_usage: &Usage, baseline: &Usage) -> Usage {
    let baseline_cost = baseline.cost_usd.unwrap_or(0.0);
    let cost_usd = current_usage.cost_usd.map(|cost| round_cost((cost - baseline_cost).max(0.0)));
    Usage { tokens: current_usage.tokens.minus(baseline.tokens), cost_usd, ..current_usage.clone() }
}

#[data]
pub struct SendResult {
    /// The agent's pane
    pane: PaneId,
    /// The pane's session
    session: SessionId,
    /// True if the agent accepted the prompt
    pub sent: bool,
    /// The outcome, unless the prompt was refused
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<WaitOutcome>,
    /// The reason for a refusal
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Refusal>,
    /// The duration of the command, in milliseconds
    pub duration_ms: u64,
    /// The agent's status message, or the cause of a refusal
    pub message: String,
    #[serde(flatten)]
    pub reply: Option<Reply>,
    /// The turn's token counts and cost
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<TurnUsage>,
}

impl SendResult {
    pub fn new(pane: PaneId, session: SessionId) -> Self {
        Self {
            pane,
            session,
            sent: false,
            outcome: None,
            reason: None,
            duration_ms: 0,
            message: String::new(),
            reply: None,
            tokens: None,
        }
    }

    pub fn set_outcome(&mut self, outcome: WaitOutcome, message: &str) {
        self.outcome = Some(outcome);
        self.message = message.into();
    }

    pub fn set_refusal(&mut self, refusal: Refusal, message_prefix: &str) {
        self.reason = Some(refusal);
        self.message = format!("{message_prefix}{}", refusal.format_message(self.pane));
    }
}

impl Report for SendResult {
    fn text(self) -> String {
        self.reply.map_or_default(|reply| reply.output).text()
    }

    fn format_note(&self) -> String {
        let Some(outcome) = self.outcome else { return format!("error: {}\n", self.message) };
        let prefix = if outcome == WaitOutcome::NoReply { "error: " } else { "" };
        let seconds = self.duration_ms as f64 / 1e3;
        let mut note = format!(
            "{prefix}pane {}: {} in {seconds:.1}s",
            self.pane,
            cells::format_variant(outcome)
        );
        if let Some(TurnUsage { input, output, cost_usd, cost_is_estimate, .. }) = self.tokens {
            let [input, output] = [input, output].map(cells::format_token_count);
            let cost =
                cells::format_cost(&Usage { cost_usd, cost_is_estimate, ..Usage::default() });
            note += &format!(" ({input} in, {output} out, {cost})");
        }
        if outcome != WaitOutcome::Done && !self.message.is_empty() {
            note += &format!(": {}", self.message);
        }
        note + "\n" + &self.reply.as_ref().map_or_default(|reply| reply.format_note(self.pane))
    }

    fn get_exit_code(&self) -> u8 {
        self.outcome.map_or(1, WaitOutcome::to_exit_code)
    }
}
