//! Serving clients of the `witty` executable directly, with raw arguments and standard streams.
//!
//! ```no_run
//! # async fn example() -> witty_sdk::Result<()> {
//! let client = witty_sdk::serve::accept().await?;
//! let input = client.receive_all(1 << 20).await?;
//! client.finish(&input.to_ascii_uppercase(), &[], 0);
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::serve as host;
pub use crate::bindings::witty::plugin::serve::Channel;
use crate::budget::MemoryBudget;
use crate::{Caller, Error, ErrorKind, Result, SessionId, Size, task};

/// Bounds the memory that [`Client::receive_all`] buffers across all clients.
static INPUT_BUDGET: MemoryBudget = MemoryBudget::new(160 << 20);

/// Waits for the next client.
pub async fn accept() -> Result<Client> {
    task::poll_host(|token| host::next(token).transpose()).await.map(Client)
}

/// A running `witty` process, which exits with an error if this is dropped before
/// [`Client::finish`].
#[derive(Debug)]
pub struct Client(host::Client);

impl Client {
    /// Returns the name of the service that the client was routed to.
    pub fn get_service(&self) -> String {
        self.0.service()
    }

    /// Returns the client's arguments, without any argument that selected the service.
    pub fn get_arguments(&self) -> Vec<String> {
        self.0.arguments()
    }

    /// Returns the client's identity and context.
    pub fn get_caller(&self) -> Caller {
        self.0.caller()
    }

    /// Returns the size of the client's standard output, if that is a terminal.
    pub fn get_terminal_size(&self) -> Option<Size> {
        self.0.terminal()
    }

    /// Waits for the next chunk of the client's standard input. An empty chunk means end of file.
    pub async fn receive(&self) -> Vec<u8> {
        task::poll_host(|token| self.0.read(token)).await
    }

    /// Reads the client's standard input to the end. Fails if it exceeds `max_bytes`, or if the
    /// unfinished inputs of all clients together exceed 120 MB.
    pub async fn receive_all(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut reservation = INPUT_BUDGET.reserve();
        loop {
            let chunk = self.receive().await;
            if chunk.is_empty() {
                return Ok(bytes);
            }
            if bytes.len() + chunk.len() > max_bytes {
                let message = format!("standard input exceeds the limit of {} MB", max_bytes >> 20);
                return Err(Error::new(ErrorKind::Limit, message));
            }
            reservation.grow(chunk.len())?;
            bytes.extend(chunk);
        }
    }

    /// Queues `bytes` on `channel`, without backpressure. Use [`Client::send`] for a stream.
    pub fn write(&self, channel: Channel, bytes: &[u8]) {
        self.0.write(channel, bytes);
    }

    /// Queues `bytes` on `channel` immediately. The returned future completes when the client has
    /// drained its buffer, and does not borrow `bytes`.
    pub fn send(&self, channel: Channel, bytes: &[u8]) -> impl Future<Output = Result<()>> + use<> {
        task::await_pending(self.0.write(channel, bytes))
    }

    /// Like [`Client::send`], but the client buffers `bytes` in its spool `index`.
    pub async fn send_to_spool(&self, index: u8, bytes: &[u8]) -> Result<()> {
        task::await_pending(self.0.spool(index, bytes)).await
    }

    /// Makes the client write its spool `index` to standard output, after all earlier output.
    pub fn flush_spool(&self, index: u8) {
        self.0.flush_spool(index);
    }

    /// Makes the client write a file of up to 32 MB on its own machine. The client exits with an
    /// error if the write fails, or if `path` is not one of its arguments.
    pub fn save_file(&self, path: &str, contents: &[u8]) -> Result<()> {
        self.0.save(path, contents)
    }

    /// Makes [`Client::receive`] read the client's file `path` instead of standard input, under
    /// the same conditions as [`Client::save_file`].
    pub fn load_file(&self, path: &str) {
        self.0.load(path);
    }

    /// Returns the output of `future`, or drops it and returns `None` if the client disconnects.
    pub async fn run_while_connected<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        task::run_until_cancelled(self.0.gone(), future).await
    }

    /// Makes the client write `stdout` and `stderr` after all earlier output, and then exit.
    pub fn finish(self, stdout: &[u8], stderr: &[u8], exit_code: u8) {
        host::Client::finish(self.0, stdout, stderr, exit_code);
    }

    /// Restarts the client with `arguments`, against the server at `socket`. If no server runs
    /// there, the client starts one or, given `no_server_error`, prints that and exits with code 1.
    ///
    /// Without the `spawn` capability, no server is started, only this plugin may serve the
    /// redirected client, and file transfers still accept only the original arguments.
    pub fn redirect(self, socket: &str, arguments: &[String], no_server_error: Option<&str>) {
        host::Client::redirect(self.0, socket, arguments, no_server_error);
    }

    /// Makes the client a viewer of `session`, in its own terminal.
    pub fn attach(self, session: SessionId) {
        host::Client::attach(self.0, session);
    }
}
