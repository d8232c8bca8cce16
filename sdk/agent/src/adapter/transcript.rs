//! Incremental reading of one transcript.

use witty_sdk::{ErrorKind, Result, files};

use super::{Ledger, Reader};

const CHUNK_BYTES: u32 = 1 << 20;
/// The maximum line size. Longer lines, which only attachments produce, are skipped.
const MAX_LINE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Transcript<R> {
    /// The file's path, or `None` if a hook uploaded the conversation.
    pub path: Option<String>,
    pub summary: Ledger,
    reader: R,
    offset: u64,
    /// The unterminated last line of the file.
    partial_line: Vec<u8>,
    last_byte: Option<u8>,
}

impl<R: Reader> Transcript<R> {
    pub fn new(path: String) -> Self {
        Self { path: Some(path), ..Self::default() }
    }

    pub fn from_summary(summary: Ledger) -> Self {
        Self { summary, ..Self::default() }
    }

    /// Returns whether any data has been read or uploaded.
    pub fn exists(&self) -> bool {
        self.offset > 0 || self.path.is_none()
    }

    /// Returns a future that completes when the file changes, or `None` if it cannot be watched.
    pub fn watch_file(&self) -> Option<impl Future<Output = Result<()>> + use<R>> {
        files::watch_path(self.path.as_ref()?).ok()
    }

    pub async fn read_new_lines(&mut self) -> Result<()> {
        let Some(path) = self.path.clone() else { return Ok(()) };
        loop {
            // Read the last byte again, to detect that the file was truncated or replaced.
            let chunk =
                match files::read_at(&path, self.offset.saturating_sub(1), CHUNK_BYTES).await {
                    Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
                    chunk => chunk?,
                };
            match chunk.strip_prefix(self.last_byte.as_slice()) {
                None => *self = Self::new(path.clone()),
                Some(new_bytes) => {
                    self.parse_bytes(new_bytes);
                    if chunk.len() < CHUNK_BYTES as usize {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn parse_bytes(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        self.last_byte = bytes.last().copied().or(self.last_byte);
        for segment in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.partial_line.len() < MAX_LINE_BYTES {
                self.partial_line.extend(segment);
            }
            if segment.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial_line);
                self.reader.read(
                    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line),
                    &mut self.summary,
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct LineRecorder(Vec<Vec<u8>>);

    impl Reader for LineRecorder {
        fn read(&mut self, line: &[u8], _: &mut Ledger) -> Option<()> {
            self.0.push(line.to_vec());
            Some(())
        }
    }

    #[test]
    fn yields_complete_lines_for_any_chunk_size() {
        let bytes = "\u{feff}one\ntwo\npartial".as_bytes();
        for chunk_size in 1..=bytes.len() {
            let mut transcript = Transcript::<LineRecorder>::new("path".into());
            for chunk in bytes.chunks(chunk_size) {
                transcript.parse_bytes(chunk);
            }
            assert_eq!(transcript.reader.0, [b"one\n", b"two\n"], "chunk size {chunk_size}");
            assert_eq!(transcript.offset, bytes.len() as u64);
        }
    }
}
