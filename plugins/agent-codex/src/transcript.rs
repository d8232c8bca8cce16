//! Codex's transcripts, which it calls rollouts.

use serde::Deserialize;
use witty_agent::Tokens;
use witty_agent::adapter::{self, Ledger, Request, milliseconds};
use witty_sdk::json;

#[derive(Default)]
pub struct Reader {
    model: String,
    /// The id of the last message, if no turn has started since.
    last_message_id: Option<String>,
    /// True if each response has a usage record, so that the repeated running totals are ignored.
    has_usage_records: bool,
    total_tokens: Tokens,
}

#[derive(Deserialize)]
struct RolloutLine<'a> {
    timestamp: &'a str,
    r#type: &'a str,
    payload: Payload<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    r#type: &'a str,
    id: Option<&'a str>,
    response_id: &'a str,
    role: &'a str,
    model: Option<String>,
    content: Option<Vec<ContentBlock>>,
    usage: Option<Usage>,
    info: Option<TokenCounts>,
    model_context_window: Option<u64>,
    thread_settings: Option<ThreadSettings>,
}

#[derive(Deserialize)]
struct ThreadSettings {
    service_tier: Option<String>,
}

#[derive(Deserialize)]
struct ContentBlock {
    text: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounts {
    total_token_usage: Usage,
    last_token_usage: Usage,
    model_context_window: Option<u64>,
}

/// Codex's token counts. `input_tokens` includes the cached tokens.
#[derive(Clone, Copy, Deserialize)]
struct Usage {
    input_tokens: u64,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_output_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let cache_read = usage.cached_input_tokens;
        let cache_write = usage.cache_write_input_tokens;
        let input = [cache_read, cache_write]
            .into_iter()
            .flatten()
            .fold(usage.input_tokens, u64::saturating_sub);
        let output = usage.output_tokens;
        let reasoning = usage.reasoning_output_tokens;
        Self {
            input: Some(input),
            output,
            cache_read,
            cache_write,
            reasoning,
            cache_write_hour: None,
        }
    }
}

impl adapter::Reader for Reader {
    fn read(&mut self, bytes: &[u8], summary: &mut Ledger) -> Option<()> {
        let RolloutLine { timestamp, r#type, payload } = json::from_slice(bytes).ok()?;
        let timestamp_ms = milliseconds(timestamp)?;
        match (r#type, payload.r#type) {
            ("session_meta", _) if summary.conversation.is_none() => {
                summary.conversation = payload.id.map(String::from)
            }
            ("turn_context", _) => {
                self.model = payload.model?;
                summary.model = Some(self.model.clone());
            }
            ("event_msg", "thread_settings_applied") => {
                // Codex requests `priority` for its older setting `fast`.
                let tier = payload.thread_settings?.service_tier;
                let tier = tier.map(|tier| if tier == "fast" { "priority".into() } else { tier });
                summary.tiers = Vec::from_iter(tier);
            }
            ("event_msg", "task_started") => {
                self.last_message_id = None;
                summary.is_in_turn = true;
                summary.context_max = payload.model_context_window.or(summary.context_max);
            }
            ("event_msg", "task_complete" | "turn_aborted") => summary.is_in_turn = false,
            ("response_item", "message") if payload.role == "assistant" => {
                let id = self.last_message_id.insert(payload.id.unwrap_or(timestamp).to_owned());
                summary.say(
                    id,
                    timestamp_ms,
                    payload.content?.into_iter().filter_map(|block| block.text).collect(),
                );
            }
            ("response_item", _) => self.last_message_id = None,
            // The compaction summary was stored as an assistant message, but is never displayed.
            ("compacted", _) => {
                let id = self.last_message_id.take()?;
                if summary.said(&id).is_some() {
                    summary.unsay();
                }
            }
            ("token_usage_record", _) => {
                self.has_usage_records = true;
                let model = payload.model.unwrap_or(self.model.clone());
                let tokens = payload.usage?.into();
                summary.spend(
                    payload.response_id,
                    Request { at: timestamp_ms, model, tokens, cost_usd: None },
                );
            }
            ("event_msg", "token_count") => {
                let counts = payload.info?;
                let previous_total =
                    std::mem::replace(&mut self.total_tokens, counts.total_token_usage.into());
                if !self.has_usage_records && previous_total != self.total_tokens {
                    let request = Request {
                        at: timestamp_ms,
                        model: self.model.clone(),
                        tokens: self.total_tokens.minus(previous_total),
                        cost_usd: None,
                    };
                    summary.spend(&format!("{timestamp} {}", self.total_tokens.total()), request);
                }
                summary.context_used = counts.last_token_usage.total_tokens;
                summary.context_max = counts.model_context_window.or(summary.context_max);
            }
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use witty_agent::adapter::Reader as _;
    use witty_sdk::json::json;

    use super::*;

    fn read_lines(lines: &[json::Value]) -> Ledger {
        let mut reader = Reader::default();
        let mut summary = Ledger::default();
        for line in lines {
            let mut line = line.clone();
            line["timestamp"] = "2027-01-01T00:00:00Z".into();
            reader.read(line.to_string().as_bytes(), &mut summary);
        }
        summary
    }

    fn create_message_line(id: &str) -> json::Value {
        let content = json!([{ "text": id }]);
        let payload =
            json!({ "type": "message", "role": "assistant", "id": id, "content": content });
        json!({ "type": "response_item", "payload": payload })
    }

    #[test]
    fn removes_compaction_summary_but_not_previous_reply() {
        let turn_start = json!({ "type": "event_msg", "payload": { "type": "task_started" } });
        let compaction = json!({ "type": "compacted", "payload": {} });
        let summary = read_lines(&[
            create_message_line("reply"),
            turn_start,
            compaction.clone(),
            create_message_line("summary"),
            compaction,
        ]);
        assert_eq!(summary.said("reply"), Some("reply"));
        assert!(summary.is_in_turn);
    }

    #[test]
    fn excludes_cached_tokens_from_input() {
        let usage = json!({
            "input_tokens": 100, "cached_input_tokens": 30, "cache_write_input_tokens": 20,
        });
        let tokens = Tokens::from(json::from_value::<Usage>(usage).unwrap());
        assert_eq!((tokens.input, tokens.total()), (Some(50), 100));
    }
}
