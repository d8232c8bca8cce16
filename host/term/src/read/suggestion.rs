//! Detects an autosuggestion: dim text that is indistinguishable from input in plain text.

use std::ops::ControlFlow;

use crate::{Attributes, Terminal};

impl Terminal {
    /// Returns the text before the cursor on its row and the dim text after the cursor, if there is
    /// any.
    pub fn find_suggestion(&self) -> Option<(String, String)> {
        let cursor = self.get_cursor_position();
        let row = self.emulator.get_row_start(self.emulator.cursor.row);
        let mut typed_text = String::new();
        let mut suggested_text = String::new();
        let mut run_start = row;
        let mut is_dim = false;
        _ = self.visit_rows::<()>(row, |row| {
            for run in row.runs {
                let attributes = run.decode_style().attributes;
                // A program that draws its own cursor inverts the suggestion's first character.
                let is_drawn_cursor = run_start == cursor
                    && run.cols() == 1
                    && attributes.contains(Attributes::INVERSE);
                match run_start.offset.checked_sub(cursor.offset) {
                    None if run_start.advance_cols(run.cols()) <= cursor => {
                        typed_text += run.text()
                    }
                    Some(_) if is_drawn_cursor || attributes.contains(Attributes::DIM) => {
                        suggested_text += run.text()
                    }
                    _ => break,
                }
                is_dim |= run_start >= cursor && attributes.contains(Attributes::DIM);
                run_start = run_start.advance_cols(run.cols());
            }
            ControlFlow::Break(())
        });
        suggested_text.truncate(suggested_text.trim_end().len());
        (is_dim && suggested_text.contains(char::is_alphanumeric))
            .then_some((typed_text, suggested_text))
    }
}
