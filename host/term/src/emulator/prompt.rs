//! Tracks which rows hold a shell's prompt and its input, for [`super::prompt_crop`].

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Emulator;
use super::job_modes::InputModes;
use crate::modes::Modes;
use crate::{Position, Size};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PromptState {
    /// The line numbers of the prompt and its input, while the shell is reading a command.
    lines: Option<Range<u64>>,
    /// True if the shell redraws all of `lines`, as zsh and fish do. Readline redraws only the
    /// cursor's line.
    redraws_all_lines: bool,
    /// The prompt's column offset in the first of `lines`. bash starts its prompt directly after
    /// output that has no final newline.
    #[serde(default)]
    start_offset: u32,
}

impl PromptState {
    /// Records that the line editor has returned, at OSC 133 C or D or the end of bracketed paste
    /// mode.
    pub fn end_editing(&mut self) {
        self.lines = None;
    }

    pub fn get_start(&self) -> Option<Position> {
        Some(Position { line: self.lines.as_ref()?.start, offset: self.start_offset })
    }

    /// Moves the prompt to `start`, and keeps its line count.
    pub fn move_start(&mut self, start: Position) {
        if let Some(lines) = &mut self.lines {
            *lines = start.line..start.line + (lines.end - lines.start);
            self.start_offset = start.offset;
        }
    }
}

impl Emulator {
    /// Handles OSC 133 A at `start`. `options` are the fields after the `A`.
    pub(super) fn begin_prompt(&mut self, start: Position, options: &str) {
        // A theme may repeat the mark whenever it draws the prompt.
        if self.prompt.lines.as_ref().is_none_or(|lines| lines.start != start.line) {
            self.prompt.lines = Some(start.line..start.line + 1);
        }
        self.prompt.start_offset = start.offset;
        if let Some(value) = options.split(';').find_map(|option| option.strip_prefix("redraw=")) {
            self.prompt.redraws_all_lines = value == "1";
        }
    }

    /// Resets the prompt state at OSC 133 D, because another shell may print the next prompt.
    pub(super) fn reset_prompt(&mut self) {
        self.prompt = PromptState::default();
    }

    /// Handles a change of bracketed paste mode, which zsh enables after it has drawn the prompt.
    pub(super) fn track_line_editor(&mut self, is_editing: bool) {
        if is_editing {
            self.extend_prompt_to_cursor();
        } else {
            self.prompt.end_editing();
        }
    }

    /// Extends the prompt to the cursor's line, as at OSC 133 B.
    pub(super) fn extend_prompt_to_cursor(&mut self) {
        if let Some(lines) = self.prompt.lines.clone() {
            self.prompt.lines =
                Some(lines.start..lines.end.max(self.get_cursor_position().line + 1));
        }
    }

    /// Updates the prompt's start after ED with `erase_mode`. zsh sends ED 0 where its prompt
    /// starts, after the output of its hooks. Readline sends ED 2 before it draws its prompt at the
    /// top.
    pub(super) fn track_prompt_start(&mut self, erase_mode: u16) {
        let Some(start) = self.prompt.get_start() else { return };
        if self.cursor.col > 0 || self.is_alternate {
            return;
        }
        let position = self.get_cursor_position();
        // While editing, an erasure further down removes a list of completions.
        let is_start = position.line <= start.line || !self.modes.contains(Modes::BRACKETED_PASTE);
        if is_start && matches!(erase_mode, 0 | 2) {
            self.prompt.move_start(position);
            self.prompt.redraws_all_lines |= erase_mode == 0;
        }
    }

    /// Updates the prompt's end after EL. A line editor sends EL on each line that it adds, unlike
    /// a background job.
    #[inline]
    pub(super) fn track_prompt_end(&mut self) {
        if self.prompt.redraws_all_lines && self.prompt.lines.is_some() {
            self.include_next_prompt_line();
        }
    }

    #[cold]
    fn include_next_prompt_line(&mut self) {
        if let Some(lines) = self.prompt.lines.clone()
            && self.is_shell_editing()
            && self.get_cursor_position().line == lines.end
        {
            self.prompt.lines = Some(lines.start..lines.end + 1);
        }
    }

    /// Returns whether the terminal's first process, rather than one of its jobs, is in a line
    /// editor.
    fn is_shell_editing(&self) -> bool {
        !self.is_alternate
            && self.modes.contains(Modes::BRACKETED_PASTE)
            && !self.job_modes.has_owner(InputModes::BRACKETED_PASTE)
    }

    /// Returns the rows of the lines that the shell is expected to redraw at `size`. The first of
    /// those lines may begin with output from before the prompt.
    pub(super) fn find_prompt_rows(&self, size: Size) -> Option<Range<usize>> {
        let lines = self.prompt.lines.as_ref().filter(|_| self.is_shell_editing())?;
        // The cursor is beyond `lines` if a background job has printed, and its text must stay.
        let cursor_line = self.get_cursor_position().line;
        let includes_all_lines = self.prompt.redraws_all_lines && lines.contains(&cursor_line);
        // Readline's input may have more lines, which nothing marks. Growing hides no text, so it
        // can include every line after the mark.
        let is_growing =
            usize::from(size.cols) > self.col_count() && usize::from(size.rows) >= self.row_count();
        let includes_unmarked_lines = is_growing && !self.prompt.redraws_all_lines;
        let mut lines_above = 0;
        if includes_all_lines || includes_unmarked_lines {
            lines_above = cursor_line.saturating_sub(lines.start);
        }

        let grid = &self.screen.grid;
        let mut start = self.cursor.row;
        while start > 0 && (lines_above > 0 || grid[start - 1].is_wrapped()) {
            start -= 1;
            lines_above -= u64::from(!grid[start].is_wrapped());
        }
        let last_written_row = grid
            .rows()
            .rposition(|row| !row.get_content().is_empty())
            .filter(|_| includes_unmarked_lines);
        let last_line_row = self.cursor.row.max(last_written_row.unwrap_or(0));
        let last_row =
            (last_line_row..grid.row_count()).find(|&index| !grid[index].is_wrapped())?;
        Some(start..last_row + 1)
    }
}
