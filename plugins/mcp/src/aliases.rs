//! Tool and argument names that differ from their commands', for compatibility with Attyx and amux.

use witty_sdk::json::{Map, Value, json};

use crate::call::into_array;
use crate::catalog::Tool;
use crate::image;
use crate::rpc::RpcError;

/// A tool name, its command name, and `(tool argument, command parameter)` pairs.
pub type Alias = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

pub const ALIASES: &[Alias] = &[
    ("agent_send", "agent send", &[("text", "prompt")]),
    ("amux_kill", "panel kill", &[]),
    ("amux_list", "panel list", &[]),
    ("amux_read", "panel read", &[]),
    ("amux_send_keys", "panel send-keys", &[]),
    ("amux_shell", "panel shell", &[]),
    ("config_reload", "reload", &[]),
    ("pane_respawn", "pane respawn", &[("command", "cmd")]),
    ("scroll", "scroll-to", &[]),
    ("send_keys", "send-keys", &[("text", "keys")]),
    ("session_kill", "session kill", &[("session_id", "id")]),
    ("session_rename", "session rename", &[("session_id", "id")]),
    ("session_switch", "session switch", &[("session_id", "id")]),
    ("split", "split", &[("command", "cmd")]),
    ("tab_create", "tab create", &[("command", "cmd")]),
    ("tab_switch", "tab next", &[]),
    ("theme_set", "theme", &[]),
];

/// Commands that are not exposed, because another tool has the same function.
pub const REDUNDANT_COMMANDS: &[&str] = &["list sessions", "run", "tab prev"];

/// Rarely needed parameters. They are accepted but omitted from schemas, to save tokens.
pub const HIDDEN_PARAMETERS: &[&str] = &["ansi", "argv", "keep_shell", "scope", "submit_key"];

/// Name prefixes of the commands whose tools have no `session` argument.
pub const SESSIONLESS_PREFIXES: &[&str] = &["reload", "session ", "theme"];

/// Command-line phrases in help text, and their replacements in tool descriptions.
pub const HELP_REPLACEMENTS: &[(&str, &str)] = &[
    (" -p ", " `pane` "),
    (" -p,", " `pane`,"),
    (" -s ", " `session` "),
    (" -s,", " `session`,"),
    ("`v` puts", "`vertical` puts"),
    ("`h` below", "`horizontal` below"),
    ("; `-` reads it from standard input", ""),
    (", or `-` for standard input", ""),
];

/// Returns whether the text content of `tool` is JSON, as in Attyx.
pub fn has_json_text(tool: &str, has_since: bool) -> bool {
    tool == "list_agents" || tool.starts_with("agent_") || tool == "get_text" && has_since
}

/// Adds to the definition `tool` the Attyx arguments that its command does not have.
pub fn extend_tool_schema(tool: &mut Value) {
    let name = tool["name"].as_str().unwrap_or_default().to_owned();
    let input_schema = &mut tool["inputSchema"];
    match &*name {
        "agent_send" => {
            for flag in ["wait", "capture"] {
                input_schema["properties"][flag]["default"] = true.into();
            }
        }
        "agent_await" => {
            input_schema["properties"]["others"] = input_schema["properties"]["pane"].take();
            input_schema["properties"]["others"]["description"] = "More panes to wait for".into();
            input_schema["properties"]["pane"] = json!({ "type": "integer" });
            input_schema["required"] = json!(["pane"]);
        }
        "send_image" => {
            let description = "The image in base64, instead of `path`";
            input_schema["properties"]["data"] =
                json!({ "type": "string", "description": description });
            input_schema["properties"]["filename"] = json!({ "type": "string" });
            input_schema["required"] = json!([]);
        }
        "session_rename" | "tab_rename" => input_schema["required"] = json!(["name"]),
        "tab_switch" => {
            input_schema["properties"]["direction"] =
                json!({ "type": "string", "enum": ["next", "prev"] });
            input_schema["required"] = json!(["direction"]);
            tool["description"] = "Switch to the next or the previous tab.".into();
        }
        _ => {}
    }
}

/// Converts the arguments that [`extend_tool_schema`] adds, and returns the command's name.
pub async fn adapt_arguments<'a>(
    tool: &'a Tool,
    arguments: &mut Map<String, Value>,
) -> Result<&'a str, RpcError> {
    match &*tool.name {
        "agent_send" => {
            let should_wait = arguments.entry("wait").or_insert(true.into()).clone();
            arguments.entry("capture").or_insert(should_wait);
        }
        "agent_await" => {
            let mut panes = Vec::new();
            for name in ["pane", "others"] {
                if let Some(value) = arguments.remove(name) {
                    panes.extend(into_array(value));
                }
            }
            if panes.is_empty() {
                return Err(RpcError::from_invalid_params("missing required argument `pane`"));
            }
            arguments.insert("pane".into(), panes.into());
        }
        "send_image" => {
            let name = arguments.remove("filename");
            if let Some(image_data) = arguments.remove("data") {
                if image_data == "" || arguments.contains_key("path") {
                    return Err(RpcError::from_invalid_params(
                        "invalid arguments: expected either `path` or a non-empty `data`, not both",
                    ));
                }
                let path =
                    image::save_image(&image_data, name.as_ref().and_then(Value::as_str)).await?;
                arguments.insert("path".into(), path.into());
            }
        }
        // The command would interpret a single word as the session name, not as a directory.
        "session_create" => {
            if let Some(Value::String(cwd)) = arguments.get_mut("cwd")
                && !cwd.starts_with(['/', '~'])
            {
                cwd.insert_str(0, "./");
            }
        }
        "session_rename" | "tab_rename" if !arguments.contains_key("name") => {
            return Err(RpcError::from_invalid_params("missing required argument `name`"));
        }
        "tab_switch" => match arguments.remove("direction").as_ref().and_then(Value::as_str) {
            Some("next") => {}
            Some("prev") => return Ok("tab prev"),
            other => {
                return Err(RpcError::from_invalid_params(format!(
                    "invalid `direction` {:.64}: expected `next` or `prev`",
                    other.unwrap_or("(missing or not a string)")
                )));
            }
        },
        _ => {}
    }
    Ok(&tool.command.name)
}
