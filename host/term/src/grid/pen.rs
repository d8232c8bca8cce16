//! The pen (the attributes written with each character) and its 32-bit encoding in a cell.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Attributes, Color, Style, Underline};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Pen {
    pub style: Style,
    #[serde(skip)]
    pub link: Option<Hyperlink>,
    /// Selective erase operations skip cells written with this pen.
    pub protected: bool,
}

/// The URI of a hyperlink. Compared and hashed by pointer, so the cost is independent of length.
#[derive(Clone, Debug, Eq)]
pub(crate) struct Hyperlink(pub Arc<str>);

impl PartialEq for Hyperlink {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Hash for Hyperlink {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

/// A pen in 32 bits. Most pens are encoded inline: from the least significant bit, 9 bits for each
/// of two palette colours, 8 of attributes and 3 of underline. Other pens are table indexes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PenId(pub u32);

impl PenId {
    const PROTECTED_FLAG: u32 = 1 << 30;
    const INTERNED_FLAG: u32 = 1 << 31;

    /// Encodes `pen` inline. Returns `None` if it has an RGB colour, an underline colour or a link.
    #[inline]
    pub fn encode_inline(pen: &Pen) -> Option<Self> {
        let Style { foreground, background, underline_color, underline, attributes } = pen.style;
        let encode_color = |color| match color {
            Color::Default => Some(0),
            Color::Indexed(index) => Some(0x100 | u32::from(index)),
            Color::Rgb(_) => None,
        };
        let style = encode_color(foreground)?
            | encode_color(background)? << 9
            | u32::from(attributes.bits()) << 18
            | (underline as u32) << 26;
        (underline_color == Color::Default && pen.link.is_none())
            .then_some(Self(style).with_protection(pen.protected))
    }

    pub fn from_table_index(table_index: usize, is_protected: bool) -> Self {
        Self(Self::INTERNED_FLAG | table_index as u32).with_protection(is_protected)
    }

    pub fn get_table_index(self) -> Option<usize> {
        (self.0 & Self::INTERNED_FLAG != 0)
            .then_some((self.0 & (Self::PROTECTED_FLAG - 1)) as usize)
    }

    /// Decodes the style of an inline id, that is, one without a table index.
    pub fn decode_inline_style(self) -> Style {
        let decode_color = |bits: u32| match bits & 0x100 {
            0 => Color::Default,
            _ => Color::Indexed(bits as u8),
        };
        Style {
            foreground: decode_color(self.0),
            background: decode_color(self.0 >> 9),
            underline_color: Color::Default,
            attributes: Attributes::from_bits_retain((self.0 >> 18) as u8),
            underline: Underline::from_number(self.0 as usize >> 26 & 7).unwrap_or_default(),
        }
    }

    pub fn is_protected(self) -> bool {
        self.0 & Self::PROTECTED_FLAG != 0
    }

    fn with_protection(self, is_protected: bool) -> Self {
        if is_protected { Self(self.0 | Self::PROTECTED_FLAG) } else { self }
    }
}
