//! Separates a program's response to input from the earlier screen contents and the input's echo.

use std::collections::HashMap;
use std::ops::ControlFlow;

use witty_term::Terminal;

/// The maximum number of typed lines whose echo is filtered.
const MAX_TYPED_LINES: usize = 256;
/// The maximum number of prompt symbols in a line after which an echo is recognized.
const MAX_PROMPTS_PER_LINE: usize = 4;
/// The characters that end a shell prompt.
const PROMPT_SYMBOLS: [char; 7] = ['$', '#', '%', '>', '❯', '›', '➜'];

pub struct EchoFilter {
    generation: u64,
    /// The screen's lines before the input was sent, by line number.
    initial_lines: HashMap<u64, String>,
    /// Each typed line, and the number of the line that echoed it, once known.
    typed_lines: Vec<(String, Option<u64>)>,
    /// The prompt line on which the input presses Enter. Text appended to it is the command.
    submitted_line: Option<u64>,
}

/// The part of a line in which a match is accepted, as byte offsets.
#[derive(Default)]
pub struct MatchBounds {
    /// A match must start at or after this offset.
    pub min_start: usize,
    /// A match must end after this offset. Set for an initial line that has been extended.
    pub end_after_offset: Option<usize>,
}

impl EchoFilter {
    /// Records the screen of `terminal` before `typed_texts` are sent to its program.
    pub fn new(terminal: &Terminal, typed_texts: &[String]) -> Self {
        let mut initial_lines = HashMap::new();
        terminal.visit_lines::<()>(terminal.get_screen_start(), false, |start, line| {
            initial_lines.insert(start.line, line.to_owned());
            ControlFlow::Continue(())
        });
        let cursor_line = terminal.get_cursor_position().line;
        let is_prompt =
            initial_lines.get(&cursor_line).is_some_and(|line| line.contains(PROMPT_SYMBOLS));
        let has_enter = typed_texts.iter().any(|text| text.contains(['\r', '\n']));
        let submitted_line = (is_prompt && has_enter).then_some(cursor_line);
        let typed_lines = typed_texts
            .iter()
            .flat_map(|text| text.split(char::is_control))
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .take(MAX_TYPED_LINES)
            .map(|line| (line.into(), None))
            .collect();
        Self { generation: terminal.generation(), initial_lines, typed_lines, submitted_line }
    }

    /// Returns the part of `line` that is the program's response, or `None` if no part is.
    pub fn get_match_bounds(
        &mut self,
        terminal: &Terminal,
        line_number: u64,
        line: &str,
        has_cursor: bool,
    ) -> Option<MatchBounds> {
        let initial_text = self.initial_lines.get(&line_number).filter(|initial_text| {
            terminal.generation() == self.generation && line.starts_with(*initial_text)
        });
        if initial_text.is_some_and(|initial_text| initial_text == line) {
            return None;
        }
        let first_echo = self.typed_lines.iter_mut().find(|(text, echo_line)| {
            echo_line.is_none_or(|echo_line| echo_line == line_number) && line.ends_with(&**text)
        });
        if let Some((_, echo_line)) = first_echo {
            *echo_line = Some(line_number);
            return None;
        }
        if initial_text.is_some() && self.submitted_line == Some(line_number) {
            return None;
        }
        let appended_text = line[initial_text.map_or(0, String::len)..].trim_start();
        // Input that arrives before a line editor starts is echoed again after its prompt.
        let texts_after_prompts =
            line.match_indices(PROMPT_SYMBOLS).filter_map(|(index, symbol)| {
                line[index + symbol.len()..].strip_prefix([' ', '\u{a0}'])
            });
        let remainders =
            std::iter::once(appended_text).chain(texts_after_prompts.take(MAX_PROMPTS_PER_LINE));
        for (index, remainder) in remainders.enumerate() {
            let is_after_prompt = index > 0;
            let candidates = self.typed_lines.iter_mut().filter(|(_, echo_line)| {
                is_after_prompt || echo_line.is_none_or(|echo_line| echo_line == line_number)
            });
            for (text, echo_line) in candidates {
                if let Some(suffix) = remainder.strip_prefix(&**text) {
                    echo_line.get_or_insert(line_number);
                    return (!suffix.is_empty()).then_some(MatchBounds {
                        min_start: line.len() - suffix.len(),
                        end_after_offset: None,
                    });
                }
                // The echo is incomplete.
                if has_cursor && !remainder.is_empty() && text.starts_with(remainder) {
                    return None;
                }
            }
        }
        Some(MatchBounds {
            min_start: 0,
            end_after_offset: initial_text.map(String::len).filter(|&length| length > 0),
        })
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Size;

    use super::*;

    /// Types `input` at `screen`, feeds `output`, and returns the part of each line that may match.
    fn filter_output(screen: &str, input: &str, output: &str) -> Vec<String> {
        let mut terminal = Terminal::new(Size { cols: 40, rows: 10 }, Default::default());
        terminal.feed(screen.as_bytes());
        let mut filter = EchoFilter::new(&terminal, &[input.into()]);
        terminal.feed(output.as_bytes());
        let cursor_line = terminal.get_cursor_position().line;
        let mut responses = Vec::new();
        terminal.visit_lines::<()>(terminal.get_screen_start(), false, |start, line| {
            let has_cursor = start.line == cursor_line;
            if let Some(bounds) = filter.get_match_bounds(&terminal, start.line, line, has_cursor) {
                responses
                    .push(line[bounds.end_after_offset.unwrap_or(bounds.min_start)..].to_owned());
            }
            ControlFlow::Continue(())
        });
        responses.retain(|response| !response.is_empty());
        responses
    }

    #[test]
    fn excludes_initial_screen_and_echo() {
        for (case, screen, input, output, expected) in [
            ("command", "old\r\n$ ", "ls\r", "ls\r\nfile\r\n", &["file"][..]),
            ("response equals input", "", "ping\r", "ping\r\nping\r\n", &["ping"]),
            ("incomplete echo", "", "make test", "make t", &[]),
            ("second echo after a prompt", "", "ls\r", "ls\r\n$ ls\r\nfile\r\n", &["file"]),
            ("recalled command", "$ ", "\x10\r", "make\r\ndone\r\n", &["done"]),
            ("response after echo", "", "y", "y accepted", &[" accepted"]),
            ("extended initial line", "loading", "\r", "... ok", &["... ok"]),
        ] {
            assert_eq!(filter_output(screen, input, output), expected, "{case}");
        }
    }
}
