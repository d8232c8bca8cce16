//! A callback that reports a buffer's memory use to its owner, from any thread.

/// Receives the current size of a buffer in bytes, and returns `false` if the buffer should shrink.
pub type MemoryMeter = Box<dyn FnMut(usize) -> bool + Send + Sync>;
