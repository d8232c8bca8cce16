//! The outcome of a wait for an agent, and its exit code.

use witty_agent::{AgentRecord, Ending, State};
use witty_sdk::data;
use witty_sdk::output::Outcome;

/// The outcome of a wait, ordered from best to worst.
#[data]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitOutcome {
    Done,
    NeedsInput,
    Timeout,
    NoReply,
    NoTurn,
    Ended,
    Interrupted,
    Failed,
}

impl WaitOutcome {
    /// Returns the outcome of a wait that stopped while the agent had `record`.
    pub fn from_record(record: &AgentRecord) -> Self {
        match (record.state, record.outcome) {
            (State::Input, _) => Self::NeedsInput,
            (State::Working, _) => Self::Timeout,
            (State::None, _) => Self::Ended,
            (State::Idle, Some(Ending::Failed)) => Self::Failed,
            (State::Idle, Some(Ending::Interrupted)) => Self::Interrupted,
            (State::Idle, _) => Self::Done,
        }
    }

    pub fn to_exit_code(self) -> u8 {
        let outcome = match self {
            Self::Done => Outcome::Done,
            Self::NeedsInput => Outcome::NeedsInput,
            Self::Timeout => Outcome::TimedOut,
            Self::NoReply | Self::NoTurn | Self::Ended => Outcome::Ended,
            Self::Interrupted | Self::Failed => Outcome::Failed,
        };
        outcome as u8
    }
}
