//! The `patterns` interface: regular expressions.

use wasmtime::component::Resource;
use witty_mux::Pattern;

use super::check_size;
use super::wit::patterns::{Host, HostRegex};
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState};
use crate::memory::MemoryReservation;

/// The minimum reservation for a pattern, which also covers its search state.
const MIN_PATTERN_COST_BYTES: usize = 64 << 10;
/// The maximum regex length. Compilation is uninterruptible, and `\w` alone needs kilobytes.
const MAX_REGEX_BYTES: usize = 32 << 10;
const MAX_LITERAL_BYTES: usize = 128 << 10;
/// The maximum length of a text to match, which bounds the duration of an uninterruptible match.
const MAX_TEXT_BYTES: usize = 1 << 20;

pub struct Regex {
    pattern: Pattern,
    _reservation: MemoryReservation,
}

impl Host for InstanceState {}

pub fn compile_regex(source: &str) -> HostResult<Pattern> {
    check_size("regular expression", source.len(), MAX_REGEX_BYTES)?;
    Ok(Pattern::from_regex(source)?)
}

pub fn compile_literal(text: &str) -> HostResult<Pattern> {
    check_size("search text", text.len(), MAX_LITERAL_BYTES)?;
    Ok(Pattern::from_literal(text)?)
}

impl InstanceState {
    /// Reserves the compiled size of `pattern`, and meters its search cache as that grows.
    /// Large patterns may use only half of the plugin's memory limit, so that one caller cannot
    /// starve the others.
    pub fn reserve_pattern_memory(&self, pattern: &mut Pattern) -> HostResult<MemoryReservation> {
        pattern.set_cache_meter(self.create_meter());
        if pattern.get_compiled_size() <= MIN_PATTERN_COST_BYTES {
            return Ok(self.reserve_memory(MIN_PATTERN_COST_BYTES)?);
        }
        let limit = self.plugin.spec.limits.memory_bytes;
        let reservation = MemoryReservation::try_new(
            &self.reserved_bytes,
            pattern.get_compiled_size(),
            limit / 2,
        );
        reservation.ok_or_else(|| {
            let message = format!(
                "large patterns would exceed half of the plugin's memory limit of {} MB \
                 (`memory-limit-mb`)",
                limit >> 20
            );
            HostError::new(ErrorKind::Limit, message)
        })
    }
}

impl HostRegex for InstanceState {
    fn new(&mut self, source: String) -> HostResult<Resource<Regex>> {
        let mut pattern = compile_regex(&source)?;
        let _reservation = self.reserve_pattern_memory(&mut pattern)?;
        Ok(self.push_resource(Regex { pattern, _reservation })?)
    }

    fn find(
        &mut self,
        regex: Resource<Regex>,
        text: String,
    ) -> HostResult<Option<Vec<Option<String>>>> {
        check_size("text to match", text.len(), MAX_TEXT_BYTES)?;
        Ok(self.table.get_mut(&regex)?.pattern.capture_groups(&text))
    }

    fn drop(&mut self, regex: Resource<Regex>) -> wasmtime::Result<()> {
        self.delete_resource(regex)
    }
}
