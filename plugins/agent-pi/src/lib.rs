//! The adapter for pi.
//!
//! pi reports its own state and, since 1.7, its session id. Until that id arrives, an extension
//! reports the transcript's path, the arguments, and the start and end of each turn.

mod sessions;
mod transcript;

use serde::Deserialize;
use witty_agent::adapter::{self, Adapter, Clues, setup};
use witty_agent::protocol::{Setup, Told};
use witty_agent::{Ending, State};
use witty_sdk::{PaneId, Result, json};

const HOME_PATTERNS: &[&str] = &["~/.pi/agent", "$PI_CODING_AGENT_DIR"];
const EXTENSION_FILES: &[(&str, &str)] = &[("witty.js", include_str!("../extension.js"))];

witty_sdk::plugin!(start: adapter::run::<Pi>);

struct Pi;

/// The payload that the extension sends.
#[derive(Deserialize)]
struct HookPayload {
    event: String,
    stop_reason: Option<String>,
    /// The session id.
    id: String,
    /// The transcript's path, or `None` under `--no-session`.
    file: Option<String>,
    model: Option<String>,
    context_window: Option<u64>,
    arguments: Option<Vec<String>>,
}

impl Adapter for Pi {
    const KIND: &str = "pi";
    const RULES: &str = include_str!("../rules.toml");
    const SETTING_KEYS: Option<&[&str]> = Some(&[]);
    const INSTALLS_ITSELF: bool = true;
    const REMOVES_UNUSED_HOOKS: bool = true;
    const USES_ANNOUNCED_ID: bool = true;
    const UNKNOWN_CONVERSATION_HINT: &str = "the agent started without witty's extension. Restart \
        the agent; `witty agent install pi` keeps the extension installed";

    type Reader = transcript::Reader;

    fn hook(payload: &[u8], hints: &mut Clues) -> Result<Option<Told>> {
        let hook: HookPayload = json::from_slice(payload)?;
        hints.conversation = Some(hook.id);
        hints.transcript = hook.file;
        hints.model = hook.model;
        hints.context_max = hook.context_window.filter(|&tokens| tokens > 0);
        Ok(match &*hook.event {
            "session_start" => Some(Told::is(State::Idle)),
            "agent_start" => Some(Told::is(State::Working)),
            "agent_end" => Some(Told::ended(match hook.stop_reason.as_deref() {
                Some("aborted") => Ending::Interrupted,
                Some("error") => Ending::Failed,
                _ => Ending::Done,
            })),
            _ => None,
        })
    }

    fn parse_arguments(payload: &[u8]) -> Option<Vec<String>> {
        json::from_slice::<HookPayload>(payload).ok()?.arguments
    }

    async fn transcripts(pane: PaneId, hints: &Clues) -> Vec<String> {
        Vec::from_iter(match (&hints.transcript, &hints.conversation) {
            (None, Some(id)) => sessions::find_transcript(pane, id).await,
            (reported_path, _) => reported_path.clone(),
        })
    }

    async fn setup(action: Setup) -> Vec<Result<String, String>> {
        let description =
            "state from its own reports, and from an extension that is installed at startup";
        let mut results = Vec::new();
        if action == Setup::Check {
            results.push(Ok(description.into()));
        }
        results.extend(
            setup::sync_files_in_homes(action, HOME_PATTERNS, "extensions", EXTENSION_FILES).await,
        );
        results
    }
}
