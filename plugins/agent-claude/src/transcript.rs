//! Claude Code's transcripts. Each block of a message has its own line, which repeats the usage.

use serde::Deserialize;
use witty_agent::Tokens;
use witty_agent::adapter::{self, Ledger, Request, milliseconds};
use witty_sdk::json;

#[derive(Default)]
pub struct Reader {
    /// The id of the current turn's prompt.
    prompt_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TranscriptLine<'a> {
    r#type: &'a str,
    subtype: Option<&'a str>,
    prompt_id: Option<&'a str>,
    compact_metadata: Option<Compaction>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compaction {
    post_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AssistantLine<'a> {
    timestamp: &'a str,
    #[serde(default)]
    is_api_error_message: bool,
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: &'a str,
    model: &'a str,
    content: Vec<ContentBlock>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct ContentBlock {
    text: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    output_tokens_details: Option<OutputDetails>,
    /// `fast` in fast mode.
    speed: Option<String>,
    /// `us` if inference is restricted to the United States.
    inference_geo: Option<String>,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u64>,
}

impl adapter::Reader for Reader {
    fn read(&mut self, bytes: &[u8], summary: &mut Ledger) -> Option<()> {
        let line: TranscriptLine = json::from_slice(bytes).ok()?;
        match (line.r#type, line.subtype) {
            ("user", _) => self.prompt_id = Some(line.prompt_id?.into()),
            ("system", Some("stop_hook_summary" | "turn_duration")) => {
                summary.finished_turn.clone_from(&self.prompt_id)
            }
            ("system", Some("compact_boundary")) => {
                summary.context_used =
                    line.compact_metadata.and_then(|metadata| metadata.post_tokens)
            }
            ("assistant", _) => match json::from_slice(bytes).ok()? {
                AssistantLine { is_api_error_message: true, .. } => {
                    summary.finished_turn.clone_from(&self.prompt_id)
                }
                AssistantLine { message: Message { model: "<synthetic>", .. }, .. } => {}
                AssistantLine { timestamp, message, .. } => {
                    record_message(message, milliseconds(timestamp)?, summary)
                }
            },
            _ => {}
        }
        Some(())
    }
}

fn record_message(
    Message { id, model, content, usage }: Message,
    timestamp_ms: u64,
    summary: &mut Ledger,
) {
    for text in content.into_iter().filter_map(|block| block.text) {
        let joined_text = summary
            .said(id)
            .map_or(text.clone(), |earlier_text| format!("{earlier_text}\n\n{text}"));
        summary.say(id, timestamp_ms, joined_text);
    }
    if let Some(usage) = usage {
        let tokens = Tokens {
            input: usage.input_tokens,
            output: usage.output_tokens,
            cache_read: usage.cache_read_input_tokens,
            cache_write: usage.cache_creation_input_tokens,
            cache_write_hour: usage
                .cache_creation
                .and_then(|creation| creation.ephemeral_1h_input_tokens)
                .filter(|&count| count > 0),
            reasoning: usage.output_tokens_details.and_then(|details| details.thinking_tokens),
        };
        // An interrupted request has no `speed`, and is assumed to have the previous one's tiers.
        if usage.speed.is_some() {
            let tiers = [usage.speed, usage.inference_geo].into_iter().flatten();
            summary.tiers = tiers.filter(|tier| !matches!(&**tier, "" | "standard")).collect();
        }
        summary
            .spend(id, Request { at: timestamp_ms, model: model.into(), tokens, cost_usd: None });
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

    fn create_assistant_line(model: &str, text: &str) -> json::Value {
        let usage = json!({ "input_tokens": 10, "output_tokens": 5, "speed": "fast" });
        let message =
            json!({ "id": "m1", "model": model, "content": [{ "text": text }], "usage": usage });
        json!({ "type": "assistant", "message": message })
    }

    #[test]
    fn joins_blocks_and_ignores_synthetic_messages() {
        let summary = read_lines(&[
            json!({ "type": "user", "promptId": "p1" }),
            create_assistant_line("opus", "one"),
            create_assistant_line("opus", "two"),
            create_assistant_line("<synthetic>", "three"),
            json!({ "type": "system", "subtype": "turn_duration" }),
        ]);
        assert_eq!(summary.said("m1"), Some("one\n\ntwo"));
        assert_eq!(summary.model.as_deref(), Some("opus"));
        assert_eq!(summary.context_used, Some(15));
        assert_eq!(summary.tiers, ["fast"]);
        assert_eq!(summary.finished_turn.as_deref(), Some("p1"));
    }
}
