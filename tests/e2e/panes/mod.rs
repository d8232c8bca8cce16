//! Panes: their lifecycle, input, environment and terminal emulation.

mod emulation;
mod environment;
mod input;
mod job_modes;
mod lifecycle;
mod popup;
mod programs;
mod prompt_resize;
