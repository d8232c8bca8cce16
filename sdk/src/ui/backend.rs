//! A ratatui backend that draws on a surface.

use std::fmt::Write;

use ratatui_core::backend::{self, ClearType, WindowSize};
use ratatui_core::buffer::Cell;
use ratatui_core::layout::{Position, Size};
use ratatui_core::style::{Color, Modifier};

use super::Surface;
use crate::{Error, Result};

/// The maximum size of one write to the host.
const MAX_WRITE_BYTES: usize = 512 << 10;

const MODIFIER_SGR_CODES: [(Modifier, u8); 8] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::SLOW_BLINK, 5),
    (Modifier::REVERSED, 7),
    (Modifier::HIDDEN, 8),
    (Modifier::CROSSED_OUT, 9),
];

/// The 16 ANSI colours, in palette order.
const ANSI_COLORS: [Color; 16] = {
    use Color::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ]
};

/// A ratatui terminal on a surface.
pub type Terminal<'a> = ratatui_core::terminal::Terminal<Backend<'a>>;

/// The ratatui backend. Output is buffered until the frame is complete.
pub struct Backend<'a> {
    surface: &'a Surface,
    buffer: String,
    cursor: Position,
}

impl Surface {
    /// Creates a ratatui terminal that draws on the surface and tracks its size.
    pub fn create_terminal(&self) -> Result<Terminal<'_>> {
        // Disable autowrap: a last cell that is wider than ratatui expects would cause scrolling.
        let buffer = "\x1b[?7l".into();
        Terminal::new(Backend { surface: self, buffer, cursor: Position::ORIGIN })
    }
}

impl Backend<'_> {
    fn write_text(&mut self, text: &str) -> Result<()> {
        self.buffer += text;
        Ok(())
    }

    fn set_style(&mut self, cell: &Cell) {
        self.buffer += "\x1b[0";
        for (_, code) in
            MODIFIER_SGR_CODES.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier))
        {
            _ = write!(self.buffer, ";{code}");
        }
        for (sgr_code, color) in [(38, cell.fg), (48, cell.bg)] {
            _ = match (color, ANSI_COLORS.iter().position(|ansi_color| *ansi_color == color)) {
                (Color::Rgb(red, green, blue), _) => {
                    write!(self.buffer, ";{sgr_code};2;{red};{green};{blue}")
                }
                (Color::Indexed(index), _) => write!(self.buffer, ";{sgr_code};5;{index}"),
                (_, Some(index)) => write!(self.buffer, ";{sgr_code};5;{index}"),
                (_, None) => Ok(()),
            };
        }
        self.buffer += "m";
    }
}

impl backend::Backend for Backend<'_> {
    type Error = Error;

    fn draw<'a, I: Iterator<Item = (u16, u16, &'a Cell)>>(&mut self, content: I) -> Result<()> {
        let mut next_position = None;
        let mut style = None;
        for (x, y, cell) in content {
            if next_position != Some((x, y)) {
                self.set_cursor_position((x, y))?;
            }
            if style.replace(cell.style()) != Some(cell.style()) {
                self.set_style(cell);
            }
            self.buffer.extend(cell.symbol().chars().filter(|character| !character.is_control()));
            // The surface and ratatui are only guaranteed to agree on the width of ASCII.
            next_position = matches!(cell.symbol().as_bytes(), [b' '..=b'~']).then_some((x + 1, y));
        }
        self.write_text("\x1b[m")
    }

    fn hide_cursor(&mut self) -> Result<()> {
        self.write_text("\x1b[?25l")
    }

    fn show_cursor(&mut self) -> Result<()> {
        self.write_text("\x1b[?25h")
    }

    fn get_cursor_position(&mut self) -> Result<Position> {
        Ok(self.cursor)
    }

    fn set_cursor_position<P: Into<Position>>(&mut self, position: P) -> Result<()> {
        self.cursor = position.into();
        self.write_text(&format!("\x1b[{};{}H", self.cursor.y + 1, self.cursor.x + 1))
    }

    fn clear(&mut self) -> Result<()> {
        self.clear_region(ClearType::All)
    }

    fn clear_region(&mut self, region: ClearType) -> Result<()> {
        self.write_text(match region {
            ClearType::All => "\x1b[2J",
            ClearType::AfterCursor => "\x1b[J",
            ClearType::BeforeCursor => "\x1b[1J",
            ClearType::CurrentLine => "\x1b[2K",
            ClearType::UntilNewLine => "\x1b[K",
        })
    }

    fn size(&self) -> Result<Size> {
        let size = self.surface.get_size();
        Ok(Size::new(size.cols, size.rows))
    }

    fn window_size(&mut self) -> Result<WindowSize> {
        Ok(WindowSize { columns_rows: self.size()?, pixels: Size::ZERO })
    }

    fn flush(&mut self) -> Result<()> {
        std::mem::take(&mut self.buffer)
            .as_bytes()
            .chunks(MAX_WRITE_BYTES)
            .try_for_each(|chunk| self.surface.write(chunk))
    }
}
