//! A bounded in-memory log of the messages from and about one plugin.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MAX_LINE_COUNT: usize = 1000;
pub const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
pub struct PluginLog(Mutex<VecDeque<String>>);

impl PluginLog {
    pub fn append_message(&self, level: &str, message: &str) {
        let mut lines = self.0.lock();
        if lines.len() == MAX_LINE_COUNT {
            lines.pop_front();
        }
        let time = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
        lines.push_back(format!("{time} {level}: {}", sanitize_line(message)));
    }

    pub fn get_lines(&self) -> Vec<String> {
        self.0.lock().iter().cloned().collect()
    }
}

/// Truncates `message` to `MAX_LINE_BYTES`, and replaces control characters with spaces.
pub fn sanitize_line(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_LINE_BYTES)].replace(char::is_control, " ")
}
