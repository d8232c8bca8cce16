//! Gemini CLI's transcripts. A message is written again, under the same id, whenever it changes.

use serde::Deserialize;
use witty_agent::Tokens;
use witty_agent::adapter::{self, Ledger, Request, milliseconds};
use witty_sdk::json::{self, Value};

#[derive(Default)]
pub struct Reader;

#[derive(Deserialize)]
struct TranscriptLine<'a> {
    /// The id of the first message that a rewind removes.
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<&'a str>,
    id: Option<&'a str>,
    timestamp: Option<&'a str>,
    /// Set only on model output. The CLI also writes synthetic assistant messages.
    model: Option<&'a str>,
    #[serde(default)]
    content: Value,
    tokens: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    /// Input tokens, including `cached`.
    input: u64,
    cached: u64,
    /// Input tokens that the API's built-in tools added.
    tool: u64,
    /// Output tokens, excluding `thoughts`.
    output: u64,
    thoughts: u64,
}

impl adapter::Reader for Reader {
    fn read(&mut self, bytes: &[u8], summary: &mut Ledger) -> Option<()> {
        let line: TranscriptLine = json::from_slice(bytes).ok()?;
        if let Some(first_removed_id) = line.rewind_to {
            summary.rewind_to_checkpoint(first_removed_id);
        }
        let id = line.id?;
        let is_new = summary.add_checkpoint(id);
        let model = line.model?;
        let timestamp_ms = milliseconds(line.timestamp?)?;
        if is_new || summary.said(id).is_some() {
            summary.say(id, timestamp_ms, extract_text(line.content));
        }
        let tokens = line.tokens?.into_tokens();
        summary
            .spend(id, Request { at: timestamp_ms, model: model.into(), tokens, cost_usd: None });
        summary.context_max = Some(get_context_window_size(model));
        Some(())
    }
}

impl Usage {
    fn into_tokens(self) -> Tokens {
        Tokens {
            input: Some(self.input.saturating_sub(self.cached).saturating_add(self.tool)),
            output: Some(self.output.saturating_add(self.thoughts)),
            cache_read: Some(self.cached),
            reasoning: Some(self.thoughts),
            ..Tokens::default()
        }
    }
}

/// Returns the text of `content`, which is a string or a list of parts.
fn extract_text(content: Value) -> String {
    match content {
        Value::String(text) => text,
        parts => {
            let visible_parts =
                parts.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
            visible_parts.filter_map(|part| part["text"].as_str()).collect()
        }
    }
}

/// Returns the context limit that Gemini CLI applies to `model` but does not record.
fn get_context_window_size(model: &str) -> u64 {
    if model.starts_with("gemma-4") { 256_000 } else { 1 << 20 }
}

#[cfg(test)]
mod tests {
    use witty_agent::adapter::Reader as _;
    use witty_sdk::json::json;

    use super::*;

    fn read_lines(lines: &[json::Value]) -> Ledger {
        let mut reader = Reader;
        let mut summary = Ledger::default();
        for line in lines {
            let mut line = line.clone();
            line["timestamp"] = "2027-01-01T00:00:00Z".into();
            reader.read(line.to_string().as_bytes(), &mut summary);
        }
        summary
    }

    #[test]
    fn applies_rewind_and_omits_thoughts() {
        let parts = json!([{ "text": "hidden", "thought": true }, { "text": "visible" }]);
        let tokens = json!({ "input": 100, "cached": 40, "output": 5, "thoughts": 2 });
        let summary = read_lines(&[
            json!({ "id": "a", "model": "gemini", "content": parts, "tokens": tokens }),
            json!({ "id": "b", "model": "gemini", "content": "removed" }),
            json!({ "$rewindTo": "b" }),
        ]);
        assert_eq!(summary.said("a"), Some("visible"));
        assert_eq!(summary.context_used, Some(107));
    }
}
