//! Stores slow calls and large results for the `continue` tool.
//!
//! A continuation is a call id and a byte offset into the call's text. Using one is idempotent
//! until the last page has been returned, so a cancelled or lost request can be retried.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use witty_sdk::clock;
use witty_sdk::json::{Map, Value, json};
use witty_sdk::task::{self, Task};

use crate::call::ToolCall;
use crate::output_buffer::{self, ClientBudget, ToolResult, measure_fitting_prefix};
use crate::rpc::RpcError;
use crate::{Limits, generate_random_id};

pub const CONTINUE_TOOL_NAME: &str = "continue";

/// The time for which a call is stored after its last use.
const CONTINUATION_TTL: Duration = Duration::from_secs(900);
/// The limits per client. Above either limit, the client's least recently used call is evicted.
const MAX_CALLS_PER_CLIENT: usize = 1024;
const MAX_BYTES_PER_CLIENT: usize = output_buffer::MAX_CLIENT_BYTES * 2 / 3;
/// Above this total, calls are evicted from the client that buffers the most bytes.
const MAX_STORED_BYTES: usize = output_buffer::MAX_TOTAL_BYTES * 2 / 3;

thread_local!(static STORED_CALLS: RefCell<VecDeque<StoredCall>> = const { RefCell::new(VecDeque::new()) });

struct StoredCall {
    call_id: String,
    client: Rc<ClientBudget>,
    call: ToolCall,
    _expiry_task: Task,
}

pub fn build_continue_definition() -> Value {
    json!({
        "name": CONTINUE_TOOL_NAME,
        "description": "Keep waiting for a running call, or read the next part of a long result.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "continuation": { "type": "string" },
                "cancel": { "type": "boolean", "description": "Stop waiting instead" },
            },
            "required": ["continuation"],
        },
        "outputSchema": { "type": "object" },
        "annotations": { "readOnlyHint": true, "destructiveHint": false },
    })
}

/// One client's stored calls. Dropping it cancels them.
pub struct Continuations {
    pub limits: Limits,
    pub budget: Rc<ClientBudget>,
}

impl Drop for Continuations {
    fn drop(&mut self) {
        STORED_CALLS.with_borrow_mut(|entries| {
            entries.retain(|entry| !Rc::ptr_eq(&entry.client, &self.budget))
        });
    }
}

impl Continuations {
    pub fn new(limits: Limits) -> Self {
        Self { limits, budget: Rc::default() }
    }

    /// Returns the result of a new `call`, or a continuation if it is slow or its result is long.
    pub async fn wait_for_call(&self, call: ToolCall) -> Value {
        self.get_next_result(generate_random_id(6), call, 0).await
    }

    pub async fn resume_call(&self, arguments: &Map<String, Value>) -> Result<Value, RpcError> {
        let continuation = arguments.get("continuation").and_then(Value::as_str);
        let (call_id, offset) = continuation
            .and_then(|continuation| continuation.split_once('-'))
            .and_then(|(call_id, offset)| Some((call_id, offset.parse().ok()?)))
            .ok_or_else(|| {
                RpcError::from_invalid_params(format!(
                    "invalid `continuation` {:.64}: expected a value from an earlier result",
                    json!(arguments.get("continuation")).to_string()
                ))
            })?;
        let Some(StoredCall { call_id, call, .. }) = remove_call(call_id) else {
            return Ok(build_error_result(
                "unknown continuation: the result has been fully read or has expired",
            ));
        };
        if arguments.get("cancel") == Some(&Value::Bool(true)) {
            let text = "stopped waiting; any program that the call started keeps running";
            let fields = Map::from_iter([("cancelled".into(), true.into())]);
            return Ok(build_tool_result([text], [], fields, false));
        }
        self.store_call(&call_id, &call);
        Ok(self.get_next_result(call_id, call, offset).await)
    }

    async fn get_next_result(&self, call_id: String, call: ToolCall, offset: usize) -> Value {
        let Some(outcome) = clock::timeout(self.limits.call_timeout, call.outcome.clone()).await
        else {
            self.store_call(&call_id, &call);
            let partial_output = call.partial_output.borrow();
            let mut fields = partial_output.fields.clone();
            let output_tail = partial_output.get_tail();
            let location = fields.get("pane").map_or_default(|pane| format!(" in pane {pane}"));
            let continuation_hint =
                add_continuation(&mut fields, &format!("still running{location}"), &call_id, 0);
            fields.extend([
                ("still_running".into(), true.into()),
                ("latest_output".into(), (*output_tail).into()),
            ]);
            return build_tool_result([&*continuation_hint, &*output_tail], [], fields, false);
        };
        let ToolResult { text, note, is_long, attachments, is_error, .. } = &*outcome;
        let mut fields = outcome.fields.clone();
        let remaining_text = &text[text.floor_char_boundary(offset)..];
        let page = if *is_long {
            get_first_page(remaining_text, self.limits.max_result_bytes)
        } else {
            remaining_text
        };
        if *is_long {
            fields.insert("part".into(), page.into());
        }
        let remaining_bytes = remaining_text.len() - page.len();
        let continuation_hint = if remaining_bytes > 0 {
            self.store_call(&call_id, &call);
            add_continuation(
                &mut fields,
                &format!("{remaining_bytes} more bytes"),
                &call_id,
                text.len() - remaining_bytes,
            )
        } else {
            remove_call(&call_id);
            String::new()
        };
        let attachments = attachments.iter().filter(|_| offset == 0).cloned();
        build_tool_result([page, note, &continuation_hint], attachments, fields, *is_error)
    }

    fn store_call(&self, call_id: &str, call: &ToolCall) {
        remove_call(call_id);
        let outcome = call.outcome.clone();
        let expiring_id = call_id.to_owned();
        // Keep polling the call, or the program whose output it reads would block.
        let budget = self.budget.clone();
        let poll_call = async move {
            drop(outcome.await);
            evict_calls(&budget);
            std::future::pending().await
        };
        let _expiry_task = Task::new(async move {
            task::race(poll_call, clock::sleep(CONTINUATION_TTL)).await;
            remove_call(&expiring_id);
        });
        let entry = StoredCall {
            call_id: call_id.into(),
            client: self.budget.clone(),
            call: call.clone(),
            _expiry_task,
        };
        STORED_CALLS.with_borrow_mut(|entries| entries.push_back(entry));
        evict_calls(&self.budget);
    }
}

/// Enforces the limits. Called when `client` adds a call or one of its calls finishes.
fn evict_calls(client: &Rc<ClientBudget>) {
    STORED_CALLS.with_borrow_mut(|entries| {
        let belongs_to_client = |entry: &StoredCall| Rc::ptr_eq(&entry.client, client);
        if entries.iter().filter(|entry| belongs_to_client(entry)).count() > MAX_CALLS_PER_CLIENT
            && let Some(oldest_index) = entries.iter().position(belongs_to_client)
        {
            entries.remove(oldest_index);
        }
        while client.buffered_bytes.get() > MAX_BYTES_PER_CLIENT
            && evict_long_result(entries, belongs_to_client)
        {}
        while output_buffer::get_total_buffered_bytes() > MAX_STORED_BYTES
            && evict_long_result(entries, |_| true)
        {}
    });
}

/// Evicts one finished long result, and returns whether there was one. Short results free little
/// memory. Selects the oldest `is_eligible` call of the client that buffers the most bytes. The
/// newest call is never evicted, because it has not been read yet.
fn evict_long_result(
    entries: &mut VecDeque<StoredCall>,
    is_eligible: impl Fn(&StoredCall) -> bool,
) -> bool {
    let is_long =
        |entry: &StoredCall| entry.call.outcome.peek().is_some_and(|outcome| outcome.is_long);
    let older_entries = entries.iter().enumerate().take(entries.len().saturating_sub(1));
    let candidates = older_entries.filter(|(_, entry)| is_eligible(entry) && is_long(entry));
    let selected_entry =
        candidates.min_by_key(|(_, entry)| Reverse(entry.client.buffered_bytes.get()));
    let Some((index, _)) = selected_entry else { return false };
    entries.remove(index);
    true
}

fn remove_call(call_id: &str) -> Option<StoredCall> {
    STORED_CALLS.with_borrow_mut(|entries| {
        entries.remove(entries.iter().position(|entry| entry.call_id == call_id)?)
    })
}

/// Returns the longest prefix of `text` that fits in `max_bytes`. The prefix ends at a line break,
/// unless that would discard more than half of it.
fn get_first_page(text: &str, max_bytes: usize) -> &str {
    let prefix = &text[..measure_fitting_prefix(text, max_bytes)];
    let newline_index = prefix
        .rfind('\n')
        .filter(|newline_index| prefix.len() < text.len() && *newline_index > prefix.len() / 2);
    newline_index.map_or(prefix, |newline_index| &prefix[..=newline_index])
}

/// Adds the continuation to `fields` and returns it as text, because a client may show either one.
fn add_continuation(
    fields: &mut Map<String, Value>,
    state: &str,
    call_id: &str,
    offset: usize,
) -> String {
    let continuation = format!("{call_id}-{offset}");
    let continuation_hint = format!(
        "{state}; call `{CONTINUE_TOOL_NAME}` with the continuation {continuation:?} to resume"
    );
    fields.extend([
        ("continuation".into(), continuation.into()),
        ("next".into(), (*continuation_hint).into()),
    ]);
    continuation_hint
}

pub fn build_tool_result<const N: usize>(
    texts: [&str; N],
    attachments: impl IntoIterator<Item = Value>,
    fields: Map<String, Value>,
    is_error: bool,
) -> Value {
    let texts = texts.into_iter().filter(|text| !text.is_empty());
    let content = texts.map(|text| json!({ "type": "text", "text": text })).chain(attachments);
    let mut result = json!({ "content": Vec::from_iter(content), "isError": is_error });
    if !is_error || !fields.is_empty() {
        result["structuredContent"] = fields.into();
    }
    result
}

pub fn build_error_result(message: &str) -> Value {
    build_tool_result([message], [], Map::new(), true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_page_at_line_break_within_encoded_size() {
        let cases = [
            ("short\ntext", 100, "short\ntext"),
            ("first line\nsecond", 15, "first line\n"),
            ("a\nlong second line", 10, "a\nlong se"),
            ("\"\"\"", 5, "\"\""),
            ("ééé", 5, "éé"),
        ];
        for (text, max_bytes, expected) in cases {
            assert_eq!(get_first_page(text, max_bytes), expected);
        }
    }
}
