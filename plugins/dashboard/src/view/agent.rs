//! Draws the selected agent: its screen in a border, its details, and its unsent replies.

use ratatui_core::layout::Rect;
use ratatui_core::style::{Style, Stylize};
use ratatui_core::terminal::Frame;
use ratatui_core::text::{Line, Span};
use witty_agent::{AgentRecord, cells};

use super::{
    ACCENT_STYLE, BORDER_STYLE, MUTED_STYLE, get_state_style, inset_horizontally, take_bottom_rows,
    take_top_rows, to_single_line, wrap_phrases,
};
use crate::agent_list::AgentList;
use crate::columns::Column;
use crate::dashboard::{Dashboard, Mode};
use crate::reply_queue;

pub fn draw_agent(frame: &mut Frame, area: Rect, dashboard: &mut Dashboard) {
    let Dashboard { agent_list, preview, mode, .. } = dashboard;
    let Some(agent) = agent_list.get_selected() else {
        let inner_area = draw_border(frame, area, Line::default(), BORDER_STYLE);
        return frame.render_widget(Span::styled("No agent is selected", MUTED_STYLE), inner_area);
    };
    let style = match mode {
        Mode::Answer(_) => get_state_style(agent),
        Mode::Reply(_) => ACCENT_STYLE,
        _ => BORDER_STYLE,
    };
    let mut inner_area = draw_border(frame, area, format_title(agent, area.width), style);

    if dashboard.shows_details {
        for line in wrap_phrases(format_details(agent, agent_list), "   ", inner_area.width) {
            frame.render_widget(line, take_top_rows(&mut inner_area, 1));
        }
        let rule = "─".repeat(inner_area.width.into());
        frame.render_widget(Span::styled(rule, BORDER_STYLE), take_top_rows(&mut inner_area, 1));
    }
    reply_queue::with_reply_queue(agent.pane_id, |replies| {
        let queued_replies = replies.queued_replies.iter().rev().map(|text| ("» queued ", text));
        let unsent_replies = [("* draft ", &replies.draft)].into_iter().chain(queued_replies);
        for (label, text) in unsent_replies.filter(|(_, text)| !text.is_empty()) {
            let line =
                Line::from(vec![Span::styled(label, ACCENT_STYLE), to_single_line(text).italic()]);
            frame.render_widget(line, take_bottom_rows(&mut inner_area, 1));
        }
    });
    for (line, row) in
        preview.get_visible_rows(inner_area.as_size()).into_iter().zip(inner_area.rows())
    {
        frame.render_widget(line, row);
    }
    if preview.scroll_offset > 0 {
        let scroll_indicator =
            Line::from(Span::styled(format!(" ↓ {} more ", preview.scroll_offset), ACCENT_STYLE));
        frame.render_widget(
            scroll_indicator.right_aligned(),
            take_bottom_rows(&mut inset_horizontally(area, 2), 1),
        );
    }
}

fn format_title(agent: &AgentRecord, width: u16) -> Line<'_> {
    let mut title = Line::from(vec![
        Span::styled(format!(" {} ", agent.get_status_indicator().0), get_state_style(agent)),
        agent.agent.as_str().bold(),
        Span::styled(format!(" in pane {} ", agent.pane_id), MUTED_STYLE),
    ]);
    let available_width =
        usize::from(width).saturating_sub(title.width() + "╭─ ─╮".chars().count());
    if !agent.message.is_empty() && available_width > 1 {
        let message = cells::fit_to_width(&agent.message, available_width);
        title.push_span(Span::styled(format!("{} ", message.trim_end()), get_state_style(agent)));
    }
    title
}

/// Returns every known property of `agent`, as name and value pairs.
fn format_details(
    agent: &AgentRecord,
    agent_list: &AgentList,
) -> impl Iterator<Item = Line<'static>> {
    let columns = Column::INTERACTIVE_ORDER.into_iter().filter(|column| *column != Column::Message);
    let columns = columns.chain([Column::Tab]);
    let tokens = agent.usage.tokens;
    let extra_fields = [
        ("CACHE READ", cells::format_token_count(tokens.cache_read)),
        ("CACHE WRITE", cells::format_token_count(tokens.cache_write)),
        ("REASONING", cells::format_token_count(tokens.reasoning)),
        ("LAST TURN", agent.outcome.map_or(cells::UNKNOWN_VALUE.into(), cells::format_variant)),
        ("PID", agent.pid.to_string()),
    ];
    columns
        .map(|column| (column.get_heading(), column.format_cell(agent, agent_list)))
        .chain(extra_fields)
        .filter(|(_, value)| value != cells::UNKNOWN_VALUE)
        .map(|(name, value)| vec![Span::styled(name, MUTED_STYLE), " ".into(), value.into()].into())
}

/// Draws a border around `area` and returns the inner area.
fn draw_border(frame: &mut Frame, mut area: Rect, title: Line, style: Style) -> Rect {
    let width = usize::from(area.width.saturating_sub(2));
    let format_edge =
        |[left, middle, right]: [&str; 3]| format!("{left}{}{right}", middle.repeat(width));
    let top_row = take_top_rows(&mut area, 1);
    let bottom_row = take_bottom_rows(&mut area, 1);
    frame.render_widget(Span::styled(format_edge(["╭", "─", "╮"]), style), top_row);
    frame.render_widget(Span::styled(format_edge(["╰", "─", "╯"]), style), bottom_row);
    for row in area.rows() {
        for x in [row.left(), row.right().saturating_sub(1)] {
            frame.render_widget(Span::styled("│", style), Rect { x, width: 1, ..row });
        }
    }
    // A span's style is merged with the cell's, so the title would inherit the border's colour.
    frame.render_widget(reset_base_style(title), inset_horizontally(top_row, 2));
    inset_horizontally(area, 2)
}

fn reset_base_style(line: Line) -> Line {
    let reset_span_style =
        |span: Span<'_>| Span::styled(span.content.into_owned(), Style::reset().patch(span.style));
    line.into_iter().map(reset_span_style).collect()
}
