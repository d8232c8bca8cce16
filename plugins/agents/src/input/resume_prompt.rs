//! Types the command that resumes a pane's conversation at its shell prompt, without Enter.

use std::time::Duration;

use futures_util::FutureExt;
use witty_agent::protocol::Setup;
use witty_sdk::input::{self, Chord, InputEvent, Key, Modifiers};
use witty_sdk::screen::{self, InputCounters, PaneStatus};
use witty_sdk::{Caller, Error, ErrorKind, PaneId, Result, clock, layout, task, ui};

use crate::adapter_rpc::run_setup_action;
use crate::notes::{Note, ResumePromptNote};
use crate::resume::conversation::Conversation;
use crate::tracker::{self, with_tracker};

/// The idle time after which a shell's prompt is complete. Shells draw it in several writes.
const PROMPT_IDLE_DELAY: Duration = Duration::from_millis(200);
/// The timeout for a shell that has received input to return to its prompt.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(5);

const BADGE_COLOR_BLUE: u8 = 4;

/// Spawns a task that types the resume command at the first prompt of `pane`, if the pane has a
/// stored conversation. Each server types it at most once per pane.
pub fn spawn_resume_prompt(pane: PaneId) {
    if Conversation::load(pane).is_some() {
        let pane_exit = screen::wait_for_exit(pane).map(drop);
        task::spawn(task::race(pane_exit, type_at_first_prompt(pane).map(drop)));
    }
}

async fn type_at_first_prompt(pane: PaneId) -> Result<()> {
    prepare_conversation(pane).await?;
    let mut badge = None;
    loop {
        screen::wait_until_idle(pane, PROMPT_IDLE_DELAY).await?;
        let status = screen::get_status(pane)?;
        let was_typed = ResumePromptNote::load(pane)?.is_some();
        if was_typed || status.input_counters != InputCounters::default() || has_agent(pane) {
            return Ok(());
        }
        // Only a line editor enables bracketed paste. Without it, a startup file may be asking a
        // question, which the first character of the command would answer.
        if !status.bracketed_paste || !is_at_prompt(pane, &status)? {
            badge = badge.or_else(|| ui::badge(pane, "↻", BADGE_COLOR_BLUE).ok());
            screen::wait_for_change(pane, status.revision).await?;
            continue;
        }
        let paste = [InputEvent::Paste(build_command_line(pane)?)];
        if input::send_if_unchanged(&Caller::server(), pane, &paste, status.revision).await? {
            return ResumePromptNote(pane).save(pane);
        }
    }
}

/// Types the resume command at the shell in `pane`, replacing any earlier copy, and returns it.
/// A shell that is still starting has `startup_timeout` to show its prompt.
pub async fn type_resume_command(
    caller: &Caller,
    pane: PaneId,
    should_submit: bool,
    startup_timeout: Duration,
) -> Result<String> {
    let create_conflict_error = |cause: &str| {
        let command = build_command_line(pane)?;
        let message = format!("pane {pane} {cause}, so `{command}` was not run");
        Err(Error::new(ErrorKind::Conflict, message))
    };
    let create_chord = |key, modifiers| InputEvent::Chord(Chord { key, modifiers });
    let type_at_prompt = async {
        loop {
            let PaneStatus { input_counters: counters, revision, .. } =
                wait_for_shell_prompt(pane).await?;
            let command = build_command_line(pane)?;
            // Input that was typed into an agent before it crashed is not on the shell's line.
            let is_stale = with_tracker(|tracker| tracker.has_no_input_since_exit(pane, counters));
            let pending_char_count = counters.pending_char_count as usize;
            if !is_stale && pending_char_count != 0 && pending_char_count != command.chars().count()
            {
                return create_conflict_error("has unsubmitted input");
            }
            // The line is erased and typed again, because the user may have edited the command.
            let mut events = vec![
                create_chord(Key::Character('e'), Modifiers::CTRL),
                create_chord(Key::Character('u'), Modifiers::CTRL),
                InputEvent::Paste(command.clone()),
            ];
            if should_submit {
                events.push(create_chord(Key::Enter, Modifiers::empty()));
            }
            if input::send_if_unchanged(caller, pane, &events, revision).await? {
                return Ok(command);
            }
        }
    };
    let is_starting = screen::get_status(pane)?.input_counters == InputCounters::default();
    let timeout = if is_starting { startup_timeout.max(PROMPT_TIMEOUT) } else { PROMPT_TIMEOUT };
    let result = clock::timeout(timeout, type_at_prompt).await;
    result.unwrap_or_else(|| create_conflict_error("is not at a shell prompt"))
}

/// Waits until a shell in `pane` is at its prompt.
pub async fn wait_for_shell_prompt(pane: PaneId) -> Result<PaneStatus> {
    loop {
        screen::wait_until_idle(pane, PROMPT_IDLE_DELAY).await?;
        let status = screen::get_status(pane)?;
        if is_at_prompt(pane, &status)? {
            return Ok(status);
        }
        screen::wait_for_change(pane, status.revision).await?;
    }
}

fn is_at_prompt(pane: PaneId, status: &PaneStatus) -> Result<bool> {
    let leader = tracker::require_foreground_process(pane)?;
    Ok(leader.is_shell && (status.bracketed_paste || !status.line.is_empty()))
}

fn has_agent(pane: PaneId) -> bool {
    with_tracker(|tracker| tracker.refresh_agent(pane).is_some())
}

/// Returns the conversation of `pane`, after its rules are loaded and its hooks are installed.
pub async fn prepare_conversation(pane: PaneId) -> Result<Conversation> {
    let conversation = load_conversation(pane)?;
    // The adapters may still be starting if the server has just started.
    run_setup_action(Setup::Prepare, std::slice::from_ref(&conversation.agent)).await?;
    build_command_line(pane)?;
    Ok(conversation)
}

fn load_conversation(pane: PaneId) -> Result<Conversation> {
    if has_agent(pane) {
        return Err(create_not_found_error(pane, ": its agent is running"));
    }
    Conversation::load_verified(pane)?.ok_or_else(|| create_not_found_error(pane, ""))
}

/// Returns the command line that resumes the conversation in `pane`, from its shell's directory.
fn build_command_line(pane: PaneId) -> Result<String> {
    let conversation = load_conversation(pane)?;
    let kind = &conversation.agent;
    let rules = with_tracker(|tracker| tracker.kinds.get_rules(kind));
    let directory = layout::get_foreground_process(pane)?.and_then(|shell| shell.directory);
    conversation.build_command_line(rules.as_deref(), directory.as_deref()).ok_or_else(|| {
        create_not_found_error(
            pane,
            &format!(": the rules for {kind:?} define no applicable resume command"),
        )
    })
}

fn create_not_found_error(pane: PaneId, cause: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("pane {pane} has no conversation to resume{cause}"))
}
