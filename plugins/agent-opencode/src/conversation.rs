//! The conversation payload that `files/uploader.js` sends.

use serde::Deserialize;
use witty_agent::Tokens;
use witty_agent::adapter::{Ledger, Request};

#[derive(Deserialize)]
pub struct Conversation {
    /// The conversation id, or `None` before the first prompt.
    id: Option<String>,
    answers: Vec<ModelResponse>,
}

/// The response to one model request.
#[derive(Deserialize)]
struct ModelResponse {
    id: String,
    at: u64,
    is_subagent: bool,
    model: String,
    context_max: Option<u64>,
    /// The token counts. opencode 2 omits `tokens` and `cost` until the request has succeeded.
    #[serde(default)]
    tokens: TokenCounts,
    /// The cost in US dollars, or zero if opencode has no price for the model.
    #[serde(default)]
    cost: f64,
    text: String,
}

/// Disjoint token counts.
#[derive(Default, Deserialize)]
struct TokenCounts {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheTokens,
}

#[derive(Default, Deserialize)]
struct CacheTokens {
    read: u64,
    write: u64,
}

impl From<TokenCounts> for Tokens {
    fn from(TokenCounts { input, output, reasoning, cache }: TokenCounts) -> Self {
        Self {
            input: Some(input),
            output: Some(output.saturating_add(reasoning)),
            cache_read: Some(cache.read),
            cache_write: Some(cache.write),
            cache_write_hour: None,
            reasoning: Some(reasoning),
        }
    }
}

impl From<Conversation> for Ledger {
    fn from(Conversation { id, mut answers }: Conversation) -> Self {
        let mut summary = Self::default();
        summary.conversation = id;
        // The last request determines the model and the context size, so subagents sort first.
        answers.sort_by_key(|response| (!response.is_subagent, response.at));
        for ModelResponse {
            id, at: timestamp_ms, model, context_max, tokens, cost, text, ..
        } in answers
        {
            summary.say(&id, timestamp_ms, text);
            let tokens = Tokens::from(tokens);
            // A failed or interrupted request has zeros for its unknown counts.
            if tokens.total() > 0 {
                let cost_usd = (cost > 0.0).then_some(cost);
                summary.spend(&id, Request { at: timestamp_ms, model, tokens, cost_usd });
                summary.context_max = context_max;
            }
        }
        summary
    }
}

#[cfg(test)]
mod tests {
    use witty_sdk::json::{self, json};

    use super::*;

    fn create_response(id: &str, timestamp_ms: u64, is_subagent: bool, input: u64) -> json::Value {
        let cache = json!({ "read": 0, "write": 0 });
        json!({
            "id": id, "at": timestamp_ms, "is_subagent": is_subagent, "model": id, "text": id,
            "tokens": { "input": input, "output": 0, "reasoning": 0, "cache": cache },
        })
    }

    #[test]
    fn takes_context_from_last_successful_main_request() {
        let responses = [
            create_response("failed", 3, false, 0),
            create_response("main", 1, false, 10),
            create_response("subagent", 2, true, 20),
        ];
        let conversation: Conversation = json::from_value(json!({ "answers": responses })).unwrap();
        let summary = Ledger::from(conversation);
        assert_eq!(summary.model.as_deref(), Some("main"));
        assert_eq!(summary.context_used, Some(10));
    }
}
