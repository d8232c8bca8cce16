//! The terminal's outputs: events for its owner, and replies for its program.

use std::collections::VecDeque;
use std::io::Write;
use std::{fmt, mem};

use serde::{Deserialize, Serialize};

use crate::{Position, Size};

/// The maximum size of one copy or paste.
pub const MAX_CLIPBOARD_BYTES: usize = 16 << 20;

/// One of a desktop's two clipboards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clipboard {
    /// The clipboard that the copy and paste commands use.
    Main,
    /// The primary selection, which selecting text sets and the middle button pastes.
    Primary,
}

/// An effect of a program's output other than a change to the screen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The program sent BEL.
    Bell,
    /// The title changed.
    Title,
    /// The program wrote this text to a clipboard (OSC 52).
    Clipboard(Clipboard, String),
    /// A shell marked the start or end of a prompt or a command (OSC 133).
    Mark {
        /// The cursor position at the mark.
        position: Position,
        /// True for the end of a command (OSC 133 D).
        is_end: bool,
    },
    /// The program sent an OSC other than those for colours, hyperlinks and the clipboard.
    Osc {
        /// The number before the first semicolon.
        number: u32,
        /// The text after that semicolon.
        payload: String,
    },
    /// The program requested this size. Emitted only under
    /// [`crate::Settings::conformance_testing`].
    ResizeRequest(Size),
}

impl Event {
    fn get_size_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Osc { payload, .. } => payload.len(),
                _ => 0,
            }
    }
}

/// A bounded queue of the events and replies that the terminal's owner has not taken yet.
#[derive(Default)]
pub(crate) struct OutputQueue {
    events: VecDeque<Event>,
    event_bytes: usize,
    /// The last text for each clipboard. Stored separately because it may exceed `MAX_EVENT_BYTES`.
    clipboard_writes: Vec<(Clipboard, String)>,
    replies: Vec<u8>,
}

impl OutputQueue {
    const MAX_EVENT_BYTES: usize = 2 << 20;
    const MAX_REPLY_BYTES: usize = 256 << 10;

    /// Queues `event`. Above `MAX_EVENT_BYTES`, drops the oldest events, which are the most stale.
    pub fn push_event(&mut self, event: Event) {
        if event == Event::Bell && self.events.back() == Some(&event) {
            return;
        }
        self.event_bytes += event.get_size_bytes();
        self.events.push_back(event);
        while self.event_bytes > Self::MAX_EVENT_BYTES
            && let Some(oldest_event) = self.events.pop_front()
        {
            self.event_bytes -= oldest_event.get_size_bytes();
        }
    }

    /// Queues `text`, replacing any queued text for `clipboard`.
    pub fn push_clipboard_write(&mut self, clipboard: Clipboard, text: String) {
        self.clipboard_writes.retain(|(queued_clipboard, _)| *queued_clipboard != clipboard);
        self.clipboard_writes.push((clipboard, text));
    }

    /// Queues `reply`. At `MAX_REPLY_BYTES`, drops it entirely, so that no reply is truncated.
    pub fn push_reply(&mut self, reply: fmt::Arguments) {
        if self.replies.len() < Self::MAX_REPLY_BYTES {
            _ = self.replies.write_fmt(reply);
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.event_bytes = 0;
        for (clipboard, text) in self.clipboard_writes.drain(..) {
            self.events.push_back(Event::Clipboard(clipboard, text));
        }
        mem::take(&mut self.events).into()
    }

    pub fn take_replies(&mut self) -> Vec<u8> {
        mem::take(&mut self.replies)
    }
}
