//! Settings that the user controls and a program's output cannot change.

use crate::Palette;

/// The configuration of a terminal. Many terminals share one instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The maximum number of scrollback rows.
    pub history_rows: usize,
    /// The colours reported in replies to colour queries.
    pub palette: Palette,
    /// Enables screen checksums (DECRQCRA) and resize requests, which conformance suites require.
    pub conformance_testing: bool,
    /// Replies to OSC queries that the emulator does not implement.
    pub fixed_replies: Vec<FixedReply>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            history_rows: 10_000,
            palette: Palette::default(),
            conformance_testing: false,
            fixed_replies: Vec::new(),
        }
    }
}

/// An OSC query and its reply, which is sent in order with the emulator's own replies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedReply {
    /// The whole payload of the query, such as `7501;?`.
    pub osc: String,
    /// The whole payload of the reply, which is sent as an OSC with the query's terminator.
    pub reply: String,
}
