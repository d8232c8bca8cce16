//! The `[prompt]` table of a rule file, which describes an agent's input box.

use std::num::NonZero;
use std::time::Duration;

use serde::Deserialize;

use super::{Pattern, deserialize_millis};

/// The largest prompt that is pasted in chunks. An agent redraws after each chunk, so a larger
/// prompt is pasted whole.
const MAX_CHUNKED_PASTE_BYTES: usize = 32 << 10;
/// The delay before Enter, longer than the interval in which programs treat it as part of a paste.
const DEFAULT_ENTER_DELAY: Duration = Duration::from_millis(150);
/// Matches an image's path in the form in which `agent send` and `send-image` paste it.
const QUOTED_PATH_PATTERN: &str = r"'/(?:[^']|'\\'')*\.(?i:png|jpe?g|gif|webp)'";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PromptRules {
    pub draft: Option<Pattern>,
    /// Matches the arguments, each followed by a space. The first capture group is the prompt.
    pub(super) argument: Option<Pattern>,
    command: Pattern,
    escape: String,
    unfinished: Option<Pattern>,
    #[serde(rename = "longest-paste")]
    max_chunk_chars: Option<NonZero<usize>>,
    #[serde(rename = "enter-delay-ms", deserialize_with = "deserialize_millis")]
    pub enter_delay: Duration,
    pub accepts_images: bool,
    /// Matches the placeholder that the input box shows for a pasted image.
    image: Pattern,
    /// The keys that end a turn.
    pub interrupt: String,
    pub interrupt_retry: Option<String>,
    /// The keys that erase the last line of a draft, and do nothing in an empty input box.
    pub erase_line: String,
}

impl Default for PromptRules {
    fn default() -> Self {
        Self {
            draft: None,
            argument: None,
            command: r"\A\s*[!/]".into(),
            escape: " ".into(),
            unfinished: None,
            max_chunk_chars: None,
            enter_delay: DEFAULT_ENTER_DELAY,
            accepts_images: true,
            image: QUOTED_PATH_PATTERN.into(),
            interrupt: "{Escape}".into(),
            interrupt_retry: None,
            erase_line: "{Ctrl-e}{Ctrl-u}{Backspace}".into(),
        }
    }
}

impl PromptRules {
    pub(super) fn list_patterns(&self) -> impl Iterator<Item = &Pattern> {
        let optional_patterns =
            [&self.draft, &self.unfinished, &self.argument].into_iter().flatten();
        optional_patterns.chain([&self.image, &self.command])
    }

    /// Returns rules that escape anything a known agent would run or complete. The escape is a
    /// backslash, because most agents trim a leading space.
    pub(super) fn for_unknown_kind() -> Self {
        Self {
            command: r"\A\s*(?:[!/]|(?:exit|quit|:w?q!?)\s*\z)".into(),
            escape: r"\".into(),
            unfinished: Some(r"(?:\\|(?:\A|\s)[$@/]\S*)\z".into()),
            ..Self::default()
        }
    }

    /// Returns the text of `draft` without images and line breaks, and the number of images.
    pub fn split_draft(&self, draft: &str) -> (String, usize) {
        let mut text = String::from_iter(draft.lines().map(str::trim));
        let mut image_count = 0;
        while !text.is_empty()
            && let Some(image) =
                self.image.find_match(&text).filter(|placeholder| !placeholder.is_empty())
        {
            text = text.replacen(&image, "", 1);
            image_count += 1;
        }
        (text.trim().into(), image_count)
    }

    /// Escapes `text` so that the agent reads it as a prompt, and splits it by `max_chunk_chars`.
    pub(super) fn build_pastes(&self, text: &str, is_raw: bool) -> Vec<String> {
        let prefix = if !is_raw && self.command.is_match(text) { &self.escape } else { "" };
        let is_unfinished = self.unfinished.as_ref().is_some_and(|pattern| pattern.is_match(text));
        let text = format!("{prefix}{text}{}", if is_unfinished { " " } else { "" });
        match self.max_chunk_chars {
            Some(max_chars) if text.len() <= MAX_CHUNKED_PASTE_BYTES => {
                split_into_chunks(&text, max_chars)
            }
            _ => vec![text],
        }
    }
}

/// Splits `text` after each newline, and within a line after every `max_chars` characters.
fn split_into_chunks(text: &str, max_chars: NonZero<usize>) -> Vec<String> {
    let mut chunks = Vec::new();
    for line in text.split_inclusive('\n') {
        let characters = Vec::from_iter(line.chars());
        chunks.extend(characters.chunks(max_chars.get()).map(String::from_iter));
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_chunks_at_newlines_and_character_limit() {
        assert_eq!(
            split_into_chunks("ééééé\n\nb", NonZero::new(4).unwrap()),
            ["éééé", "é\n", "\n", "b"]
        );
    }
}
