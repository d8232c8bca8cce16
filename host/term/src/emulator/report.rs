//! Replies to queries. A program reads a reply as input, so none contains text chosen by output.

use std::fmt::{self, Display};

use super::Emulator;
use crate::modes::Modes;
use crate::parse::Params;

/// The terminfo capabilities that XTGETTCAP reports. A boolean capability has an empty value.
const CAPABILITIES: [(&str, &str); 15] = [
    ("TN", "xterm-256color"),
    ("name", "xterm-256color"),
    ("Co", "256"),
    ("colors", "256"),
    ("RGB", "8"),
    ("Tc", ""),
    ("Su", ""),
    ("Ms", "\x1b]52;%p1%s;%p2%s\x07"),
    ("Se", "\x1b[0 q"),
    ("Ss", "\x1b[%p1%d q"),
    ("Smulx", "\x1b[4:%p1%dm"),
    ("Setulc", "\x1b[58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm"),
    ("Sync", "\x1b[?2026%?%p1%{1}%-%tl%eh%;"),
    ("indn", "\x1b[%p1%dS"),
    ("kbs", "\x7f"),
];

/// The values in a DECRQM reply.
#[derive(Clone, Copy)]
enum ModeState {
    Unknown = 0,
    Set = 1,
    Reset = 2,
    AlwaysSet = 3,
    AlwaysReset = 4,
}

impl From<bool> for ModeState {
    fn from(is_set: bool) -> Self {
        if is_set { Self::Set } else { Self::Reset }
    }
}

/// The reported cell width and height. Programs divide by them, so they are not 0, and they are
/// constant because the viewers of one pane may have different cell sizes.
const CELL_SIZE_PIXELS: (usize, usize) = (8, 16);

impl Emulator {
    pub(super) fn reply_csi(&mut self, body: impl Display) {
        self.output_queue.push_reply(format_args!("\x1b[{body}"));
    }

    pub(super) fn reply_dcs(&mut self, body: impl Display) {
        self.output_queue.push_reply(format_args!("\x1bP{body}\x1b\\"));
    }

    /// Replies to DA1: a VT420 with selective erase, horizontal scrolling, colour, rectangle
    /// operations and OSC 52.
    pub(super) fn report_device_attributes(&mut self) {
        self.reply_csi("?64;6;21;22;28;52c");
    }

    /// Replies to the device status report (DSR) with the number `request`.
    pub(super) fn report_status(&mut self, request: u16) {
        let (row, col) = self.get_cursor_address();
        match request {
            5 => self.reply_csi("0n"),
            6 => self.reply_csi(format_args!("{};{}R", row + 1, col + 1)),
            _ => {}
        }
    }

    /// Replies to the private device status report (DECDSR) that `params` selects.
    pub(super) fn report_private_status(&mut self, params: &Params) {
        let (row, col) = self.get_cursor_address();
        match params.get(0) {
            6 => self.reply_csi(format_args!("?{};{};1R", row + 1, col + 1)),
            15 => self.reply_csi("?13n"),       // No printer.
            25 => self.reply_csi("?21n"),       // User-defined keys are locked.
            26 => self.reply_csi("?27;0;0;0n"), // Unknown keyboard language.
            53 | 55 => self.reply_csi("?50n"),  // No locator device.
            56 => self.reply_csi("?57;0n"),     // Unknown locator type.
            62 => self.reply_csi("0*{"),        // No macro memory.
            63 => self.reply_dcs(format_args!("{}!~0000", params.get(1))), // Macro checksum.
            75 => self.reply_csi("?70n"),       // No communication errors.
            85 => self.reply_csi("?83n"),       // Multiple sessions are unsupported.
            996 => self.report_theme(),
            _ => {}
        }
    }

    /// Replies to DECRQM for an ANSI mode.
    pub(super) fn report_mode(&mut self, number: u16) {
        let state = match (number, Modes::from_ansi_number(number)) {
            (_, Some(mode)) => self.modes.contains(mode).into(),
            (12, _) => ModeState::AlwaysSet,
            (1..=3 | 5 | 7 | 10 | 11 | 13..=19, _) => ModeState::AlwaysReset,
            _ => ModeState::Unknown,
        };
        self.reply_csi(format_args!("{number};{}$y", state as u8));
    }

    /// Replies to DECRQM for a private mode.
    pub(super) fn report_private_mode(&mut self, number: u16) {
        let state = match (number, Modes::from_private_number(number)) {
            (_, Some(mode)) => self.modes.contains(mode).into(),
            (47 | 1047 | 1049, _) => self.is_alternate.into(),
            // ANSI mode, key repeat and grapheme clusters.
            (2 | 8 | 2027, _) => ModeState::AlwaysSet,
            // Smooth scrolling, printing, national character sets and other unsupported VT modes.
            (4 | 18 | 19 | 42 | 60 | 61 | 64 | 68 | 73 | 81, _) => ModeState::AlwaysReset,
            _ => ModeState::Unknown,
        };
        self.reply_csi(format_args!("?{number};{}$y", state as u8));
    }

    /// Handles XTWINOPS. Moving the window and reporting its title are not allowed.
    pub(super) fn handle_window_operation(&mut self, params: &Params) {
        let (rows, cols) = (self.row_count(), self.col_count());
        let (width, height) = CELL_SIZE_PIXELS;
        match params.get(0) {
            8 => self.request_size(params.get_or(1, rows), params.get_or(2, cols)),
            11 => self.reply_csi("1t"),
            13 => self.reply_csi("3;0;0t"),
            code @ (14 | 15) => {
                self.reply_csi(format_args!("{};{};{}t", code - 10, rows * height, cols * width));
            }
            16 => self.reply_csi(format_args!("6;{height};{width}t")),
            code @ (18 | 19) => self.reply_csi(format_args!("{};{rows};{cols}t", code - 10)),
            // A second parameter of 1 selects the icon name, which is not stored.
            22 if params.get(1) != 1 => self.push_title(),
            23 if params.get(1) != 1 => self.pop_title(),
            rows @ 24.. => self.request_size(rows.into(), cols),
            _ => {}
        }
    }

    pub fn dispatch_dcs(&mut self, payload: &str) {
        match payload.split_at_checked(2) {
            Some(("$q", name)) => match self.get_setting_parameters(name) {
                Some(value) => self.reply_dcs(format_args!("1$r{value}{name}")),
                None => self.reply_dcs("0$r"),
            },
            Some(("+q", names)) => self.report_capabilities(names),
            _ => {}
        }
    }

    /// Returns the DECRQSS value for the sequence that ends in `name`: the parameters that
    /// reproduce the current state.
    fn get_setting_parameters(&self, name: &str) -> Option<String> {
        let (rows, cols) = (&self.margins.rows, &self.margins.cols);
        let is_blinking = self.modes.contains(Modes::CURSOR_BLINK);
        Some(match name {
            "m" => self.pen.style.to_sgr_parameters().to_string(),
            "r" => format!("{};{}", rows.start + 1, rows.end),
            "s" => format!("{};{}", cols.start + 1, cols.end),
            "t" | "*|" => self.row_count().to_string(),
            "$|" => self.col_count().to_string(),
            " q" => (2 * self.cursor_shape as u8 + 2 - u8::from(is_blinking)).to_string(),
            "\"p" => "64;1".into(),
            "\"q" => u8::from(self.pen.protected).to_string(),
            "*x" => if self.rectangular_extent { "2" } else { "0" }.into(),
            // There is no status line.
            "$}" | "$~" => "0".into(),
            _ => return None,
        })
    }

    /// Replies to XTGETTCAP. As in xterm, the first unknown name ends the list.
    fn report_capabilities(&mut self, names: &str) {
        for requested_name in names.split(';').take(4 * CAPABILITIES.len()) {
            let is_requested =
                |name| encode_hex(name).to_string().eq_ignore_ascii_case(requested_name);
            match CAPABILITIES.into_iter().find(|(name, _)| is_requested(name)) {
                Some((_, "")) => self.reply_dcs(format_args!("1+r{requested_name}")),
                Some((_, value)) => {
                    self.reply_dcs(format_args!("1+r{requested_name}={}", encode_hex(value)))
                }
                None => return self.reply_dcs("0+r"),
            }
        }
    }
}

fn encode_hex(text: &str) -> impl Display {
    fmt::from_fn(move |f| text.bytes().try_for_each(|byte| write!(f, "{byte:02X}")))
}
