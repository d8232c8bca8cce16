//! Text colours and attributes.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// A colour as specified by SGR, before palette lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    /// The palette's foreground or background, depending on the field that holds it.
    #[default]
    Default,
    /// One of the palette's 256 colours.
    Indexed(u8),
    /// A 24-bit colour.
    Rgb(Rgb),
}

/// A 24-bit colour: its red, green and blue channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

bitflags::bitflags! {
    /// The boolean attributes of a style.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Attributes: u8 {
        /// Bold text (SGR 1).
        const BOLD = 1;
        /// Faint text (SGR 2).
        const DIM = 1 << 1;
        /// Italic text (SGR 3).
        const ITALIC = 1 << 2;
        /// Blinking text (SGR 5).
        const BLINK = 1 << 3;
        /// Swapped foreground and background colours (SGR 7).
        const INVERSE = 1 << 4;
        /// Concealed text (SGR 8).
        const HIDDEN = 1 << 5;
        /// Strikethrough (SGR 9).
        const STRIKE = 1 << 6;
        /// A line above the text (SGR 53).
        const OVERLINE = 1 << 7;
    }
}

/// The underline shapes, in the order of SGR `4:0` to `4:5`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub enum Underline {
    #[default]
    None,
    Single,
    Double,
    Curly,
    Dotted,
    Dashed,
}

/// The colours and attributes that SGR sets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style {
    /// The colour of the text.
    pub foreground: Color,
    /// The cell's background colour (SGR 40 to 49, and 100 to 107).
    pub background: Color,
    /// The underline colour. [`Color::Default`] selects the text colour.
    pub underline_color: Color,
    /// The underline shape (SGR 4).
    pub underline: Underline,
    /// Bold, italic and the other boolean attributes.
    pub attributes: Attributes,
}

impl Style {
    /// Creates a style with these colours and no attributes.
    pub const fn new(foreground: Color, background: Color) -> Self {
        let underline_color = Color::Default;
        let underline = Underline::None;
        Self { foreground, background, underline_color, underline, attributes: Attributes::empty() }
    }
}

impl Attributes {
    /// The SGR parameter that sets each attribute.
    const SGR_CODES: [(Self, u8); 8] = [
        (Self::BOLD, 1),
        (Self::DIM, 2),
        (Self::ITALIC, 3),
        (Self::BLINK, 5),
        (Self::INVERSE, 7),
        (Self::HIDDEN, 8),
        (Self::STRIKE, 9),
        (Self::OVERLINE, 53),
    ];
}

impl Underline {
    /// Returns the shape that SGR `4:number` selects.
    pub(crate) fn from_number(number: usize) -> Option<Self> {
        [Self::None, Self::Single, Self::Double, Self::Curly, Self::Dotted, Self::Dashed]
            .get(number)
            .copied()
    }
}

impl Style {
    /// Returns the SGR sequence that sets exactly this style, regardless of the previous one.
    pub fn to_sgr(&self) -> impl Display + use<> {
        let parameters = self.to_sgr_parameters();
        fmt::from_fn(move |f| write!(f, "\x1b[{parameters}m"))
    }

    pub(crate) fn to_sgr_parameters(self) -> impl Display {
        fmt::from_fn(move |f| {
            f.write_str("0")?;
            for (attribute, code) in Attributes::SGR_CODES {
                if self.attributes.contains(attribute) {
                    write!(f, ";{code}")?;
                }
            }
            match self.underline {
                Underline::None => {}
                Underline::Single => f.write_str(";4")?,
                shape => write!(f, ";4:{}", shape as u8)?,
            }
            for (color, base) in [(self.foreground, 30), (self.background, 40)] {
                match color {
                    Color::Default => {}
                    Color::Indexed(index @ 0..8) => write!(f, ";{}", base + index)?,
                    Color::Indexed(index @ 8..16) => write!(f, ";{}", base + 60 + index - 8)?,
                    Color::Indexed(index) => write!(f, ";{};5;{index}", base + 8)?,
                    Color::Rgb(Rgb(r, g, b)) => write!(f, ";{};2;{r};{g};{b}", base + 8)?,
                }
            }
            // With colons, a terminal that lacks SGR 58 skips its arguments too.
            match self.underline_color {
                Color::Default => Ok(()),
                Color::Indexed(index) => write!(f, ";58:5:{index}"),
                Color::Rgb(Rgb(r, g, b)) => write!(f, ";58:2::{r}:{g}:{b}"),
            }
        })
    }
}
