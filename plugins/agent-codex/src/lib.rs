//! The adapter for Codex.
//!
//! No hooks are required, since Codex reports its own state and keeps its transcripts open. Hooks
//! only refine the state of old versions, and Codex asks the user to review each one.

mod threads;
mod transcript;

use serde::Deserialize;
use witty_agent::adapter::{self, Adapter, Clues, setup};
use witty_agent::protocol::{Setup, Told};
use witty_agent::{Ending, State};
use witty_sdk::{PaneId, Result, json};

const HOME_PATTERNS: &[&str] = &["~/.codex", "~/.codex-*", "$CODEX_HOME"];
const HOOK_EVENTS: &[&str] =
    &["UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "Interrupt"];

witty_sdk::plugin!(start: adapter::run::<Codex>);

struct Codex;

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookPayload {
    hook_event_name: String,
    transcript_path: Option<String>,
    /// The subagent's id, if the hook ran in a subagent.
    agent_id: Option<String>,
    tool_name: String,
    tool_input: json::Value,
}

impl Adapter for Codex {
    const KIND: &str = "codex";
    const RULES: &str = include_str!("../rules.toml");
    const PROCESSES: usize = 2;
    const SETTING_KEYS: Option<&[&str]> = Some(&[]);
    const UNKNOWN_CONVERSATION_HINT: &str = "no transcript is open for writing. \
        A session in Codex's shared daemon has none: \
        start Codex with CODEX_EXEC_SERVER_URL set to the empty string, or with --no-daemon";

    type Reader = transcript::Reader;

    fn hook(payload: &[u8], hints: &mut Clues) -> Result<Option<Told>> {
        let hook: HookPayload = json::from_slice(payload)?;
        if hook.agent_id.is_none() {
            hints.transcript = hook.transcript_path;
        }
        Ok(Some(match &*hook.hook_event_name {
            "PermissionRequest" => Told::request_approval(&hook.tool_name, &hook.tool_input),
            _ if hook.agent_id.is_some() => return Ok(None),
            "UserPromptSubmit" | "PostToolUse" => Told::is(State::Working),
            "Stop" => Told::ended(Ending::Done),
            "Interrupt" => Told::ended(Ending::Interrupted),
            _ => return Ok(None),
        }))
    }

    async fn transcripts(_: PaneId, hints: &Clues) -> Vec<String> {
        Vec::from_iter(hints.transcript.clone())
    }

    async fn find_open_transcripts(pid: u32) -> Option<Vec<String>> {
        threads::find_current_rollouts(pid).await
    }

    async fn setup(action: Setup) -> Vec<Result<String, String>> {
        let mut results = Vec::new();
        if action == Setup::Check {
            results.push(Ok(
                "state from its own reports or its screen; transcript path from its open files"
                    .into(),
            ));
        }
        results.extend(setup::find_access_error(HOME_PATTERNS[0]).await.map(Err));
        for home in setup::homes(HOME_PATTERNS).await {
            let path = format!("{home}/hooks.json");
            results.push(match setup::merge(action, &path, Self::KIND, HOOK_EVENTS).await {
                Ok(true) if !is_hook_trusted(&home).await => {
                    let remedy = "but Codex skips them until you approve them: \
                        trust them when it next starts, or under /hooks";
                    let text = format!("{}, {remedy}", setup::presence(&path, true));
                    if action == Setup::Check { Err(text) } else { Ok(text) }
                }
                result => result.map(|has_hooks| setup::presence(&path, has_hooks)),
            });
        }
        results
    }
}

/// Returns whether Codex has recorded a review of witty's `Stop` hook, identified by its index.
async fn is_hook_trusted(home: &str) -> bool {
    let read_file = async |name| {
        setup::read_text(&format!("{home}/{name}")).await.ok().flatten().unwrap_or_default()
    };
    let hooks: json::Value =
        json::from_str(read_file("hooks.json").await.trim_start_matches('\u{feff}'))
            .unwrap_or_default();
    let mut groups = hooks["hooks"]["Stop"].as_array().into_iter().flatten();
    let index =
        groups.position(|group| group["hooks"][0]["command"] == setup::hook_command(Codex::KIND));
    read_file("config.toml")
        .await
        .contains(&format!("hooks.json:stop:{}:0", index.unwrap_or_default()))
}
