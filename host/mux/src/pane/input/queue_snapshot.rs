//! A snapshot of a pane's unwritten input, for the handover to the next executable.

use std::ops::Range;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::{InputQueue, PendingWrite, PtyConnection};

/// The division of a pane's unsent bytes into writes.
pub struct QueueLayout {
    pub writes: Vec<WriteLayout>,
    pub partial_line_length: usize,
}

/// The fields of a [`PendingWrite`], with offsets relative to its first unsent byte.
pub struct WriteLayout {
    pub length: usize,
    pub pauses: Vec<(usize, Duration)>,
    pub long_lines: Range<usize>,
    pub is_reply: bool,
}

/// A pane's unsent input. Nothing is written to its PTY while `guard` exists.
pub struct LockedQueue<'a> {
    pub bytes: Vec<u8>,
    pub layout: QueueLayout,
    pub guard: QueueGuard<'a>,
}

pub struct QueueGuard<'a> {
    _queue: parking_lot::MutexGuard<'a, InputQueue>,
}

impl PtyConnection {
    pub fn lock_queue(&self) -> LockedQueue<'_> {
        let queue = self.queue.lock();
        let unsent_chunks = queue.writes.iter().map(|write| &write.bytes[write.written_count..]);
        let bytes = Vec::from_iter(unsent_chunks).concat();
        let writes = queue.writes.iter().map(PendingWrite::get_layout).collect();
        let layout = QueueLayout { writes, partial_line_length: queue.partial_line_length };
        LockedQueue { bytes, layout, guard: QueueGuard { _queue: queue } }
    }

    /// Queues the result of [`PtyConnection::lock_queue`]. Version 0.1.0 hands over no `layout`.
    pub fn restore_queue(&self, bytes: Vec<u8>, layout: Option<QueueLayout>) {
        let queue = &mut *self.queue.lock();
        let Some(QueueLayout { writes, partial_line_length }) = layout else {
            let mut write = PendingWrite { bytes, ..PendingWrite::default() };
            write.find_long_lines(0);
            return self.enqueue_write(queue, write);
        };
        queue.partial_line_length = partial_line_length;
        let mut bytes = bytes.into_iter();
        for WriteLayout { length, pauses, long_lines, is_reply } in writes {
            let write = PendingWrite {
                bytes: bytes.by_ref().take(length).collect(),
                pauses: pauses.into(),
                long_lines,
                is_reply,
                ..PendingWrite::default()
            };
            self.enqueue_write(queue, write);
        }
    }
}

impl PendingWrite {
    fn get_layout(&self) -> WriteLayout {
        let to_unsent_offset = |offset: usize| offset.saturating_sub(self.written_count);
        let remaining_pause =
            self.pause_deadline.and_then(|end| end.checked_duration_since(Instant::now()));
        let later_pauses =
            self.pauses.iter().map(|&(offset, pause)| (to_unsent_offset(offset), pause));
        WriteLayout {
            length: to_unsent_offset(self.bytes.len()),
            pauses: remaining_pause
                .map(|pause| (0, pause))
                .into_iter()
                .chain(later_pauses)
                .collect(),
            long_lines: to_unsent_offset(self.long_lines.start)
                ..to_unsent_offset(self.long_lines.end),
            is_reply: self.is_reply,
        }
    }
}

#[cfg(test)]
mod tests {
    use witty_sys::Pty;
    use witty_term::{Size, Terminal};

    use super::*;
    use crate::id::PaneId;
    use crate::pane::input::event::InputEvent;

    #[tokio::test]
    async fn preserves_pauses_and_write_boundaries() {
        let size = Size { cols: 80, rows: 24 };
        let [old_connection, new_connection] = [(); 2].map(|()| {
            PtyConnection::new(Pty::open(size.cols, size.rows).unwrap(), PaneId(1), None)
        });
        let terminal = Terminal::new(size, Default::default());
        let pause = InputEvent::Pause(Duration::from_secs(1));
        let [sent_event, first_event, second_event] =
            ["sent", "first", "second"].map(|text| InputEvent::Bytes(text.into()));
        old_connection
            .send_events(&terminal, &[sent_event, pause.clone(), first_event, pause, second_event])
            .unwrap();
        // Extend `pause_deadline`, so that the current pause does not expire during this test.
        old_connection.queue.lock().writes[0].pause_deadline =
            Some(Instant::now() + Duration::from_secs(3600));
        old_connection.send_reply("reply".into());

        let LockedQueue { bytes, layout, .. } = old_connection.lock_queue();
        new_connection.restore_queue(bytes, Some(layout));
        let queue = new_connection.queue.lock();
        let [input, reply] = [&queue.writes[0], &queue.writes[1]];
        assert_eq!([&input.bytes[..], &reply.bytes[..]], [&b"firstsecond"[..], b"reply"]);
        assert_eq!(input.written_count, 0);
        assert!(input.pause_deadline.is_some());
        assert_eq!([input.is_reply, reply.is_reply], [false, true]);
        assert_eq!(input.pauses, [(5, Duration::from_secs(1))]);
    }
}
