//! Mode changes, screen switching and resets.

use std::mem;

use super::{Charsets, CursorState, Emulator, ProtectionMode, SavedCursor, Screen};
use crate::grid::Pen;
use crate::modes::Modes;
use crate::{CursorShape, Event};

impl Emulator {
    /// Handles DECSET and DECRST: enables or disables the private mode `number`.
    pub(super) fn set_private_mode(&mut self, number: u16, is_enabled: bool) {
        match (number, is_enabled) {
            (47, _) | (1047, true) => self.switch_screen(is_enabled),
            (1047, false) => {
                if self.is_alternate {
                    self.erase_display(2, false);
                }
                self.switch_screen(false);
            }
            (1048, true) => self.save_cursor(),
            (1048, false) => self.restore_cursor(),
            (1049, true) => {
                // Restoring the rows moves the cursor, so it must happen before the cursor is
                // saved.
                self.restore_cropped_rows();
                self.save_cursor();
                self.switch_screen(true);
                self.erase_display(2, false);
            }
            (1049, false) => {
                self.switch_screen(false);
                self.restore_cursor();
            }
            _ => {
                if let Some(mode) = Modes::from_private_number(number) {
                    self.set_mode(mode, is_enabled);
                }
            }
        }
    }

    pub(super) fn set_mode(&mut self, mode: Modes, is_enabled: bool) {
        if mode == Modes::WIDE_COLUMNS && !self.modes.contains(Modes::ALLOW_COLUMN_SWITCH) {
            return;
        }
        self.begin_flag_change(mode);
        if Modes::MOUSE_TRACKING.contains(mode) {
            self.modes.remove(Modes::MOUSE_TRACKING);
        } else if Modes::MOUSE_ENCODING.contains(mode) && is_enabled {
            self.modes.remove(Modes::MOUSE_ENCODING);
        }
        self.modes.set(mode, is_enabled);
        match mode {
            Modes::ORIGIN => self.move_cursor_to(0, 0),
            Modes::BRACKETED_PASTE => self.track_line_editor(is_enabled),
            Modes::SIDE_MARGINS if !is_enabled => self.margins.cols = 0..self.col_count(),
            Modes::WIDE_COLUMNS => {
                self.margins = self.screen.grid.get_area();
                self.move_cursor_to(0, 0);
                if !self.modes.contains(Modes::KEEP_ON_COLUMN_SWITCH) {
                    self.erase_display(2, false);
                }
                self.request_size(self.row_count(), if is_enabled { 132 } else { 80 });
            }
            _ => {}
        }
    }

    /// Handles XTSAVE: saves the state of the private mode `number`.
    pub(super) fn save_mode(&mut self, number: u16) {
        if let Some(mode) = Modes::from_private_number(number) {
            self.saved_modes.set(mode, self.modes.contains(mode));
        }
    }

    /// Handles XTRESTORE: restores the saved state of the private mode `number`.
    pub(super) fn restore_mode(&mut self, number: u16) {
        if let Some(mode) = Modes::from_private_number(number)
            && self.modes.contains(mode) != self.saved_modes.contains(mode)
        {
            self.set_mode(mode, self.saved_modes.contains(mode));
        }
    }

    pub fn switch_screen(&mut self, is_alternate: bool) {
        self.restore_cropped_rows();
        if self.is_alternate != is_alternate {
            let next_screen = self
                .inactive_screen
                .take()
                .unwrap_or_else(|| Screen::new(self.screen.grid.get_size()));
            self.inactive_screen = Some(mem::replace(&mut self.screen, next_screen));
            self.is_alternate = is_alternate;
            self.generation += 1;
        }
    }

    /// Handles DECSCUSR. Odd values of `style` blink.
    pub(super) fn set_cursor_style(&mut self, style: u16) {
        self.cursor_shape = match style {
            0..=2 => CursorShape::Block,
            3 | 4 => CursorShape::Underline,
            5 | 6 => CursorShape::Bar,
            _ => return,
        };
        self.modes.set(Modes::CURSOR_BLINK, style % 2 == 1);
    }

    pub(super) fn set_protection(&mut self, protection: ProtectionMode, is_enabled: bool) {
        self.protection = protection;
        self.pen.protected = is_enabled;
        self.update_pen_id();
    }

    /// Handles DECSTR. As in xterm, it enables autowrap.
    pub(super) fn soft_reset(&mut self) {
        self.modes.insert(Modes::CURSOR_VISIBLE | Modes::AUTOWRAP);
        self.modes.remove(
            Modes::INSERT
                | Modes::ORIGIN
                | Modes::SIDE_MARGINS
                | Modes::REVERSE_WRAP
                | Modes::REVERSE_WRAP_ANYWHERE
                | Modes::APPLICATION_CURSOR
                | Modes::APPLICATION_KEYPAD,
        );
        self.margins = self.screen.grid.get_area();
        self.charsets = Charsets::default();
        self.screen.saved_cursor = SavedCursor::default();
        self.protection = ProtectionMode::Dec;
        self.pen = Pen::default();
        self.update_pen_id();
    }

    /// Handles DECSCL. Only level 4 is supported, so the only effect is the reset.
    pub(super) fn set_conformance_level(&mut self) {
        self.soft_reset();
        self.cursor = CursorState::default();
    }

    /// Handles RIS. The output queue, the viewer's colours and the line numbering are preserved.
    pub(super) fn hard_reset(&mut self) {
        let initial_state = Self::new(self.screen.grid.get_size(), self.settings.clone());
        let old_state = mem::replace(self, initial_state);
        self.output_queue = old_state.output_queue;
        self.viewer_colors = old_state.viewer_colors;
        self.restyled_run_count = old_state.restyled_run_count;
        self.generation = old_state.generation + 1;
        self.history = old_state.history;
        self.history.end_line(&self.tables);
        self.history.clear();
        if old_state.title.is_some() {
            self.output_queue.push_event(Event::Title);
        }
        if old_state.modes.contains(Modes::WIDE_COLUMNS) {
            self.request_size(self.row_count(), 80);
        }
    }
}
