//! The table's columns, and the selection of those that fit the available width.

use unicode_width::UnicodeWidthStr;
use witty_agent::{AgentRecord, Usage, cells};

use crate::agent_list::{AgentList, is_active};
use crate::totals::Totals;

pub const GUTTER: &str = "  ";
/// The maximum preferred width of a column. The constants below are widths in a narrow table.
const MAX_COLUMN_WIDTH: usize = 24;
const NARROW_NAME_WIDTH: usize = 10;
const NARROW_AGENT_NAME_WIDTH: usize = 18;
const NARROW_MESSAGE_WIDTH: usize = 20;
/// The model column's narrow width. Larger than the others, because model names differ in suffix.
const NARROW_MODEL_WIDTH: usize = 17;

/// A table column, in order of priority: a narrow table drops the last variants first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Column {
    Pane,
    State,
    Name,
    Agent,
    Cost,
    Elapsed,
    Message,
    Session,
    Model,
    Context,
    Input,
    Output,
    Tab,
}

use Column::*;

impl Column {
    pub const SNAPSHOT_ORDER: [Self; 13] = [
        Session, Tab, Pane, Model, State, Elapsed, Input, Output, Context, Cost, Agent, Name,
        Message,
    ];
    pub const INTERACTIVE_ORDER: [Self; 12] =
        [Session, Name, Pane, Agent, Model, State, Elapsed, Input, Output, Context, Cost, Message];

    pub fn get_heading(self) -> &'static str {
        match self {
            Session => "SESSION",
            Tab => "TAB",
            Name => "NAME",
            Pane => "PANE",
            Agent => "AGENT",
            Model => "MODEL",
            State => "STATE",
            Elapsed => "ELAPSED",
            Input => "IN",
            Output => "OUT",
            Context => "CTX",
            Cost => "COST",
            Message => "MESSAGE",
        }
    }

    pub fn format_cell(self, agent: &AgentRecord, agent_list: &AgentList) -> String {
        let text = match self {
            Session => agent_list.get_session_name(agent),
            Tab => agent.tab_name.clone(),
            Name => agent.name.as_ref().unwrap_or(&agent.tab_name).clone(),
            Pane => agent.pane_id.to_string(),
            Agent => agent.agent.clone(),
            Model => agent.usage.model.as_deref().unwrap_or(cells::UNKNOWN_VALUE).into(),
            State => cells::format_state(agent),
            Elapsed if !is_active(agent) => cells::UNKNOWN_VALUE.into(),
            Elapsed => {
                format_elapsed(agent_list.refreshed_at_ms.saturating_sub(agent.since) / 1000)
            }
            Context => cells::format_context(&agent.usage),
            Message => agent.message.clone(),
            Input | Output | Cost => self.format_usage(&agent.usage),
        };
        text.replace(char::is_control, " ")
    }

    /// Returns this column's cell in the totals row. The first column holds the row's label.
    pub fn format_total(self, totals: &Totals, is_first: bool) -> String {
        match self {
            _ if is_first => "TOTAL".into(),
            Message if (1..totals.agents).contains(&totals.cost_unknown) => {
                format!("{} of unknown cost", totals.cost_unknown)
            }
            _ => self.format_usage(&totals.usage),
        }
    }

    fn format_usage(self, usage: &Usage) -> String {
        match self {
            Input => cells::format_token_count(usage.tokens.input),
            Output => cells::format_token_count(usage.tokens.output),
            Cost => cells::format_cost(usage),
            _ => String::new(),
        }
    }

    pub fn pad_cell(self, text: &str, width: usize) -> String {
        let fitted_text = cells::fit_to_width(text, width);
        match self {
            Elapsed | Input | Output | Context | Cost => {
                format!("{:>width$}", fitted_text.trim_end())
            }
            _ => fitted_text,
        }
    }

    /// Returns a width that fits the usual values, so that columns do not shift when values change.
    fn get_min_width(self) -> usize {
        match self {
            State => "working".len(),
            Name | Tab | Input | Output | Cost => "TOTAL".len(),
            Message => MAX_COLUMN_WIDTH,
            _ => self.get_heading().len(),
        }
    }
}

/// Returns the subset of `columns` that fits in `available_width`, with each column's width.
pub fn fit_columns(
    columns: &[Column],
    agent_list: &AgentList,
    totals: &Totals,
    available_width: usize,
) -> Vec<(Column, usize)> {
    let preferred_width = |column: Column| {
        let cells = agent_list.iter().map(|agent| column.format_cell(agent, agent_list));
        let widths = cells.chain([column.format_total(totals, false)]).map(|text| text.width());
        widths.fold(column.get_min_width(), usize::max).min(MAX_COLUMN_WIDTH)
    };
    let narrow_width = |column| match column {
        Session | Tab | Agent => preferred_width(column).min(NARROW_NAME_WIDTH),
        Name => preferred_width(column).min(NARROW_AGENT_NAME_WIDTH),
        Message => NARROW_MESSAGE_WIDTH,
        Model => preferred_width(column).min(NARROW_MODEL_WIDTH),
        _ => preferred_width(column),
    };
    let total_width = |fitted: &[(Column, usize)]| {
        fitted.iter().map(|(_, width)| width + GUTTER.len()).sum::<usize>() - GUTTER.len()
    };

    let mut fitted_columns: Vec<_> =
        columns.iter().map(|&column| (column, narrow_width(column))).collect();
    let mut by_priority = fitted_columns.clone();
    by_priority.sort_unstable();
    let mut chosen_columns = Vec::new();
    for entry in by_priority {
        chosen_columns.push(entry);
        if chosen_columns.len() > 1 && total_width(&chosen_columns) > available_width {
            chosen_columns.pop();
        }
    }
    fitted_columns.retain(|entry| chosen_columns.contains(entry));
    // Distribute the unused width among the narrowed columns; the message gets the remainder.
    let mut unused_width = available_width.saturating_sub(total_width(&fitted_columns));
    let mut deficits: Vec<_> = fitted_columns
        .iter_mut()
        .map(|(column, width)| (preferred_width(*column) - *width, width))
        .collect();
    deficits.sort_unstable_by_key(|&(deficit, _)| std::cmp::Reverse(deficit));
    while let Some((deficit, width)) = deficits.pop() {
        let extra_width = deficit.min(unused_width / (deficits.len() + 1));
        *width += extra_width;
        unused_width -= extra_width;
    }
    if let Some((Message, width)) = fitted_columns.last_mut() {
        *width += unused_width;
    }
    fitted_columns
}

/// Formats a duration as `42s`, `3m07s`, `2h05m` or `1d03h`.
fn format_elapsed(seconds: u64) -> String {
    let minutes = seconds / 60;
    let hours = seconds / 3600;
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{minutes}m{:02}s", seconds % 60),
        3600..86_400 => format!("{hours}h{:02}m", minutes % 60),
        _ => format!("{}d{:02}h", hours / 24, hours % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_low_priority_columns_to_fit_width() {
        let list_headings = |width| {
            let columns = [Session, Pane, State, Message];
            let fitted_columns =
                fit_columns(&columns, &AgentList::default(), &Totals::default(), width);
            Vec::from_iter(fitted_columns.into_iter().map(|(column, _)| column.get_heading()))
        };
        assert_eq!(list_headings(44), ["SESSION", "PANE", "STATE", "MESSAGE"]);
        assert_eq!(list_headings(43), ["PANE", "STATE", "MESSAGE"]);
        assert_eq!(list_headings(0), ["PANE"]);
    }

    #[test]
    fn formats_elapsed_time_at_unit_boundaries() {
        let actual = [59, 60, 3599, 3600, 86_400].map(format_elapsed);
        assert_eq!(actual, ["59s", "1m00s", "59m59s", "1h00m", "1d00h"]);
    }
}
