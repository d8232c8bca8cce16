//! The input queue of a pane. Each input is written completely and in order, or reports an error.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use witty_sys::Pty;
use witty_term::Terminal;

use super::activity::InputActivity;
use super::event::InputEvent;
use crate::error::{Error, Result};
use crate::id::PaneId;
use crate::limits::{MAX_CANONICAL_LINE_BYTES, MAX_QUEUED_BYTES};
use crate::pane::capture::Capture;

/// The maximum size of queued terminal replies. Further replies are dropped until the program
/// reads.
const MAX_REPLY_BYTES: usize = 1 << 20;
/// The maximum duration of a pause, which also delays all other input to the pane.
const MAX_PAUSE_DURATION: Duration = Duration::from_secs(1);
/// The delay before a long line, in which earlier lines may start a program in canonical mode.
const MODE_CHANGE_DELAY: Duration = Duration::from_millis(100);

/// A PTY and its queue of unwritten input.
pub struct PtyConnection {
    pub pty: Pty,
    pub capture: Option<Capture>,
    pane: PaneId,
    pub(super) queue: Mutex<InputQueue>,
    activity: Mutex<InputActivity>,
    /// Notified on each send, since input may change the foreground process.
    pub input_sent: Notify,
    write_blocked: Notify,
}

#[derive(Default)]
pub(super) struct InputQueue {
    pub(super) writes: VecDeque<PendingWrite>,
    /// The total memory size of `writes`.
    pub(super) byte_count: usize,
    /// The length of the unterminated line in the kernel's canonical-mode buffer.
    pub(super) partial_line_length: usize,
}

/// Input that is written without interleaving with other input.
#[derive(Default)]
pub(super) struct PendingWrite {
    pub(super) bytes: Vec<u8>,
    pub(super) written_count: usize,
    /// Byte offsets in ascending order, each with the duration of the pause there.
    pub(super) pauses: VecDeque<(usize, Duration)>,
    /// The end of the current pause.
    pub(super) pause_deadline: Option<Instant>,
    /// The byte range from the first to the last line that canonical mode would truncate.
    pub(super) long_lines: Range<usize>,
    /// True for the terminal's replies to queries. Later replies are appended to `bytes`.
    pub(super) is_reply: bool,
    /// Receives the result. `None` for replies, and for input from before a restart.
    pub(super) sender: Option<oneshot::Sender<Result<()>>>,
}

/// The reason why no more input can be written now.
enum WriteBlocked {
    QueueEmpty,
    PtyFull,
    PausedUntil(Instant),
}

impl PtyConnection {
    pub fn new(pty: Pty, pane: PaneId, capture: Option<Capture>) -> Self {
        Self {
            pty,
            capture,
            pane,
            queue: Mutex::default(),
            activity: Mutex::default(),
            input_sent: Notify::new(),
            write_blocked: Notify::new(),
        }
    }

    /// Encodes `events` for `terminal`'s modes and queues them as one write. The receiver gets the
    /// result once the write has completed.
    pub fn send_events(
        &self,
        terminal: &Terminal,
        events: &[InputEvent],
    ) -> Result<oneshot::Receiver<Result<()>>> {
        let mut write = PendingWrite::from_events(terminal, events);
        let mut queue = self.queue.lock();
        if !queue.writes.is_empty() && self.pty.is_interrupt(&write.bytes) {
            // Discard queued input as the kernel does, or Ctrl+C would be delayed behind it.
            while queue.complete_first_write(Err(Error::InputInterrupted(self.pane))) {}
            self.pty.discard_input();
        }
        if queue.byte_count + write.get_memory_size() > MAX_QUEUED_BYTES {
            return Err(Error::InputQueueFull(self.pane));
        }
        let is_canonical = self.pty.is_canonical();
        let partial_line_length =
            write.find_long_lines(if is_canonical { queue.partial_line_length } else { 0 });
        if is_canonical && !write.long_lines.is_empty() {
            return Err(Error::LineTooLong(self.pane));
        }
        queue.partial_line_length = if is_canonical { partial_line_length } else { 0 };

        self.activity.lock().record_foreground(self.pty.get_foreground_group());
        for event in events {
            self.activity.lock().record_input(event);
        }
        let (sender, receiver) = oneshot::channel();
        self.enqueue_write(&mut queue, PendingWrite { sender: Some(sender), ..write });
        self.input_sent.notify_one();
        Ok(receiver)
    }

    /// Queues `bytes`, the terminal's replies to the program's queries.
    pub fn send_reply(&self, bytes: Vec<u8>) {
        let queue = &mut *self.queue.lock();
        match queue.writes.back_mut() {
            Some(PendingWrite { bytes: queued_bytes, is_reply: true, .. }) => {
                if queued_bytes.len() < MAX_REPLY_BYTES {
                    queued_bytes.extend(&bytes);
                    queue.byte_count += bytes.len();
                }
            }
            _ => self.enqueue_write(
                queue,
                PendingWrite { bytes, is_reply: true, ..PendingWrite::default() },
            ),
        }
    }

    /// Records whether the terminal is in non-canonical mode now.
    pub fn record_terminal_mode(&self) {
        self.activity.lock().is_interactive |= !self.pty.is_canonical();
    }

    pub fn get_activity(&self) -> InputActivity {
        self.activity.lock().clone()
    }

    /// Writes the input that could not be written immediately, as the PTY accepts it.
    pub async fn run_writer(&self) -> ! {
        loop {
            let reason = self.write_queued_input(&mut self.queue.lock());
            match reason {
                WriteBlocked::QueueEmpty => self.write_blocked.notified().await,
                WriteBlocked::PtyFull => tokio::select! {
                    () = self.pty.wait_until_writable() => {}
                    () = self.write_blocked.notified() => {}
                },
                WriteBlocked::PausedUntil(pause_deadline) => {
                    tokio::time::sleep_until(pause_deadline).await
                }
            }
        }
    }

    /// Queues `write` and writes as much as possible on this thread, to minimize key latency.
    pub(super) fn enqueue_write(&self, queue: &mut InputQueue, write: PendingWrite) {
        queue.byte_count += write.get_memory_size();
        queue.writes.push_back(write);
        if !matches!(self.write_queued_input(queue), WriteBlocked::QueueEmpty) {
            self.write_blocked.notify_one();
        }
    }

    fn write_queued_input(&self, queue: &mut InputQueue) -> WriteBlocked {
        while let Some(PendingWrite {
            bytes,
            written_count,
            pauses,
            pause_deadline,
            long_lines,
            ..
        }) = queue.writes.front_mut()
        {
            if let Some(pause_deadline) =
                pause_deadline.filter(|pause_deadline| *pause_deadline > Instant::now())
            {
                return WriteBlocked::PausedUntil(pause_deadline);
            }
            if let Some((_, pause_duration)) =
                pauses.pop_front_if(|(offset, _)| offset == written_count)
            {
                *pause_deadline = Some(Instant::now() + pause_duration);
            } else if *written_count == bytes.len() {
                queue.complete_first_write(Ok(()));
            } else if long_lines.contains(written_count) && self.pty.is_canonical() {
                queue.complete_first_write(Err(Error::LineTooLongAfterModeChange(self.pane)));
            } else {
                let end = pauses.front().map_or(bytes.len(), |(offset, _)| *offset);
                let Some(length) = self.pty.write(&bytes[*written_count..end]) else {
                    return WriteBlocked::PtyFull;
                };
                *written_count += length;
            }
        }
        WriteBlocked::QueueEmpty
    }
}

impl InputQueue {
    /// Removes the first write and sends it `result`. Returns `false` if the queue is empty.
    fn complete_first_write(&mut self, result: Result<()>) -> bool {
        let Some(write) = self.writes.pop_front() else { return false };
        self.byte_count -= write.get_memory_size();
        if let Some(sender) = write.sender {
            // The sender of the input may have stopped waiting.
            _ = sender.send(result);
        }
        true
    }
}

impl PendingWrite {
    fn from_events(terminal: &Terminal, events: &[InputEvent]) -> Self {
        let mut bytes = Vec::new();
        let mut pauses = VecDeque::new();
        for event in events {
            match event {
                InputEvent::Bytes(raw_bytes) => bytes.extend(raw_bytes),
                InputEvent::Key(event) => terminal.encode_key(*event, &mut bytes),
                InputEvent::Paste(text) => terminal.encode_paste(text, &mut bytes),
                InputEvent::Mouse(mouse) => terminal.encode_mouse(*mouse, &mut bytes),
                InputEvent::Focus(is_focused) => terminal.encode_focus(*is_focused, &mut bytes),
                InputEvent::Pause(pause_duration) => {
                    pauses.push_back((bytes.len(), MAX_PAUSE_DURATION.min(*pause_duration)))
                }
            }
        }
        Self { bytes, pauses, ..Self::default() }
    }

    fn get_memory_size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }

    /// Sets `long_lines`, given that `line_length` bytes of the first line have been sent. Returns
    /// the length of the last, unterminated line.
    pub(super) fn find_long_lines(&mut self, mut line_length: usize) -> usize {
        let mut line_start = 0;
        let mut first_long_line_start = None;
        for (end, byte) in (1..).zip(&self.bytes) {
            match byte {
                // Enter and Ctrl+D submit the line; Ctrl+C, Ctrl+U, Ctrl+Z and Ctrl+\ discard it.
                b'\n' | b'\r' | 0x04 | 0x03 | 0x15 | 0x1a | 0x1c => {
                    line_length = 0;
                    line_start = end;
                }
                0x7f => line_length = line_length.saturating_sub(1),
                _ if line_length < MAX_CANONICAL_LINE_BYTES => line_length += 1,
                _ => self.long_lines = *first_long_line_start.get_or_insert(line_start)..end,
            }
        }
        if let Some(first_long_line_start @ 1..) = first_long_line_start {
            let index = self.pauses.partition_point(|(offset, _)| *offset <= first_long_line_start);
            self.pauses.insert(index, (first_long_line_start, MODE_CHANGE_DELAY));
        }
        line_length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_lines_over_canonical_limit() {
        let longest_line = "x".repeat(MAX_CANONICAL_LINE_BYTES);
        for (sent_length, input, expected_range, expected_length) in [
            (0, longest_line.clone(), 0..0, MAX_CANONICAL_LINE_BYTES),
            (1, longest_line.clone(), 0..MAX_CANONICAL_LINE_BYTES, MAX_CANONICAL_LINE_BYTES),
            (1, format!("\x15{longest_line}\r"), 0..0, 0),
            (0, format!("ls\r{longest_line}x\rab"), 3..MAX_CANONICAL_LINE_BYTES + 4, 2),
        ] {
            let mut write = PendingWrite { bytes: input.into(), ..PendingWrite::default() };
            assert_eq!(write.find_long_lines(sent_length), expected_length);
            assert_eq!(write.long_lines, expected_range);
        }
    }
}
