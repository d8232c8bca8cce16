//! The connection to the server, with one thread per direction so that the window never blocks.

use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};

use winit::event_loop::EventLoopProxy;
use witty_client::{ViewerConnectionError, ViewerReceiver, ViewerSender};
use witty_protocol::{FromViewer, ToViewer};

use crate::Error;

/// The maximum number of messages queued for a server that is starting or busy.
const SEND_QUEUE_CAPACITY: usize = 4096;

/// A message or connection error, delivered to the event loop.
pub type ServerEvent = Result<ToViewer, Error>;

/// The window's connection to the server. Dropping it closes the connection.
pub struct ServerConnection {
    message_sender: SyncSender<FromViewer>,
}

impl ServerConnection {
    /// Starts the I/O threads without blocking. Messages are queued until `connect_thread` has
    /// finished.
    pub fn open(
        connect_thread: JoinHandle<Result<(ViewerSender, ViewerReceiver), ViewerConnectionError>>,
        event_loop: EventLoopProxy<ServerEvent>,
    ) -> Self {
        let (message_sender, message_receiver) = mpsc::sync_channel(SEND_QUEUE_CAPACITY);
        thread::spawn(move || {
            let (server_sender, mut server_receiver) =
                match connect_thread.join().expect("connecting does not panic") {
                    Ok(sender_and_receiver) => sender_and_receiver,
                    Err(error) => return drop(event_loop.send_event(Err(error.into()))),
                };
            thread::spawn(move || {
                message_receiver.iter().for_each(|message| server_sender.send_message(&message));
                server_sender.close();
            });
            loop {
                let server_event = server_receiver.receive_message().map_err(Error::from);
                let is_last = server_event.is_err();
                if event_loop.send_event(server_event).is_err() || is_last {
                    break;
                }
            }
        });
        Self { message_sender }
    }

    pub fn clone_sender(&self) -> SyncSender<FromViewer> {
        self.message_sender.clone()
    }

    pub fn send_message(&self, message: FromViewer) -> Result<(), Error> {
        match self.message_sender.try_send(message) {
            Err(TrySendError::Full(_)) => Err(Error::Stalled),
            // The receiver reports why a connection ended: a `Disconnect` may be unread.
            Ok(()) | Err(TrySendError::Disconnected(_)) => Ok(()),
        }
    }
}
