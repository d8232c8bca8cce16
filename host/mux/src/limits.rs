//! The limits that error messages cite.

/// The maximum length of a name or a metadata key.
pub const MAX_NAME_BYTES: usize = 256;
/// The maximum size of one pane's unwritten input.
pub const MAX_QUEUED_BYTES: usize = 64 << 20;
/// The maximum line length in canonical mode. The kernel silently discards further bytes.
pub const MAX_CANONICAL_LINE_BYTES: usize = 4095;
