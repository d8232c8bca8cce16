//! Buffers a command's output, within memory limits per result, per client and in total.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use async_lock::Semaphore;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::value::RawValue;
use witty_sdk::Error;
use witty_sdk::invoke::{Invocation, Progress, StreamItem};
use witty_sdk::json::{self, Map, Value, json};
use witty_sdk::output::{Output, Reply};

use crate::catalog::{Tool, WRAPPER_KEY};

/// The buffer limits for one result, for one client and for all clients.
const MAX_RESULT_BYTES: usize = 8 << 20;
pub const MAX_CLIENT_BYTES: usize = 96 << 20;
pub const MAX_TOTAL_BYTES: usize = 192 << 20;
/// The buffer size that every result may use, even if the shared limits are reached.
const MIN_RESULT_BYTES: usize = 64 << 10;
/// A note or field of up to this size is repeated in every page of a long result.
const MAX_SHORT_FIELD_BYTES: usize = 1000;
const MAX_CONCURRENT_READS: usize = 2;

thread_local!(static TOTAL_BUFFERED_BYTES: Cell<usize> = const { Cell::new(0) });

pub fn get_total_buffered_bytes() -> usize {
    TOTAL_BUFFERED_BYTES.get()
}

/// One client's buffered byte count, and its concurrency limit for read-only commands.
pub struct ClientBudget {
    pub buffered_bytes: Cell<usize>,
    /// Limits concurrent reads. Otherwise pipelined reads would each buffer partial output, and
    /// none could finish.
    pub read_permits: Arc<Semaphore>,
}

impl Default for ClientBudget {
    fn default() -> Self {
        Self {
            buffered_bytes: Cell::new(0),
            read_permits: Arc::new(Semaphore::new(MAX_CONCURRENT_READS)),
        }
    }
}

/// The bytes that one result counts against the total limit and against its client's budget.
#[derive(Default)]
struct MemoryReservation {
    budget: Option<Rc<ClientBudget>>,
    bytes: usize,
    is_exceeded: bool,
}

impl MemoryReservation {
    /// Reserves memory for the longest prefix of `bytes` that fits, and returns that prefix.
    fn reserve_prefix<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let Some(budget) = &self.budget else { return bytes };
        let client_bytes = budget.buffered_bytes.get();
        let available_bytes = MAX_TOTAL_BYTES
            .saturating_sub(get_total_buffered_bytes())
            .min(MAX_CLIENT_BYTES.saturating_sub(client_bytes));
        let limit = (self.bytes + available_bytes).clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES);
        let accepted_len = if self.is_exceeded { 0 } else { bytes.len().min(limit - self.bytes) };
        self.bytes += accepted_len;
        self.is_exceeded |= accepted_len < bytes.len();
        TOTAL_BUFFERED_BYTES.set(get_total_buffered_bytes() + accepted_len);
        budget.buffered_bytes.set(client_bytes + accepted_len);
        &bytes[..accepted_len]
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        TOTAL_BUFFERED_BYTES.set(get_total_buffered_bytes() - self.bytes);
        if let Some(budget) = &self.budget {
            budget.buffered_bytes.update(|bytes| bytes - self.bytes);
        }
    }
}

/// The output of a command that is still running.
#[derive(Default)]
pub struct PartialOutput {
    text: Vec<u8>,
    note: Vec<u8>,
    pub fields: Map<String, Value>,
    /// The escaped JSON of each streamed field. Truncated only if the result is long.
    streamed_fields: BTreeMap<String, String>,
    attachments: Vec<Value>,
    reservation: MemoryReservation,
}

/// The final result of a tool call.
#[derive(Default)]
pub struct ToolResult {
    pub text: String,
    /// The command's stderr text.
    pub note: String,
    /// The structured result or, if `is_long`, only its short fields.
    pub fields: Map<String, Value>,
    pub is_long: bool,
    pub attachments: Vec<Value>,
    pub is_error: bool,
    _reservation: MemoryReservation,
}

impl From<Error> for ToolResult {
    fn from(error: Error) -> Self {
        Self { text: error.message, is_error: true, ..Self::default() }
    }
}

/// The options for formatting a tool result.
pub struct ResultFormat {
    /// If true, the text content is the JSON result, unless the result is long.
    pub has_json_text: bool,
    /// The text size above which a result is long, and is paginated.
    pub max_bytes: usize,
}

impl ResultFormat {
    /// Returns the size limit for the JSON result, which is larger than the text that it contains.
    fn get_max_json_bytes(&self) -> usize {
        2 * self.max_bytes
    }
}

pub async fn collect_output(
    tool: &Tool,
    invocation: Invocation,
    partial_output: &RefCell<PartialOutput>,
    format: ResultFormat,
) -> ToolResult {
    loop {
        match invocation.next_item().await {
            StreamItem::FieldPart((field, json)) => {
                partial_output.borrow_mut().add_field_part(
                    field,
                    &json,
                    format.get_max_json_bytes(),
                );
            }
            StreamItem::Progress(Progress::Output(output)) => {
                partial_output.borrow_mut().append_output(output)
            }
            StreamItem::Progress(Progress::Finished(Ok(reply))) => {
                return partial_output.take().finish(tool, reply, format);
            }
            StreamItem::Progress(Progress::Finished(Err(error))) => {
                let error = tool.command.add_remedy(error);
                return Error { message: tool.replace_option_names(&error.message), ..error }
                    .into();
            }
        }
    }
}

impl PartialOutput {
    pub fn new(budget: Rc<ClientBudget>) -> Self {
        let reservation = MemoryReservation { budget: Some(budget), bytes: 0, is_exceeded: false };
        Self { reservation, ..Self::default() }
    }

    /// Appends `json` to the buffer of `field`, unless that buffer already exceeds `max_bytes`.
    fn add_field_part(&mut self, field: String, json: &str, max_bytes: usize) {
        let buffer = self.streamed_fields.entry(field).or_default();
        if buffer.len() <= max_bytes {
            *buffer += json;
        }
    }

    /// Returns the last bytes of the stdout and stderr text, concatenated.
    pub fn get_tail(&self) -> String {
        let get_stream_tail = |bytes: &Vec<u8>| {
            String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(MAX_SHORT_FIELD_BYTES)..])
                .into_owned()
        };
        [&self.text, &self.note].map(get_stream_tail).concat()
    }

    fn append_output(&mut self, output: Output) {
        match output {
            Output::Text(bytes) => self.text.extend(self.reservation.reserve_prefix(&bytes)),
            Output::Note(bytes) => self.note.extend(self.reservation.reserve_prefix(&bytes)),
            Output::Interim(object) => self.fields.extend(parse_short_fields(&object)),
            Output::Attachment((mime_type, bytes)) => {
                self.attachments.push(encode_attachment(&mime_type, &bytes))
            }
            Output::Value(_) => {}
        }
    }

    fn finish(mut self, tool: &Tool, reply: Reply, format: ResultFormat) -> ToolResult {
        self.append_output(Output::Text(reply.text.into()));
        self.append_output(Output::Note(reply.note.into()));
        let Self { text, note, streamed_fields, attachments, reservation, .. } = self;
        let [mut text, mut note] = [text, note].map(String::from_utf8_lossy_owned);
        let result_json =
            insert_fields(reply.value.unwrap_or_else(|| "null".into()), streamed_fields);
        let is_long = result_json.len() > format.get_max_json_bytes()
            || measure_fitting_prefix(&text, format.max_bytes) < text.len()
            || note.len() > format.max_bytes;
        let fields = match (is_long, tool.is_wrapped) {
            (true, true) => Map::new(),
            (true, false) => parse_short_fields(&result_json),
            (false, true) => Map::from_iter([(
                WRAPPER_KEY.into(),
                json::from_str(&result_json).unwrap_or_default(),
            )]),
            (false, false) => json::from_str(&result_json).unwrap_or_default(),
        };

        let program_code =
            fields.get("exit_code").filter(|_| tool.runs_program).and_then(Value::as_u64);
        // A timeout or an agent outcome (exit codes above 1) is a normal result, not an error.
        let is_error = program_code.map_or(reply.exit_code == 1, |code| code != 0);
        if program_code.is_some() || reply.exit_code > 1 {
            text.insert_str(0, &format!("exit_code={}\n", reply.exit_code));
        }
        let has_no_output = text.is_empty() && note.is_empty() && attachments.is_empty();
        if has_no_output && result_json == "null" {
            text = "done".into();
        } else if is_long && note.len() > MAX_SHORT_FIELD_BYTES {
            text += &std::mem::take(&mut note);
        } else if !is_long && (format.has_json_text || has_no_output) {
            text = result_json;
            note = String::new();
        }
        if reservation.is_exceeded {
            note += &format!(
                "Output truncated to the first {} bytes; redirect larger output to a file.\n",
                reservation.bytes
            );
        }
        text.shrink_to_fit();
        ToolResult { text, note, fields, is_long, attachments, is_error, _reservation: reservation }
    }
}

/// Returns the length of the longest prefix of `text` whose JSON encoding fits in `max_bytes`.
pub fn measure_fitting_prefix(text: &str, max_bytes: usize) -> usize {
    let mut encoded_len = 0;
    let overflow_index = text.bytes().position(|byte| {
        encoded_len += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        encoded_len > max_bytes
    });
    overflow_index.map_or(text.len(), |overflow_index| text.floor_char_boundary(overflow_index))
}

/// Inserts `fields`, whose values are already escaped, into the JSON object `result_json`.
fn insert_fields(result_json: String, fields: BTreeMap<String, String>) -> String {
    if fields.is_empty() {
        return result_json;
    }
    let mut members: Map<String, Value> = json::from_str(&result_json).unwrap_or_default();
    for (name, escaped_value) in fields {
        members.insert(name, json::from_str(&format!("\"{escaped_value}\"")).unwrap_or_default());
    }
    Value::Object(members).to_string()
}

fn parse_short_fields(object: &str) -> Map<String, Value> {
    let fields: BTreeMap<String, &RawValue> = json::from_str(object).unwrap_or_default();
    let short_fields =
        fields.into_iter().filter(|(_, value)| value.get().len() <= MAX_SHORT_FIELD_BYTES);
    short_fields
        .filter_map(|(name, value)| Some((name, json::from_str(value.get()).ok()?)))
        .collect()
}

fn encode_attachment(mime_type: &str, bytes: &[u8]) -> Value {
    let mut resource = json!({ "uri": "witty:attachment", "mimeType": mime_type });
    match mime_type.split_once('/') {
        Some((media_type @ ("image" | "audio"), _)) => {
            return json!({ "type": media_type, "mimeType": mime_type, "data": BASE64_STANDARD.encode(bytes) });
        }
        Some(("text", _)) => resource["text"] = String::from_utf8_lossy(bytes).into(),
        _ => resource["blob"] = BASE64_STANDARD.encode(bytes).into(),
    }
    json!({ "type": "resource", "resource": resource })
}
