//! The `list agents` and `watch agents` commands.

use serde::Serialize;
use witty_agent::AgentRecord;
use witty_sdk::output::Output;
use witty_sdk::schema::{HasSchema, Schema};
use witty_sdk::{Call, PaneId, Report, Result, SessionId, command, layout, params};

use super::table::TableLayout;
use crate::tracker::with_tracker;

#[params]
pub struct SelectionOptions {
    /// Only the agent in this pane: its id or name
    #[param(short = 'p', value_name = "ID")]
    pane: Option<String>,
    /// The agents of every session, not only the current one
    all: bool,
}

enum Filter {
    All,
    Session(SessionId),
    Pane(PaneId),
}

impl SelectionOptions {
    fn build_filter(&self, call: &Call) -> Result<Filter> {
        if let Some(pane) = self.pane.as_deref().filter(|pane| *pane != "0") {
            return Ok(Filter::Pane(layout::find_pane(&call.caller, Some(pane))?));
        }
        let current_pane = layout::get_current_pane(&call.caller)?.filter(|_| !self.all);
        let location =
            current_pane.map(layout::describe_pane).transpose()?.and_then(|details| details.place);
        Ok(location.map_or(Filter::All, |(session, _)| Filter::Session(session)))
    }
}

impl Filter {
    fn matches_record(&self, record: &AgentRecord) -> bool {
        match *self {
            Self::All => true,
            Self::Session(session) => record.session == session,
            Self::Pane(pane) => record.pane_id == pane,
        }
    }
}

/// A record or a list of records, with the column layout of the plain-text form.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Table<T> {
    rows: T,
    #[serde(skip)]
    layout: TableLayout,
}

impl<T: HasSchema> HasSchema for Table<T> {
    const SCHEMA: Schema = T::SCHEMA;
}

impl Report for Table<AgentRecord> {
    fn text(self) -> String {
        self.layout.format_row(&self.rows)
    }
}

impl Report for Table<Vec<AgentRecord>> {
    fn text(mut self) -> String {
        self.rows.sort_by_key(|record| !record.needs_attention());
        let rows = self.rows.iter().map(|record| self.layout.format_row(record));
        std::iter::once(self.layout.format_heading()).chain(rows).collect()
    }
}

/// List the agents, with their states, token usage and cost.
#[command("list agents", effect = reads, waits)]
pub async fn list(
    call: &Call,
    #[param(group)] selection: SelectionOptions,
    /// Instead, list the panes in any session that have a conversation to resume
    resumable: bool,
) -> Result<Table<Vec<AgentRecord>>> {
    super::wait_for_adapters().await?;
    let filter =
        SelectionOptions { all: selection.all || resumable, ..selection }.build_filter(call)?;
    let mut rows = with_tracker(|tracker| {
        if let Filter::Pane(pane) = filter {
            tracker.refresh_agent(pane);
        }
        if resumable { tracker.list_resumable() } else { tracker.list_records() }
    });
    rows.retain(|record| filter.matches_record(record));
    Ok(Table { layout: TableLayout::new(&call.caller, Some(&rows)), rows })
}

/// Print each agent's record, and then every change to a record, until interrupted.
///
/// No change is skipped, however brief. An agent that exits has the state `none`.
#[command("watch agents", effect = reads, waits, human)]
pub async fn watch(
    call: &Call,
    #[param(group)] selection: SelectionOptions,
) -> Result<Table<AgentRecord>> {
    super::wait_for_adapters().await?;
    let filter = selection.build_filter(call)?;
    let layout = TableLayout::new(&call.caller, None);
    let (initial_records, mut changes) =
        with_tracker(|tracker| (tracker.list_records(), tracker.subscribe()));
    if call.formats.contains(witty_sdk::output::ResultFormats::PLAIN) {
        call.emit(&Output::Text(layout.format_heading().into())).await?;
    }
    let mut initial_records = initial_records.into_iter();
    loop {
        let rows = match initial_records.next() {
            Some(record) => record,
            None => AgentRecord::clone(&*changes.next().await?),
        };
        if filter.matches_record(&rows) {
            call.emit_item(Table { rows, layout: layout.clone() }).await?;
        }
    }
}
