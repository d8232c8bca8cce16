//! The protocol between witty's agent plugins, and the framework for writing an adapter.
//!
//! The `agents` plugin detects each agent's state and has no vendor-specific code. An adapter
//! supplies one agent's detection rules, hook events and transcript data, over the topics in
//! [`protocol`]. To write one, implement [`adapter::Adapter`].
//!
//! Adapters written for 0.1.0 must keep building, so that trait and the items that it needs keep
//! their names: [`protocol::Told`] is a state report, [`adapter::Clues`] are hints for finding a
//! transcript, and [`adapter::Ledger`] is a transcript's summary.

pub mod adapter;
pub mod cells;
mod program;
pub mod protocol;
mod record;
mod tokens;

pub use program::arguments_of;
pub use record::{AgentRecord, Ending, State, StateSource, Usage};
pub use tokens::{RequestGroup, TokenUsage, Tokens};
