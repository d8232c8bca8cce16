//! The server: its lifecycle, configuration, persistence and recovery from faults.

mod config;
mod faults;
mod lifecycle;
mod logging;
mod persistence;
mod restart;
mod restore;
