//! The `agent send` command.

mod result;

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use witty_agent::{AgentRecord, State};
use witty_sdk::{Call, Error, PaneId, Result, clock, command, keys, params};

use self::result::{SendResult, TurnUsage, subtract_usage};
use super::interrupt::clear_draft;
use super::message::wait_for_message;
use super::{Target, wait_for_adapters};
use crate::input::guarded_keys::{PromptBaseline, Refusal, wait_for_dialog};
use crate::input::image::{attach_images, has_only_attachments, quote_path, reset_attachments};
use crate::input::submit::{StartedTurn, SubmitOutcome, submit_prompt};
use crate::outcome::WaitOutcome;
use crate::reply::{NO_REPLY_MESSAGE, query_transcript, read_reply};
use crate::time::{Deadline, to_millis};
use crate::tracker::with_tracker;

/// The timeout for emptying the input box after a refusal.
const ERASE_TIMEOUT: Duration = Duration::from_secs(5);
/// The interval between attempts to send a queued prompt, if the agent's state does not change.
const QUEUE_RETRY_INTERVAL: Duration = Duration::from_secs(1);

#[params]
#[derive(Default)]
pub struct SendOptions {
    /// Wait until the turn ends or the agent needs input, and exit with the outcome's code
    #[param(short = 'w')]
    wait: bool,
    /// Wait, and print the agent's reply
    capture: bool,
    /// Wait, and report this turn's tokens and cost
    tokens: bool,
    /// If the agent is working, send the prompt when its turn ends
    queue: bool,
    /// An image to attach to the prompt: PNG, JPEG, GIF or WebP. May be repeated
    #[param(file = "upload", value_name = "FILE")]
    image: Vec<String>,
    /// Do not escape a leading `/` or `!`, so that the agent runs it as a command
    raw: bool,
    /// Stop waiting after this many seconds, and exit with 3. The agent keeps running
    #[param(default = 600, value_name = "SECONDS")]
    timeout: f64,
    /// The keys that submit the prompt, in the syntax of `send-keys`
    #[param(default = "{Enter}", value_name = "KEYS")]
    submit_key: String,
}

impl SendOptions {
    /// Returns options that wait up to `timeout` for an earlier turn, but not for the new turn.
    pub(super) fn for_queued_prompt(timeout: Duration) -> Self {
        Self {
            queue: true,
            timeout: timeout.as_secs_f64(),
            submit_key: "{Enter}".into(),
            ..Self::default()
        }
    }
}

/// Send a prompt to an agent, and return once its turn has started.
///
/// Nothing is typed while the agent is showing a dialog, is working, or has an unsubmitted draft.
#[command("agent send", effect = destroys, waits)]
pub async fn send(
    call: &Call,
    /// The prompt, or `-` for standard input
    #[param(positional, stdin)]
    prompt: String,
    #[param(group)] target: Target,
    #[param(group)] options: SendOptions,
) -> Result<SendResult> {
    let prompt = normalize_prompt(&prompt)?;
    wait_for_adapters().await?;
    send_prompt(call, target.find_pane(call)?, &prompt, &options).await
}

/// Returns `prompt` as the agent will read it, so that no invisible character hides a command from
/// the rules: a paste drops control characters, and JavaScript's `trim` drops a byte order mark.
/// Trailing newlines are removed too, because each would act as another Enter.
pub(super) fn normalize_prompt(prompt: &str) -> Result<String> {
    let is_dropped = |character: char| {
        character == '\u{feff}' || character.is_control() && !"\r\n\t".contains(character)
    };
    let prompt = prompt.replace(is_dropped, "");
    if prompt.trim().is_empty() {
        return Err(Error::invalid("empty prompt: expected non-whitespace text"));
    }
    Ok(prompt.trim_end_matches(['\n', '\r']).into())
}

pub(super) async fn send_prompt(
    call: &Call,
    pane: PaneId,
    prompt: &str,
    options: &SendOptions,
) -> Result<SendResult> {
    let deadline = Deadline::new(clock::timeout_from_secs(options.timeout)?);
    let session =
        with_tracker(|tracker| tracker.require_agent(pane).map(|agent| agent.record.session))?;
    // The lock is held until the reply has been read, so that it cannot be the next prompt's reply.
    let mut prompt_guard = None;
    let outcome = submit_in_order(call, pane, prompt, options, deadline, &mut prompt_guard).await?;
    if matches!(outcome, None | Some(SubmitOutcome::Refused(_)))
        && prompt_guard.is_some()
        && !options.image.is_empty()
        && has_only_attachments(pane)?
    {
        // `clear_draft` erases images only if the agent is idle. A retry skips any that remain.
        clock::timeout(ERASE_TIMEOUT, clear_draft(call, pane)).await.transpose()?;
    }

    let mut result = SendResult::new(pane, session);
    match outcome {
        None => result
            .set_outcome(WaitOutcome::Timeout, "the prompt was still queued, and was not sent"),
        Some(SubmitOutcome::Refused(refusal)) => result.set_refusal(refusal, ""),
        Some(SubmitOutcome::PastedOnly(refusal)) => {
            result.set_refusal(refusal, "the prompt was pasted but not submitted: ");
        }
        Some(SubmitOutcome::FirstLineOnly) => {
            result.set_refusal(Refusal::Lines, "only the first line was sent: ");
        }
        Some(SubmitOutcome::PasteTimedOut) => result.set_outcome(
            WaitOutcome::Timeout,
            "the agent did not read the whole prompt, so Enter was not pressed",
        ),
        Some(SubmitOutcome::NoTurn) => {
            result.set_outcome(
                WaitOutcome::NoTurn,
                "the prompt was not accepted, or started no turn",
            );
        }
        Some(SubmitOutcome::Started(turn)) => {
            reset_attachments(pane);
            complete_turn(&mut result, *turn, options, deadline).await?;
        }
    }
    result.duration_ms = to_millis(deadline.get_elapsed());
    Ok(result)
}

/// Acquires the agent's prompt lock into `prompt_guard`, and submits `prompt`. Returns `None` if
/// the prompt is still queued at `deadline`.
async fn submit_in_order(
    call: &Call,
    pane: PaneId,
    prompt: &str,
    options: &SendOptions,
    deadline: Deadline,
    prompt_guard: &mut Option<OwnedMutexGuard<()>>,
) -> Result<Option<SubmitOutcome>> {
    let caller = &call.caller;
    let submit_keys = keys::parse(&options.submit_key);
    let (prompt_lock, initial_state) = with_tracker(|tracker| {
        let agent = tracker.require_agent(pane)?;
        Ok::<_, Error>((agent.runtime.prompt_lock.clone(), agent.record.state))
    })?;
    let image_paths = options.image.iter().map(|path| quote_path(caller, path));
    let image_paths = image_paths.collect::<Result<Vec<_>>>()?;
    let is_queued = options.queue && initial_state != State::Input;
    *prompt_guard = prompt_lock.clone().try_lock_owned().ok();
    if prompt_guard.is_none() && is_queued {
        *prompt_guard = clock::timeout(deadline.get_remaining(), prompt_lock.lock_owned()).await;
    }

    loop {
        let (rules, mut changes) = with_tracker(|tracker| {
            let rules =
                tracker.refresh_agent(pane).map_or_default(|agent| agent.runtime.rules.clone());
            (rules, tracker.subscribe())
        });
        if !image_paths.is_empty() && !rules.prompt.accepts_images {
            return Err(Error::invalid(format!("the agent in pane {pane} does not accept images")));
        }
        if prompt_guard.is_none() {
            let refusal =
                if initial_state == State::Input { Refusal::Input } else { Refusal::Working };
            return Ok((!is_queued).then_some(SubmitOutcome::Refused(refusal)));
        }

        let outcome = match attach_images(caller, pane, &image_paths).await? {
            Ok(()) => {
                let chunks = rules.build_pastes(prompt, options.raw);
                let timeout = deadline.get_remaining();
                submit_prompt(caller, pane, chunks, &submit_keys, rules.prompt.enter_delay, timeout)
                    .await?
            }
            Err(refusal) => SubmitOutcome::Refused(refusal),
        };
        let is_busy = matches!(outcome, SubmitOutcome::Refused(Refusal::Working | Refusal::Input));
        if !is_queued || !is_busy {
            return Ok(Some(outcome));
        }
        // A dialog that stays visible after its turn closes with no state change, so this polls
        // too.
        let timeout = deadline.get_remaining().min(QUEUE_RETRY_INTERVAL);
        let idle_record = changes.wait_for_state(pane, |state| state == State::Idle);
        let is_idle = clock::timeout(timeout, idle_record).await.transpose()?.is_some();
        if !is_idle && deadline.get_remaining().is_zero() {
            return Ok(None);
        }
    }
}

/// Waits for the end of `turn` if `options` require that, and stores its outcome in `result`.
async fn complete_turn(
    result: &mut SendResult,
    turn: StartedTurn,
    options: &SendOptions,
    deadline: Deadline,
) -> Result<()> {
    let StartedTurn { mut record, mut changes, baseline } = turn;
    let pane = record.pane_id;
    let should_wait = options.wait || options.capture || options.tokens;
    if should_wait && record.state == State::Working {
        let turn_end = changes.wait_for_state(pane, |state| state != State::Working);
        record =
            clock::timeout(deadline.get_remaining(), turn_end).await.transpose()?.unwrap_or(record);
    }
    let outcome = if should_wait || record.state == State::None {
        WaitOutcome::from_record(&record)
    } else {
        WaitOutcome::Done
    };
    if outcome == WaitOutcome::NeedsInput {
        wait_for_dialog(pane).await?;
    }
    result.sent = true;
    result.set_outcome(outcome, &wait_for_message(&record).await);
    if options.capture || options.tokens {
        add_reply_and_usage(result, &record, &baseline, options).await?;
    }
    Ok(())
}

/// Adds the reply and usage of the turn that began at `baseline` and ended with `record`.
async fn add_reply_and_usage(
    result: &mut SendResult,
    record: &AgentRecord,
    baseline: &PromptBaseline,
    options: &SendOptions,
) -> Result<()> {
    let pane = record.pane_id;
    let summary = query_transcript(pane, &baseline.turn_start).await?;
    if options.tokens {
        let usage = with_tracker(|tracker| match tracker.agents.get(&pane) {
            Some(agent) if summary.is_recorded => {
                agent.estimate_usage(&summary.usage, &tracker.settings.prices)
            }
            Some(agent) => subtract_usage(&agent.record.usage, &baseline.usage),
            None => subtract_usage(&record.usage, &baseline.usage),
        });
        result.tokens = Some(TurnUsage::from(usage));
    }
    if options.capture {
        let outcome = WaitOutcome::from_record(record);
        result.reply = read_reply(pane, &baseline.turn_start, summary, outcome).await?;
        if outcome == WaitOutcome::Done && result.reply.is_none() {
            result.set_outcome(WaitOutcome::NoReply, NO_REPLY_MESSAGE);
        }
    }
    with_tracker(|tracker| tracker.mark_seen(pane));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_invisible_characters_and_trailing_newlines() {
        assert_eq!(normalize_prompt("\u{feff}\x07/quit\ta\nb \r\n").unwrap(), "/quit\ta\nb ");
    }

    #[test]
    fn rejects_blank_prompt() {
        for prompt in ["", " \n", "\u{feff}\x1b"] {
            assert!(normalize_prompt(prompt).is_err(), "{prompt:?}");
        }
    }
}
