//! Regular expressions whose memory use is bounded and measurable.

use regex_automata::Input;
use regex_automata::meta::{BuildError, Cache, Regex};
use regex_automata::util::iter::Searcher;

use crate::error::Result;
use crate::meter::MemoryMeter;

/// The size limit of a compiled pattern, in bytes.
const MAX_COMPILED_SIZE: usize = 4 << 20;
/// The limit on compiled size times group count, which approximates the size of the table that
/// matching allocates: a slot for every group in every state.
const MAX_CAPTURE_TABLE_SIZE: usize = 64 << 20;

/// A compiled pattern that is matched against single lines.
pub struct Pattern {
    regex: Regex,
    /// The search cache, which grows with the searched text.
    cache: Cache,
    cache_meter: Option<MemoryMeter>,
}

impl Pattern {
    /// Compiles a pattern that matches `text` literally.
    pub fn from_literal(text: &str) -> Result<Self> {
        Self::from_regex(&regex::escape(text))
    }

    /// Compiles the regular expression `source`. Matching always takes linear time.
    pub fn from_regex(source: &str) -> Result<Self> {
        let config = Regex::config().nfa_size_limit(Some(MAX_COMPILED_SIZE));
        let regex = Regex::builder()
            .configure(config)
            .build(source)
            .map_err(|error| convert_error(&error))?;
        if regex.memory_usage().saturating_mul(regex.captures_len()) > MAX_CAPTURE_TABLE_SIZE {
            return Err(regex::Error::CompiledTooBig(MAX_CAPTURE_TABLE_SIZE).into());
        }
        Ok(Self { cache: regex.create_cache(), regex, cache_meter: None })
    }

    /// Returns a copy with a separate, unmetered search cache, for a short-lived search.
    pub(crate) fn clone_with_new_cache(&self) -> Self {
        Self { regex: self.regex.clone(), cache: self.regex.create_cache(), cache_meter: None }
    }

    /// Returns the heap size of the compiled pattern in bytes, without its search cache.
    pub fn get_compiled_size(&self) -> usize {
        self.regex.memory_usage()
    }

    /// Reports the size of the search cache to `meter` after each search.
    pub fn set_cache_meter(&mut self, meter: MemoryMeter) {
        self.cache_meter = Some(meter);
    }

    /// Returns the first match in `text`, followed by each of its capture groups.
    pub fn capture_groups(&mut self, text: &str) -> Option<Vec<Option<String>>> {
        let mut captures = self.regex.create_captures();
        self.regex.search_captures_with(&mut self.cache, &Input::new(text), &mut captures);
        self.report_cache_size();
        let groups = captures.iter().map(|span| Some(text[span?].to_owned()));
        captures.is_match().then(|| groups.collect())
    }

    /// Returns whether a match starts at or after the byte offset `start`.
    pub(crate) fn is_match_at(&mut self, text: &str, start: usize) -> bool {
        let input = Input::new(text).span(start..text.len()).earliest(true);
        let is_match = self.regex.search_half_with(&mut self.cache, &input).is_some();
        self.report_cache_size();
        is_match
    }

    /// Returns whether any match ends after the byte offset `offset`.
    pub(crate) fn has_match_ending_after(&mut self, text: &str, offset: usize) -> bool {
        let has_match = Searcher::new(Input::new(text))
            .into_matches_iter(|input| Ok(self.regex.search_with(&mut self.cache, input)))
            .infallible()
            .any(|found_match| found_match.end() > offset);
        self.report_cache_size();
        has_match
    }

    fn report_cache_size(&mut self) {
        if let Some(meter) = &mut self.cache_meter
            && !meter(self.cache.memory_usage())
        {
            self.cache = self.regex.create_cache();
            meter(self.cache.memory_usage());
        }
    }
}

fn convert_error(error: &BuildError) -> regex::Error {
    match (error.size_limit(), error.syntax_error()) {
        (Some(limit), _) => regex::Error::CompiledTooBig(limit),
        (None, Some(syntax_error)) => regex::Error::Syntax(syntax_error.to_string()),
        (None, None) => regex::Error::Syntax(error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn rejects_pattern_with_oversized_capture_table() {
        assert!(Pattern::from_regex(&"(a)".repeat(100)).is_ok());
        assert!(Pattern::from_regex(&"(a)".repeat(5000)).is_err());
    }

    #[test]
    fn discards_cache_when_meter_is_over_limit() {
        let text = String::from_iter((0..2000).map(|number| format!("{number:b}")));
        let measure_cache = |limit: usize| {
            let size = Arc::new(AtomicUsize::new(0));
            let reported_size = size.clone();
            let mut pattern = Pattern::from_regex("[01]*1[01]{12}[23]").unwrap();
            pattern.set_cache_meter(Box::new(move |bytes| {
                reported_size.store(bytes, Ordering::Relaxed);
                bytes <= limit
            }));
            assert_eq!(
                pattern.capture_groups(&format!("{text}2")).map(|groups| groups.len()),
                Some(1)
            );
            size.load(Ordering::Relaxed)
        };
        assert!(measure_cache(usize::MAX) > 64 << 10);
        assert!(measure_cache(64 << 10) <= 64 << 10);
    }
}
