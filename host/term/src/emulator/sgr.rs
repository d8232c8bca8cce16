//! Applies Select Graphic Rendition (SGR) parameters to a style.

use crate::parse::Params;
use crate::{Attributes, Color, Rgb, Style, Underline};

/// Applies the SGR parameters from `index` onwards to `style`.
#[inline]
pub(super) fn apply_params(style: &mut Style, params: &Params, mut index: usize) {
    while let Some([code, remaining_values @ ..]) = params.values().get(index..) {
        let subparameters = &remaining_values[..params.count_subparameters(index)];
        index += 1 + subparameters.len();
        match *code {
            0 => *style = Style::default(),
            1 => style.attributes.insert(Attributes::BOLD),
            2 => style.attributes.insert(Attributes::DIM),
            3 => style.attributes.insert(Attributes::ITALIC),
            4 => {
                let shape = subparameters.first().map_or(1, |&shape| shape.into());
                style.underline = Underline::from_number(shape).unwrap_or(Underline::Single);
            }
            5 | 6 => style.attributes.insert(Attributes::BLINK),
            7 => style.attributes.insert(Attributes::INVERSE),
            8 => style.attributes.insert(Attributes::HIDDEN),
            9 => style.attributes.insert(Attributes::STRIKE),
            21 => style.underline = Underline::Double,
            22 => style.attributes.remove(Attributes::BOLD | Attributes::DIM),
            23 => style.attributes.remove(Attributes::ITALIC),
            24 => style.underline = Underline::None,
            25 => style.attributes.remove(Attributes::BLINK),
            27 => style.attributes.remove(Attributes::INVERSE),
            28 => style.attributes.remove(Attributes::HIDDEN),
            29 => style.attributes.remove(Attributes::STRIKE),
            30..=37 => style.foreground = Color::Indexed(*code as u8 - 30),
            39 => style.foreground = Color::Default,
            40..=47 => style.background = Color::Indexed(*code as u8 - 40),
            49 => style.background = Color::Default,
            53 => style.attributes.insert(Attributes::OVERLINE),
            55 => style.attributes.remove(Attributes::OVERLINE),
            59 => style.underline_color = Color::Default,
            90..=97 => style.foreground = Color::Indexed(*code as u8 - 90 + 8),
            100..=107 => style.background = Color::Indexed(*code as u8 - 100 + 8),
            38 | 48 | 58 => {
                let color = match *subparameters {
                    [] => {
                        index += if remaining_values.first() == Some(&2) { 4 } else { 2 };
                        parse_color(remaining_values)
                    }
                    // The ITU T.416 form has a colour space id, which is ignored.
                    [2, _, r, g, b, ..] => parse_color(&[2, r, g, b]),
                    _ => parse_color(subparameters),
                };
                let target = match code {
                    38 => &mut style.foreground,
                    48 => &mut style.background,
                    _ => &mut style.underline_color,
                };
                *target = color.unwrap_or(*target);
            }
            _ => {}
        }
    }
}

fn parse_color(arguments: &[u16]) -> Option<Color> {
    let to_byte = |value: u16| u8::try_from(value).ok();
    match *arguments {
        [5, index, ..] => Some(Color::Indexed(to_byte(index)?)),
        [2, r, g, b, ..] => Some(Color::Rgb(Rgb(to_byte(r)?, to_byte(g)?, to_byte(b)?))),
        _ => None,
    }
}
