//! Draws the header (totals and filters) and the footer (errors, input field and key hints).

use ratatui_core::layout::Rect;
use ratatui_core::style::{Style, Stylize};
use ratatui_core::terminal::Frame;
use ratatui_core::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;
use witty_agent::{State, cells};
use witty_sdk::ui::LineEditor;

use super::{
    ACCENT_STYLE, MUTED_STYLE, inset_horizontally, join_fitting, take_bottom_rows, take_top_rows,
    to_single_line, wrap_phrases,
};
use crate::agent_list::{AgentList, SortKey};
use crate::dashboard::{Dashboard, Mode};
use crate::totals::Totals;

pub fn draw_header(frame: &mut Frame, body: &mut Rect, agent_list: &AgentList) {
    let row = inset_horizontally(take_top_rows(body, 1), 1);
    let totals = Totals::from_records(agent_list.iter());
    let [mut agents_text, working_text, input_text, cost_text] = totals.format_summary();
    if totals.agents == 1 {
        agents_text.pop();
    }
    let style_for_count = |count, style| if count > 0 { style } else { MUTED_STYLE };
    let format_summary = |working: String, input: String| {
        let separator = Span::styled(" · ", MUTED_STYLE);

        let mut line = Line::from(vec![
            agents_text.clone().bold(),
            separator.clone(),
            Span::styled(working, style_for_count(totals.working, Style::new().yellow())),
            separator.clone(),
            Span::styled(input, style_for_count(totals.need_input, Style::new().magenta().bold())),
        ]);
        if totals.failed > 0 {
            line.extend([separator.clone(), format!("{} failed", totals.failed).red().bold()]);
        }
        line.extend([
            separator,
            Span::styled(
                cost_text.clone(),
                style_for_count(totals.agents - totals.cost_unknown, Style::new()),
            ),
        ]);
        line
    };
    let mut line = format_summary(working_text, input_text);
    if line.width() > row.width.into() {
        line = format_summary(format!("◐ {}", totals.working), format!("◆ {}", totals.need_input));
    }
    frame.render_widget(&line, row);

    let options = format_list_options(agent_list);
    if line.width() + options.width() < row.width.into() {
        frame.render_widget(options.right_aligned(), row);
        take_top_rows(body, u16::from(body.height > 16));
    } else {
        let needs_row = options.width() > 0 || body.height > 16;
        frame.render_widget(options, inset_horizontally(take_top_rows(body, needs_row.into()), 1));
    }
}

/// Formats the filter, sort key and search query, omitting those that have their default value.
fn format_list_options(agent_list: &AgentList) -> Line<'static> {
    let options = [
        ("filter ", agent_list.filter().map(cells::format_variant)),
        (
            "sort ",
            (agent_list.sort_key != SortKey::State)
                .then(|| cells::format_variant(agent_list.sort_key)),
        ),
        (
            "search ",
            (!agent_list.search_query().is_empty())
                .then(|| to_single_line(agent_list.search_query())),
        ),
    ];
    let active_options = options.into_iter().filter_map(|(name, value)| {
        Some([Span::styled(name, MUTED_STYLE), Span::styled(value?, ACCENT_STYLE), Span::raw("  ")])
    });
    active_options.flatten().collect()
}

pub fn draw_footer(frame: &mut Frame, body: &mut Rect, dashboard: &Dashboard) {
    let mut take_rows = |rows| inset_horizontally(take_bottom_rows(body, rows), 1);
    let hints_area = take_rows(1);
    let hints = get_key_hints(dashboard).iter().enumerate().map(|(index, &(key, description))| {
        let gap = Span::raw(if index == 0 { "" } else { "  " });
        Line::from(vec![
            gap,
            Span::styled(key, ACCENT_STYLE),
            " ".into(),
            Span::styled(description, MUTED_STYLE),
        ])
    });
    frame.render_widget(join_fitting(hints, hints_area.width), hints_area);

    match &dashboard.mode {
        Mode::Browse if dashboard.is_resuming => {
            frame.render_widget("Resuming…".yellow(), take_rows(1))
        }
        Mode::Browse => {
            if let Some(description) =
                Totals::from_records(dashboard.agent_list.iter()).describe_resumable()
            {
                let key = Span::styled("R", ACCENT_STYLE.bold());
                let spans = [key, " resumes all: ".into(), description.yellow()];
                frame.render_widget(Line::from_iter(spans), take_rows(1));
            }
        }
        Mode::Search(editor) => draw_input_field(frame, take_rows(1), "/", editor),
        Mode::Reply(draft) => {
            draw_input_field(
                frame,
                take_rows(1),
                &format!("to {} ❯ ", draft.agent.pane_id),
                &draft.editor,
            );
        }
        Mode::Answer(dialog) => {
            let text = format!("Your keys go to pane {}", dialog.agent.pane_id);
            frame.render_widget(text.magenta().bold(), take_rows(1));
        }
        Mode::Close(agent) => {
            let text = format!("Close pane {} and end {}?", agent.pane_id, agent.agent);
            frame.render_widget(text.red().bold(), take_rows(1));
        }
        Mode::InputBlocked(reason) => frame.render_widget(reason.as_str().yellow(), take_rows(1)),
    }

    let watch_error =
        dashboard.watch_error.as_ref().map(|error| format!("Out of date: {}", error.message));
    if let Some(message) = dashboard.error_message.as_ref().or(watch_error.as_ref()) {
        let lines = wrap_phrases(message.split_whitespace().map(Line::raw), " ", hints_area.width);
        let area = take_rows(lines.len().min(3) as u16);
        for (line, row) in lines.into_iter().zip(area.rows()) {
            frame.render_widget(line.red(), row);
        }
    }
}

/// Returns the keys of the current mode, most useful first, because the list is truncated to fit.
fn get_key_hints(dashboard: &Dashboard) -> &'static [(&'static str, &'static str)] {
    let state = dashboard.agent_list.get_selected().map(|agent| agent.state);
    match dashboard.mode {
        Mode::Browse => &[
            ("i", "reply"),
            ("enter", "jump"),
            ("q", "quit"),
            ("/", "search"),
            ("f", "filter"),
            ("s", "sort"),
            ("tab", "details"),
            ("x", "close"),
            ("z", "zoom"),
            ("j/k", "select"),
            ("^u/^d", "scroll"),
        ],
        Mode::Search(_) => &[("enter", "keep"), ("esc", "clear"), ("↑↓", "select")],
        Mode::Close(_) => &[("y", "close"), ("n", "keep")],
        Mode::Reply(_) if state == Some(State::Working) => {
            &[("enter", "queue"), ("esc", "back"), ("^j", "new line")]
        }
        Mode::Reply(_) => &[("enter", "send"), ("esc", "back"), ("^j", "new line")],
        Mode::Answer(_) => &[("^c", "back"), ("1-9 ↑↓ enter esc", "answer"), ("^u/^d", "scroll")],
        Mode::InputBlocked(_) => &[("esc", "back")],
    }
}

/// Draws the editor's text, scrolled horizontally so that the cursor is visible.
fn draw_input_field(frame: &mut Frame, row: Rect, label: &str, editor: &LineEditor) {
    let text_before = to_single_line(&editor.before_cursor);
    let mut cursor = label.width();
    let fits_in_row = |(_, grapheme): &(usize, &str)| {
        let is_within_row = cursor + grapheme.width() < row.width.into();
        cursor += if is_within_row { grapheme.width() } else { 0 };
        is_within_row
    };
    let first_grapheme = text_before.grapheme_indices(true).rev().take_while(fits_in_row).last();
    let visible_text = first_grapheme.map_or("", |(start, _)| &text_before[start..]);
    let spans = [
        Span::styled(label, ACCENT_STYLE.bold()),
        visible_text.into(),
        to_single_line(&editor.after_cursor).into(),
    ];
    frame.render_widget(Line::from_iter(spans), row);
    if row.height > 0 && cursor < row.width.into() {
        frame.set_cursor_position((row.x + cursor as u16, row.y));
    }
}
