//! JSON-RPC 2.0 message types, parsing and validation.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::value::RawValue;
use witty_sdk::budget::MemoryBudget;
use witty_sdk::json::{self, Map, Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
pub const UNSUPPORTED_VERSION: i32 = -32022;

const MAX_BATCH_LEN: usize = 32;
/// Limits memory use: a parsed value is much larger than its minimum of two bytes of JSON.
const MAX_VALUE_COUNT: usize = 200_000;

/// Limits the total size of the messages that are being received or handled. Each one uses a few
/// times its length in memory: as a line, as JSON values and as command arguments.
pub static MESSAGE_BUDGET: MemoryBudget = MemoryBudget::new(64 << 20);

/// A request, or a notification if `id` is `None`.
pub struct Request {
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

/// A JSON-RPC protocol error. A tool's failure is reported in its result instead.
pub struct RpcError {
    pub code: i32,
    pub message: String,
    pub data: Option<Value>,
}

pub struct Response {
    pub id: Option<Value>,
    pub outcome: Result<Value, RpcError>,
}

/// The parsed content of one stdio line or HTTP body.
pub enum IncomingMessage {
    Single(Request),
    /// A batch, which protocol revision 2025-03-26 allows.
    Batch(Vec<Result<Request, Response>>),
    /// A response from the client. It is ignored, because the server sends no requests.
    ClientResponse,
}

impl RpcError {
    pub fn new(code: i32, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub fn from_invalid_params(message: impl Display) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn into_response(self, id: Option<Value>) -> Response {
        Response { id, outcome: Err(self) }
    }
}

impl From<witty_sdk::Error> for RpcError {
    fn from(error: witty_sdk::Error) -> Self {
        Self::new(INTERNAL_ERROR, error.message)
    }
}

impl Response {
    pub fn into_json(self) -> Value {
        let mut message = json!({ "jsonrpc": "2.0" });
        if let Some(id) = self.id {
            message["id"] = id;
        }
        match self.outcome {
            Ok(result) => message["result"] = result,
            Err(RpcError { code, message: text, data }) => {
                message["error"] = json!({ "code": code, "message": text });
                if let Some(data) = data {
                    message["error"]["data"] = data;
                }
            }
        }
        message
    }
}

pub fn build_notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn parse_message(bytes: &[u8]) -> Result<IncomingMessage, Response> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.len() > MAX_VALUE_COUNT && count_separators(bytes) > MAX_VALUE_COUNT {
        let message = format!("message too large: expected at most {MAX_VALUE_COUNT} JSON values");
        return Err(RpcError::new(INVALID_REQUEST, message).into_response(parse_id(bytes)));
    }
    match json::from_slice(bytes) {
        Err(error) => {
            Err(RpcError::new(PARSE_ERROR, format!("invalid JSON: {error}")).into_response(None))
        }
        Ok(Value::Array(batch)) if batch.len() > MAX_BATCH_LEN => Err(RpcError::new(
            INVALID_REQUEST,
            format!(
                "batch too large: expected at most {MAX_BATCH_LEN} messages, found {}",
                batch.len()
            ),
        )
        .into_response(None)),
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            Ok(IncomingMessage::Batch(batch.into_iter().map(parse_request).collect()))
        }
        Ok(message)
            if message.get("method").is_none()
                && message.get("result").or(message.get("error")).is_some() =>
        {
            Ok(IncomingMessage::ClientResponse)
        }
        Ok(message) => parse_request(message).map(IncomingMessage::Single),
    }
}

/// Counts the commas and opening brackets outside strings in `json`. One precedes each value.
fn count_separators(json: &[u8]) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Returns the id of a request, without parsing its other members.
fn parse_id(json: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Header<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let id = json::from_slice::<Header>(json).ok()?.id.get();
    if id.starts_with(['[', '{']) { None } else { json::from_str(id).ok() }
}

fn parse_request(message: Value) -> Result<Request, Response> {
    let mut members = if let Value::Object(members) = message { members } else { Map::new() };
    let id = members.remove("id");
    let params = members.remove("params").unwrap_or_default();
    let has_valid_id = id.as_ref().is_none_or(|id| id.is_string() || id.is_i64() || id.is_u64());
    let cause = match members.remove("method") {
        _ if !has_valid_id => {
            format!("invalid `id` {:.64}: expected a string or an integer", json!(id).to_string())
        }
        _ if members.get("jsonrpc").is_none_or(|version| version != "2.0") => {
            format!(
                "invalid `jsonrpc` {:.64}: expected an object with \"jsonrpc\": \"2.0\"",
                json!(members.get("jsonrpc")).to_string()
            )
        }
        _ if !params.is_object() && !params.is_null() => {
            format!("invalid `params` {:.64}: expected an object", params.to_string())
        }
        Some(Value::String(method)) => return Ok(Request { id, method, params }),
        other => format!("invalid `method` {:.64}: expected a string", json!(other).to_string()),
    };
    Err(RpcError::new(INVALID_REQUEST, cause).into_response(id.filter(|_| has_valid_id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_invalid_messages_with_error_code_and_id() {
        let oversized_batch = json!(vec![0; MAX_BATCH_LEN + 1]).to_string();
        let too_many_values = json!({ "id": 7, "params": vec![0; MAX_VALUE_COUNT] }).to_string();
        let cases = [
            ("{", PARSE_ERROR, None),
            ("[]", INVALID_REQUEST, None),
            (r#"{"id":1,"method":"ping"}"#, INVALID_REQUEST, Some(1)),
            (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, INVALID_REQUEST, None),
            (r#"{"jsonrpc":"2.0","id":2,"method":"ping","params":[]}"#, INVALID_REQUEST, Some(2)),
            (r#"{"jsonrpc":"2.0","id":3}"#, INVALID_REQUEST, Some(3)),
            (&oversized_batch, INVALID_REQUEST, None),
            (&too_many_values, INVALID_REQUEST, Some(7)),
        ];
        for (message, code, id) in cases {
            let response = parse_message(message.as_bytes()).err().unwrap().into_json();
            assert_eq!(response["error"]["code"], code, "{message:.80}");
            assert_eq!(response["id"].as_u64(), id, "{message:.80}");
        }
    }

    #[test]
    fn parses_batch_members_independently() {
        let batch = br#"[{"jsonrpc":"2.0","method":"ping"},7]"#;
        let Ok(IncomingMessage::Batch(requests)) = parse_message(batch) else {
            panic!("expected a batch")
        };
        assert!(matches!(&requests[..], [Ok(Request { id: None, .. }), Err(_)]));
    }

    #[test]
    fn ignores_client_responses() {
        let message = parse_message(br#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
        assert!(matches!(message, Ok(IncomingMessage::ClientResponse)));
    }

    #[test]
    fn counts_separators_outside_strings() {
        assert_eq!(count_separators(br#"{"a":[1,2,{"b":",[\",{"}]}"#), 5);
    }
}
