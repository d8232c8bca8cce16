//! Tracks the state of coding agents in panes, and provides commands that script their turns.
//! Vendor-specific knowledge is in the adapter plugins.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`commands`] | The `agent …`, `list agents` and `watch agents` commands |
//! | [`input`] | Typing into a pane, only while its state is unchanged |
//! | [`reply`] | Reading a turn's reply from a transcript or the screen |
//! | [`worktree`] | Git worktrees for `agent start` and `agent stop` |
//! | [`tracker`] | The event loop that owns every agent and publishes each change |
//! | [`agent`] | One agent's state and record |
//! | [`resume`] | The stored conversation and launch options that resume an agent |
//! | [`detection`] | Rule files, report parsers and the state machine |
//! | [`notes`] | The serialized state that survives a plugin reload or a server restart |

mod adapter_rpc;
mod agent;
mod commands;
mod detection;
mod input;
mod notes;
mod notifications;
mod outcome;
mod prices;
mod reply;
mod resume;
mod text;
mod time;
mod tracker;
mod user_shell;
mod worktree;

witty_sdk::plugin!(commands: [
    commands::explain::explain,
    commands::start::start,
    commands::resume::resume,
    commands::stop::stop,
    commands::list::list,
    commands::list::watch,
    commands::next::next,
    commands::read::read,
    commands::report::report,
    commands::send::send,
    commands::interrupt::interrupt,
    commands::answer::answer_dialog,
    commands::setup::install,
    commands::setup::uninstall,
    commands::setup::run_doctor,
    commands::wait::wait,
], start: tracker::run_tracker);
