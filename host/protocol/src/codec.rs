//! Message framing: a little-endian `u32` length, followed by a postcard body of that length.

use std::io::{self, ErrorKind, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The maximum size of a message. Streams are chunked, so only a paste or a frame approaches it.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Appends the length and body of `message` to `buffer`.
pub fn encode_message(message: &impl Serialize, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; 4]);
    postcard::to_extend(message, buffer).expect("serializing a message to a `Vec` cannot fail");
    let length = u32::try_from(buffer.len() - start - 4).unwrap_or(u32::MAX);
    buffer[start..][..4].copy_from_slice(&length.to_le_bytes());
}

/// Sends one message.
pub fn write_message(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut buffer = Vec::new();
    encode_message(message, &mut buffer);
    stream.write_all(&buffer)
}

/// Sends one message asynchronously.
pub async fn write_message_async(
    mut stream: impl AsyncWrite + Unpin,
    message: &impl Serialize,
) -> io::Result<()> {
    let mut buffer = Vec::new();
    encode_message(message, &mut buffer);
    stream.write_all(&buffer).await
}

/// Reads one message. Fails with [`ErrorKind::UnexpectedEof`] at the end of the stream.
pub fn read_message<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    let mut header = [0; 4];
    stream.read_exact(&mut header)?;
    let mut body = allocate_body(u32::from_le_bytes(header))?;
    stream.read_exact(&mut body)?;
    decode_message(&body)
}

/// Reads one message asynchronously. Not cancel-safe: dropping the future discards a partial read.
pub async fn read_message_async<T: DeserializeOwned>(
    mut stream: impl AsyncRead + Unpin,
) -> io::Result<T> {
    let mut body = allocate_body(stream.read_u32_le().await?)?;
    stream.read_exact(&mut body).await?;
    decode_message(&body)
}

fn allocate_body(length: u32) -> io::Result<Vec<u8>> {
    if length as usize > MAX_MESSAGE_BYTES {
        let message =
            format!("message length {length} exceeds the limit of {MAX_MESSAGE_BYTES} bytes");
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    Ok(vec![0; length as usize])
}

fn decode_message<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    postcard::from_bytes(body).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}
