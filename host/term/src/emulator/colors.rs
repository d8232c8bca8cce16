//! Color queries and redefinitions: OSC 4, 5, 10 to 19, 104, 105 and 110 to 119.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Emulator, Terminator};
use crate::modes::Modes;
use crate::{Color, Palette, Rgb, Style};

/// A colour that can be redefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum ColorSlot {
    /// The palette colour at this index, which OSC 4 sets.
    Indexed(u8),
    /// OSC 5: xterm's colours for bold, underlined, blinking, inverse and italic text.
    Special(u8),
    /// A dynamic colour, identified by its OSC number from 10 to 19.
    Dynamic(u32),
}

impl ColorSlot {
    const FOREGROUND: Self = Self::Dynamic(10);
    const BACKGROUND: Self = Self::Dynamic(11);
    const CURSOR: Self = Self::Dynamic(12);

    /// Returns the slot for an OSC 4 `index`, or an OSC 5 one if `is_special`. OSC 4 also addresses
    /// the special colours, as indexes 256 to 260.
    fn from_index(index: u16, is_special: bool) -> Option<Self> {
        match u32::from(index) + if is_special { 256 } else { 0 } {
            index @ ..256 => Some(Self::Indexed(index as u8)),
            index @ 256..261 => Some(Self::Special((index - 256) as u8)),
            _ => None,
        }
    }
}

/// Colours that replace the theme's: those that a program has redefined, or an outer terminal's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColorOverrides(BTreeMap<ColorSlot, Rgb>);

impl ColorOverrides {
    /// Records the colour in a terminal's reply to OSC 4 or 10 to 19, such as `11;rgb:ff/ff/ff`.
    /// Ignores any other `payload`.
    pub fn record_reply(&mut self, payload: &str) {
        let Some((name, spec)) = payload.rsplit_once(';') else { return };
        let slot = match name.strip_prefix("4;") {
            Some(index) => index.parse().ok().map(ColorSlot::Indexed),
            None => {
                name.parse().ok().filter(|number| (10..20).contains(number)).map(ColorSlot::Dynamic)
            }
        };
        // rxvt adds an alpha channel to a translucent background.
        let rgb_and_alpha =
            spec.strip_prefix("rgba:").and_then(|channels| channels.rsplit_once('/'));
        let rgb = rgb_and_alpha.map_or_else(
            || parse_color_spec(spec),
            |(rgb, _)| parse_color_spec(&format!("rgb:{rgb}")),
        );
        if let (Some(slot), Some(rgb)) = (slot, rgb) {
            self.0.insert(slot, rgb);
        }
    }

    /// Returns `style` with each overridden colour replaced by its RGB value.
    pub(crate) fn apply_to_style(&self, style: Style) -> Style {
        let resolve_color = |color, default_slot: Option<ColorSlot>| {
            let slot = match color {
                Color::Default => default_slot,
                Color::Indexed(index) => Some(ColorSlot::Indexed(index)),
                Color::Rgb(_) => None,
            };
            slot.and_then(|slot| self.0.get(&slot)).map_or(color, |&rgb| Color::Rgb(rgb))
        };
        Style {
            foreground: resolve_color(style.foreground, Some(ColorSlot::FOREGROUND)),
            background: resolve_color(style.background, Some(ColorSlot::BACKGROUND)),
            underline_color: resolve_color(style.underline_color, None),
            ..style
        }
    }

    fn get_color(&self, slot: ColorSlot, palette: &Palette) -> Rgb {
        self.0.get(&slot).copied().unwrap_or_else(|| match slot {
            ColorSlot::Indexed(index) => palette.get_indexed_color(index),
            ColorSlot::BACKGROUND => palette.background,
            ColorSlot::CURSOR => palette.cursor,
            _ => palette.foreground,
        })
    }
}

impl Emulator {
    pub fn set_viewer_colors(&mut self, colors: Arc<ColorOverrides>) {
        let has_changed = self.viewer_colors != colors;
        self.viewer_colors = colors;
        if has_changed && self.modes.contains(Modes::THEME_EVENTS) {
            self.report_theme();
        }
    }

    /// Returns the colour that the viewer displays for `slot`.
    fn get_displayed_color(&self, slot: ColorSlot) -> Rgb {
        let redefined_color = self.colors.0.get(&slot).copied();
        redefined_color
            .unwrap_or_else(|| self.viewer_colors.get_color(slot, &self.settings.palette))
    }

    /// Handles OSC 4 and 5, whose `payload` has pairs of an index and a colour or `?`.
    pub(super) fn handle_indexed_color_osc(
        &mut self,
        number: u32,
        payload: &str,
        terminator: Terminator,
    ) {
        let mut fields = payload.split(';');
        while let Some(Ok(index)) = fields.next().map(str::parse)
            && let Some(slot) = ColorSlot::from_index(index, number == 5)
            && let Some(spec) = fields.next()
        {
            self.set_or_report_color(slot, spec, format_args!("{number};{index}"), terminator);
        }
    }

    /// Handles OSC 10 to 19. Each further field of `payload` applies to the next OSC number.
    pub(super) fn handle_dynamic_color_osc(
        &mut self,
        first_number: u32,
        payload: &str,
        terminator: Terminator,
    ) {
        for (number, spec) in (first_number..20).zip(payload.split(';')) {
            self.set_or_report_color(
                ColorSlot::Dynamic(number),
                spec,
                format_args!("{number}"),
                terminator,
            );
        }
    }

    /// Handles OSC 104, 105, and 110 to 119, which remove overrides.
    pub(super) fn reset_colors(&mut self, number: u32, payload: &str) {
        let colors = &mut self.colors.0;
        match (number, payload) {
            (104, "") => colors.retain(|slot, _| !matches!(slot, ColorSlot::Indexed(_))),
            (105, "") => colors.retain(|slot, _| !matches!(slot, ColorSlot::Special(_))),
            (104 | 105, _) => {
                let parse_slot =
                    |index: &str| ColorSlot::from_index(index.parse().ok()?, number == 105);
                for slot in payload.split(';').filter_map(parse_slot) {
                    colors.remove(&slot);
                }
            }
            _ => _ = colors.remove(&ColorSlot::Dynamic(number - 100)),
        }
    }

    /// Reports whether the background is dark (1) or light (2).
    pub(super) fn report_theme(&mut self) {
        let Rgb(r, g, b) = self.get_displayed_color(ColorSlot::BACKGROUND);
        let luma = (299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b)) / 1000;
        self.output_queue.push_reply(format_args!("\x1b[?997;{}n", if luma < 128 { 1 } else { 2 }));
    }

    fn set_or_report_color(
        &mut self,
        slot: ColorSlot,
        spec: &str,
        name: std::fmt::Arguments,
        terminator: Terminator,
    ) {
        if spec == "?" {
            let Rgb(r, g, b) = self.get_displayed_color(slot);
            let [r, g, b] = [r, g, b].map(|channel| u16::from(channel) * 0x101);
            self.output_queue
                .push_reply(format_args!("\x1b]{name};rgb:{r:04x}/{g:04x}/{b:04x}{terminator}"));
        } else if let Some(rgb) = parse_color_spec(spec) {
            self.colors.0.insert(slot, rgb);
        }
    }
}

/// Parses the X11 forms `rgb:R/G/B`, whose channels are scaled to 8 bits, and `#RGB`, whose digits
/// are the most significant bits.
fn parse_color_spec(spec: &str) -> Option<Rgb> {
    let parse_hex = |digits: &str| {
        let bits = Some(4 * digits.len() as u32).filter(|bits| (4..=16).contains(bits))?;
        Some((u32::from_str_radix(digits, 16).ok()?, bits))
    };
    if let Some(digits) = spec.strip_prefix('#').filter(|digits| digits.len() % 3 == 0) {
        let len = digits.len() / 3;
        let parse_channel = |index: usize| {
            let (value, bits) = parse_hex(digits.get(index * len..(index + 1) * len)?)?;
            Some((value << 8 >> bits) as u8)
        };
        return Some(Rgb(parse_channel(0)?, parse_channel(1)?, parse_channel(2)?));
    }
    let mut channels = spec.strip_prefix("rgb:")?.splitn(3, '/');
    let mut parse_next_channel = || {
        let (value, bits) = parse_hex(channels.next()?)?;
        Some(((value * 0xffff / ((1 << bits) - 1)) >> 8) as u8)
    };
    Some(Rgb(parse_next_channel()?, parse_next_channel()?, parse_next_channel()?))
}
