//! Sessions, tabs and splits, and the tree that holds them.

pub mod geometry;
pub mod popup;
pub mod rearrange;
pub mod session;
pub mod shared_tree;
pub mod split;
pub mod tab;
pub mod tree;
mod viewer_sync;
