//! Tests of `witty tmux`, the tmux-compatible front-end.

mod differences;
mod differential;
