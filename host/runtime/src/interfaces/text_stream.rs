//! Streams a pane's text in chunks, which a worker thread decodes one chunk ahead of the plugin.

use std::io;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use tokio::task::JoinHandle;
use wasmtime::Result;
use wasmtime::component::Resource;
use witty_term::{Terminal, TextReader};

use super::wit::screen::{HostTextStream, Text};
use super::wit::types::Error;
use crate::error::{ApiError, ErrorKind};
use crate::instance::{HostError, HostResult, InstanceState};
use crate::memory::MemoryReservation;
use crate::scheduler::StreamQuota;

/// The host memory for one chunk of read-ahead and a copy of the screen. History pages are shared.
const STREAM_COST_BYTES: usize = 256 << 10;

pub struct TextStream {
    source: ChunkSource,
    quota: StreamQuota,
    _reservation: MemoryReservation,
}

pub struct ChunkSource {
    state: ReadState,
    /// The metadata of the rows read so far. The `text` field is empty.
    summary: Text,
    line_count: u32,
}

enum ReadState {
    /// The first chunk is read on the plugin's thread, so that a small read needs no worker.
    Unread(Box<TextReader>),
    Reading(JoinHandle<(TextReader, String)>),
    Finished,
}

impl ChunkSource {
    pub fn new(reader: TextReader, terminal: &Terminal) -> Self {
        let summary = Text {
            text: String::new(),
            rows: 0,
            more: false,
            alternate: terminal.is_alternate(),
            suggestion: terminal.find_suggestion(),
        };
        Self { state: ReadState::Unread(Box::new(reader)), summary, line_count: 0 }
    }

    /// Reads all remaining text on this thread. Fails if it exceeds `max_bytes`.
    pub fn read_to_end(mut self, max_bytes: usize) -> HostResult<Text> {
        let mut text = String::new();
        if let ReadState::Unread(mut reader) =
            std::mem::replace(&mut self.state, ReadState::Finished)
        {
            while !reader.is_finished() {
                text += &reader.read_chunk();
                if text.len() > max_bytes {
                    let message = format!(
                        "the text exceeds {} MB, half of the plugin's memory limit; read fewer \
                         rows, or use a stream",
                        max_bytes >> 20
                    );
                    return Err(HostError::new(ErrorKind::Limit, message));
                }
            }
            self.update_summary(&reader);
        }
        Ok(Text { text, ..self.summary })
    }

    fn poll_chunk(&mut self, context: &mut Context) -> Poll<Result<String, ApiError>> {
        let (reader, chunk) = match std::mem::replace(&mut self.state, ReadState::Finished) {
            ReadState::Unread(mut reader) => {
                let chunk = reader.read_chunk();
                (*reader, chunk)
            }
            ReadState::Reading(mut task) => {
                let outcome = task.poll_unpin(context);
                if outcome.is_pending() {
                    self.state = ReadState::Reading(task);
                }
                ready!(outcome).map_err(io::Error::other)?
            }
            ReadState::Finished => return Poll::Ready(Ok(String::new())),
        };
        self.update_summary(&reader);
        if !reader.is_finished() {
            self.state = ReadState::Reading(witty_mux::spawn_chunk_read(reader, |chunk| chunk));
        }
        Poll::Ready(Ok(chunk))
    }

    fn update_summary(&mut self, reader: &TextReader) {
        self.summary.rows = reader.row_count() as u32;
        self.line_count = reader.line_count() as u32;
        self.summary.more = reader.has_earlier_rows();
    }
}

impl InstanceState {
    pub(super) fn push_text_stream(
        &mut self,
        source: ChunkSource,
    ) -> HostResult<Resource<TextStream>> {
        let _reservation = self.reserve_memory(STREAM_COST_BYTES)?;
        Ok(self.push_resource(TextStream {
            source,
            quota: StreamQuota::default(),
            _reservation,
        })?)
    }
}

impl HostTextStream for InstanceState {
    fn poll(
        &mut self,
        stream: Resource<TextStream>,
        token: u32,
    ) -> Result<Option<Result<String, Error>>> {
        let TextStream { source, quota, .. } = self.table.get_mut(&stream)?;
        // Even an empty chunk has scanned history, so every chunk exhausts the round's quota.
        let count_bytes = |_: &_| STREAM_COST_BYTES;
        let mailbox = &self.plugin.mailbox;
        let chunk =
            mailbox.poll_stream(token, quota, count_bytes, |context| source.poll_chunk(context));
        Ok(chunk.map(|result| result.map_err(Into::into)))
    }

    fn is_finished(&mut self, stream: Resource<TextStream>) -> Result<bool> {
        Ok(matches!(self.table.get(&stream)?.source.state, ReadState::Finished))
    }

    fn line_count(&mut self, stream: Resource<TextStream>) -> Result<u32> {
        Ok(self.table.get(&stream)?.source.line_count)
    }

    fn summary(&mut self, stream: Resource<TextStream>) -> Result<Text> {
        Ok(self.table.get(&stream)?.source.summary.clone())
    }

    fn drop(&mut self, stream: Resource<TextStream>) -> Result<()> {
        self.delete_resource(stream)
    }
}
