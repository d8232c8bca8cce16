//! The arguments that `witty` passes on to `witty-host`.
//!
//! `witty` does not link clap, so it cannot derive this list. A test in `cli::arguments` compares
//! it with the clap definition.

/// The commands and options that `witty-host` handles, because they must work without any plugin.
pub const NATIVE_WORDS: [&str; 9] = [
    "attach",
    "plugin",
    "server",
    "-V",
    "--version",
    "-e",
    "--remote",
    "--size",
    "--scrollback-lines",
];
