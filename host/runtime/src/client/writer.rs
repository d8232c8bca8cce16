//! Buffered, non-blocking output to a client.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::unix::OwnedWriteHalf;
use tokio::runtime::Handle;
use witty_protocol::ToClient;

/// The buffered write half of a client socket. The sending thread writes, which avoids a wake-up.
pub struct ClientWriter {
    socket: OwnedWriteHalf,
    buffer: Mutex<VecDeque<u8>>,
    io_runtime: Handle,
}

impl ClientWriter {
    pub fn new(socket: OwnedWriteHalf, io_runtime: Handle) -> Self {
        Self { socket, buffer: Mutex::default(), io_runtime }
    }

    pub fn enqueue_message(&self, message: &ToClient) {
        witty_protocol::write_message(&mut *self.buffer.lock(), message)
            .expect("writing to a `VecDeque` cannot fail");
    }

    pub fn buffered_bytes(&self) -> usize {
        self.buffer.lock().len()
    }

    /// Writes as much as the socket accepts without blocking. Returns whether the buffer is empty.
    pub fn try_flush(&self) -> io::Result<bool> {
        let mut buffer = self.buffer.lock();
        while let (bytes @ [_, ..], _) = buffer.as_slices() {
            match self.socket.try_write(bytes) {
                Ok(written_count) => drop(buffer.drain(..written_count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                Err(error) => {
                    buffer.clear();
                    return Err(error);
                }
            }
        }
        Ok(true)
    }

    pub async fn flush(&self) -> io::Result<()> {
        while !self.try_flush()? {
            self.socket.writable().await?;
        }
        Ok(())
    }

    /// Sends `message`, and flushes any remainder in a background task.
    pub fn send_message(self: &Arc<Self>, message: &ToClient) {
        self.enqueue_message(message);
        match self.try_flush() {
            Ok(true) => {}
            Ok(false) => {
                let writer = self.clone();
                self.io_runtime.spawn(async move { writer.flush().await });
            }
            Err(error) => tracing::debug!("cannot write to a client: {error}"),
        }
    }
}
