//! Rules that transform the environment of a new program, independent of any server state.

pub mod restore;
pub mod shell;
pub mod variables;
