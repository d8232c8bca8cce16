//! The agent list: filtering, sorting and selection.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use witty_agent::{AgentRecord, State};
use witty_sdk::{PaneId, SessionId, clock, data, layout};

#[data]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SortKey {
    #[default]
    State,
    Cost,
    Tokens,
    Ctx,
    Session,
}

impl SortKey {
    pub fn get_next_key(self) -> Self {
        match self {
            Self::State => Self::Cost,
            Self::Cost => Self::Tokens,
            Self::Tokens => Self::Ctx,
            Self::Ctx => Self::Session,
            Self::Session => Self::State,
        }
    }

    /// Compares two records. Numeric keys sort in descending order, with unknown values last.
    fn compare_records(self, a: &AgentRecord, b: &AgentRecord) -> Ordering {
        let get_cost = |agent: &AgentRecord| agent.usage.cost_usd.unwrap_or(-1.0);
        let get_rank = |agent: &AgentRecord| {
            if agent.needs_attention() {
                (State::Input, false)
            } else {
                (agent.state, !(agent.unseen || agent.was_in_turn))
            }
        };
        let order = match self {
            Self::State => get_rank(a).cmp(&get_rank(b)),
            Self::Cost => get_cost(b).total_cmp(&get_cost(a)),
            Self::Tokens => b.usage.tokens.total().cmp(&a.usage.tokens.total()),
            Self::Ctx => b.usage.context_used.cmp(&a.usage.context_used),
            Self::Session => Ordering::Equal,
        };
        order.then((a.session, a.pane_id).cmp(&(b.session, b.pane_id)))
    }
}

/// Returns whether `agent` is running, or has crashed and has not been viewed since.
pub fn is_active(agent: &AgentRecord) -> bool {
    agent.state != State::None || agent.needs_attention()
}

#[derive(Default)]
pub struct AgentList {
    /// The active agents, and the other panes that have a resumable conversation.
    agents: BTreeMap<PaneId, AgentRecord>,
    sessions: BTreeMap<SessionId, String>,
    /// The Unix time of the last refresh, in milliseconds.
    pub refreshed_at_ms: u64,
    pub sort_key: SortKey,
    filter: Option<State>,
    search_query: String,
    /// The selected agent's pane. Changes only on user input, so that no key goes to another agent.
    selected_pane: Option<PaneId>,
    /// The row index of the selected agent when it was removed from the list.
    removed_row_index: Option<usize>,
}

impl AgentList {
    /// Replaces the active agents.
    pub fn replace_active(&mut self, agents: Vec<AgentRecord>) {
        let is_present = |old: &AgentRecord| agents.iter().any(|new| new.pid == old.pid);
        if self.get_selected().is_some_and(|agent| is_active(agent) && !is_present(agent)) {
            self.clear_removed_selection();
        }
        self.agents.retain(|_, agent| !is_active(agent));
        self.agents.extend(agents.into_iter().map(|agent| (agent.pane_id, agent)));
        self.refresh();
        self.select_initial_row();
    }

    /// Replaces the resumable panes that have no active agent.
    pub fn replace_resumable(&mut self, records: Vec<AgentRecord>) {
        let is_kept = |old: &AgentRecord| {
            is_active(old) || records.iter().any(|new| new.pane_id == old.pane_id)
        };
        if self.get_selected().is_some_and(|agent| !is_kept(agent)) {
            self.clear_removed_selection();
        }
        self.agents.retain(|_, agent| is_kept(agent));
        for record in records {
            if !self.get(record.pane_id).is_some_and(is_active) {
                self.agents.insert(record.pane_id, record);
            }
        }
        self.refresh();
        self.select_initial_row();
    }

    pub fn update_agent(&mut self, agent: AgentRecord) {
        if !is_active(&agent) && !agent.resumable {
            if self.selected_pane == Some(agent.pane_id) {
                self.clear_removed_selection();
            }
            self.agents.remove(&agent.pane_id);
            return;
        }
        let is_session_new = !self.sessions.contains_key(&agent.session);
        self.agents.insert(agent.pane_id, agent);
        if is_session_new {
            self.refresh();
        }
        self.select_initial_row();
    }

    /// Updates the data that has no change event: the time, names, and the location of each pane.
    pub fn refresh(&mut self) {
        self.refreshed_at_ms = clock::now().as_millis() as u64;
        for session in layout::sessions().unwrap_or_default() {
            for tab in &session.tabs {
                for pane in &tab.panes {
                    if let Some(agent) = self.agents.get_mut(&pane.id) {
                        agent.session = session.id;
                        agent.tab_name = tab.title.clone();
                    }
                }
            }
            self.sessions.insert(session.id, session.name);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &AgentRecord> {
        self.agents.values()
    }

    pub fn get(&self, pane: PaneId) -> Option<&AgentRecord> {
        self.agents.get(&pane)
    }

    pub fn get_session_name(&self, agent: &AgentRecord) -> String {
        self.sessions.get(&agent.session).cloned().unwrap_or_else(|| agent.session.to_string())
    }

    /// Returns the matching agents in sort order, and the selected agent even if it does not match.
    pub fn list_visible(&self) -> Vec<&AgentRecord> {
        let is_visible = |agent: &&AgentRecord| {
            self.selected_pane == Some(agent.pane_id) || self.matches_filters(agent)
        };
        let mut visible_agents: Vec<_> = self.iter().filter(is_visible).collect();
        visible_agents.sort_unstable_by(|a, b| self.sort_key.compare_records(a, b));
        visible_agents
    }

    fn matches_filters(&self, agent: &AgentRecord) -> bool {
        let contains_word = |word: &str| {
            let AgentRecord { pane_id, tab_name, agent: kind, message, usage, .. } = agent;
            let session = self.get_session_name(agent);
            let model = usage.model.as_deref().unwrap_or("");
            let name = agent.name.as_deref().unwrap_or("");
            let text = format!("{session} {tab_name} {name} {pane_id} {kind} {model} {message}");
            text.to_lowercase().contains(&word.to_lowercase())
        };
        let matches_state = self.filter.is_none_or(|state| {
            state == agent.state || state == State::Input && agent.needs_attention()
        });
        matches_state && self.search_query.split_whitespace().all(contains_word)
    }

    pub fn filter(&self) -> Option<State> {
        self.filter
    }

    pub fn cycle_filter(&mut self) {
        self.filter = match self.filter {
            None => Some(State::Input),
            Some(State::Input) => Some(State::Working),
            Some(State::Working) => Some(State::Idle),
            Some(_) => None,
        };
        self.select_matching_row();
    }

    pub fn search_query(&self) -> &str {
        &self.search_query
    }

    pub fn set_search(&mut self, query: String) {
        self.search_query = query;
        self.select_matching_row();
    }

    pub fn get_selected(&self) -> Option<&AgentRecord> {
        self.get(self.selected_pane?)
    }

    pub fn get_selected_index(&self) -> Option<usize> {
        self.list_visible().iter().position(|agent| Some(agent.pane_id) == self.selected_pane)
    }

    pub fn select_pane(&mut self, pane: PaneId) {
        if self.agents.contains_key(&pane) {
            self.selected_pane = Some(pane);
        }
    }

    /// Moves the selection down by `rows`, clamped to the list.
    pub fn move_selection(&mut self, rows: isize) {
        let index = match self.get_selected_index() {
            Some(index) => index.saturating_add_signed(rows),
            // The row below the removed row has moved up to `removed_row_index`.
            None => self
                .removed_row_index
                .unwrap_or(0)
                .saturating_add_signed(rows - isize::from(rows > 0)),
        };
        let visible_agents = self.list_visible();
        self.selected_pane =
            visible_agents.get(index).or(visible_agents.last()).map(|agent| agent.pane_id);
    }

    fn clear_removed_selection(&mut self) {
        self.removed_row_index = self.get_selected_index();
        self.selected_pane = None;
    }

    fn select_initial_row(&mut self) {
        if self.selected_pane.is_none() && self.removed_row_index.is_none() {
            self.move_selection(0);
        }
    }

    fn select_matching_row(&mut self) {
        if !self.get_selected().is_some_and(|agent| self.matches_filters(agent)) {
            self.selected_pane = None;
            self.removed_row_index = None;
            self.move_selection(0);
        }
    }
}
