//! Draws the table of agents.

use ratatui_core::layout::{Position, Rect};
use ratatui_core::style::Style;
use ratatui_core::terminal::Frame;
use ratatui_core::text::{Line, Span};
use witty_agent::{AgentRecord, cells};
use witty_sdk::PaneId;

use super::{ACCENT_STYLE, MUTED_STYLE, get_state_style, take_bottom_rows, take_top_rows};
use crate::agent_list::AgentList;
use crate::columns::{self, Column};
use crate::reply_queue;
use crate::totals::Totals;

/// The left margin, which holds the state icon and the reply marker.
const LEFT_MARGIN: &str = "   ";
/// Reverse video, because no fixed background colour suits both light and dark themes.
const SELECTED_STYLE: Style = ACCENT_STYLE.reversed();

/// The position of the rows in the last frame, for mouse hit testing and paging.
#[derive(Default)]
pub struct TableLayout {
    area: Rect,
    first_index: usize,
    panes: Vec<PaneId>,
}

impl TableLayout {
    pub fn find_pane_at(&self, x: u16, y: u16) -> Option<PaneId> {
        let row = self.area.contains(Position { x, y }).then(|| y - self.area.y)?;
        self.panes.get(usize::from(row)).copied()
    }

    pub fn get_page_size(&self) -> isize {
        self.panes.len().max(1) as isize
    }
}

/// Returns the number of rows that the full table needs.
pub fn measure_height(agent_list: &AgentList) -> u16 {
    u16::try_from(agent_list.list_visible().len().max(1) + 2).unwrap_or(u16::MAX)
}

pub fn draw_table(
    frame: &mut Frame,
    mut area: Rect,
    agent_list: &AgentList,
    table_layout: &mut TableLayout,
) {
    let visible_agents = agent_list.list_visible();
    table_layout.panes.clear();
    if visible_agents.is_empty() {
        let is_filtered = agent_list.iter().next().is_some();
        let text = if is_filtered { "No agent matches" } else { "No agents are running" };
        let top_margin = area.height.saturating_sub(1) / 2;
        take_top_rows(&mut area, top_margin);
        return frame.render_widget(Line::styled(text, MUTED_STYLE).centered(), area);
    }

    area.height = area.height.min(measure_height(agent_list));
    let totals = Totals::from_records(visible_agents.iter().copied());
    // Each cell is padded with one space per side, and the last column is the scrollbar.
    let available_width = usize::from(area.width).saturating_sub(LEFT_MARGIN.len() + 3);
    let fitted_columns =
        columns::fit_columns(&Column::INTERACTIVE_ORDER, agent_list, &totals, available_width);
    let build_spans = |format_cell: &dyn Fn(Column) -> (String, Style)| {
        let spans = fitted_columns.iter().map(|&(column, width)| {
            let (text, style) = format_cell(column);
            Span::styled(format!(" {} ", column.pad_cell(&text, width)), style)
        });
        spans.collect::<Vec<_>>()
    };
    if area.height > 2 {
        let headings = build_spans(&|column| (column.get_heading().into(), MUTED_STYLE));
        let total_cells = build_spans(&|column| {
            (column.format_total(&totals, column == fitted_columns[0].0), get_total_style(column))
        });
        for (cells, row) in
            [(headings, take_top_rows(&mut area, 1)), (total_cells, take_bottom_rows(&mut area, 1))]
        {
            frame
                .render_widget(Line::from_iter([LEFT_MARGIN.into()].into_iter().chain(cells)), row);
        }
    }

    let row_count = usize::from(area.height);
    let selected_index = agent_list.get_selected_index();
    let first_index = table_layout.first_index.min(visible_agents.len().saturating_sub(row_count));
    let first_index = selected_index
        .map_or(first_index, |row| first_index.min(row).max((row + 1).saturating_sub(row_count)));
    for ((index, agent), row) in
        visible_agents.iter().enumerate().skip(first_index).zip(area.rows())
    {
        let is_selected = Some(index) == selected_index;
        let mut line = format_row_prefix(agent);
        line.extend(build_spans(&|column| {
            let text = column.format_cell(agent, agent_list);
            let style = if text == cells::UNKNOWN_VALUE {
                MUTED_STYLE
            } else {
                get_cell_style(column, agent)
            };
            (text, if is_selected { SELECTED_STYLE } else { style })
        }));
        frame.render_widget(line, Rect { width: row.width.saturating_sub(1), ..row });
        table_layout.panes.push(agent.pane_id);
    }
    table_layout.area = area;
    table_layout.first_index = first_index;
    draw_scrollbar(frame, area, first_index, visible_agents.len());
}

fn format_row_prefix(agent: &AgentRecord) -> Line<'static> {
    let marker = reply_queue::with_reply_queue(agent.pane_id, |replies| {
        if !replies.draft.is_empty() {
            "*"
        } else if !replies.queued_replies.is_empty() {
            "»"
        } else {
            " "
        }
    });
    Line::from(vec![
        Span::raw(" "),
        Span::styled(agent.get_status_indicator().0, get_state_style(agent)),
        Span::styled(marker, ACCENT_STYLE),
    ])
}

fn get_cell_style(column: Column, agent: &AgentRecord) -> Style {
    let context = agent.usage.context_used.zip(agent.usage.context_max);
    let percent = context.and_then(|(used_tokens, max_tokens)| {
        used_tokens.saturating_mul(100).checked_div(max_tokens)
    });
    match (column, percent) {
        (Column::State, _) => get_state_style(agent),
        (Column::Message, _) if agent.needs_attention() => get_state_style(agent),
        (Column::Context, Some(90..)) => Style::new().red(),
        (Column::Context, Some(75..)) => Style::new().yellow(),
        (Column::Model, _) => Style::new().cyan(),
        (Column::Session | Column::Pane | Column::Message, _) => MUTED_STYLE,
        _ => Style::new(),
    }
}

fn get_total_style(column: Column) -> Style {
    if column == Column::Message { MUTED_STYLE } else { Style::new().bold() }
}

fn draw_scrollbar(frame: &mut Frame, area: Rect, first_index: usize, total_count: usize) {
    let row_count = usize::from(area.height);
    if total_count > row_count {
        let length = (row_count * row_count / total_count).max(1);
        let start_row =
            (first_index * row_count.saturating_sub(length)).div_ceil(total_count - row_count);
        for row in area.rows().skip(start_row).take(length) {
            let thumb_cell = Rect { x: row.right().saturating_sub(1), width: 1, ..row };
            frame.render_widget(Span::styled("▐", MUTED_STYLE), thumb_cell);
        }
    }
}
