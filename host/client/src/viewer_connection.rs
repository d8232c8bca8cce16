//! A viewer's connection to the server, with automatic reconnection.

use std::io::{self, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use witty_protocol::{Alert, AttachRequest, FromViewer, Service, ToViewer, Update, is_web_url};
use witty_term::{Key, Modifiers};

use crate::{Address, Connection};

const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);
/// The time after a key or mouse event during which the server may request the clipboard.
const PASTE_REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// A failure of a viewer's connection. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum ViewerConnectionError {
    /// The connection could not be established.
    #[error("{0}")]
    Connect(io::Error),
    /// The server rejected the viewer.
    #[error("{0}")]
    Refused(String),
    /// The connection closed without a [`ToViewer::Disconnect`].
    #[error("lost the connection to the server: {0}")]
    Disconnected(io::Error),
}

/// The sending half of a viewer's connection.
#[derive(Clone)]
pub struct ViewerSender(Arc<Mutex<ConnectionState>>);

/// The receiving half of a viewer's connection.
pub struct ViewerReceiver {
    address: Address,
    sender: ViewerSender,
    /// `None` while disconnected.
    reader: Option<BufReader<UnixStream>>,
    /// True if this connection has delivered a frame. A local viewer reconnects only in that case.
    has_received_frame: bool,
}

struct ConnectionState {
    /// The request that restores the viewer's current session, size and colours on reconnection.
    request: AttachRequest,
    connection: Option<Arc<Connection>>,
    last_input_time: Option<Instant>,
    is_closed: bool,
}

/// Connects to the server at `address` and attaches as a viewer.
pub fn connect_viewer(
    address: Address,
    request: AttachRequest,
) -> Result<(ViewerSender, ViewerReceiver), ViewerConnectionError> {
    let connection = address.open_connection().map_err(ViewerConnectionError::Connect)?;
    attach_viewer(address, connection, request)
}

/// Attaches as a viewer over `connection`, which is already open to `address`.
pub fn attach_viewer(
    address: Address,
    connection: Connection,
    request: AttachRequest,
) -> Result<(ViewerSender, ViewerReceiver), ViewerConnectionError> {
    let state =
        ConnectionState { request, connection: None, last_input_time: None, is_closed: false };
    let sender = ViewerSender(Arc::new(Mutex::new(state)));
    let reader = sender.set_connection(connection).map_err(ViewerConnectionError::Connect)?;
    Ok((
        sender.clone(),
        ViewerReceiver { address, sender, reader: Some(reader), has_received_frame: false },
    ))
}

impl ViewerSender {
    /// Sends `message`. While disconnected it is discarded, and Ctrl+C cancels the reconnection.
    pub fn send_message(&self, message: &FromViewer) {
        let mut state = self.lock_state();
        match message {
            FromViewer::Resize(size) => state.request.size = *size,
            FromViewer::Colors(colors) => state.request.colors.clone_from(colors),
            FromViewer::Key(key) if state.connection.is_none() => {
                let key = key.normalize_shortcut();
                state.is_closed |= (key.modifiers, key.key) == (Modifiers::CTRL, Key::Char('c'));
            }
            FromViewer::Key(_) | FromViewer::Mouse(_) => {
                state.last_input_time = Some(Instant::now())
            }
            _ => {}
        }
        let Some(connection) = state.connection.clone() else { return };
        drop(state);
        // The receiver reports a failure, because a `Disconnect` with the reason may be unread.
        _ = witty_protocol::write_message(&connection.stream, message);
    }

    /// Closes the connection permanently. Interrupts a pending read, and a write that is blocked on
    /// an unresponsive server.
    pub fn close(&self) {
        let mut state = self.lock_state();
        state.is_closed = true;
        if let Some(connection) = state.connection.take() {
            _ = connection.stream.shutdown(Shutdown::Both);
        }
    }

    fn set_connection(&self, connection: Connection) -> io::Result<BufReader<UnixStream>> {
        let mut state = self.lock_state();
        let reader = connection.stream.try_clone()?;
        connection.send_request(Service::Viewer(state.request.clone()))?;
        state.connection = Some(connection.into());
        Ok(BufReader::new(reader))
    }

    fn lock_state(&self) -> MutexGuard<'_, ConnectionState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ViewerReceiver {
    /// Returns the next message from the server, reconnecting if necessary.
    pub fn receive_message(&mut self) -> Result<ToViewer, ViewerConnectionError> {
        loop {
            let Some(reader) = &mut self.reader else {
                self.reader = Some(self.reconnect().map_err(ViewerConnectionError::Disconnected)?);
                continue;
            };
            let message = match witty_protocol::read_message(reader) {
                Ok(message) => self.filter_message(message),
                Err(cause) => {
                    self.handle_disconnect(cause).map_err(ViewerConnectionError::Disconnected)?
                }
            };
            if let Some(message) = message {
                return Ok(message);
            }
        }
    }

    /// Drops or sanitizes `message`, because a remote server is not trusted with desktop access.
    fn filter_message(&mut self, message: ToViewer) -> Option<ToViewer> {
        let mut state = self.sender.lock_state();
        self.has_received_frame |= matches!(message, ToViewer::Frame(_));
        match message {
            ToViewer::SessionChanged(session) => {
                state.request.session = Some(session);
                state.request.argv.clear();
                state.request.history_rows = None;
                None
            }
            ToViewer::Paste(_) => state
                .last_input_time
                .filter(|input_time| input_time.elapsed() < PASTE_REQUEST_TIMEOUT)
                .and(Some(message)),
            ToViewer::OpenUrl(url) => is_web_url(&url).then_some(ToViewer::OpenUrl(url)),
            ToViewer::Alert(Alert { title, body }) => {
                let [title, body] = [title, body].map(|text| text.replace(char::is_control, " "));
                Some(ToViewer::Alert(Alert { title, body }))
            }
            message => Some(message),
        }
    }

    /// Clears the connection, and returns the frame to display while reconnecting, if any. Fails if
    /// the viewer cannot reconnect.
    fn handle_disconnect(&mut self, cause: io::Error) -> io::Result<Option<ToViewer>> {
        let mut state = self.sender.lock_state();
        state.connection = None;
        self.reader = None;
        let can_reconnect =
            state.request.surface.is_none() && cause.kind() != ErrorKind::InvalidData;
        match &self.address {
            Address::Remote(target) if can_reconnect && state.request.session.is_some() => {
                let notice =
                    format!(" Reconnecting to {target}. Keys are not sent; Ctrl+C cancels.");
                Ok(Some(ToViewer::Frame(Update::from_notice(&notice, state.request.size))))
            }
            Address::Local(_) if can_reconnect && std::mem::take(&mut self.has_received_frame) => {
                Ok(None)
            }
            _ if cause.kind() == ErrorKind::UnexpectedEof => {
                Err(io::Error::other("the server closed the socket"))
            }
            _ => Err(cause),
        }
    }

    fn reconnect(&self) -> io::Result<BufReader<UnixStream>> {
        let connection = match self.address.clone() {
            // A restarting server keeps listening, so one attempt is sufficient.
            local_address @ Address::Local(_) => local_address
                .reopen_connection()
                .ok_or(io::Error::other("the server has stopped"))?,
            remote_address => self.wait_for_reconnection(remote_address)?,
        };
        self.sender.set_connection(connection)
    }

    /// Retries `address` until it connects or the user cancels. Attempts run on another thread,
    /// because an attempt may block indefinitely.
    fn wait_for_reconnection(&self, address: Address) -> io::Result<Connection> {
        let (connection_sender, connection_receiver) = mpsc::channel();
        let sender = self.sender.clone();
        thread::spawn(move || {
            loop {
                thread::sleep(RECONNECT_INTERVAL);
                if sender.lock_state().is_closed {
                    return;
                }
                if let Some(connection) = address.reopen_connection() {
                    _ = connection_sender.send(connection);
                    return;
                }
            }
        });
        while !self.sender.lock_state().is_closed {
            if let Ok(connection) = connection_receiver.recv_timeout(RECONNECT_INTERVAL / 10) {
                return Ok(connection);
            }
        }
        Err(io::Error::other("reconnection was cancelled"))
    }
}
