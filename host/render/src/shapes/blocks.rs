//! Block elements (U+2580 to U+259F) and Braille patterns, which programs draw graphs with.

use crate::Extent;
use crate::coverage_mask::CoverageMask;

/// The characters that fill each quadrant, by row and column.
const QUADRANTS: [[&str; 2]; 2] = [["▀▘▙▚▛▜", "▀▐▝▛▜▞▟"], ["▖▙▛▞▟", "▐▗▙▚▜▟"]];

/// The bit of a Braille character that encodes each dot, by row and column.
const BRAILLE_BITS: [[u32; 2]; 4] = [[0, 3], [1, 4], [2, 5], [6, 7]];

pub fn draw_block(char: char, cell: Extent) -> CoverageMask {
    let get_offset_from = |first_char: char| char as usize - first_char as usize;
    // Returns the pixel offset at `eighths` / 8 of `length`. Thin blocks keep at least one pixel.
    let get_edge = |length: usize, eighths: usize| match eighths {
        1..8 => ((length * eighths + 4) / 8).clamp(1, length - 1),
        _ => length * eighths / 8,
    };
    let get_x_edge = |eighths| get_edge(cell.width, eighths);
    let get_y_edge = |eighths| get_edge(cell.height, eighths);
    match char {
        '▁'..='█' => {
            CoverageMask::from_fn(cell, |_, y| y >= get_y_edge(7 - get_offset_from('▁')))
        }
        '▉'..='▏' => {
            CoverageMask::from_fn(cell, |x, _| x < get_x_edge(7 - get_offset_from('▉')))
        }
        '░'..='▓' => {
            CoverageMask::from_fn(cell, |_, _| (1 + get_offset_from('░')) as f32 / 4.0)
        }
        '▔' => CoverageMask::from_fn(cell, |_, y| y < get_y_edge(1)),
        '▕' => CoverageMask::from_fn(cell, |x, _| x >= get_x_edge(7)),
        _ => CoverageMask::from_fn(cell, |x, y| {
            QUADRANTS[usize::from(y >= get_y_edge(4))][usize::from(x >= get_x_edge(4))]
                .contains(char)
        }),
    }
}

pub fn draw_braille(char: char, cell: Extent) -> CoverageMask {
    let dot_size = (cell.width / 4).max(1);
    // Returns the index of the dot that covers `pixel`, among `count` evenly spaced dots.
    let find_dot_at = |pixel: usize, length: usize, count: usize| {
        (0..count).find(|index| {
            let start = (((2 * index + 1) * length / count).saturating_sub(dot_size)) / 2;
            (start..start + dot_size).contains(&pixel)
        })
    };
    CoverageMask::from_fn(cell, |x, y| {
        let dot_position = find_dot_at(y, cell.height, 4).zip(find_dot_at(x, cell.width, 2));
        dot_position.is_some_and(|(row, col)| u32::from(char) >> BRAILLE_BITS[row][col] & 1 == 1)
    })
}
