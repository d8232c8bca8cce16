//! Parses a program's output into text and escape sequences.

mod params;
mod scanner;
mod text;

use std::collections::VecDeque;
use std::mem;

pub(crate) use params::Params;
use scanner::Scanner;

use crate::emulator::Emulator;
use crate::modes::Modes;

const SYNC_UPDATE_END: &[u8] = b"\x1b[?2026l";
const MAX_SYNC_UPDATE_BYTES: usize = 4 << 20;
const CHUNK_BYTES: usize = 4 << 10;

/// The parser of a program's output. Each synchronized update is buffered until it is complete, so
/// readers never observe a partial frame.
#[derive(Default)]
pub(crate) struct StreamParser {
    scanner: Scanner,
    is_in_sync_update: bool,
    sync_update_buffer: Vec<u8>,
    sync_update_count: u64,
    /// Output that is ready to be parsed, in order. A synchronized update is queued in chunks, so
    /// that an expensive one can be applied over several feeds.
    backlog: VecDeque<Chunk>,
}

enum Chunk {
    SyncUpdate(Vec<u8>),
    Unscanned(Vec<u8>),
}

impl StreamParser {
    pub fn feed(
        &mut self,
        emulator: &mut Emulator,
        bytes: &[u8],
        mut has_time: impl FnMut() -> bool,
    ) {
        if !self.has_unparsed_input() {
            self.parse_bytes(emulator, bytes);
        } else if !bytes.is_empty() {
            self.backlog.push_back(Chunk::Unscanned(bytes.into()));
        }
        while let Some(chunk) = self.backlog.pop_front_if(|_| has_time()) {
            match chunk {
                Chunk::Unscanned(bytes) => self.parse_bytes(emulator, &bytes),
                Chunk::SyncUpdate(bytes) => {
                    let mut bytes = &bytes[..];
                    while !bytes.is_empty() {
                        bytes = self.scanner.advance(emulator, bytes);
                    }
                    emulator.modes.remove(Modes::SYNCHRONIZED);
                }
            }
        }
    }

    pub fn has_unparsed_input(&self) -> bool {
        !self.backlog.is_empty()
    }

    fn parse_bytes(&mut self, emulator: &mut Emulator, mut bytes: &[u8]) {
        while !self.is_in_sync_update && !bytes.is_empty() {
            bytes = self.scanner.advance(emulator, bytes);
            self.is_in_sync_update = emulator.modes.contains(Modes::SYNCHRONIZED);
            self.sync_update_count += u64::from(self.is_in_sync_update);
        }
        if bytes.is_empty() {
            return;
        }
        let end = self.find_sync_update_end(bytes);
        let (update_bytes, remaining_bytes) = bytes.split_at(end.unwrap_or(bytes.len()));
        self.sync_update_buffer.extend_from_slice(update_bytes);
        if end.is_some() || self.sync_update_buffer.len() > MAX_SYNC_UPDATE_BYTES {
            self.backlog.push_front(Chunk::Unscanned(remaining_bytes.into()));
            self.end_sync_update(emulator);
        }
    }

    pub fn get_pending_sync_update(&self) -> Option<u64> {
        self.is_in_sync_update.then_some(self.sync_update_count)
    }

    /// Moves the buffered synchronized update to the front of `backlog`.
    pub fn end_sync_update(&mut self, emulator: &mut Emulator) {
        for chunk in mem::take(&mut self.sync_update_buffer).chunks(CHUNK_BYTES).rev() {
            self.backlog.push_front(Chunk::SyncUpdate(chunk.into()));
        }
        emulator.modes.remove(Modes::SYNCHRONIZED);
        self.is_in_sync_update = false;
    }

    pub fn get_partial_sequence(&self) -> Vec<u8> {
        self.scanner.get_partial_sequence()
    }

    pub fn compact(&mut self) {
        self.sync_update_buffer.shrink_to_fit();
        self.scanner.compact();
    }

    /// Returns the length of the prefix of `bytes` that ends the synchronized update, if there is
    /// one.
    fn find_sync_update_end(&self, bytes: &[u8]) -> Option<usize> {
        (1..SYNC_UPDATE_END.len())
            .map(|split_index| SYNC_UPDATE_END.split_at(split_index))
            .find(|(marker_prefix, marker_suffix)| {
                self.sync_update_buffer.ends_with(marker_prefix) && bytes.starts_with(marker_suffix)
            })
            .map(|(_, marker_suffix)| marker_suffix.len())
            .or_else(|| Some(memchr::memmem::find(bytes, SYNC_UPDATE_END)? + SYNC_UPDATE_END.len()))
    }
}
