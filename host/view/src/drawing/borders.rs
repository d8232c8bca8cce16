//! Dividers between panes, and borders around popups and overlays.

use witty_mux::{Axis, Border, Divider, Rect};
use witty_term::{Cell, Color, Line, Point, Size, Style};

use super::text::draw_padded_text;

const BORDER_STYLE: Style = Style::new(Color::Indexed(4), Color::Default);
const DIVIDER_STYLE: Style = Style::new(Color::Indexed(8), Color::Default);

/// Draws `content` into `rect` of `rows`, with a rounded border and `title` just outside it.
pub fn draw_box(rows: &mut [Line], rect: Rect, title: &str, content: &[Line]) {
    draw_empty_box(rows, rect, Some(Border::Rounded), title);
    for (row, line) in rows.iter_mut().skip(rect.origin.row.into()).zip(content) {
        row.overwrite(rect.origin.col.into(), line);
    }
}

/// Blanks a rectangle of `rows`, and draws `border` with `title` just outside it.
pub fn draw_empty_box(
    rows: &mut [Line],
    Rect { origin, size }: Rect,
    border: Option<Border>,
    title: &str,
) {
    let [horizontal_char, vertical_char, top_left, top_right, bottom_left, bottom_right] =
        match border {
            Some(Border::Single) => ["─", "│", "┌", "┐", "└", "┘"],
            Some(Border::Double) => ["═", "║", "╔", "╗", "╚", "╝"],
            Some(Border::Rounded) => ["─", "│", "╭", "╮", "╰", "╯"],
            Some(Border::Heavy) => ["━", "┃", "┏", "┓", "┗", "┛"],
            None => [""; 6],
        };
    let cols = usize::from(size.cols);
    let border_width = u16::from(border.is_some());
    let build_row = |left_char, mut content: Line, fill: &str, right_char| {
        let mut line = Line::default();
        content.push_str(&fill.repeat(cols), BORDER_STYLE);
        content.resize(cols, Style::default());
        line.push_str(left_char, BORDER_STYLE);
        line.append(&content);
        line.push_str(right_char, BORDER_STYLE);
        line
    };
    let top_line = border.map(|_| {
        build_row(top_left, draw_padded_text(title, BORDER_STYLE, cols), horizontal_char, top_right)
    });
    let middle_lines = std::iter::repeat_n(
        build_row(vertical_char, Line::default(), "", vertical_char),
        size.rows.into(),
    );
    let bottom_line =
        border.map(|_| build_row(bottom_left, Line::default(), horizontal_char, bottom_right));
    let lines = top_line.into_iter().chain(middle_lines).chain(bottom_line);
    for (row, line) in rows.iter_mut().skip((origin.row - border_width).into()).zip(lines) {
        row.overwrite((origin.col - border_width).into(), &line);
    }
}

/// Draws the part of `divider` in `row`, with junctions to the other `dividers`. Cells adjacent to
/// `focus_rect` are highlighted.
pub fn draw_divider_row(
    divider: Divider,
    row: u16,
    dividers: &[Divider],
    focus_rect: Rect,
) -> Line {
    let has_divider_at = |axis, col: Option<u16>, row: Option<u16>| {
        let Some((col, row)) = col.zip(row) else { return false };
        dividers.iter().any(|other| {
            other.axis == axis && other.rect.to_relative_point(Point { col, row }).is_some()
        })
    };
    // `focus_rect` grown by one cell on each side, and offset by one to avoid negative coordinates.
    let focus_outline = Rect {
        size: Size { cols: focus_rect.size.cols + 2, rows: focus_rect.size.rows + 2 },
        ..focus_rect
    };
    let mut line = Line::default();
    for col in (divider.rect.origin.col..).take(divider.rect.size.cols.into()) {
        let text = match divider.axis {
            Axis::SideBySide => {
                let [has_left_divider, has_right_divider] = [col.checked_sub(1), Some(col + 1)]
                    .map(|col| has_divider_at(Axis::Stacked, col, Some(row)));
                ["│", "┤", "├", "┼"]
                    [usize::from(has_left_divider) + 2 * usize::from(has_right_divider)]
            }
            Axis::Stacked => {
                let [has_divider_above, has_divider_below] = [row.checked_sub(1), Some(row + 1)]
                    .map(|row| has_divider_at(Axis::SideBySide, Some(col), row));
                ["─", "┴", "┬", "┼"]
                    [usize::from(has_divider_above) + 2 * usize::from(has_divider_below)]
            }
        };
        let is_highlighted =
            focus_outline.to_relative_point(Point { col: col + 1, row: row + 1 }).is_some();
        let style = if is_highlighted { BORDER_STYLE } else { DIVIDER_STYLE };
        line.push(Cell { text, width: 1, style });
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_rect(col: u16, row: u16, cols: u16, rows: u16) -> Rect {
        Rect { origin: Point { col, row }, size: Size { cols, rows } }
    }

    fn create_line(text: &str) -> Line {
        let mut line = Line::default();
        line.push_str(text, Style::default());
        line
    }

    #[test]
    fn draws_box_over_existing_rows() {
        let mut rows = vec![create_line("........."); 5];
        draw_box(&mut rows, create_rect(2, 1, 5, 2), "t", &[create_line("ab")]);
        assert_eq!(
            Vec::from_iter(rows.iter().map(Line::text)),
            [".╭ t ──╮.", ".│ab   │.", ".│     │.", ".╰─────╯.", "........."]
        );
    }

    #[test]
    fn joins_dividers_and_highlights_cells_adjacent_to_focus() {
        // The left pane spans all five rows. The right half is split into two stacked panes.
        let vertical_divider = Divider { axis: Axis::SideBySide, rect: create_rect(3, 0, 1, 5) };
        let horizontal_divider = Divider { axis: Axis::Stacked, rect: create_rect(4, 2, 3, 1) };
        let top_right_pane = create_rect(4, 0, 3, 2);
        for (divider, row, expected) in [
            (vertical_divider, 0, ("│", BORDER_STYLE)),
            (vertical_divider, 2, ("├", BORDER_STYLE)),
            (vertical_divider, 3, ("│", DIVIDER_STYLE)),
            (horizontal_divider, 2, ("───", BORDER_STYLE)),
        ] {
            let line = draw_divider_row(
                divider,
                row,
                &[vertical_divider, horizontal_divider],
                top_right_pane,
            );
            assert_eq!(Vec::from_iter(line.spans()), [expected], "row {row}");
        }
    }
}
