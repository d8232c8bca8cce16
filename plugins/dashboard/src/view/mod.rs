//! Draws the dashboard, using only the 16 ANSI colours.

mod agent;
mod bars;
mod table;

use ratatui_core::layout::Rect;
use ratatui_core::style::{Color, Style};
use ratatui_core::terminal::Frame;
use ratatui_core::text::Line;
use witty_agent::AgentRecord;

pub use self::table::TableLayout;
use crate::dashboard::{Dashboard, Mode};

const ACCENT_STYLE: Style = Style::new().fg(Color::Blue);
const MUTED_STYLE: Style = Style::new().dim();
const BORDER_STYLE: Style = Style::new().fg(Color::DarkGray);

/// The minimum width at which the preview is beside the table.
const MIN_SIDE_BY_SIDE_WIDTH: u16 = 190;
const MIN_PREVIEW_WIDTH: u16 = 84;
/// The minimum height at which the preview is below the table. Otherwise it is hidden.
const MIN_STACKED_HEIGHT: u16 = 12;

pub fn draw_dashboard(frame: &mut Frame, dashboard: &mut Dashboard) {
    let mut body = frame.area();
    bars::draw_footer(frame, &mut body, dashboard);
    bars::draw_header(frame, &mut body, &dashboard.agent_list);

    let is_answering = matches!(dashboard.mode, Mode::Answer(_));
    let has_agents = dashboard.agent_list.iter().next().is_some();
    let table_area = if !has_agents {
        std::mem::take(&mut body)
    } else if dashboard.shows_details {
        Rect::ZERO
    } else if body.width >= MIN_SIDE_BY_SIDE_WIDTH {
        let width = body.width - MIN_PREVIEW_WIDTH.max(body.width * 2 / 5);
        let table_area = Rect { width: width - 1, ..body };
        body.x += width;
        body.width -= width;
        table_area
    } else if is_answering {
        // Hide the table, so that the entire dialog is visible before it is answered.
        Rect::ZERO
    } else if body.height < MIN_STACKED_HEIGHT {
        std::mem::take(&mut body)
    } else {
        let height = table::measure_height(&dashboard.agent_list).min(body.height * 3 / 5);
        take_top_rows(&mut body, height)
    };
    table::draw_table(frame, table_area, &dashboard.agent_list, &mut dashboard.table_layout);
    agent::draw_agent(frame, body, dashboard);
}

fn get_state_style(agent: &AgentRecord) -> Style {
    Style::new().fg(Color::Indexed(agent.get_status_indicator().1))
}

/// Removes up to `row_count` rows from the top of `area` and returns them.
fn take_top_rows(area: &mut Rect, row_count: u16) -> Rect {
    let top_area = Rect { height: row_count.min(area.height), ..*area };
    area.y = top_area.bottom();
    area.height -= top_area.height;
    top_area
}

/// Removes up to `row_count` rows from the bottom of `area` and returns them.
fn take_bottom_rows(area: &mut Rect, row_count: u16) -> Rect {
    let height = row_count.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// Returns `area` with a left and right margin of `columns`.
fn inset_horizontally(area: Rect, columns: u16) -> Rect {
    Rect { x: area.x + columns, width: area.width.saturating_sub(2 * columns), ..area }
}

/// Concatenates the leading `segments` that fit in `width`.
fn join_fitting<'a>(segments: impl IntoIterator<Item = Line<'a>>, width: u16) -> Line<'a> {
    let mut line = Line::default();
    for segment in segments {
        if line.width() + segment.width() > width.into() {
            break;
        }
        line.extend(segment);
    }
    line
}

/// Wraps `phrases` into lines of at most `width` columns, with `separator` between phrases.
fn wrap_phrases<'a>(
    phrases: impl IntoIterator<Item = Line<'a>>,
    separator: &'a str,
    width: u16,
) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    for phrase in phrases {
        match lines.last_mut() {
            Some(line) if line.width() + separator.len() + phrase.width() <= width.into() => {
                line.push_span(separator);
                line.extend(phrase);
            }
            _ => lines.push(phrase),
        }
    }
    lines
}

/// Replaces newlines and tabs, so that `text` can be shown on one row.
fn to_single_line(text: &str) -> String {
    text.replace('\n', "↵").replace('\t', " ")
}
