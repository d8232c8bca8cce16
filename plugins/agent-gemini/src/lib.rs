//! The adapter for Gemini CLI.
//!
//! Hooks report the transcript's path and the start and end of a turn. No hook fires for an
//! approval, a denial or an interrupt, and each hook delays the turn, so the states within a turn
//! are detected from the title and the screen.
//!
//! Only `agent install` adds the hooks. Gemini CLI loads only extensions that the user installed,
//! and its environment variables for additional settings accept only files that root owns.

mod transcript;

use serde::Deserialize;
use witty_agent::adapter::{self, Adapter, Clues, setup};
use witty_agent::protocol::{Setup, Told};
use witty_agent::{Ending, State};
use witty_sdk::{PaneId, Result, files, json, task};

const HOME_PATTERNS: &[&str] = &["~/.gemini", "$GEMINI_CLI_HOME/.gemini"];
const HOOK_EVENTS: &[&str] = &["SessionStart", "BeforeAgent", "AfterAgent"];
/// The extension that witty 0.1.0 wrote. Gemini CLI 0.74 skips it, with a warning at every start.
const OBSOLETE_EXTENSION: &[(&str, &str)] =
    &[("witty/hooks/hooks.json", ""), ("witty/gemini-extension.json", "")];
const MAX_HEADER_BYTES: u32 = 64 << 10;

witty_sdk::plugin!(start: start_adapter);

async fn start_adapter() -> Result<()> {
    // The rules must be published before the first await, or `agent install` may miss this adapter.
    task::spawn(async {
        setup::sync_files_in_homes(
            Setup::Uninstall,
            HOME_PATTERNS,
            "extensions",
            OBSOLETE_EXTENSION,
        )
        .await;
    });
    adapter::run::<Gemini>().await
}

struct Gemini;

#[derive(Deserialize)]
struct HookPayload {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<String>,
}

/// The first line of a transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    session_id: String,
}

impl Adapter for Gemini {
    const KIND: &str = "gemini";
    const RULES: &str = include_str!("../rules.toml");
    const SETTING_KEYS: Option<&[&str]> = Some(&[]);
    const PROCESSES: usize = 2;
    const UNKNOWN_CONVERSATION_HINT: &str = "no hook has reported the conversation id. Run \
        `witty agent install gemini`, and restart the agent in a trusted directory";

    type Reader = transcript::Reader;

    fn hook(payload: &[u8], hints: &mut Clues) -> Result<Option<Told>> {
        let hook: HookPayload = json::from_slice(payload)?;
        hints.conversation = hook.session_id;
        // Old versions write a single JSON document, which cannot be read incrementally.
        hints.transcript = hook.transcript_path.filter(|path| path.ends_with(".jsonl"));
        Ok(match &*hook.hook_event_name {
            "SessionStart" => Some(Told::is(State::Idle)),
            "BeforeAgent" => Some(Told::is(State::Working)),
            // This hook also fires after an API error, which is detected from the screen.
            "AfterAgent" => Some(Told::ended(Ending::Done)),
            _ => None,
        })
    }

    async fn transcripts(_: PaneId, hints: &Clues) -> Vec<String> {
        let (Some(reported_path), Some(id)) = (&hints.transcript, &hints.conversation) else {
            return Vec::new();
        };
        let Some((chats_directory, _)) = reported_path.rsplit_once('/') else { return Vec::new() };
        let main = match (files::list(reported_path).await, reported_path.rsplit_once('-')) {
            // After a resume, the hook reports a nonexistent file with the current time in its
            // name. The real file has the same suffix.
            (Err(_), Some((_, suffix))) => find_transcript(chats_directory, suffix, id).await,
            _ => None,
        };
        let subagents = list_files_with_suffix(&format!("{chats_directory}/{id}"), ".jsonl").await;
        std::iter::once(main.unwrap_or_else(|| reported_path.clone())).chain(subagents).collect()
    }

    async fn setup(action: Setup) -> Vec<Result<String, String>> {
        let description = "state from its title and its screen. Transcripts, usage and resume need the \
            hooks that `witty agent install gemini` adds";
        let mut results = Vec::new();
        if action == Setup::Check {
            results.push(Ok(description.into()));
        }
        results.extend(setup::find_access_error(HOME_PATTERNS[0]).await.map(Err));
        for home in setup::homes(HOME_PATTERNS).await {
            let path = format!("{home}/settings.json");
            let has_hooks = setup::merge_with_name(action, &path, Self::KIND, HOOK_EVENTS).await;
            results.push(has_hooks.map(|has_hooks| setup::presence(&path, has_hooks)));
        }
        results
    }
}

/// Returns the newest file in `directory` that has `suffix` and whose header names the session
/// `id`. The file name has only the first characters of the id.
async fn find_transcript(directory: &str, suffix: &str, id: &str) -> Option<String> {
    for path in list_files_with_suffix(directory, suffix).await.into_iter().rev() {
        let head = files::read_at(&path, 0, MAX_HEADER_BYTES).await.unwrap_or_default();
        let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if json::from_slice(first_line).is_ok_and(|header: Header| header.session_id == id) {
            return Some(path);
        }
    }
    None
}

/// Returns the paths in `directory` that end with `suffix`, oldest first.
async fn list_files_with_suffix(directory: &str, suffix: &str) -> Vec<String> {
    let mut entries = files::list(directory).await.unwrap_or_default();
    entries.retain(|entry| entry.name.ends_with(suffix));
    entries.sort_by_key(|entry| entry.modified);
    entries.iter().map(|entry| format!("{directory}/{}", entry.name)).collect()
}
