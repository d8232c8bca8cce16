//! Command results: formats, exit codes and streamed output.
//!
//! A command returns any type that implements [`Report`]. The invoker requests plain text, JSON or
//! both.
//!
//! ```
//! use witty_sdk::output::Outcome;
//! use witty_sdk::{Report, data};
//!
//! #[data]
//! struct SearchResult {
//!     /// The matching line, or null after a timeout
//!     line: Option<String>,
//! }
//!
//! impl Report for SearchResult {
//!     fn text(self) -> String {
//!         self.line.map_or(String::new(), |line| line + "\n")
//!     }
//!
//!     fn get_exit_code(&self) -> u8 {
//!         let outcome = if self.line.is_some() { Outcome::Done } else { Outcome::TimedOut };
//!         outcome as u8
//!     }
//! }
//! ```

mod field_writer;

use serde::Serialize;
use serde_json::Value;

pub use self::field_writer::FieldWriter;
pub use crate::bindings::witty::plugin::results::{Forms as ResultFormats, Output, Reply};
use crate::schema::HasSchema;
use crate::{PaneId, Result};

/// Exit codes that have the same meaning for every command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Outcome {
    /// The command succeeded.
    Done = 0,
    /// A dialog or question must be answered first.
    NeedsInput = 2,
    /// The timeout expired.
    TimedOut = 3,
    /// The awaited process or turn has ended, or never started.
    Ended = 4,
    /// The awaited operation failed or was interrupted.
    Failed = 5,
}

/// A command's result: structured data that also has a plain-text format.
pub trait Report: Serialize + HasSchema {
    /// Returns the text for standard output. Each line must end with a newline.
    fn text(self) -> String;

    /// Returns the text for standard error, which accompanies the plain-text format.
    fn format_note(&self) -> String {
        String::new()
    }

    /// Returns an [`Outcome`], or the exit code of a program that the command ran.
    fn get_exit_code(&self) -> u8 {
        Outcome::Done as u8
    }
}

/// The result of a command that acts on one pane and prints nothing.
#[crate::data]
pub struct PaneResult {
    /// The target pane
    pub pane: PaneId,
}

impl Report for PaneResult {
    fn text(self) -> String {
        String::new()
    }
}

impl Report for () {
    fn text(self) -> String {
        String::new()
    }
}

impl Report for String {
    fn text(self) -> String {
        if self.is_empty() || self.ends_with('\n') { self } else { self + "\n" }
    }
}

impl Report for Value {
    fn text(self) -> String {
        format!("{self:#}\n")
    }
}

impl<T: Report> Report for Vec<T> {
    fn text(self) -> String {
        self.into_iter().map(Report::text).collect()
    }
}

/// Serializes `report` in each of the requested `formats`.
pub(crate) fn build_reply(report: impl Report, formats: ResultFormats) -> Result<Reply> {
    let exit_code = report.get_exit_code();
    let mut reply = Reply { value: None, exit_code, note: String::new(), text: String::new() };
    if formats.contains(ResultFormats::STRUCTURED) {
        reply.value = Some(serde_json::to_string(&report)?);
    }
    if formats.contains(ResultFormats::PLAIN) {
        reply.note = report.format_note();
        reply.text = report.text();
    }
    Ok(reply)
}
