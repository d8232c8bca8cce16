//! Consumers of a terminal's output: searches, followers and incremental reads.

mod echo_filter;
pub mod follower;
pub mod history_worker;
pub mod incremental_read;
pub mod pattern;
pub mod search;
