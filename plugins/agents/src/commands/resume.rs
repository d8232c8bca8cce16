//! The `agent resume` command.

use std::time::Duration;

use futures_util::future::join_all;
use witty_agent::State;
use witty_sdk::layout::{self, Scope};
use witty_sdk::screen::{self, Format};
use witty_sdk::spawn::{Launch, Placement, Program};
use witty_sdk::text::escape_text;
use witty_sdk::{
    Call, Caller, Error, ErrorKind, PaneId, Report, Result, clock, command, data, topics,
};

use super::readiness::{Readiness, StartResult, wait_until_ready};
use crate::detection::screen_sample::read_screen_text;
use crate::input::resume_prompt;
use crate::outcome::WaitOutcome;
use crate::resume::conversation::Conversation;
use crate::tracker::{self, with_tracker};
use crate::worktree::WORKTREE_KEY;

#[data]
#[derive(Clone)]
pub struct ResumedPane {
    #[serde(flatten)]
    start_result: StartResult,
    /// The agent's original options and variables that its rules do not keep
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dropped_options: Vec<String>,
}

#[data]
pub struct SkippedPane {
    /// The pane
    pane: PaneId,
    /// The reason for which `--all` skipped the pane
    reason: String,
}

/// The result with the worst outcome, and the result for each pane.
#[data]
pub struct ResumeResult {
    #[serde(flatten)]
    worst: ResumedPane,
    /// The result for each pane
    panes: Vec<ResumedPane>,
    /// The panes whose command needs the user's review
    skipped: Vec<SkippedPane>,
}

impl Report for ResumeResult {
    fn text(self) -> String {
        self.panes.into_iter().map(|pane| pane.start_result.text()).collect()
    }

    fn format_note(&self) -> String {
        let mut note = String::new();
        for ResumedPane { start_result, dropped_options } in &self.panes {
            note += &start_result.format_note();
            if !dropped_options.is_empty() {
                let options = dropped_options.join(", ");
                note += &format!("pane {}: resumed without {options}\n", start_result.pane);
            }
        }
        escape_text(&(note + &describe_skipped(&self.skipped)), false)
    }

    fn get_exit_code(&self) -> u8 {
        self.worst.start_result.get_exit_code()
    }
}

/// Resume a pane's conversation after an agent crash or a server stop, and wait until it is ready.
///
/// The resume command is typed at the pane's shell. If it fails, exits with 4 and can be retried.
#[command("agent resume", effect = destroys, waits)]
pub async fn resume(
    call: &Call,
    /// The agent's pane: its id or name
    #[param(short = 'p', value_name = "ID")]
    pane: Option<String>,
    #[param(group)] scope: Scope,
    /// Resume every stored conversation, in any session, and exit with the worst outcome
    all: bool,
    /// Stop waiting after this many seconds, and exit with 3
    #[param(default = 60, value_name = "SECONDS")]
    timeout: f64,
) -> Result<ResumeResult> {
    let caller = &call.caller;
    let timeout = clock::timeout_from_secs(timeout)?;
    let (panes, skipped_panes) = match (pane, all) {
        (Some(pane), false) => {
            let pane = scope.find_pane(call, Some(&pane))?;
            (vec![resume_pane(caller, pane, timeout).await?], Vec::new())
        }
        (None, true) => resume_all(caller, timeout).await?,
        _ => return Err(Error::invalid("invalid options: expected either --pane or --all")),
    };
    let worst_result =
        panes.iter().max_by_key(|pane| pane.start_result.outcome).cloned().ok_or_else(|| {
            let message = format!(
                "no pane has a conversation to resume\n{}",
                describe_skipped(&skipped_panes)
            );
            Error::new(ErrorKind::NotFound, message.trim_end())
        })?;
    Ok(ResumeResult { worst: worst_result, panes, skipped: skipped_panes })
}

async fn resume_all(
    caller: &Caller,
    timeout: Duration,
) -> Result<(Vec<ResumedPane>, Vec<SkippedPane>)> {
    // Rules define what can be resumed, and are still loading if the server has just started.
    topics::wait_for_plugin_startup().await?;
    let mut pending_resumes = Vec::new();
    let mut skipped_panes = Vec::new();
    for pane in tracker::list_open_panes() {
        let (has_agent, resumable_conversation) = with_tracker(|tracker| {
            (tracker.refresh_agent(pane).is_some(), tracker.find_resumable(pane))
        });
        let Some(conversation) = Conversation::load(pane).filter(|_| !has_agent) else { continue };
        if conversation.is_announced_command() {
            let reason =
                format!("{} announced its command, which is typed but not run", conversation.agent);
            skipped_panes.push(SkippedPane { pane, reason });
        } else if let Some(Conversation { launch, .. }) = resumable_conversation {
            match launch.and_then(|launch| launch.describe_omission()) {
                Some(omission) => {
                    let reason = format!(
                        "{omission}; to resume it anyway, run `witty agent resume -p {pane}`"
                    );
                    skipped_panes.push(SkippedPane { pane, reason });
                }
                None => pending_resumes.push(resume_pane_or_report_error(caller, pane, timeout)),
            }
        }
    }
    Ok((join_all(pending_resumes).await, skipped_panes))
}

/// Calls [`resume_pane`], and converts an error into a result with the outcome `Failed`.
async fn resume_pane_or_report_error(
    caller: &Caller,
    pane: PaneId,
    timeout: Duration,
) -> ResumedPane {
    resume_pane(caller, pane, timeout).await.unwrap_or_else(|error| {
        create_result(pane, Readiness::new(WaitOutcome::Failed, error.message), Vec::new())
    })
}

async fn resume_pane(caller: &Caller, pane: PaneId, timeout: Duration) -> Result<ResumedPane> {
    let details = layout::describe_pane(pane)?;
    if details.place.is_none() {
        return Err(Error::new(ErrorKind::Ended, format!("pane {pane} has closed")));
    }
    let conversation = resume_prompt::prepare_conversation(pane).await?;
    let should_run = !conversation.is_announced_command();
    let launch = conversation.launch.unwrap_or_default();
    if details.pane.exit.is_some() {
        start_shell(caller, pane, launch.directory.as_deref()).await?;
    }
    let command = resume_prompt::type_resume_command(caller, pane, should_run, timeout).await?;
    if !should_run {
        let message = format!("`{command}` was typed at the shell prompt; press Enter to run it");
        return Ok(create_result(
            pane,
            Readiness::new(WaitOutcome::NeedsInput, message),
            Vec::new(),
        ));
    }
    let readiness = wait_for_agent(pane, &command, timeout).await?;
    Ok(create_result(pane, readiness, launch.list_dropped_names()))
}

/// Replaces the program of `pane`, which has exited, with a shell.
async fn start_shell(caller: &Caller, pane: PaneId, directory: Option<&str>) -> Result<()> {
    let shell = Launch::new(caller, &Program::Shell)?;
    if let Some(directory) = directory {
        shell.set_directory(directory);
    }
    shell.spawn_at(&Placement::Replace(pane)).await.map(drop)
}

/// Waits until the agent that `command` has just started is ready, or the shell prompts again.
async fn wait_for_agent(pane: PaneId, command: &str, timeout: Duration) -> Result<Readiness> {
    let (current_record, mut changes) = with_tracker(|tracker| {
        tracker.clear_crash(pane);
        (tracker.agents.get(&pane).map(|agent| agent.record.clone()), tracker.subscribe())
    });
    // With only the shell's text on the screen, a loading agent is detected as `input`.
    let is_loading =
        || read_screen_text(pane, Format::JOIN).is_ok_and(|text| text.ends_with(command));
    let is_ready = |state| match state {
        State::Input => !is_loading(),
        State::Working => false,
        State::Idle | State::None => true,
    };
    let ready_future = async {
        // The agent may have become ready before `changes` was subscribed.
        match current_record.filter(|record| record.state != State::None && is_ready(record.state))
        {
            Some(record) => Ok(record.into()),
            None => changes.wait_for_state(pane, is_ready).await,
        }
    };
    let exit_future = async {
        loop {
            // On a busy machine, the shell may not have read Enter yet.
            let status = resume_prompt::wait_for_shell_prompt(pane).await?;
            if !is_loading() {
                return Ok(String::new());
            }
            screen::wait_for_change(pane, status.revision).await?;
        }
    };
    wait_until_ready(pane, ready_future, exit_future, timeout).await
}

fn create_result(pane: PaneId, readiness: Readiness, dropped_options: Vec<String>) -> ResumedPane {
    let details = layout::describe_pane(pane).ok();
    let (session, _) =
        details.as_ref().and_then(|pane_details| pane_details.place).unwrap_or_default();
    let worktree =
        details.as_ref().and_then(|pane_details| pane_details.get_metadata(WORKTREE_KEY));
    ResumedPane {
        start_result: StartResult::new(pane, session, readiness, worktree),
        dropped_options,
    }
}

fn describe_skipped(skipped_panes: &[SkippedPane]) -> String {
    skipped_panes
        .iter()
        .map(|skipped_pane| {
            format!("pane {}: skipped: {}\n", skipped_pane.pane, skipped_pane.reason)
        })
        .collect()
}
