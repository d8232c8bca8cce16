//! Sends a command to a panel's shell.

use std::time::Duration;

use witty_sdk::input::{self, InputEvent};
use witty_sdk::screen::OutputFollower;
use witty_sdk::text::decode_os_string;
use witty_sdk::{Caller, Error, ErrorKind, Result, clock};

use crate::panel::{Panel, ShellMarker};

/// Clears any partial input at the prompt.
const CTRL_U: u8 = 0x15;
const CTRL_C: u8 = 0x03;
/// The maximum length of a line that is typed at the prompt. Echoing a line taller than the screen
/// is slow, evicts scrollback, and can overflow the output follower, which reports lost output.
const MAX_TYPED_BYTES: usize = 1024;
/// The time limit for bash to start the `read` that receives a longer command.
const READ_START_TIMEOUT: Duration = Duration::from_secs(20);

/// Sends `command` to a panel that is at its prompt. Returns whether the command's
/// [`ShellMarker::Started`] has already been consumed from `follower`.
pub async fn submit_command(
    caller: &Caller,
    panel: &Panel,
    follower: &OutputFollower,
    command: &str,
) -> Result<bool> {
    let is_printable_ascii = command.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
        && !command.trim().is_empty();
    let line = if is_printable_ascii {
        command.to_owned()
    } else {
        format!("eval {}", quote_text(command))
    };
    if line.len() <= MAX_TYPED_BYTES {
        type_line(caller, panel, line).await?;
        return Ok(false);
    }
    if let Err(error) = send_without_echo(caller, panel, follower, quote_text(command)).await {
        cancel_command(caller, panel).await?;
        return Err(error);
    }
    Ok(true)
}

/// Discards a command that bash has only partly read.
pub async fn cancel_command(caller: &Caller, panel: &Panel) -> Result<()> {
    input::send(caller, panel.pane, &[InputEvent::Bytes(vec![CTRL_C])]).await
}

async fn type_line(caller: &Caller, panel: &Panel, line: String) -> Result<()> {
    // Paste the line, because typed characters could match key bindings, such as `jk` in vi mode.
    let input_events =
        [InputEvent::Bytes(vec![CTRL_U]), InputEvent::Paste(line), InputEvent::Bytes(vec![b'\r'])];
    input::send(caller, panel.pane, &input_events).await
}

/// Types a `read` that receives `quoted_command` with echo off, and then evaluates it.
async fn send_without_echo(
    caller: &Caller,
    panel: &Panel,
    follower: &OutputFollower,
    quoted_command: String,
) -> Result<()> {
    let length = quoted_command.len();
    let line = format!(
        r#"read -rsN {length} -p "${{PS0@P}}" __command && eval "unset __command; eval $__command""#
    );
    type_line(caller, panel, line).await?;
    // The first marker is PS0. The second is the prompt of `read`, printed after it disables echo.
    let read_started = async {
        panel.wait_for_marker(follower, &ShellMarker::Started).await?;
        panel.wait_for_marker(follower, &ShellMarker::Started).await
    };
    clock::timeout(READ_START_TIMEOUT, read_started).await.ok_or_else(|| {
        let seconds = READ_START_TIMEOUT.as_secs();
        let message = format!("the panel's shell did not read the command within {seconds} s");
        Error::new(ErrorKind::Conflict, message)
    })??;
    input::send(caller, panel.pane, &[InputEvent::Bytes(quoted_command.into_bytes())]).await
}

/// Quotes `text` for bash as `$'…'`, using printable ASCII only.
fn quote_text(text: &str) -> String {
    let mut quoted_text = String::from("$'");
    for byte in decode_os_string(text) {
        match byte {
            b' '..=b'~' if !matches!(byte, b'\'' | b'\\') => quoted_text.push(char::from(byte)),
            _ => quoted_text += &format!("\\x{byte:02x}"),
        }
    }
    quoted_text + "'"
}
