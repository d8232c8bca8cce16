//! The non-interactive dashboard, which is printed once.

use witty_agent::AgentRecord;
use witty_sdk::{Caller, Report, Result, data};

use crate::agent_list::{AgentList, is_active};
use crate::columns::{self, Column};
use crate::events;
use crate::totals::Totals;

/// The table width when the output is not a terminal. Fits every column and any message.
const UNLIMITED_WIDTH: usize = 1024;

#[data]
#[derive(Default)]
pub struct Snapshot {
    /// The active agents, sorted with those that need input first
    agents: Vec<AgentRecord>,
    /// The other panes that have a resumable conversation
    resumable: Vec<AgentRecord>,
    /// Counts and total usage
    totals: Totals,
    #[serde(skip)]
    table: String,
}

impl Snapshot {
    pub async fn from_current_agents(caller: &Caller) -> Result<Self> {
        let mut agent_list = AgentList::default();
        agent_list.replace_active(events::list_agents(caller).await?);
        agent_list.replace_resumable(events::list_resumable(caller).await?);
        let agents = agent_list.list_visible();
        let totals = Totals::from_records(agent_list.iter());
        let available_width = caller.terminal().map_or(UNLIMITED_WIDTH, |size| size.cols.into());
        let fitted_columns =
            columns::fit_columns(&Column::SNAPSHOT_ORDER, &agent_list, &totals, available_width);
        let format_row = |format_cell: &dyn Fn(Column) -> String| {
            let cells = fitted_columns
                .iter()
                .map(|&(column, width)| column.pad_cell(&format_cell(column), width));
            format!("{}\n", cells.collect::<Vec<_>>().join(columns::GUTTER).trim_end())
        };

        let mut table = totals.format_summary().join(" · ") + "\n";
        if !agents.is_empty() {
            table += &format_row(&|column| column.get_heading().into());
            table.extend(
                agents
                    .iter()
                    .map(|agent| format_row(&|column| column.format_cell(agent, &agent_list))),
            );
            table +=
                &format_row(&|column| column.format_total(&totals, column == fitted_columns[0].0));
        }
        if let Some(description) = totals.describe_resumable() {
            table += &format!("{description}: witty agent resume --all\n");
        }
        let (agents, resumable_agents) = agents.into_iter().cloned().partition(is_active);
        Ok(Self { agents, resumable: resumable_agents, totals, table })
    }
}

impl Report for Snapshot {
    fn text(self) -> String {
        self.table
    }
}
