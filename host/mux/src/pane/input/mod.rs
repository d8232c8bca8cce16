//! Input to a pane: its events, its queue, and the statistics that are derived from it.

pub mod activity;
pub mod connection;
pub mod counters;
pub mod event;
pub mod queue_snapshot;
