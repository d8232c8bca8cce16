//! Single-line labels and their styles.

use witty_term::{Attributes, Color, Line, Style};

pub const NOTICE_STYLE: Style = create_inverse_style(3);
pub const ERROR_STYLE: Style = create_inverse_style(1);

/// Returns a style with the theme's background as text on the palette colour `color_index`, which
/// is legible in both light and dark themes.
pub const fn create_inverse_style(color_index: u8) -> Style {
    let style = Style::new(Color::Indexed(color_index), Color::Default);
    Style { attributes: Attributes::INVERSE, ..style }
}

/// Returns `text` with a space on each side, truncated with an ellipsis if wider than `max_cols`.
pub fn draw_padded_text(text: &str, style: Style, max_cols: usize) -> Line {
    let mut line = Line::default();
    line.push_str(&format!(" {text} "), style);
    if line.width() > max_cols {
        line.resize(max_cols.saturating_sub(2), style);
        line.push_str("… ", style);
        line.resize(max_cols, style);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncates_text_to_max_cols() {
        for (text, max_cols, expected) in [
            ("abc", 9, " abc "),
            ("abc", 5, " abc "),
            ("abc", 4, " a… "),
            ("世界世", 6, " 世 … "),
            ("abc", 1, "…"),
            ("abc", 0, ""),
        ] {
            assert_eq!(draw_padded_text(text, NOTICE_STYLE, max_cols).text(), expected);
        }
    }
}
