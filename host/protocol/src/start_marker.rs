//! The marker that separates a remote shell's startup output from the first message.

use std::io::{self, Read};

/// The first bytes that the relay writes. A shell's startup files may print output before them.
pub const START_MARKER: &[u8] = b"\0witty\0";
const MAX_PREAMBLE_BYTES: usize = 1 << 20;

/// Discards the output of a shell's startup files, up to and including [`START_MARKER`].
pub fn skip_to_start_marker(mut stream: impl Read) -> io::Result<()> {
    let mut received_bytes = Vec::new();
    while !received_bytes.ends_with(START_MARKER) {
        if received_bytes.len() > MAX_PREAMBLE_BYTES {
            return Err(io::Error::other(format!(
                "the shell's startup output exceeds {MAX_PREAMBLE_BYTES} bytes"
            )));
        }
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        received_bytes.extend(byte);
    }
    Ok(())
}
