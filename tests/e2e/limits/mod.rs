//! The documented limits, each tested at its boundary and just above it.

mod agents;
mod clipboard;
mod commands;
mod large_results;
mod mcp;
mod output;
