//! Runs the real agent CLIs in witty against mock models. `make test-agents` runs these tests.

mod aider;
mod claude;
mod codex;
mod concurrency;
mod crash;
mod gemini;
mod history;
mod launchers;
mod mcp;
mod opencode;
mod pi;
mod qwen;
mod sandbox;
mod scenarios;
mod shared_directory;
mod skill;
mod ssh;
mod turns;
