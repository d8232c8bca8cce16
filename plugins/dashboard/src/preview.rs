//! A preview of an agent's screen, with its colours.

use ratatui_core::layout::Size;
use ratatui_core::style::{Color, Modifier, Style};
use ratatui_core::text::{Line, Span};
use witty_sdk::screen::{self, Format};
use witty_sdk::{PaneId, Result, layout};

/// The maximum scroll offset into the scrollback.
const MAX_SCROLL_ROWS: usize = 1000;

#[derive(Default)]
pub struct Preview {
    /// The pane, and its revision when it was read.
    source: Option<(PaneId, u64)>,
    lines: Vec<Line<'static>>,
    pub normalized_text: String,
    /// The number of rows between the bottom of the view and the last row.
    pub scroll_offset: usize,
}

impl Preview {
    /// Returns the alphanumeric characters on the screen, which spinners and pointers do not
    /// change.
    pub fn read_normalized_text(pane: PaneId) -> Result<String> {
        let text = screen::read(pane, None, Format::empty())?.text;
        Ok(text.replace(|letter: char| !letter.is_alphanumeric(), ""))
    }

    pub fn get_pane_id(&self) -> Option<PaneId> {
        self.source.map(|(pane, _)| pane)
    }

    pub fn load_pane(&mut self, pane: Option<PaneId>) {
        let scroll_offset = if self.get_pane_id() == pane { self.scroll_offset } else { 0 };
        *self = pane.and_then(|pane| Self::read_pane(pane, scroll_offset).ok()).unwrap_or_default();
    }

    fn read_pane(pane: PaneId, scroll_offset: usize) -> Result<Self> {
        let revision = screen::get_status(pane)?.revision;
        let normalized_text = Self::read_normalized_text(pane)?;
        // `2 * row_count` rows are read, so that scrolling can reach the top of the scrollback.
        let row_count =
            u32::from(layout::describe_pane(pane)?.pane.size.rows) + scroll_offset as u32;
        // If the screen has been cleared, the pane's text is in the scrollback.
        let needs_history = scroll_offset > 0 || normalized_text.is_empty();
        let text = screen::read(pane, needs_history.then_some(2 * row_count), Format::ANSI)?.text;
        let mut style = Style::new();
        let mut lines: Vec<_> = text.lines().map(|row| parse_styled_row(row, &mut style)).collect();
        let is_blank = |line: &Line| line.iter().all(|span| span.content.trim().is_empty());
        while lines.last().is_some_and(is_blank) {
            lines.pop();
        }
        Ok(Self { source: Some((pane, revision)), lines, normalized_text, scroll_offset })
    }

    /// Waits until the pane's screen differs from the preview.
    pub async fn wait_for_change(&self) {
        match self.source {
            Some((pane, revision)) if screen::wait_for_change(pane, revision).await.is_ok() => {}
            _ => std::future::pending().await,
        }
    }

    /// Scrolls down by `rows`, or up if `rows` is negative.
    pub fn scroll(&mut self, rows: isize) {
        self.scroll_offset = self.scroll_offset.saturating_add_signed(-rows).min(MAX_SCROLL_ROWS);
    }

    /// Returns the rows to show in `size`, preferring the last ones, which hold dialogs and
    /// prompts.
    pub fn get_visible_rows(&mut self, size: Size) -> Vec<Line<'_>> {
        let width = size.width.into();
        let height = size.height.into();
        let mut rows: Vec<_> = self.lines.iter().flat_map(|line| wrap_line(line, width)).collect();
        if rows.len() > height {
            // A full-screen program pads the space between its text and its input box.
            rows.dedup_by(|row, previous_row| is_padding(row) && is_padding(previous_row));
            // The view must not consist only of the rules and borders below the last text.
            if let Some(index) = rows.iter().rposition(has_text) {
                rows.truncate(index + height.max(1));
            }
        }
        self.scroll_offset = self.scroll_offset.min(rows.len().saturating_sub(height));
        rows.truncate(rows.len() - self.scroll_offset);
        rows.split_off(rows.len().saturating_sub(height))
    }
}

/// Returns whether `row` has a character other than whitespace, box drawing and block elements.
fn has_text(row: &Line) -> bool {
    let is_text = |character: char| !character.is_whitespace() && !matches!(character, '─'..='▟');
    row.iter().any(|span| span.content.contains(is_text))
}

/// Returns whether `row` has only whitespace and vertical borders.
fn is_padding(row: &Line) -> bool {
    let mut characters = row.iter().flat_map(|span| span.content.chars());
    characters.all(|character| character.is_whitespace() || "│┃║▌▐█".contains(character))
}

/// Wraps `line` to `width`. Rules and borders are truncated; text never is, because the user may
/// be about to approve it.
fn wrap_line<'a>(line: &'a Line, width: usize) -> Vec<Line<'a>> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let mut rows = Vec::new();
    let mut row = Line::default();
    let mut used_width = 0;
    for grapheme in line.styled_graphemes(Style::new()) {
        let span = Span::styled(grapheme.symbol, grapheme.style);
        used_width += span.width();
        if used_width > width {
            rows.push(std::mem::take(&mut row));
            used_width = span.width();
        }
        row.push_span(span);
    }
    rows.push(row);
    let last_text_index = rows.iter().rposition(has_text);
    rows.truncate(last_text_index.unwrap_or(0) + 1);
    rows
}

/// Parses a row that contains SGR sequences. `style` is the initial style, and is updated.
fn parse_styled_row(row: &str, style: &mut Style) -> Line<'static> {
    let mut segments = row.split("\x1b[");
    let mut spans = vec![Span::styled(segments.next().unwrap_or_default().to_owned(), *style)];
    for (parameters, text) in segments.filter_map(|segment| segment.split_once('m')) {
        *style = apply_sgr(*style, parameters);
        spans.push(Span::styled(text.to_owned(), *style));
    }
    spans.into()
}

fn apply_sgr(mut style: Style, parameters: &str) -> Style {
    // Subparameters after a colon set the underline's shape or colour, which a cell cannot store.
    let mut codes = parameters
        .split(';')
        .map(|code| code.split(':').next()?.parse().ok())
        .map(|code| code.unwrap_or(0u8));
    while let Some(code) = codes.next() {
        style = match code {
            0 => Style::new(),
            1 => style.add_modifier(Modifier::BOLD),
            2 => style.add_modifier(Modifier::DIM),
            3 => style.add_modifier(Modifier::ITALIC),
            4 => style.add_modifier(Modifier::UNDERLINED),
            7 => style.add_modifier(Modifier::REVERSED),
            8 => style.add_modifier(Modifier::HIDDEN),
            9 => style.add_modifier(Modifier::CROSSED_OUT),
            30..38 => style.fg(Color::Indexed(code - 30)),
            40..48 => style.bg(Color::Indexed(code - 40)),
            90..98 => style.fg(Color::Indexed(code - 90 + 8)),
            100..108 => style.bg(Color::Indexed(code - 100 + 8)),
            38 => Style { fg: parse_extended_color(&mut codes), ..style },
            48 => Style { bg: parse_extended_color(&mut codes), ..style },
            _ => style,
        };
    }
    style
}

fn parse_extended_color(codes: &mut impl Iterator<Item = u8>) -> Option<Color> {
    Some(match codes.next()? {
        5 => Color::Indexed(codes.next()?),
        _ => Color::Rgb(codes.next()?, codes.next()?, codes.next()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carries_sgr_style_across_rows() {
        let mut style = Style::new();
        parse_styled_row("\x1b[1;38;5;200;48;2;1;2;3mfirst", &mut style);
        let line = parse_styled_row("second\x1b[0;91mthird", &mut style);
        let first_style = Style::new().bold().fg(Color::Indexed(200)).bg(Color::Rgb(1, 2, 3));
        let expected = [
            Span::styled("second", first_style),
            Span::styled("third", Style::new().fg(Color::Indexed(9))),
        ];
        assert_eq!(line.spans, expected);
    }

    #[test]
    fn wraps_text_and_truncates_borders() {
        for (text, expected) in [
            ("rm -rf a", &["rm -", "rf a"][..]),
            ("ok──────", &["ok──"]),
            ("a漢字", &["a漢", "字"]),
        ] {
            let line = Line::from(text);
            let rows = Vec::from_iter(wrap_line(&line, 4).iter().map(Line::to_string));
            assert_eq!(rows, expected);
        }
    }
}
