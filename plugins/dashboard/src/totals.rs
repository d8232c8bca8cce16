//! Aggregate counts and usage of a set of agents.

use witty_agent::{AgentRecord, State, Usage, cells};
use witty_sdk::data;

use crate::agent_list::is_active;

#[data]
#[derive(Default)]
pub struct Totals {
    /// The number of agents
    pub agents: u32,
    /// The number of agents that are working
    pub working: u32,
    /// The number of agents that need input
    pub need_input: u32,
    /// The number of agents that failed or crashed and have not been viewed since
    pub failed: u32,
    /// The number of panes with a resumable conversation
    pub resumable: u32,
    /// The number of resumable conversations that were interrupted mid-turn
    pub resumable_in_turn: u32,
    /// The number of agents with unknown cost, which the total excludes
    pub cost_unknown: u32,
    /// Total tokens and cost. A field is omitted if it is unknown for every agent
    pub usage: Usage,
}

impl Totals {
    pub fn from_records<'a>(agents: impl IntoIterator<Item = &'a AgentRecord>) -> Self {
        let mut totals = Self::default();
        for agent @ AgentRecord { state, usage, .. } in agents {
            totals.resumable += u32::from(agent.resumable);
            totals.resumable_in_turn += u32::from(agent.resumable && agent.was_in_turn);
            if !is_active(agent) {
                continue;
            }
            totals.failed += u32::from(agent.has_failed() && agent.unseen);
            totals.agents += 1;
            totals.working += u32::from(*state == State::Working);
            totals.need_input += u32::from(*state == State::Input);
            totals.cost_unknown += u32::from(usage.cost_usd.is_none());
            let sum = &mut totals.usage;
            sum.tokens = sum.tokens.saturating_add(usage.tokens);
            if let Some(cost) = usage.cost_usd {
                *sum.cost_usd.get_or_insert(0.0) += cost;
                sum.cost_is_estimate = sum.cost_is_estimate.max(usage.cost_is_estimate);
            }
        }
        totals
    }

    /// Returns a text such as `3 conversations can be resumed, 1 mid-turn`, or `None` for zero.
    pub fn describe_resumable(&self) -> Option<String> {
        let text = match self.resumable {
            0 => return None,
            1 => "1 conversation can be resumed".into(),
            count => format!("{count} conversations can be resumed"),
        };
        Some(match self.resumable_in_turn {
            0 => text,
            count => format!("{text}, {count} mid-turn"),
        })
    }

    pub fn format_summary(&self) -> [String; 4] {
        [
            format!("{} agents", self.agents),
            format!("{} working", self.working),
            format!("{} need input", self.need_input),
            self.usage.cost_usd.map_or("cost unknown".into(), |_| cells::format_cost(&self.usage)),
        ]
    }
}
