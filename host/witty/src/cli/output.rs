//! Prints a command's result as text or JSON.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq)]
pub enum OutputFormat {
    Text,
    Json,
}

impl OutputFormat {
    /// Writes either `value` as one line of JSON, or `text`, to standard output.
    pub fn print_result(self, value: &impl Serialize, text: &str) -> Result<()> {
        let mut stdout = io::stdout();
        match self {
            Self::Text => stdout.write_all(text.as_bytes())?,
            Self::Json => stdout.write_all((serde_json::to_string(value)? + "\n").as_bytes())?,
        }
        Ok(())
    }
}
