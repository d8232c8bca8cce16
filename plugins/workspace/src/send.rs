//! Commands that send input to a pane.

use std::time::Duration;

use witty_sdk::input::{self, Chord, InputEvent, Key};
use witty_sdk::keys::parse;
use witty_sdk::output::PaneResult;
use witty_sdk::screen::{self, Pattern, SearchStart};
use witty_sdk::text::decode_os_string;
use witty_sdk::{Call, Error, Report, Result, clock, command, data};

use crate::read::read_screen;
use crate::target::Target;
use crate::wait::{WaitCondition, WaitResult};

#[data]
pub struct SendResult {
    #[serde(flatten)]
    wait_result: WaitResult,
    /// The screen text, after `wait_stable`
    text: Option<String>,
    /// True if the user has typed into this claimed pane since your last input
    person_typed: bool,
    /// True if the program had not read all input at the timeout. The rest stays queued
    unread: bool,
}

impl Report for SendResult {
    fn text(self) -> String {
        self.text.unwrap_or_else(|| self.wait_result.text())
    }

    fn format_note(&self) -> String {
        let mut note = self.wait_result.format_note();
        if self.unread {
            note += "note: the program has not read all the keys; \
                     the rest are queued, so do not send them again\n";
        }
        if self.person_typed {
            note += "note: a user has typed into this pane since your last keys\n";
        }
        note
    }

    fn get_exit_code(&self) -> u8 {
        self.wait_result.get_exit_code()
    }
}

/// Send keys or text to a pane.
///
/// Keys are named in braces, in any case: {Enter} {Tab} {Space} {Backspace} {Escape} {Up} {Down}
/// {Left} {Right} {Home} {End} {PgUp} {PgDn} {Insert} {Delete} and {F1} to {F12}. Any key or
/// character accepts Ctrl-, Alt-, Shift- and Super-, as in {Ctrl-c}. Other braces are sent
/// literally, as is an uppercase shell variable such as ${HOME}.
/// The escapes \n \r \t \e \a \b \0 \\ \' \" and \xHH are supported.
#[command("send-keys", alias = "send-text", effect = destroys, waits)]
pub async fn send_keys(
    call: &Call,
    /// The input, such as 'ls -la{Enter}'; `-` reads it from standard input
    #[param(positional, stdin, os_string)]
    keys: String,
    #[param(group)] target: Target,
    /// Send the text literally, without key names or escapes
    literal: bool,
    /// Send the text as a bracketed paste, which supporting programs do not execute
    paste: bool,
    /// Then wait for output that matches, ignoring the echo, and print the matching line
    #[param(value_name = "REGEX")]
    wait_for: Option<String>,
    /// Then wait until there is no output for MS (300) milliseconds, and print the screen
    #[param(implied = 300, value_name = "MS")]
    wait_stable: Option<u32>,
    /// The timeout in seconds, after which the exit code is 3
    #[param(default = 30, value_name = "SECONDS")]
    timeout: f64,
) -> Result<SendResult> {
    let pane = target.find_pane(call)?;
    let timeout_duration = clock::timeout_from_secs(timeout)?;
    let input_events = if paste {
        vec![InputEvent::Paste(require_utf8(&keys)?)]
    } else if literal {
        vec![InputEvent::Bytes(decode_os_string(&keys))]
    } else {
        parse(&keys)
    };
    drop(keys);
    // Start the search before sending the keys, so that a fast response is not missed.
    let condition = match (wait_for, wait_stable) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid(
                "options --wait-for and --wait-stable are mutually exclusive",
            ));
        }
        (Some(regex), None) => Some(WaitCondition::Line(screen::find(
            pane,
            &Pattern::Regex(regex),
            &SearchStart::After(vec![predict_echo(&input_events)]),
        )?)),
        (None, milliseconds) => milliseconds
            .map(|milliseconds| WaitCondition::Idle(Duration::from_millis(milliseconds.into()))),
    };
    let person_typed = input::has_user_input(&call.caller, pane)?;
    let deadline = clock::get_monotonic_time().saturating_add(timeout_duration);
    let delivery = input::send(&call.caller, pane, &input_events);
    drop(input_events);
    let send_result = clock::timeout(timeout_duration, delivery).await;
    let has_unread_input = send_result.transpose()?.is_none();
    let wait_result = match condition {
        _ if has_unread_input => WaitResult::from_timeout(pane)?,
        Some(condition) => {
            let remaining_time = deadline.saturating_sub(clock::get_monotonic_time());
            condition.wait_in_pane(pane, remaining_time).await?
        }
        None => WaitResult::new(pane),
    };
    let text = wait_stable.map(|_| read_screen(pane)).transpose()?;
    Ok(SendResult { wait_result, text, person_typed, unread: has_unread_input })
}

/// Decodes `os_string` as UTF-8, which a paste requires.
fn require_utf8(os_string: &str) -> Result<String> {
    String::from_utf8(decode_os_string(os_string)).map_err(|error| {
        Error::invalid(format!(
            "cannot paste text that is not UTF-8: {error}; `send-keys --literal` sends arbitrary bytes"
        ))
    })
}

/// Returns the expected echo of `input_events`, with NUL for each key that is not text.
fn predict_echo(input_events: &[InputEvent]) -> String {
    let to_echo = |input_event: &InputEvent| match input_event {
        InputEvent::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        InputEvent::Paste(text) => text.clone(),
        InputEvent::Chord(Chord { key: Key::Character(' '), modifiers })
            if modifiers.is_empty() =>
        {
            " ".into()
        }
        InputEvent::Chord(Chord { key: Key::Enter, .. }) => "\n".into(),
        InputEvent::Chord(_) | InputEvent::Pause(_) => "\0".into(),
    };
    input_events.iter().map(to_echo).collect()
}

/// Paste an image's path into a pane, to attach it to an agent's prompt. Enter is not sent.
#[command("send-image")]
pub async fn send_image(
    call: &Call,
    /// The image file
    #[param(positional, file = "read")]
    path: String,
    #[param(group)] target: Target,
) -> Result<PaneResult> {
    let pane = target.find_pane(call)?;
    let path = require_utf8(&call.caller.resolve(&path))?;
    if path.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "cannot paste path {path:?}: the path contains a control character"
        )));
    }
    let quoted_path = format!("'{}'", path.replace('\'', r"'\''"));
    input::send(&call.caller, pane, &[InputEvent::Paste(quoted_path)]).await?;
    Ok(PaneResult { pane })
}
