//! End-to-end tests, through the real executable, real PTYs, real components and a real window.

#[macro_use]
mod support;

mod agents;
mod cli;
mod fuzz;
mod limits;
mod mcp;
mod panes;
mod plugins;
mod release;
mod server;
mod tmux;
mod viewer;
