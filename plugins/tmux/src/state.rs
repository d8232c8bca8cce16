//! tmux state that has no equivalent in witty. It is stored in a note, so it survives a reload.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use witty_sdk::{Result, SessionId, TabId, store};

const NOTE_KEY: &str = "state";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// True if the server was started for `-L` or `-S`.
    pub is_private: bool,
    /// The tmux index of each window, which does not change when other windows close.
    pub indexes: BTreeMap<TabId, u32>,
    /// Option values, by scope key and then by option name.
    pub options: BTreeMap<String, BTreeMap<String, String>>,
    /// The `new-session -e` variables of each session, which all its panes inherit.
    pub variables: BTreeMap<SessionId, Vec<String>>,
    /// The names of the paste buffers, newest first. Each buffer's text is a separate note.
    pub buffers: Vec<String>,
    pub next_buffer: u64,
    /// The `wait-for` channels that were signalled while they had no waiter.
    pub signalled: BTreeSet<String>,
    pub locked: BTreeSet<String>,
}

thread_local! {
    static STATE: RefCell<State> = store::get_note(NOTE_KEY).ok().flatten().unwrap_or_default();
}

pub fn read_state<T>(action: impl FnOnce(&State) -> T) -> T {
    STATE.with_borrow(action)
}

/// Calls `apply_update` and saves the state. If saving fails, the state is unchanged.
pub fn update_state<T>(apply_update: impl FnOnce(&mut State) -> T) -> Result<T> {
    let mut state = read_state(State::clone);
    let result = apply_update(&mut state);
    store::set_note(NOTE_KEY, Some(&state))?;
    STATE.set(state);
    Ok(result)
}

/// Sets the state without loading or saving the note, which requires the host.
#[cfg(test)]
pub fn set_test_state(state: State) {
    STATE.set(state);
}
