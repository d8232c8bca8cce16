//! The plain-text table of `list agents` and `watch agents`.

use witty_agent::{AgentRecord, cells};
use witty_sdk::Caller;
use witty_sdk::text::escape_line;

const COLUMN_SEPARATOR: &str = "  ";
const MAX_CELL_WIDTH: usize = 24;
/// The width that is reserved for a message before other columns are fitted.
const MESSAGE_WIDTH: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Pane,
    Session,
    State,
    Model,
    Input,
    Output,
    Context,
    Cost,
    Agent,
    Name,
    Message,
}

use Column::*;

/// Each column, its heading, and its width in a stream, whose rows cannot be measured in advance.
/// The first eight keep the order of 0.1.0, for scripts that count fields.
const COLUMNS: [(Column, &str, usize); 11] = [
    (Pane, "PANE", 4),
    (Session, "SESSION", 7),
    (State, "STATE", 7),
    (Model, "MODEL", 18),
    (Input, "IN", 5),
    (Output, "OUT", 5),
    (Context, "CTX", 9),
    (Cost, "COST", 7),
    (Agent, "AGENT", 8),
    (Name, "NAME", 16),
    (Message, "MESSAGE", MESSAGE_WIDTH),
];
/// The columns that a narrow terminal omits, in order.
const OPTIONAL_COLUMNS: [Column; 6] = [Output, Input, Context, Model, Session, Cost];

impl Column {
    fn format_cell(self, record: &AgentRecord) -> String {
        let usage = &record.usage;
        let text = match self {
            Pane => record.pane_id.to_string(),
            Session => record.session.to_string(),
            State => cells::format_state(record),
            Model => usage.model.as_deref().unwrap_or(cells::UNKNOWN_VALUE).into(),
            Input => cells::format_token_count(usage.tokens.input),
            Output => cells::format_token_count(usage.tokens.output),
            Context => cells::format_context(usage),
            Cost => cells::format_cost(usage),
            Agent => record.agent.clone(),
            Name => record.name.as_deref().unwrap_or(cells::UNKNOWN_VALUE).into(),
            Message => record.message.clone(),
        };
        escape_line(&text).to_string()
    }

    fn pad_cell(self, text: &str, width: usize) -> String {
        match self {
            Pane | Session | State => format!("{text:width$}"),
            Input | Output | Context | Cost => format!("{text:>width$}"),
            Model | Agent | Name | Message => cells::fit_to_width(text, width),
        }
    }
}

/// The columns to print, each with its heading and width.
#[derive(Clone)]
pub struct TableLayout {
    columns: Vec<(Column, &'static str, usize)>,
    is_colored: bool,
}

impl TableLayout {
    /// Fits the columns to `records`, or to typical values without them, and to the terminal of
    /// `caller`. Output to a pipe has every column.
    pub fn new(caller: &Caller, records: Option<&[AgentRecord]>) -> Self {
        let mut columns = Vec::from(COLUMNS);
        if let Some(records) = records {
            for (column, heading, width) in &mut columns {
                let widths =
                    records.iter().map(|record| cells::measure_width(&column.format_cell(record)));
                let max_width = if *column == Message { MESSAGE_WIDTH } else { MAX_CELL_WIDTH };
                *width = widths.fold(heading.len(), usize::max).min(max_width);
            }
        }
        let mut layout = Self { columns, is_colored: caller.wants_color() };
        // A record's message has at most 256 characters, each up to two columns wide.
        let mut message_width = 512;
        if let Some(terminal_width) = caller.terminal().map(|size| usize::from(size.cols)) {
            for optional_column in OPTIONAL_COLUMNS {
                if layout.measure_width() > terminal_width {
                    layout.columns.retain(|&(column, ..)| column != optional_column);
                }
            }
            let reserved_width = layout.columns.last().map_or(0, |&(.., width)| width);
            let remaining_width =
                (terminal_width + reserved_width).saturating_sub(layout.measure_width());
            message_width = remaining_width.max("MESSAGE".len());
        }
        if let Some((.., width)) = layout.columns.last_mut() {
            *width = message_width;
        }
        layout
    }

    fn measure_width(&self) -> usize {
        let cell_widths = self.columns.iter().map(|(.., width)| width + COLUMN_SEPARATOR.len());
        cell_widths.sum::<usize>() - COLUMN_SEPARATOR.len() + if self.is_colored { 2 } else { 0 }
    }

    pub fn format_heading(&self) -> String {
        self.format_line(if self.is_colored { "  " } else { "" }, |_, heading| heading.into())
    }

    pub fn format_row(&self, record: &AgentRecord) -> String {
        let (glyph, color) = record.get_status_indicator();
        let indicator = format!("\x1b[38;5;{color}m{glyph}\x1b[0m ");
        let prefix = if self.is_colored { &indicator } else { "" };
        self.format_line(prefix, |column, _| column.format_cell(record))
    }

    fn format_line(&self, prefix: &str, get_text: impl Fn(Column, &str) -> String) -> String {
        let cells = self
            .columns
            .iter()
            .map(|&(column, heading, width)| column.pad_cell(&get_text(column, heading), width));
        format!("{prefix}{}\n", Vec::from_iter(cells).join(COLUMN_SEPARATOR).trim_end())
    }
}
