//! Writing a string field of a structured result, of any size, in bounded memory.

use super::ResultFormats;
use crate::{Call, Result};

/// A field of up to this size is returned with the reply. A larger one is streamed.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// Buffers one string field of a call's structured result. Invalid UTF-8 becomes U+FFFD.
pub struct FieldWriter<'a> {
    call: &'a Call,
    field: &'static str,
    buffer: Vec<u8>,
    is_streamed: bool,
    /// Set while a chunk is being sent. If that `write` is cancelled the chunk may be lost, so
    /// later chunks are discarded.
    is_sending: bool,
}

impl<'a> FieldWriter<'a> {
    /// Returns a writer for `field`, which discards its input if no structured result is requested.
    pub fn new(call: &'a Call, field: &'static str) -> Self {
        Self { call, field, buffer: Vec::new(), is_streamed: false, is_sending: false }
    }

    /// Appends `bytes`, which may end within a character. Waits while the invoker's buffer is full.
    /// Cancelling the future truncates the field at an unspecified offset.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.call.formats.contains(ResultFormats::STRUCTURED) || self.is_sending {
            return Ok(());
        }
        self.buffer.extend(bytes);
        if self.buffer.len() < MAX_BUFFER_BYTES {
            return Ok(());
        }
        let last_character = self.buffer.split_off(find_last_character(&self.buffer));
        let text =
            String::from_utf8_lossy_owned(std::mem::replace(&mut self.buffer, last_character));
        self.is_streamed = true;
        self.is_sending = true;
        self.call.append_field(self.field, &text).await?;
        self.is_sending = false;
        Ok(())
    }

    /// Returns the value for the result's field: the text, or an empty string if it was streamed.
    pub async fn finish(self) -> Result<String> {
        let text = String::from_utf8_lossy_owned(self.buffer);
        if !self.is_streamed {
            return Ok(text);
        }
        if !self.is_sending {
            self.call.append_field(self.field, &text).await?;
        }
        Ok(String::new())
    }
}

/// Returns the index at which the last character of `bytes`, which may be incomplete, starts.
fn find_last_character(bytes: &[u8]) -> usize {
    let is_continuation = |index: &usize| bytes[*index] & 0xc0 == 0x80;
    (0..bytes.len()).rev().take(4).find(|index| !is_continuation(index)).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preserves_text_when_split_before_last_character() {
        let bytes = b"a\xc3\xa9\xf0\x9f\x98\x80\x80\x80\x80\x80\xe9z\xe2\x82";
        for length in 0..=bytes.len() {
            let (head, tail) = bytes.split_at(find_last_character(&bytes[..length]));
            let text = [head, tail].map(String::from_utf8_lossy).concat();
            assert_eq!(text, String::from_utf8_lossy(bytes), "split within {length} bytes");
        }
    }
}
