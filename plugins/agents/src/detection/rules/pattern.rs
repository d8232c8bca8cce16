//! Regular expressions in rule files, which the host compiles and matches.

use std::cell::OnceCell;

use serde::Deserialize;
use witty_sdk::patterns::Regex;

/// The size of the longest text that the host matches.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A regular expression that is compiled on first use, because most agent kinds never run.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    regex: OnceCell<Result<Regex, String>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, regex: OnceCell::new() }
    }
}

impl From<&str> for Pattern {
    fn from(source: &str) -> Self {
        source.to_owned().into()
    }
}

impl Pattern {
    /// Returns the first capture group that participated in the match, or an empty string if none
    /// did. Returns `None` if the pattern does not match `text`.
    pub fn find_capture(&self, text: &str) -> Option<String> {
        // The newest output is at the end of `text`.
        let text = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_TEXT_BYTES))..];
        let groups = self.compile_regex().ok()?.find(text).ok()??;
        Some(groups.into_iter().skip(1).flatten().next().unwrap_or_default())
    }

    /// Returns the whole text of the first match.
    pub(super) fn find_match(&self, text: &str) -> Option<String> {
        let groups = self.compile_regex().ok()?.find(text).ok()??;
        groups.into_iter().next()?
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        self.find_capture(text).is_some()
    }

    /// Returns the compiled expression or its syntax error. Only the first call compiles it.
    pub(super) fn compile_regex(&self) -> Result<&Regex, &String> {
        self.regex.get_or_init(|| Regex::new(&self.source).map_err(|error| error.message)).as_ref()
    }
}

/// Calls [`Pattern::find_capture`] for an optional condition. An absent one matches any `text`.
pub(super) fn match_condition(condition: Option<&Pattern>, text: &str) -> Option<String> {
    match condition {
        Some(pattern) => pattern.find_capture(text),
        None => Some(String::new()),
    }
}
