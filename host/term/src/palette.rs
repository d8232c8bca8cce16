//! The colours that [`Color`] refers to.

use serde::{Deserialize, Serialize};

use crate::{Color, Rgb};

/// A colour theme.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Palette {
    /// The default text colour.
    pub foreground: Rgb,
    /// The default background colour.
    pub background: Rgb,
    /// The cursor colour.
    pub cursor: Rgb,
    /// The eight normal colours, then the eight bright ones.
    pub ansi: [Rgb; 16],
}

impl Palette {
    /// Returns colour `index` of xterm's 256: the 16 ANSI colours, a 6x6x6 cube, then 24 greys.
    pub fn get_indexed_color(&self, index: u8) -> Rgb {
        match index {
            0..16 => self.ansi[usize::from(index)],
            16..232 => {
                let get_level = |divisor: u8| {
                    [0, 95, 135, 175, 215, 255][usize::from((index - 16) / divisor % 6)]
                };
                Rgb(get_level(36), get_level(6), get_level(1))
            }
            232.. => {
                let grey_level = 8 + 10 * (index - 232);
                Rgb(grey_level, grey_level, grey_level)
            }
        }
    }

    /// Returns the RGB value of `color`, which is `default_color` for [`Color::Default`].
    pub fn resolve_color(&self, color: Color, default_color: Rgb) -> Rgb {
        match color {
            Color::Default => default_color,
            Color::Indexed(index) => self.get_indexed_color(index),
            Color::Rgb(rgb) => rgb,
        }
    }
}

impl Default for Palette {
    fn default() -> Self {
        let unpack_rgb = |hex: u32| Rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8);
        Self {
            foreground: unpack_rgb(0xd8dce4),
            background: unpack_rgb(0x16181d),
            cursor: unpack_rgb(0xe8b75c),
            ansi: [
                0x262a33, 0xe5717a, 0x8fc47a, 0xe3bb6e, 0x6ca8ec, 0xc08ce0, 0x62bfc6,
                0xbcc2cd, //
                0x6b7485, 0xf5919a, 0xaadb96, 0xf2d28f, 0x92c1f7, 0xd5abee, 0x88d6dc, 0xf2f4f8,
            ]
            .map(unpack_rgb),
        }
    }
}
