//! Resizing and reflow.

use std::ops::ControlFlow;

use super::{CursorState, Emulator, Screen};
use crate::grid::{Cell, Grid, InternTables, PenId, Row};
use crate::history::History;
use crate::{Event, Position, Size};

impl Emulator {
    pub fn resize(&mut self, size: Size) {
        if size == self.screen.grid.get_size() {
            return;
        }
        let cropped_rows = self.crop_prompt_rows(size);
        let history = &mut self.history;
        let tables = &mut self.tables;
        match &mut self.inactive_screen {
            // The main screen's cursor is restored from its saved cursor when it becomes active
            // again.
            Some(main_screen) if self.is_alternate => {
                reflow_grid(
                    &mut main_screen.grid,
                    &mut main_screen.saved_cursor.cursor,
                    None,
                    None,
                    size,
                    history,
                    tables,
                );
                crop_grid(&mut self.screen.grid, &mut self.cursor, size);
            }
            alternate_screen => {
                let saved_cursor = Some(&mut self.screen.saved_cursor.cursor);
                reflow_grid(
                    &mut self.screen.grid,
                    &mut self.cursor,
                    saved_cursor,
                    None,
                    size,
                    history,
                    tables,
                );
                if let Some(alternate_screen) = alternate_screen {
                    crop_grid(
                        &mut alternate_screen.grid,
                        &mut alternate_screen.saved_cursor.cursor,
                        size,
                    );
                }
            }
        }
        clamp_cursor(&mut self.screen.saved_cursor.cursor, size);
        self.margins = self.screen.grid.get_area();
        if let Some(rows) = cropped_rows {
            self.record_cropped_rows(rows);
        }
        self.tabs.extend_to(self.col_count());
        self.collect_garbage_if_needed();
    }

    /// Reflows the main screen, which must be active, at its current size.
    pub(super) fn reflow_in_place(&mut self, line_break: Option<Position>) {
        let Screen { grid, saved_cursor, .. } = &mut self.screen;
        let size = grid.get_size();
        let saved_cursor_state = Some(&mut saved_cursor.cursor);
        reflow_grid(
            grid,
            &mut self.cursor,
            saved_cursor_state,
            line_break,
            size,
            &mut self.history,
            &mut self.tables,
        );
    }

    /// Handles a program's resize request. The user controls the size, so the request is ignored
    /// unless `conformance_testing` is set.
    pub(super) fn request_size(&mut self, rows: usize, cols: usize) {
        if self.settings.conformance_testing {
            let size = Size { cols: cols as u16, rows: rows as u16 }.clamp_to_limits();
            // The following output assumes the new size, so the resize cannot wait for the event's
            // consumer.
            self.resize(size);
            self.restore_cropped_rows();
            self.output_queue.push_event(Event::ResizeRequest(size));
        }
    }
}

/// Resizes `grid` without reflow. Used for the alternate screen, which its program redraws.
fn crop_grid(grid: &mut Grid, cursor: &mut CursorState, size: Size) {
    let skipped_rows = (cursor.row + 1).saturating_sub(size.rows.into());
    grid.crop(size, skipped_rows);
    clamp_cursor(cursor, size);
}

fn clamp_cursor(cursor: &mut CursorState, size: Size) {
    cursor.row = cursor.row.min(usize::from(size.rows) - 1);
    cursor.col = cursor.get_next_col().min(usize::from(size.cols) - 1);
    cursor.pending_wrap = false;
}

/// Moves the screen's text into history, which is independent of width, and refills `grid` from it
/// at `size`. A new line starts at `line_break`, which must not be after `cursor`.
fn reflow_grid(
    grid: &mut Grid,
    cursor: &mut CursorState,
    saved_cursor: Option<&mut CursorState>,
    mut line_break: Option<Position>,
    size: Size,
    history: &mut History,
    tables: &mut InternTables,
) {
    let cols = usize::from(size.cols);
    let height = usize::from(size.rows);
    let last_written_row = grid.rows().rposition(|row| !row.get_content().is_empty());
    let last_row = last_written_row.unwrap_or(0).max(cursor.row);
    grid[last_row].end_line();
    grid[cursor.row].pad_to(cursor.get_next_col());

    let old_top = history.end();
    let mut text_position = old_top;
    let mut saved_text_position = None;
    for (index, row) in grid.rows().enumerate().take(last_row + 1) {
        let mut cells = row.get_content();
        if index == cursor.row {
            // Blanks before the cursor are content, such as the space after a prompt.
            cells = &row.cells()[..cells.len().max(cursor.get_next_col())];
        }
        let break_col = find_break_col(line_break, history.end(), cells);
        if let Some(col) = break_col {
            history.push_row(&cells[..col], true, tables);
            line_break = None;
        }
        let first_col = break_col.unwrap_or(0);
        let get_position = |tracked_cursor: &CursorState| {
            history.end().advance_cols(tracked_cursor.get_next_col().saturating_sub(first_col))
        };
        if index == cursor.row {
            text_position = get_position(cursor);
        }
        if let Some(saved_cursor) =
            saved_cursor.as_ref().filter(|saved_cursor| saved_cursor.row == index)
        {
            saved_text_position = Some(get_position(saved_cursor));
        }
        if first_col < cells.len() || !row.is_wrapped() {
            history.push_row(&cells[first_col..], !row.is_wrapped(), tables);
        }
    }

    // Only a full screen is refilled from history, so that a cleared screen stays cleared.
    let mut top_position = history.find_row_above(history.end(), height, cols);
    if last_row + 1 < grid.row_count() {
        top_position = top_position.max(old_top);
    }

    *cursor = CursorState::default();
    let mut tracked_cursors =
        [Some((cursor, text_position)), saved_cursor.zip(saved_text_position)];
    let mut rows = Vec::with_capacity(height);
    let mut new_top = None;
    _ = history.visit_rows::<()>(top_position, cols, |text_row| {
        new_top.get_or_insert(text_row.start);
        for (tracked_cursor, text_position) in tracked_cursors.iter_mut().flatten() {
            if (text_row.start..text_row.get_end()).contains(text_position) {
                let col = (text_position.offset - text_row.start.offset) as usize;
                **tracked_cursor = CursorState {
                    row: rows.len(),
                    col: col.min(cols - 1),
                    pending_wrap: col >= cols,
                };
            }
        }
        let mut row = Row::default();
        text_row.runs.iter().for_each(|run| run.unpack_into(tables, &mut row));
        if !text_row.ends_line {
            row.fill(row.cells().len()..cols, Cell::new_gap(PenId::default()));
            row.mark_wrapped(cols);
        }
        rows.push(row);
        ControlFlow::Continue(())
    });
    history.truncate(new_top.unwrap_or(top_position));
    *grid = Grid::with_rows(rows, size);
}

/// Returns the column of `line_break` in `cells`, which begin at `start`. Returns `None` if the
/// break is outside `cells`, at column 0, or inside a wide character.
fn find_break_col(line_break: Option<Position>, start: Position, cells: &[Cell]) -> Option<usize> {
    let line_break = line_break.filter(|position| position.line == start.line)?;
    let col = line_break.offset.checked_sub(start.offset)? as usize;
    let splits_character = cells.get(col).is_some_and(|cell| cell.is_tail());
    ((1..=cells.len()).contains(&col) && !splits_character).then_some(col)
}
