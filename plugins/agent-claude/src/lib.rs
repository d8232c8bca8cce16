//! The adapter for Claude Code.

mod transcript;

use serde::Deserialize;
use witty_agent::adapter::{self, Adapter, Clues, setup};
use witty_agent::protocol::{Setup, Told};
use witty_agent::{Ending, State};
use witty_sdk::{PaneId, Result, files, json};

const HOME_PATTERNS: &[&str] = &["~/.claude", "~/.claude-*", "$CLAUDE_CONFIG_DIR"];
const PLUGIN_DIRS_VARIABLE: &str = "CLAUDE_CODE_PLUGIN_DIRS";
/// The hook events that old versions support too. An unknown event opens a blocking dialog.
const HOOK_EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Notification",
    "Stop",
    "SessionEnd",
];

witty_sdk::plugin!(start: adapter::run::<Claude>);

struct Claude;

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookPayload {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<String>,
    prompt_id: Option<String>,
    /// The subagent's id, if the hook ran in a subagent.
    agent_id: Option<String>,
    model: Option<String>,
    context_window: Option<ContextWindow>,
    source: String,
    reason: String,
    tool_name: String,
    tool_input: json::Value,
    notification_type: String,
    message: String,
    last_assistant_message: Option<String>,
    background_tasks: Vec<BackgroundTask>,
}

#[derive(Deserialize)]
struct ContextWindow {
    context_window_size: Option<u64>,
}

#[derive(Deserialize)]
struct BackgroundTask {
    r#type: String,
}

impl Adapter for Claude {
    const KIND: &str = "claude";
    const RULES: &str = include_str!("../rules.toml");
    const SETTING_KEYS: Option<&[&str]> = Some(&[]);
    const UNKNOWN_CONVERSATION_HINT: &str = "no hook event was received. \
        Older versions ignore CLAUDE_CODE_PLUGIN_DIRS, and a \
        settings file can override it: run `witty agent install claude`, and restart the agent. \
        `--bare` and `disableAllHooks` turn off every hook";

    type Reader = transcript::Reader;

    fn hook(payload: &[u8], hints: &mut Clues) -> Result<Option<Told>> {
        let hook: HookPayload = json::from_slice(payload)?;
        let event = &*hook.hook_event_name;
        if hook.agent_id.is_none() && event != "SessionEnd" {
            *hints = Clues {
                conversation: hook.session_id,
                transcript: hook.transcript_path,
                model: hook.model.or(hints.model.take()),
                context_max: hook
                    .context_window
                    .and_then(|window| window.context_window_size)
                    .or(hints.context_max),
                finished: hook.prompt_id.filter(|_| event.starts_with("Stop")),
            };
        }
        let has_subagents = hook.background_tasks.iter().any(|task| task.r#type == "subagent");
        let is_dialog =
            ["permission_prompt", "elicitation_dialog"].contains(&&*hook.notification_type);
        Ok(Some(match event {
            "PermissionRequest" => Told::request_approval(&hook.tool_name, &hook.tool_input),
            // This hook also fires after a minute of idleness, with another type.
            "Notification" if is_dialog => Told::is(State::Input).saying(hook.message),
            _ if hook.agent_id.is_some() => return Ok(None),
            "SessionStart" if hook.source != "compact" => Told::is(State::Idle),
            "UserPromptSubmit" | "PostToolUse" => Told::is(State::Working),
            "PreToolUse" => Told::is(State::Working).saying(hook.tool_name),
            "Stop" if has_subagents => Told::is(State::Working).saying("waiting for a subagent"),
            "Stop" => Told::ended(Ending::Done),
            "SessionEnd" if hook.reason == "clear" => Told::ended(Ending::Done),
            "StopFailure" => {
                Told::ended(Ending::Failed).saying(hook.last_assistant_message.unwrap_or_default())
            }
            _ => return Ok(None),
        }))
    }

    async fn transcripts(_: PaneId, hints: &Clues) -> Vec<String> {
        let Some(main) = &hints.transcript else { return Vec::new() };
        let directory = format!("{}/subagents", main.trim_end_matches(".jsonl"));
        let mut subagents = files::list(&directory).await.unwrap_or_default();
        subagents.retain(|entry| entry.name.ends_with(".jsonl"));
        subagents.sort_by_key(|entry| entry.modified);
        let subagents = subagents.iter().map(|entry| format!("{directory}/{}", entry.name));
        std::iter::once(main.clone()).chain(subagents).collect()
    }

    async fn setup(action: Setup) -> Vec<Result<String, String>> {
        let mut results = Vec::new();
        if action == Setup::Check {
            results.push(Ok(
                "state from its own reports or its screen; transcript path from hooks".into(),
            ));
        }
        results.extend(setup::find_access_error(HOME_PATTERNS[0]).await.map(Err));
        for home in setup::homes(HOME_PATTERNS).await {
            let path = format!("{home}/settings.json");
            results.push(match setup::merge(action, &path, Self::KIND, HOOK_EVENTS).await {
                Ok(has_hooks) if action == Setup::Check => check_settings(&path, has_hooks).await,
                result => result.map(|has_hooks| setup::presence(&path, has_hooks)),
            });
        }
        results
    }
}

/// Fails if the settings file at `path` prevents witty's hooks from running.
async fn check_settings(path: &str, has_hooks: bool) -> Result<String, String> {
    let text = setup::read_text(path).await?.unwrap_or_default();
    let settings: json::Value =
        json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let omits_own_directory = settings["env"][PLUGIN_DIRS_VARIABLE].as_str().is_some_and(|list| {
        !list.split(':').any(|directory| directory.ends_with("/files/agent-claude"))
    });
    if settings["disableAllHooks"] == true {
        Err(format!("{path} sets disableAllHooks, so transcripts and usage are unknown"))
    } else if omits_own_directory && !has_hooks {
        Err(format!(
            "{path} sets {PLUGIN_DIRS_VARIABLE}, which overrides the value that loads witty's hooks; \
             `witty agent install claude` adds them to that file"
        ))
    } else {
        Ok(setup::presence(path, has_hooks))
    }
}

#[cfg(test)]
mod tests {
    use witty_sdk::json::json;

    use super::*;

    #[test]
    fn maps_hook_events_to_states() {
        for (event, mut payload, expected) in [
            ("SessionStart", json!({}), Some(State::Idle)),
            ("SessionStart", json!({ "source": "compact" }), None),
            ("Notification", json!({ "notification_type": "idle_prompt" }), None),
            ("Stop", json!({}), Some(State::Idle)),
            ("Stop", json!({ "background_tasks": [{ "type": "subagent" }] }), Some(State::Working)),
            ("Stop", json!({ "agent_id": "subagent" }), None),
            ("PermissionRequest", json!({ "agent_id": "subagent" }), Some(State::Input)),
        ] {
            payload["hook_event_name"] = event.into();
            let report = Claude::hook(payload.to_string().as_bytes(), &mut Clues::default());
            assert_eq!(report.unwrap().map(|report| report.state), expected, "{payload}");
        }
    }
}
