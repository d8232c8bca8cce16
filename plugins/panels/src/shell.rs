//! `panel shell`: runs one command and returns only its output.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::lock::Mutex;
use witty_sdk::output::{FieldWriter, Outcome, Output, ResultFormats};
use witty_sdk::screen::{self, OutputEvent, OutputFollower};
use witty_sdk::{Call, Error, ErrorKind, PaneId, Report, Result, clock, command, data};

use crate::panel::{Panel, PanelSelector, ShellMarker};
use crate::submit::{cancel_command, submit_command};

thread_local! {
    /// A lock per panel, held during each command so that two callers never share one prompt.
    static COMMAND_LOCKS: RefCell<BTreeMap<PaneId, Rc<Mutex<()>>>> = RefCell::default();
}

#[data]
pub struct ShellResult {
    /// The panel's name
    name: String,
    /// The id of the panel's pane
    pane: PaneId,
    /// The command's output, without escape sequences
    output: String,
    /// The command's exit code, if it has finished
    exit_code: Option<u8>,
    /// True if the command was still running at the timeout
    timed_out: bool,
    /// True if some output is missing; `panel read --full` may still have it
    truncated: bool,
}

impl Report for ShellResult {
    fn text(self) -> String {
        String::new()
    }

    fn format_note(&self) -> String {
        let mut note = String::new();
        if self.timed_out {
            note += &format!(
                "note: the command is still running; `witty panel read {:?}` shows its output\n",
                self.name
            );
        }
        if self.truncated {
            note += "note: truncated: output was produced faster than it was read, \
                     or a line exceeded the scrollback\n";
        }
        note
    }

    fn get_exit_code(&self) -> u8 {
        self.exit_code.unwrap_or(Outcome::TimedOut as u8)
    }
}

/// Run a command in a panel, creating it if necessary; print its output and exit with its code.
///
/// A panel is a persistent bash in a background tab, which keeps its directory and variables. On
/// timeout the command keeps running, and the exit code is 3. The output is screen text, with tabs
/// expanded to spaces; `witty run --wait` returns exact bytes.
#[command("panel shell", effect = destroys, waits)]
pub async fn run_command(
    call: &Call,
    #[param(group)] selector: PanelSelector,
    /// A bash command; `-` reads it from standard input
    #[param(positional, stdin, os_string)]
    command: String,
    /// The timeout in seconds for the command, and separately for a busy panel to become idle
    #[param(default = 5, value_name = "SECONDS")]
    timeout: f64,
) -> Result<ShellResult> {
    let timeout_duration = clock::timeout_from_secs(timeout)?;
    let panel = selector.find_or_create_panel(call).await?;
    let lock = COMMAND_LOCKS.with_borrow_mut(|locks| {
        locks.retain(|_, lock| Rc::strong_count(lock) > 1);
        locks.entry(panel.pane).or_default().clone()
    });
    let wait_for_prompt = async {
        let guard = lock.lock().await;
        let follower = screen::follow_output(panel.pane)?;
        panel.wait_for_marker(&follower, &ShellMarker::Prompt).await.map(|()| (guard, follower))
    };
    let Some((_guard, follower)) =
        clock::timeout(timeout_duration, wait_for_prompt).await.transpose()?
    else {
        let message = format!(
            "panel {:?} is still busy, so the command was not sent; use another panel, or `witty panel send-keys` or `kill`",
            selector.name
        );
        return Err(Error::new(ErrorKind::Conflict, message));
    };

    let has_started = submit_command(&call.caller, &panel, &follower, &command).await?;
    let mut forwarder = OutputForwarder {
        call,
        output: FieldWriter::new(call, "output"),
        is_truncated: false,
        has_started,
    };
    let exit_code =
        clock::timeout(timeout_duration, forwarder.forward_until_exit(&panel, &follower))
            .await
            .transpose()?;
    if exit_code.is_none() && forwarder.has_started {
        // Include the last incomplete line, such as a password prompt, which has no newline.
        let partial_line = screen::read_since(panel.pane, None, false)?.partial;
        forwarder
            .write_output(if partial_line.is_empty() { partial_line } else { partial_line + "\n" })
            .await?;
    }
    Ok(ShellResult {
        name: selector.name,
        pane: panel.pane,
        output: forwarder.output.finish().await?,
        exit_code,
        timed_out: exit_code.is_none(),
        truncated: forwarder.is_truncated,
    })
}

struct OutputForwarder<'a> {
    call: &'a Call,
    output: FieldWriter<'a>,
    is_truncated: bool,
    has_started: bool,
}

impl OutputForwarder<'_> {
    /// Forwards the command's output, and returns its exit code.
    async fn forward_until_exit(&mut self, panel: &Panel, follower: &OutputFollower) -> Result<u8> {
        // The echo of the command, followed by bash's error message if it cannot run the command.
        let mut echoed_text = String::new();
        loop {
            let (event, missed_count) = follower.next().await;
            self.is_truncated |= missed_count > 0;
            self.has_started |= self.is_truncated;
            match event {
                OutputEvent::Lines(text) if self.has_started => self.write_output(text).await?,
                OutputEvent::Lines(text) => echoed_text += &text,
                OutputEvent::Ended(exit) => return Ok(exit.code),
                OutputEvent::Mark(payload) => match panel.parse_marker(&payload) {
                    Some(ShellMarker::Started) => self.has_started = true,
                    Some(ShellMarker::Finished(code)) if self.has_started => return Ok(code),
                    Some(ShellMarker::Finished(code)) => {
                        let error_message = echoed_text.split_once('\n').unwrap_or_default().1;
                        self.write_output(error_message.to_owned()).await?;
                        // A shell comment runs nothing, so `code` is the previous command's.
                        return Ok(if error_message.is_empty() { 0 } else { code });
                    }
                    Some(ShellMarker::ContinuationPrompt) => {
                        cancel_command(&self.call.caller, panel).await?;
                        return Err(Error::invalid(
                            "the command is incomplete (such as an unclosed quote) and was not run",
                        ));
                    }
                    Some(ShellMarker::Prompt) | None => {}
                },
            }
        }
    }

    async fn write_output(&mut self, text: String) -> Result<()> {
        self.output.write(text.as_bytes()).await?;
        if self.call.formats.contains(ResultFormats::PLAIN) && !text.is_empty() {
            self.call.emit(&Output::Text(text.into())).await?;
        }
        Ok(())
    }
}
