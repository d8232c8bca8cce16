//! Encodes frames as escape sequences for the outer terminal.

use std::fmt::{self, Write};

use witty_protocol::Frame;
use witty_term::{Cursor, CursorShape, Line, Size, Style};

const BEGIN_UPDATE: &str = "\x1b[?2026h\x1b[?25l";
const END_UPDATE: &str = "\x1b[?2026l";

/// Tracks the terminal's contents, so that only changed rows are written.
pub struct Painter {
    /// The terminal's size. A frame may be larger until the server has processed a resize.
    size: Size,
    /// The displayed content of each row, or `None` if it is unknown.
    rows: Vec<Option<Line>>,
    cursor_shape: Option<CursorShape>,
    title: String,
}

impl Painter {
    pub fn new(size: Size) -> Self {
        Self { size, rows: vec![None; size.rows.into()], cursor_shape: None, title: String::new() }
    }

    /// Returns the escape sequences that display `frame`, as one synchronized update.
    pub fn paint_frame(&mut self, frame: &Frame) -> String {
        let mut output = String::new();
        self.write_frame(frame, &mut output).expect("writing to a `String` cannot fail");
        output
    }

    fn write_frame(&mut self, frame: &Frame, output: &mut String) -> fmt::Result {
        output.push_str(BEGIN_UPDATE);
        let blank_line = Line::default();
        for (row, displayed_line) in self.rows.iter_mut().enumerate() {
            let line = frame.rows.get(row).unwrap_or(&blank_line);
            if displayed_line.as_ref() != Some(line) {
                write!(output, "\x1b[{}H", row + 1)?;
                write_line(line, self.size.cols.into(), output)?;
                *displayed_line = Some(line.clone());
            }
        }
        if frame.title != self.title {
            write!(output, "\x1b]2;{}\x1b\\", frame.title.replace(char::is_control, ""))?;
            self.title.clone_from(&frame.title);
        }
        if let Some(cursor) = frame.cursor {
            self.write_cursor(cursor, output)?;
        }
        output.write_str(END_UPDATE)
    }

    fn write_cursor(
        &mut self,
        Cursor { position, shape }: Cursor,
        output: &mut String,
    ) -> fmt::Result {
        if position.col >= self.size.cols || position.row >= self.size.rows {
            return Ok(());
        }
        if self.cursor_shape.replace(shape) != Some(shape) {
            output.push_str(match shape {
                CursorShape::Block => "\x1b[2 q",
                CursorShape::Underline => "\x1b[4 q",
                CursorShape::Bar => "\x1b[6 q",
            });
        }
        write!(output, "\x1b[{};{}H\x1b[?25h", position.row + 1, position.col + 1)
    }
}

/// Overwrites the cursor's row, starting in column 0. The style is the default before and after.
fn write_line(line: &Line, cols: usize, output: &mut String) -> fmt::Result {
    let mut col = 0;
    let mut style = Style::default();
    for cell in line.cells() {
        let end = col + usize::from(cell.width);
        if end > cols {
            break;
        }
        if cell.style != style {
            style = cell.style;
            write!(output, "{}", style.to_sgr())?;
        }
        if let ([b' '..=b'~'], 1) = (cell.text.as_bytes(), cell.width) {
            output.push_str(cell.text);
        } else {
            // Terminals disagree about character widths. Erase the cell in case the glyph is
            // narrower, then move the cursor to the next cell explicitly.
            let text = if cell.text.contains(char::is_control) { "\u{fffd}" } else { cell.text };
            write!(output, "\x1b[{}X{text}\x1b[{}G", cell.width, end + 1)?;
        }
        col = end;
    }
    if style != Style::default() {
        output.push_str("\x1b[m");
    }
    // On a full row the cursor is still on the last cell, which EL would erase.
    if col < cols {
        output.push_str("\x1b[K");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use witty_term::Cell;

    use super::*;

    const SIZE: Size = Size { cols: 4, rows: 2 };

    fn create_frame(rows: [&str; 2]) -> Frame {
        let create_line = |text| {
            let mut line = Line::default();
            line.push_str(text, Style::default());
            line
        };
        Frame { size: SIZE, rows: rows.map(create_line).into(), ..Frame::default() }
    }

    /// Returns the output for `frame` when the terminal displays the rows "a" and "b".
    fn paint_difference(frame: &Frame) -> String {
        let mut painter = Painter::new(SIZE);
        painter.paint_frame(&self::create_frame(["a", "b"]));
        painter.paint_frame(frame).strip_circumfix(BEGIN_UPDATE, END_UPDATE).unwrap().to_owned()
    }

    #[test]
    fn writes_only_changed_rows_clipped_to_width() {
        assert_eq!(paint_difference(&create_frame(["a", "xy"])), "\x1b[2Hxy\x1b[K");
        assert_eq!(paint_difference(&create_frame(["uvwxyz", "b"])), "\x1b[1Huvwx");
    }

    #[test]
    fn repositions_cursor_after_non_ascii_character() {
        assert_eq!(paint_difference(&create_frame(["a", "😀xy"])), "\x1b[2H\x1b[2X😀\x1b[3Gxy");
    }

    #[test]
    fn removes_control_characters_from_text() {
        let mut frame = Frame { title: "t\x07\x1b[2J\u{9c}".into(), ..create_frame(["a", ""]) };
        frame.rows[1].push(Cell { text: "\u{9b}2J", width: 1, style: Style::default() });
        assert_eq!(
            paint_difference(&frame),
            "\x1b[2H\x1b[1X\u{fffd}\x1b[2G\x1b[K\x1b]2;t[2J\x1b\\"
        );
    }
}
