//! pi's transcripts. The entries form a tree, and the newest entry is on the active branch.

use serde::Deserialize;
use witty_agent::Tokens;
use witty_agent::adapter::{self, Ledger, Request, milliseconds};
use witty_sdk::json::{self, Value};

/// The checkpoint name for the parent of a root entry.
const ROOT_CHECKPOINT: &str = "";

#[derive(Default)]
pub struct Reader;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    r#type: &'a str,
    id: &'a str,
    parent_id: Option<&'a str>,
    timestamp: &'a str,
    #[serde(default)]
    message: Message,
    /// `model` and `usage` are set for a request that produced no message, such as a summary.
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    role: String,
    content: Value,
    model: Option<String>,
    /// Also set on a tool result, if the tool made its own model requests.
    usage: Option<Usage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input: Option<u64>,
    output: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    cache_write_1h: Option<u64>,
    reasoning: Option<u64>,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    total: f64,
}

impl adapter::Reader for Reader {
    fn read(&mut self, bytes: &[u8], summary: &mut Ledger) -> Option<()> {
        let Entry { r#type, id, parent_id, timestamp, message, model, usage } =
            json::from_slice(bytes).ok()?;
        let timestamp_ms = milliseconds(timestamp)?;
        let is_assistant = message.role == "assistant";
        summary.add_checkpoint(ROOT_CHECKPOINT);
        summary.rewind_to_checkpoint(parent_id.unwrap_or(ROOT_CHECKPOINT));
        if is_assistant {
            let blocks = message.content.as_array().into_iter().flatten();
            let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
            summary.say(id, timestamp_ms, texts.join("\n\n"));
        }
        summary.add_checkpoint(id);
        if r#type == "compaction" {
            summary.context_used = None;
        }

        let model = message.model.or(model).or_else(|| summary.model.clone()).unwrap_or_default();
        let request = message.usage.or(usage)?.into_request(timestamp_ms, model)?;
        if is_assistant {
            summary.spend(id, request)
        } else {
            summary.record_side_request(id, request)
        }
        Some(())
    }
}

impl Usage {
    /// Returns `None` if all counts and the cost are zero. pi writes zeros for the tokens of an
    /// aborted request, and for an unknown price.
    fn into_request(self, timestamp_ms: u64, model: String) -> Option<Request> {
        let tokens = Tokens {
            input: self.input,
            output: self.output,
            cache_read: self.cache_read,
            cache_write: self.cache_write,
            cache_write_hour: self.cache_write_1h.filter(|&count| count > 0),
            reasoning: self.reasoning,
        };
        let cost_usd = self.cost.map(|cost| cost.total).filter(|&dollars| dollars > 0.0);
        (tokens.total() > 0 || cost_usd.is_some()).then_some(Request {
            at: timestamp_ms,
            model,
            tokens,
            cost_usd,
        })
    }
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

    fn create_entry(id: &str, parent_id: Option<&str>, role: &str, input: u64) -> json::Value {
        let message =
            json!({ "role": role, "content": [{ "text": id }], "usage": { "input": input } });
        json!({ "type": "message", "id": id, "parentId": parent_id, "message": message })
    }

    #[test]
    fn drops_messages_of_abandoned_branch() {
        let summary = read_lines(&[
            create_entry("kept", None, "assistant", 1),
            create_entry("abandoned", Some("kept"), "assistant", 2),
            create_entry("prompt", Some("kept"), "user", 0),
        ]);
        assert_eq!(summary.said("kept"), Some("kept"));
    }

    #[test]
    fn ignores_tool_and_aborted_requests_for_context_size() {
        let summary = read_lines(&[
            create_entry("a", None, "assistant", 7),
            create_entry("b", Some("a"), "toolResult", 100),
            create_entry("c", Some("b"), "assistant", 0),
        ]);
        assert_eq!(summary.context_used, Some(7));
    }
}
