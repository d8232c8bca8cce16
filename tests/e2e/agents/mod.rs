//! Agent tests that use mock scripts and recordings. `tests/agents` tests the real agents.

mod announcements;
pub mod capture;
mod controls;
mod crashes;
mod doctor;
mod extensions;
mod hooks;
mod install;
mod launchers;
mod messages;
pub mod mock_agent;
mod newline;
mod notifications;
mod opencode;
mod overview;
mod prices;
mod replay;
mod resume;
mod resume_options;
mod resume_support;
mod rules;
mod start;
mod states;
mod transcripts;
pub mod turns;
mod worktrees;
