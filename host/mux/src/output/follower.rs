//! Streams a pane's lines and shell marks in order. Lines are collected during each feed, before
//! high-volume output can evict them from history.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Weak;

use witty_sys::ExitStatus;
use witty_term::{Event, Position, Terminal};

use crate::broadcast::{Broadcast, Subscription};

/// The OSC number with which shells mark prompts and commands.
pub const SHELL_MARK_OSC: u32 = 133;

/// An event in a pane's output stream.
pub enum OutputEvent {
    /// Completed lines, each with its newline. An overwritten line is emitted again.
    Lines(String),
    /// The payload of a shell mark. A partial line is emitted before a mark that ends a command.
    Mark(String),
    /// The pane's program has exited.
    Exited(ExitStatus),
}

pub struct OutputFollower {
    output_events: Broadcast<OutputEvent>,
    keep_alive: Weak<()>,
    generation: u64,
    was_alternate: bool,
    /// The first line that has not been emitted.
    next_line: u64,
    /// The emitted lines that are still on the screen, where they may be overwritten.
    emitted_lines: BTreeMap<u64, String>,
}

impl OutputFollower {
    /// Creates a follower that is active while `keep_alive` has a strong reference.
    pub fn new(terminal: &Terminal, keep_alive: Weak<()>) -> (Self, Subscription<OutputEvent>) {
        let output_events = Broadcast::default();
        let subscription = output_events.subscribe(|_| true);
        let follower = Self {
            output_events,
            keep_alive,
            generation: terminal.generation(),
            was_alternate: terminal.is_alternate(),
            next_line: terminal.get_cursor_position().line,
            emitted_lines: BTreeMap::new(),
        };
        (follower, subscription)
    }

    pub fn is_active(&self) -> bool {
        self.keep_alive.strong_count() > 0
    }

    /// Emits the lines and marks of the last feed, which produced `events`.
    pub fn process_update(&mut self, terminal: &Terminal, events: &[Event]) {
        // The alternate screen emits no lines, and does not change the primary screen.
        let is_alternate = terminal.is_alternate();
        let is_screen_switched = self.was_alternate || is_alternate;
        let is_new_generation = self.generation != terminal.generation();
        self.was_alternate = is_alternate;
        self.generation = terminal.generation();
        if is_new_generation && !is_screen_switched {
            self.next_line = self.next_line.min(terminal.get_screen_line());
            self.emitted_lines.clear();
        }
        for event in events {
            match event {
                Event::Mark { position, is_end } if !is_alternate => {
                    let ends_line = *is_end && position.offset > 0;
                    self.emit_lines(terminal, position.line + u64::from(ends_line));
                }
                Event::Osc { number: SHELL_MARK_OSC, payload } => {
                    self.emit_event(OutputEvent::Mark(payload.clone()))
                }
                _ => {}
            }
        }
        if !is_alternate {
            self.emit_lines(terminal, terminal.get_cursor_position().line);
        }
    }

    pub fn emit_event(&self, event: OutputEvent) {
        let byte_count = match &event {
            OutputEvent::Lines(text) | OutputEvent::Mark(text) => text.len(),
            OutputEvent::Exited(_) => 0,
        };
        self.output_events.send(event, byte_count);
    }

    /// Emits each line before `end_line` that is new or has changed.
    fn emit_lines(&mut self, terminal: &Terminal, end_line: u64) {
        let first_line =
            self.emitted_lines.first_key_value().map_or(self.next_line, |(line, _)| *line);
        if end_line <= first_line {
            return;
        }
        let mut text = String::new();
        let top_line = terminal.get_screen_line();
        let mut expected_position = Position { line: first_line, offset: 0 };
        terminal.visit_lines(expected_position, false, |line_start, line| {
            if line_start > expected_position && line_start.line >= self.next_line {
                self.output_events.record_loss();
            }
            if line_start.line >= end_line {
                return ControlFlow::Break(());
            }
            expected_position = Position { line: line_start.line + 1, offset: 0 };
            let is_overwritten = || {
                !line.is_empty()
                    && self.emitted_lines.get(&line_start.line).is_some_and(|text| text != line)
            };
            if line_start.line >= self.next_line || is_overwritten() {
                text.extend([line, "\n"]);
                if line_start.line >= top_line {
                    self.emitted_lines.insert(line_start.line, line.to_owned());
                }
            }
            ControlFlow::Continue(())
        });
        self.next_line = self.next_line.max(end_line);
        self.emitted_lines = self.emitted_lines.split_off(&top_line);
        if !text.is_empty() {
            self.emit_event(OutputEvent::Lines(text));
        }
    }
}
