//! Recent input to a pane, as evidence that the user requested its program's exit.

use std::time::{Duration, Instant};

use witty_term::{Key, KeyAction, Modifiers};

use super::event::InputEvent;

/// The maximum time between an input and the exit that it causes.
const MAX_EXIT_DELAY: Duration = Duration::from_secs(10);
const EXIT_COMMANDS: [&[u8]; 2] = [b"exit", b"logout"];
/// The number of bytes that are kept of a line, and scanned at the end of one input.
const MAX_LINE_LENGTH: usize = 256;
const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const CTRL_H: u8 = 0x08;
const CTRL_U: u8 = 0x15;
const DELETE: u8 = 0x7f;

/// The times of a pane's last input and last exit command, and whether its program is interactive.
#[derive(Clone, Default)]
pub struct InputActivity {
    /// True if the program is the user's shell, or its terminal has been in non-canonical mode.
    pub is_interactive: bool,
    last_input_time: Option<Instant>,
    last_exit_command_time: Option<Instant>,
    /// The start of the line that is being typed.
    line: Vec<u8>,
    /// The process group that `line` was typed to.
    foreground_group: Option<u32>,
}

impl InputActivity {
    /// Clears `line` if `foreground_group` changed: a pager's `q` is not part of the next command.
    pub fn record_foreground(&mut self, foreground_group: Option<u32>) {
        if std::mem::replace(&mut self.foreground_group, foreground_group) != foreground_group {
            self.line.clear();
        }
    }

    pub fn record_input(&mut self, input: &InputEvent) {
        match input {
            InputEvent::Bytes(bytes) => self.record_bytes(bytes),
            InputEvent::Paste(text) => self.record_bytes(text.as_bytes()),
            InputEvent::Key(event) if event.action == KeyAction::Release => return,
            InputEvent::Key(event) => match event.key {
                Key::Char(letter @ 'a'..='z') if event.modifiers == Modifiers::CTRL => {
                    self.record_bytes(&[letter as u8 & 0x1f]);
                }
                Key::Char(character) => {
                    let character = event.typed_char.unwrap_or(character);
                    self.record_bytes(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                Key::Enter => self.record_bytes(b"\r"),
                Key::Backspace => self.record_bytes(&[DELETE]),
                _ => {}
            },
            InputEvent::Mouse(_) => {}
            InputEvent::Focus(_) | InputEvent::Pause(_) => return,
        }
        self.last_input_time = Some(Instant::now());
    }

    pub fn has_recent_input(&self) -> bool {
        self.last_input_time.is_some_and(|time| time.elapsed() < MAX_EXIT_DELAY)
    }

    /// Returns whether Ctrl+D or an exit command was typed within [`MAX_EXIT_DELAY`].
    pub fn has_recent_exit_command(&self) -> bool {
        self.last_exit_command_time.is_some_and(|time| time.elapsed() < MAX_EXIT_DELAY)
    }

    fn record_bytes(&mut self, bytes: &[u8]) {
        // An exit command ends the input, so only the last `MAX_LINE_LENGTH` bytes are scanned.
        let skipped_count = bytes.len().saturating_sub(MAX_LINE_LENGTH);
        if skipped_count > 0 {
            // The start of the current line is unknown, so it is treated as a comment.
            self.line = b"#".into();
        }
        for &byte in &bytes[skipped_count..] {
            match byte {
                b'\r' | b'\n' => {
                    if is_exit_command(&self.line) {
                        self.last_exit_command_time = Some(Instant::now());
                    }
                    self.line.clear();
                }
                CTRL_D => self.last_exit_command_time = Some(Instant::now()),
                CTRL_C | CTRL_U => self.line.clear(),
                CTRL_H | DELETE => _ = self.line.pop(),
                _ if self.line.len() < MAX_LINE_LENGTH => self.line.push(byte),
                _ => {}
            }
        }
    }
}

/// Returns whether one of [`EXIT_COMMANDS`] starts `line` or, as in `make; exit`, its last command.
/// With quoting or a comment, a semicolon may be literal, so only the first word is checked.
fn is_exit_command(line: &[u8]) -> bool {
    let starts_with_exit = |command: &[u8]| {
        let mut words = command.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.next().is_some_and(|word| EXIT_COMMANDS.contains(&word))
    };
    let is_plain = !line.iter().any(|byte| br##"'"\#"##.contains(byte));
    let mut commands = line.split(|&byte| byte == b';');
    commands.next().is_some_and(starts_with_exit)
        || is_plain && commands.next_back().is_some_and(starts_with_exit)
}

#[cfg(test)]
mod tests {
    use witty_term::KeyEvent;

    use super::*;

    #[test]
    fn recognizes_exit_commands() {
        for (input, expected) in [
            ("exit\r", true),
            ("ls\r  logout\n", true),
            ("exit 3\r", true),
            ("false; exit\r", true),
            ("ls\x15exot\x7f\x7fit\r", true),
            ("\x04", true),
            ("exit", false),
            ("exit\x03\r", false),
            ("exiftool\rexit_code\r", false),
            ("echo exit code is $status\r", false),
            ("sh -c 'ls; exit 1'\r", false),
            ("function quit; exit; end\r", false),
        ] {
            let mut activity = InputActivity::default();
            for byte in input.bytes() {
                activity.record_input(&InputEvent::Bytes(vec![byte]));
            }
            assert_eq!(activity.has_recent_exit_command(), expected, "{input:?}");
        }
    }

    #[test]
    fn clears_line_when_foreground_changes() {
        let mut activity = InputActivity::default();
        activity.record_input(&InputEvent::Bytes(b"q".into()));
        activity.record_foreground(Some(2));
        for key in "exit".chars().map(Key::Char).chain([Key::Enter]) {
            activity.record_input(&InputEvent::Key(KeyEvent::new_press(key, Modifiers::empty())));
        }
        assert!(activity.has_recent_exit_command());
    }
}
