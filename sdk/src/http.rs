//! An HTTP server on the loopback interface. The host rejects a foreign Host or Origin with 403, a
//! missing or wrong token with 401, and a body over 8 MB with 413.
//!
//! ```no_run
//! # async fn example(bearer_token: &str) -> witty_sdk::Result<()> {
//! let Some(listener) = witty_sdk::http::listen(bearer_token)? else { return Ok(()) };
//! let (request, response) = listener.accept().await;
//! response.send_headers(200, &[("content-type".into(), "text/plain".into())])?;
//! response.send(request.target.as_bytes()).await?;
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::http as host;
pub use crate::bindings::witty::plugin::http::{Header, Request};
use crate::{Result, task};

/// Listens at the address in `http` under `[plugins.NAME]`, or returns `None` if that is unset.
/// Clients must send `bearer_token`, which must have at least 16 bytes.
pub fn listen(bearer_token: &str) -> Result<Option<Listener>> {
    Ok(host::listen(bearer_token)?.map(Listener))
}

/// A listening socket, which is closed on drop.
#[derive(Debug)]
pub struct Listener(host::Listener);

impl Listener {
    /// Returns the local address, such as `127.0.0.1:7333`.
    pub fn get_address(&self) -> String {
        self.0.address()
    }

    /// Waits for the next request that passes the host's checks.
    pub async fn accept(&self) -> (Request, Response) {
        let (request, response) = task::poll_host(|token| self.0.poll(token)).await;
        (request, Response(response))
    }
}

/// The response to one request. Dropping it ends the body, or sends 500 if no status was sent.
#[derive(Debug)]
pub struct Response(host::Response);

impl Response {
    /// Sends `status` and `headers`. Call this once, before [`Response::send`].
    pub fn send_headers(&self, status: u16, headers: &[Header]) -> Result<()> {
        self.0.begin(status, headers)
    }

    /// Sends a chunk of the body. Waits while the client's buffer is full.
    pub async fn send(&self, bytes: &[u8]) -> Result<()> {
        task::await_pending(self.0.write(bytes)).await
    }

    /// Returns the output of `future`, or drops it and returns `None` if the client disconnects.
    pub async fn run_while_connected<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        task::run_until_cancelled(self.0.gone(), future).await
    }
}
