//! Detects which process is an agent, and what state that agent is in.

pub mod kinds;
pub mod osc;
mod precedence;
pub mod rules;
pub mod screen_diff;
pub mod screen_sample;
mod ssh;
pub mod state_detector;
pub mod tmux;
pub mod turn;
