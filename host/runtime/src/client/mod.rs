//! A connection from a `witty` process, and the caller context that commands receive.

mod caller;
mod upload;
mod writer;

use std::sync::Arc;

pub use caller::Caller;
use tokio::sync::mpsc;
pub use upload::Uploader;
use witty_protocol::{CommandLine, ToClient};
pub use writer::ClientWriter;

use crate::scheduler::ReplyDeadline;

/// A command line that has been routed to a plugin, with the connection of its client.
pub struct Client {
    pub service: String,
    pub command_line: CommandLine,
    pub caller: Caller,
    pub writer: Arc<ClientWriter>,
    pub stdin: mpsc::Receiver<Vec<u8>>,
    /// Closes when the client disconnects. No value is ever sent on it.
    pub disconnect_sender: mpsc::Sender<()>,
    /// Present until the plugin dequeues the client.
    pub deadline: Option<Arc<ReplyDeadline>>,
}

impl Client {
    pub fn send_error(&self, message: String) {
        self.writer.send_message(&ToClient::Failed(message));
    }
}
