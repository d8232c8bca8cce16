//! Procedurally drawn characters that must align with adjacent cells. Font outlines leave gaps.

mod blocks;
mod box_drawing;
mod powerline;

use crate::coverage_mask::CoverageMask;
use crate::font::FontMetrics;

/// Draws `char` to fill a cell, if it is a box-drawing, block, Braille or Powerline character.
pub fn draw_shape(char: char, metrics: &FontMetrics) -> Option<CoverageMask> {
    match char {
        '─'..='╿' => Some(box_drawing::draw_box_char(char, metrics)),
        '▀'..='▟' => Some(blocks::draw_block(char, metrics.cell)),
        '\u{2800}'..='⣿' => Some(blocks::draw_braille(char, metrics.cell)),
        '\u{e0b0}'..='\u{e0bf}' => Some(powerline::draw_separator(char, metrics)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Extent;
    use crate::font::Fonts;

    /// Renders `text` in cells of 5 by 5 pixels, and returns one string per pixel row.
    fn render_ascii_art(text: &str) -> Vec<String> {
        let cell = Extent { width: 5, height: 5 };
        let metrics = FontMetrics { em: 5.0, cell, baseline: 4, stroke_width: 1 };
        let mut rows = vec![vec!['.'; 5 * text.chars().count()]; 5];
        for (col, char) in text.chars().enumerate() {
            for pixel in draw_shape(char, &metrics).unwrap().pixels {
                rows[pixel.y as usize][5 * col + pixel.x as usize] = '#';
            }
        }
        rows.into_iter().map(String::from_iter).collect()
    }

    #[test]
    fn draws_box_junctions() {
        let expected = [
            ".......#........#.#........#..",
            ".......#...######.##########..",
            "..######...#...............#..",
            "..#....#...#.####.##########..",
            "..#....#...#.#..#.#...#.......",
        ];
        assert_eq!(render_ascii_art("┌┤╔╬╤╛"), expected);
    }

    #[test]
    fn aligns_box_edges_at_every_font_size() {
        let mut fonts = Fonts::new(None);
        for em in 8..48 {
            let metrics = fonts.compute_metrics(em as f32);
            let iter_pixels = |char| draw_shape(char, &metrics).unwrap().pixels.into_iter();
            let iter_opaque_pixels = |char| iter_pixels(char).filter(|pixel| pixel.alpha > 127);
            let get_opaque_rows = |char, x| {
                Vec::from_iter(
                    iter_opaque_pixels(char).filter(|pixel| pixel.x == x).map(|pixel| pixel.y),
                )
            };
            let get_opaque_cols = |char, y| {
                Vec::from_iter(
                    iter_opaque_pixels(char).filter(|pixel| pixel.y == y).map(|pixel| pixel.x),
                )
            };
            let (right, bottom) = (metrics.cell.width as i16 - 1, metrics.cell.height as i16 - 1);
            for (corners, horizontal_char, vertical_char) in
                [("┌├┬┼╭", '─', '│'), ("┏┣┳╋", '━', '┃'), ("╔╠╦╬", '═', '║')]
            {
                for corner in corners.chars() {
                    assert_eq!(
                        get_opaque_rows(corner, right),
                        get_opaque_rows(horizontal_char, 0),
                        "{corner} at {em}"
                    );
                    assert_eq!(
                        get_opaque_cols(corner, bottom),
                        get_opaque_cols(vertical_char, 0),
                        "{corner} at {em}"
                    );
                }
            }
        }
    }

    #[test]
    fn draws_powerline_separators_at_full_height() {
        let metrics = Fonts::new(None).compute_metrics(14.0);
        let right = metrics.cell.width as i16 - 1;
        for (char, x) in
            [('\u{e0b0}', 0), ('\u{e0b2}', right), ('\u{e0b4}', 0), ('\u{e0b6}', right)]
        {
            let pixels = draw_shape(char, &metrics).unwrap().pixels;
            let opaque_pixels =
                |x| pixels.iter().filter(|pixel| pixel.x == x && pixel.alpha > 100).count();
            assert_eq!(opaque_pixels(x), metrics.cell.height, "{char:?}");
            assert!((1..metrics.cell.height / 2).contains(&opaque_pixels(right - x)), "{char:?}");
        }
    }

    #[test]
    fn tiles_cell_with_complementary_blocks() {
        let metrics = Fonts::new(None).compute_metrics(14.0);
        for pair in ["▀▄", "▌▐", "▚▞", "▛▗", "▔▇", "▉▕", "█"] {
            let pixels = pair.chars().flat_map(|char| draw_shape(char, &metrics).unwrap().pixels);
            let mut covered_pixels: Vec<_> = pixels.map(|pixel| (pixel.y, pixel.x)).collect();
            covered_pixels.sort_unstable();
            let full_cell = CoverageMask::from_fn(metrics.cell, |_, _| true).pixels;
            assert_eq!(
                covered_pixels,
                Vec::from_iter(full_cell.iter().map(|pixel| (pixel.y, pixel.x))),
                "{pair}"
            );
        }
    }
}
