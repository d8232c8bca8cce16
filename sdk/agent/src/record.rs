//! The agent record that commands print and topics carry.

use witty_sdk::{PaneId, SessionId, data};

use crate::Tokens;

/// An agent's state, ordered from most to least urgent.
#[data]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// Blocked on a permission dialog, a question, or a screen that no rule recognizes.
    Input,
    /// Starting, or in a turn.
    Working,
    /// Ready for a prompt.
    Idle,
    /// Exited.
    None,
}

/// The outcome of a turn.
#[data]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The agent completed the turn.
    Done,
    /// The model was unreachable, or rejected the request.
    Failed,
    /// The user interrupted the turn, or denied a permission.
    Interrupted,
}

/// The signal that determined an agent's state.
#[data]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSource {
    /// The agent's own OSC 7501 report.
    Osc7501,
    /// An OSC 7337 report, in Attyx's format.
    Osc7337,
    /// `agent report`.
    Report,
    /// One of the agent's hooks.
    Hook,
    /// The pane's title or screen.
    Screen,
    /// A key press.
    Keys,
    /// The existence of the process, with no other signal.
    Process,
}

/// The usage of a conversation, subagents included. Unknown values are omitted.
#[data]
#[derive(Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct Usage {
    /// The token counts of all requests
    #[serde(flatten)]
    pub tokens: Tokens,
    /// The total tokens of the last request and its response
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_used: Option<u64>,
    /// The size of the model's context window, in tokens
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_max: Option<u64>,
    /// The cost in US dollars
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// True if the cost comes from a price table, and not from the agent
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_is_estimate: Option<bool>,
    /// The model of the last request
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The path of the agent's transcript
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<String>,
}

/// A snapshot of one agent.
#[data]
#[derive(Clone, Debug, PartialEq)]
pub struct AgentRecord {
    /// The agent's pane
    pub pane_id: PaneId,
    /// The focused pane of the agent's tab
    pub tab_id: PaneId,
    /// The title of the agent's tab
    pub tab_name: String,
    /// The agent's session
    pub session: SessionId,
    /// The agent's process id
    pub pid: u32,
    /// The agent's state
    pub state: State,
    /// A one-line status message, which may be empty
    pub message: String,
    /// The usage of the conversation
    pub usage: Usage,
    /// The kind of agent
    pub agent: String,
    /// The signal that determined the state
    pub source: StateSource,
    /// The time of the last state change, in milliseconds since the Unix epoch
    pub since: u64,
    /// True if the agent has finished a turn or crashed since its pane was last viewed
    pub unseen: bool,
    /// The outcome of the last turn, while idle. With the state `none`, `failed` means a crash
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Ending>,
    /// The agent's own id for the conversation
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The name of the agent's pane
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// True if the agent has exited, and `agent resume` can resume its conversation
    #[serde(default)]
    pub resumable: bool,
    /// True if a turn was in progress when the agent or the server exited
    #[serde(default)]
    pub was_in_turn: bool,
}

impl AgentRecord {
    /// Returns whether the process exited abnormally. `message` has the cause.
    pub fn has_crashed(&self) -> bool {
        (self.state, self.outcome) == (State::None, Some(Ending::Failed))
    }

    /// Returns whether the last turn ended with an error, or the process crashed.
    pub fn has_failed(&self) -> bool {
        self.state >= State::Idle && self.outcome == Some(Ending::Failed)
    }

    /// Returns whether the agent is blocked on input, or has a failure that has not been viewed.
    pub fn needs_attention(&self) -> bool {
        self.state == State::Input || self.has_failed() && self.unseen
    }

    /// Returns the status symbol and its palette index. Symbols differ in shape as well as colour.
    pub fn get_status_indicator(&self) -> (&'static str, u8) {
        match (self.state, self.outcome) {
            (State::Input, _) => ("◆", 5),
            (State::Working, _) => ("◐", 3),
            (State::Idle | State::None, Some(Ending::Failed)) => ("✗", 1),
            (State::Idle, _) if self.unseen => ("●", 2),
            (State::Idle, _) => ("○", 2),
            (State::None, _) if self.resumable => ("↻", if self.was_in_turn { 3 } else { 4 }),
            (State::None, _) => ("·", 8),
        }
    }
}
