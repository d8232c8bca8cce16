//! The summary of a transcript: its requests, messages and context size.

use std::collections::{BTreeMap, VecDeque};
use std::time::UNIX_EPOCH;

use crate::Tokens;
use crate::protocol::MessagePage;

/// The maximum total size of retained messages. The oldest are evicted first.
const MAX_TEXT_BYTES: usize = 4 << 20;
/// The maximum text in a response, low enough to fit a topic message after JSON escaping.
pub const MAX_RESPONSE_TEXT_BYTES: usize = 480 << 10;

/// Parses an RFC 3339 UTC timestamp into milliseconds since the Unix epoch.
pub fn milliseconds(time: &str) -> Option<u64> {
    let time = humantime::parse_rfc3339(time).ok()?.duration_since(UNIX_EPOCH).ok()?;
    time.as_millis().try_into().ok()
}

/// One request to a model.
pub struct Request {
    /// The time of the response, in milliseconds since the Unix epoch.
    pub at: u64,
    /// The model name.
    pub model: String,
    /// The token counts.
    pub tokens: Tokens,
    /// The cost in US dollars, if the agent reports it.
    pub cost_usd: Option<f64>,
}

pub(super) struct Message {
    id: String,
    pub timestamp_ms: u64,
    pub text: String,
}

/// The summary of the transcript lines that have been read so far.
#[derive(Default)]
pub struct Ledger {
    /// The agent's own id for the conversation.
    pub conversation: Option<String>,
    /// The model of the last request.
    pub model: Option<String>,
    /// The total tokens of the last request and its response.
    pub context_used: Option<u64>,
    /// The size of the model's context window, in tokens.
    pub context_max: Option<u64>,
    /// The id of the last turn whose end is recorded.
    pub finished_turn: Option<String>,
    /// True if the start of a turn is recorded but its end is not. Once the agent is idle, queries
    /// wait up to 2 seconds for the end.
    pub is_in_turn: bool,
    /// The price tiers, such as `priority`, that apply to subsequently recorded requests.
    pub tiers: Vec<String>,
    /// Each request and its price tiers, by id.
    pub(super) requests: BTreeMap<String, (Request, Vec<String>)>,
    pub(super) messages: VecDeque<Message>,
    /// The number of messages that were evicted from the front of `messages`.
    evicted_count: usize,
    text_bytes: usize,
    /// The message count at each checkpoint, by name.
    checkpoints: BTreeMap<String, usize>,
}

impl Ledger {
    /// Records `request`, and updates `model` and `context_used`. Replaces any request with the
    /// same `id`, so that none is counted twice.
    pub fn spend(&mut self, id: &str, request: Request) {
        self.model = Some(request.model.clone());
        self.context_used = Some(request.tokens.total());
        self.record_side_request(id, request);
    }

    /// Like [`Self::spend`], but leaves `model` and `context_used` unchanged, as for a compaction.
    pub fn record_side_request(&mut self, id: &str, request: Request) {
        self.requests.insert(id.to_owned(), (request, self.tiers.clone()));
    }

    /// Appends an assistant message, or replaces the last one if it has the same `id`.
    pub fn say(&mut self, id: &str, timestamp_ms: u64, text: String) {
        if text.trim().is_empty() {
            return;
        }
        if self.said(id).is_some() {
            self.unsay();
        }
        self.text_bytes += text.len();
        self.messages.push_back(Message { id: id.to_owned(), timestamp_ms, text });
        while self.text_bytes > MAX_TEXT_BYTES && self.messages.len() > 1 {
            self.text_bytes -=
                self.messages.pop_front().map_or(0, |oldest_message| oldest_message.text.len());
            self.evicted_count += 1;
        }
    }

    /// Returns the text of the last message, if it has this `id`.
    pub fn said(&self, id: &str) -> Option<&str> {
        self.messages
            .back()
            .filter(|last_message| last_message.id == id)
            .map(|last_message| &*last_message.text)
    }

    /// Removes the last message.
    pub fn unsay(&mut self) {
        self.text_bytes -=
            self.messages.pop_back().map_or(0, |last_message| last_message.text.len());
    }

    /// Records the current position as the checkpoint `name`. Returns false if `name` exists.
    pub fn add_checkpoint(&mut self, name: &str) -> bool {
        let is_new = !self.checkpoints.contains_key(name);
        if is_new {
            self.checkpoints.insert(name.to_owned(), self.count_messages());
        }
        is_new
    }

    /// Removes the messages after the checkpoint `name`. Recorded requests are kept.
    pub fn rewind_to_checkpoint(&mut self, name: &str) {
        let Some(&message_count) = self
            .checkpoints
            .get(name)
            .filter(|&&message_count| message_count < self.count_messages())
        else {
            return;
        };
        self.checkpoints.retain(|_, count| *count <= message_count);
        self.evicted_count = self.evicted_count.min(message_count);
        while self.count_messages() > message_count {
            self.unsay();
        }
    }

    /// Returns up to `count` messages that end `offset` messages before the last, oldest first.
    /// Fails if some were evicted, or if their text exceeds [`MAX_RESPONSE_TEXT_BYTES`].
    pub(super) fn get_message_page(
        &self,
        offset: usize,
        count: usize,
    ) -> Result<MessagePage, String> {
        if self.evicted_count > 0 && offset.saturating_add(count) > self.messages.len() {
            return Err(format!(
                "only the newest {} MB of messages are kept",
                MAX_TEXT_BYTES >> 20
            ));
        }
        let requested_messages = self.messages.iter().rev().skip(offset).take(count).rev();
        let total_bytes: usize = requested_messages.clone().map(|message| message.text.len()).sum();
        if total_bytes > MAX_RESPONSE_TEXT_BYTES {
            return Err(format!(
                "the requested messages total {total_bytes} bytes: expected at most {} KB",
                MAX_RESPONSE_TEXT_BYTES >> 10
            ));
        }
        let messages = requested_messages.map(|message| message.text.clone()).collect();
        Ok(MessagePage { total: self.count_messages(), messages })
    }

    fn count_messages(&self) -> usize {
        self.evicted_count + self.messages.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_messages_from_newest() {
        let mut summary = Ledger::default();
        for (id, text) in [("1", "a"), ("2", "draft"), ("2", "b"), ("3", " "), ("4", "c")] {
            summary.say(id, 0, text.into());
        }
        let page = summary.get_message_page(1, 5).unwrap();
        assert_eq!(page.messages, ["a", "b"]);
        assert_eq!(page.total, 3);
    }

    #[test]
    fn rejects_evicted_or_oversized_page() {
        let mut summary = Ledger::default();
        summary.say("1", 0, "a".repeat(MAX_TEXT_BYTES));
        assert!(summary.get_message_page(0, 1).is_err());
        summary.say("2", 0, "b".into());
        assert_eq!(summary.get_message_page(0, 1).unwrap().total, 2);
        assert!(summary.get_message_page(0, 2).is_err());
    }

    #[test]
    fn rewinds_to_checkpoint_of_evicted_message() {
        let mut summary = Ledger::default();
        for id in ["a", "b", "c"] {
            assert!(summary.add_checkpoint(id));
            summary.say(id, 0, id.repeat(MAX_TEXT_BYTES / 2));
        }
        assert!(!summary.add_checkpoint("c"));
        summary.rewind_to_checkpoint("c");
        assert_eq!((summary.count_messages(), summary.said("b").is_some()), (2, true));
        summary.rewind_to_checkpoint("a");
        assert_eq!((summary.count_messages(), summary.text_bytes), (0, 0));

        // A checkpoint on an abandoned branch does not apply to the current branch.
        for id in ["d", "e"] {
            summary.say(id, 0, id.into());
        }
        summary.rewind_to_checkpoint("b");
        assert_eq!(summary.count_messages(), 2);
    }
}
