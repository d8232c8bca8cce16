//! Maps each control character and escape sequence to its handler. Names follow xterm's ctlseqs.

use super::{Emulator, ProtectionMode, sgr};
use crate::Event;
use crate::modes::Modes;
use crate::parse::Params;

impl Emulator {
    #[inline]
    pub fn execute_control(&mut self, byte: u8) {
        match byte {
            0x07 => self.output_queue.push_event(Event::Bell),
            0x08 => self.move_left(1),
            b'\t' => self.move_to_next_tab_stop(1),
            b'\n' | 0x0b | 0x0c => {
                self.index_down();
                if self.modes.contains(Modes::NEWLINE) {
                    self.move_to_line_start();
                }
            }
            b'\r' => self.move_to_line_start(),
            0x0e => self.charsets.set_locking_shift(1),
            0x0f => self.charsets.set_locking_shift(0),
            _ => {}
        }
    }

    pub fn dispatch_escape(&mut self, intermediates: &[u8], final_byte: u8) {
        match (intermediates, final_byte) {
            ([], b'6') => self.index_left(),
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'9') => self.index_right(),
            ([], b'=' | b'>') => self.set_mode(Modes::APPLICATION_KEYPAD, final_byte == b'='),
            ([], b'D') => self.index_down(),
            ([], b'E') => {
                self.index_down();
                self.move_to_line_start();
            }
            ([], b'H') => self.tabs.set_stop(self.cursor.col, true),
            ([], b'M') => self.index_up(),
            ([], b'N') => self.charsets.set_single_shift(2),
            ([], b'O') => self.charsets.set_single_shift(3),
            ([], b'V' | b'W') => self.set_protection(ProtectionMode::Iso, final_byte == b'V'),
            ([], b'Z') => self.report_device_attributes(),
            ([], b'c') => self.hard_reset(),
            ([], b'n') => self.charsets.set_locking_shift(2),
            ([], b'o') => self.charsets.set_locking_shift(3),
            ([b'#'], b'8') => self.fill_alignment_pattern(),
            ([slot @ b'('..=b'+'], name) => self.charsets.designate_charset(slot - b'(', name),
            _ => {}
        }
    }

    /// Dispatches a control sequence that has no private marker or intermediate byte.
    #[inline]
    pub fn dispatch_plain_csi(&mut self, params: &Params, final_byte: u8) {
        // SGR is more frequent than all other sequences together, so it is inlined in the parser's
        // loop.
        if final_byte == b'm' {
            sgr::apply_params(&mut self.pen.style, params, 0);
            self.update_pen_id();
        } else {
            self.dispatch_non_sgr_csi(params, final_byte);
        }
    }

    fn dispatch_non_sgr_csi(&mut self, params: &Params, final_byte: u8) {
        let first_param = params.get(0);
        let count = params.get_or(0, 1);
        match final_byte {
            b'@' => self.insert_characters(count),
            b'A' => self.move_up(count),
            b'B' => self.move_down(count),
            b'C' => self.move_right(count),
            b'D' => self.move_left(count),
            b'E' => {
                self.move_down(count);
                self.move_to_line_start();
            }
            b'F' => {
                self.move_up(count);
                self.move_to_line_start();
            }
            b'G' | b'`' => self.move_cursor_to(self.get_cursor_address().0, count - 1),
            b'H' | b'f' => self.move_cursor_to(count - 1, params.get_or(1, 1) - 1),
            b'I' => self.move_to_next_tab_stop(count),
            b'J' => {
                self.erase_display(first_param, false);
                self.track_prompt_start(first_param);
            }
            b'K' => {
                self.erase_line(first_param, false);
                self.track_prompt_end();
            }
            b'L' => self.insert_lines(count),
            b'M' => self.delete_lines(count),
            b'P' => self.delete_characters(count),
            b'S' => self.scroll_up(count),
            // With more parameters, `CSI T` is xterm's highlight mouse tracking, which is
            // unsupported.
            b'T' | b'^' if params.values().len() == 1 => self.scroll_down(count),
            b'X' => self.erase_characters(count),
            b'Z' => self.move_to_previous_tab_stop(count),
            b'a' => self
                .move_cursor_to(self.get_cursor_address().0, self.get_cursor_address().1 + count),
            b'b' => self.repeat_last_char(count),
            b'c' if first_param == 0 => self.report_device_attributes(),
            b'd' => self.move_cursor_to(count - 1, self.get_cursor_address().1),
            b'e' => self
                .move_cursor_to(self.get_cursor_address().0 + count, self.get_cursor_address().1),
            b'g' if first_param == 0 => self.tabs.set_stop(self.cursor.col, false),
            b'g' if first_param == 3 => self.tabs.clear(),
            b'h' | b'l' => {
                for mode in params.values().iter().copied().filter_map(Modes::from_ansi_number) {
                    self.modes.set(mode, final_byte == b'h');
                }
            }
            b'n' => self.report_status(first_param),
            b'r' => self.set_vertical_margins(count, params.get_or(1, self.row_count())),
            b's' if self.modes.contains(Modes::SIDE_MARGINS) => {
                self.set_side_margins(count, params.get_or(1, self.col_count()));
            }
            b's' => self.save_cursor(),
            b't' => self.handle_window_operation(params),
            b'u' => self.restore_cursor(),
            _ => {}
        }
    }

    /// Dispatches any control sequence. `intermediates` has its private marker and intermediate
    /// bytes.
    pub fn dispatch_csi(&mut self, params: &Params, intermediates: &[u8], final_byte: u8) {
        let first_param = params.get(0);
        let count = params.get_or(0, 1);
        let mode_numbers = params.values().iter().copied();
        match (intermediates, final_byte) {
            (b"", _) => self.dispatch_plain_csi(params, final_byte),

            (b"?", b'h' | b'l') => {
                mode_numbers.for_each(|mode| self.set_private_mode(mode, final_byte == b'h'))
            }
            (b"?", b's') => mode_numbers.for_each(|mode| self.save_mode(mode)),
            (b"?", b'r') => mode_numbers.for_each(|mode| self.restore_mode(mode)),
            (b"!", b'p') => self.soft_reset(),
            (b"\"", b'p') => self.set_conformance_level(),
            (b" ", b'q') => self.set_cursor_style(first_param),

            (b"\"", b'q') => self.set_protection(ProtectionMode::Dec, first_param == 1),
            (b"?", b'J') => self.erase_display(first_param, true),
            (b"?", b'K') => self.erase_line(first_param, true),
            (b" ", b'@') => self.delete_columns(self.margins.cols.start, count),
            (b" ", b'A') => self.insert_columns(self.margins.cols.start, count),
            (b"'", b'}') if self.is_inside_margins() => self.insert_columns(self.cursor.col, count),
            (b"'", b'~') if self.is_inside_margins() => self.delete_columns(self.cursor.col, count),

            (b"$", b'r') => self.change_attributes(params),
            (b"$", b't') => self.reverse_attributes(params),
            (b"$", b'v') => self.copy_rectangle(params),
            (b"$", b'x') => self.fill_rectangle(params),
            (b"$", b'z') => self.erase_rectangle(params, false),
            (b"$", b'{') => self.erase_rectangle(params, true),
            (b"*", b'x') => self.rectangular_extent = first_param == 2,
            (b"*", b'y') if self.settings.conformance_testing => self.report_checksum(params),
            (b"*", b'|') => self.request_size(params.get_or(0, self.row_count()), self.col_count()),
            (b"$", b'|') => self.request_size(self.row_count(), params.get_or(0, 80)),

            (b">", b'u') => self.edit_kitty_stack().push(first_param),
            (b"<", b'u') => self.edit_kitty_stack().pop(count),
            (b"=", b'u') => self.edit_kitty_stack().update_flags(first_param, params.get_or(1, 1)),
            (b"?", b'u') => {
                self.reply_csi(format_args!("?{}u", self.screen.kitty_stack.get_flags().bits()))
            }
            (b">", b'm') if matches!(first_param, 0 | 4) => {
                self.set_modify_other_keys(params.get(1).min(2))
            }
            (b">", b'n') if first_param == 4 => self.set_modify_other_keys(0),
            (b"?", b'm') if first_param == 4 => {
                self.reply_csi(format!(">4;{}m", self.modify_other_keys))
            }

            // Editors read the second number as xterm's patch level, and enable features by it.
            (b">", b'c') if first_param == 0 => self.reply_csi(">41;390;0c"),
            (b"=", b'c') if first_param == 0 => self.reply_dcs("!|00000000"),
            (b">", b'q') if first_param == 0 => {
                self.reply_dcs(concat!(">|witty ", env!("CARGO_PKG_VERSION")))
            }
            (b"?", b'n') => self.report_private_status(params),
            (b"$", b'p') => self.report_mode(first_param),
            (b"?$", b'p') => self.report_private_mode(first_param),
            _ => {}
        }
    }
}
