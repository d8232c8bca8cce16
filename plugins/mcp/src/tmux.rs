//! `--toolset tmux`: six tools that are implemented with the `tmux` command.

use serde::Deserialize;
use witty_sdk::json::{self, Map, Value, json};
use witty_sdk::{Caller, Error, Result, invoke, layout};

use crate::Limits;
use crate::continuations::{self, build_error_result};
use crate::rpc::RpcError;

pub const INSTRUCTIONS: &str = "Run long-lived commands in detached sessions, send input to them and read their output. Kill a session when it is no longer needed.";

const MAX_SESSION_NAME_BYTES: usize = 64;
const MAX_LINE_COUNT: usize = 2000;
const DEFAULT_LINE_COUNT: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    Status {},
    NewSession { name: SessionName, command: Option<String> },
    SendKeys { session: SessionName, keys: String, enter: Option<bool> },
    CapturePane { session: SessionName, lines: Option<usize> },
    ListSessions {},
    KillSession { session: SessionName },
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct SessionName(String);

impl TryFrom<String> for SessionName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let has_valid_characters =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !has_valid_characters || !(1..=MAX_SESSION_NAME_BYTES).contains(&name.len()) {
            return Err(format!(
                "invalid session name {name:?}: \
                 expected 1 to {MAX_SESSION_NAME_BYTES} letters, digits, `_` and `-`"
            ));
        }
        Ok(Self(name))
    }
}

impl SessionName {
    /// Returns a tmux target that matches this name exactly, not as a prefix.
    fn to_exact_target(&self) -> String {
        format!("={}:", self.0)
    }
}

pub fn list_tools() -> Vec<Value> {
    let text = json!({ "type": "string" });
    let name = json!({ "type": "string", "pattern": format!("^[A-Za-z0-9_-]{{1,{MAX_SESSION_NAME_BYTES}}}$") });
    let lines = json!({ "type": "integer", "minimum": 1, "maximum": MAX_LINE_COUNT, "default": DEFAULT_LINE_COUNT });
    let session = json!({ "session": text });
    let session_schema = json!({ "type": "object", "properties": { "name": text, "created_unix": { "type": "integer" }, "windows": { "type": "integer" } } });
    let tool = |name: &str,
                help: &str,
                is_read_only: bool,
                input: Value,
                required_names: &[&str],
                output: Value| {
        json!({
            "name": name,
            "description": help,
            "inputSchema": { "type": "object", "properties": input, "required": required_names },
            "outputSchema": { "type": "object", "properties": output },
            "annotations": { "readOnlyHint": is_read_only, "destructiveHint": !is_read_only },
        })
    };
    vec![
        tool(
            "status",
            "Return the paths of the executable and the server socket.",
            true,
            json!({}),
            &[],
            json!({ "bin": text, "socket": text }),
        ),
        tool(
            "new_session",
            "Start a detached session, with a shell or a command.",
            false,
            json!({ "name": name, "command": text }),
            &["name"],
            session.clone(),
        ),
        tool(
            "send_keys",
            "Send literal text to a session, followed by Enter unless `enter` is false.",
            false,
            json!({ "session": name, "keys": text, "enter": { "type": "boolean", "default": true } }),
            &["session", "keys"],
            session.clone(),
        ),
        tool(
            "capture_pane",
            "Read the last lines of a session's active pane.",
            true,
            json!({ "session": name, "lines": lines }),
            &["session"],
            json!({ "output": text, "truncated": text }),
        ),
        tool(
            "list_sessions",
            "List the sessions.",
            true,
            json!({}),
            &[],
            json!({ "sessions": { "type": "array", "items": session_schema } }),
        ),
        tool(
            "kill_session",
            "Kill a session that `new_session` created.",
            false,
            json!({ "session": name }),
            &["session"],
            session,
        ),
    ]
}

pub async fn call_tool(
    caller: &Caller,
    tool: &str,
    mut arguments: Map<String, Value>,
    limits: Limits,
) -> Result<Value, RpcError> {
    arguments.insert("tool".into(), tool.into());
    let request = json::from_value(arguments.into()).map_err(RpcError::from_invalid_params)?;
    if let Request::CapturePane { lines: Some(lines), .. } = request
        && !(1..=MAX_LINE_COUNT).contains(&lines)
    {
        return Err(RpcError::from_invalid_params(format!(
            "invalid `lines` {lines}: expected 1 to {MAX_LINE_COUNT}"
        )));
    }
    Ok(match execute_request(caller, request, limits).await {
        Ok(result) => {
            let text = result.get("sessions").unwrap_or(&result).to_string();
            let fields = result.as_object().cloned().unwrap_or_default();
            continuations::build_tool_result([&text], [], fields, false)
        }
        Err(error) => build_error_result(&error.message),
    })
}

async fn execute_request(caller: &Caller, request: Request, limits: Limits) -> Result<Value> {
    let tmux = async |arguments: &[&str]| run_tmux(caller, arguments).await;
    Ok(match request {
        Request::Status {} => layout::get_server()
            .map(|server| json!({ "bin": server.executable, "socket": server.socket }))?,
        Request::NewSession { name: SessionName(name), command } => {
            let command = command.as_deref().map(escape_semicolon);
            let mut arguments = vec!["new-session", "-d", "-s", &name, "--"];
            arguments.extend(command.as_deref());
            tmux(&arguments).await?;
            json!({ "session": name })
        }
        Request::SendKeys { session, keys, enter } => {
            let target = session.to_exact_target();
            let keys = escape_semicolon(&keys);
            let mut arguments = vec!["send-keys", "-t", &target, "-l", "--", &keys];
            if enter != Some(false) {
                arguments.extend([";", "send-keys", "-t", &target, "Enter"]);
            }
            tmux(&arguments).await?;
            json!({ "session": session.0 })
        }
        Request::CapturePane { session, lines } => {
            let lines = lines.unwrap_or(DEFAULT_LINE_COUNT);
            let rows = tmux(&[
                "capture-pane",
                "-p",
                "-t",
                &session.to_exact_target(),
                "-S",
                &format!("-{lines}"),
            ])
            .await?;
            build_capture_result(rows.trim_end_matches('\n'), lines, limits.max_result_bytes)
        }
        Request::ListSessions {} if layout::sessions()?.is_empty() => json!({ "sessions": [] }),
        Request::ListSessions {} => {
            let output = tmux(&[
                "list-sessions",
                "-F",
                "#{session_created} #{session_windows} #{session_name}",
            ])
            .await?;
            json!({ "sessions": Vec::from_iter(output.lines().filter_map(parse_session_line)) })
        }
        Request::KillSession { session } => {
            tmux(&["kill-session", "-t", &session.to_exact_target()]).await?;
            json!({ "session": session.0 })
        }
    })
}

async fn run_tmux(caller: &Caller, arguments: &[&str]) -> Result<String> {
    #[derive(Deserialize)]
    struct TmuxOutput {
        exit_code: u8,
        stdout: String,
        stderr: String,
    }
    match invoke::call(caller, "tmux", json!({ "args": arguments })).await? {
        TmuxOutput { exit_code: 0, stdout, .. } => Ok(stdout),
        TmuxOutput { stderr, .. } => Err(Error::failed(stderr.trim_end())),
    }
}

/// Escapes a trailing `;`, which tmux would interpret as a command separator.
fn escape_semicolon(text: &str) -> String {
    text.strip_suffix(';').map_or(text.into(), |prefix| format!("{prefix}\\;"))
}

fn parse_session_line(line: &str) -> Option<Value> {
    let mut fields = line.splitn(3, ' ');
    let (created_unix, window_count): (u64, u32) =
        (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    Some(json!({ "name": fields.next()?, "created_unix": created_unix, "windows": window_count }))
}

fn build_capture_result(text: &str, line_count: usize, max_bytes: usize) -> Value {
    let requested_lines = text
        .rmatch_indices('\n')
        .nth(line_count - 1)
        .map_or(text, |(newline_index, _)| &text[newline_index + 1..]);
    let tail = &requested_lines
        [requested_lines.ceil_char_boundary(requested_lines.len().saturating_sub(max_bytes))..];
    let mut result = json!({ "output": format!("{tail}\n") });
    if tail.len() < requested_lines.len() {
        result["truncated"] = format!(
            "truncated to the last {max_bytes} bytes; increase `result-bytes` under [plugins.mcp]"
        )
        .into();
    }
    result
}
