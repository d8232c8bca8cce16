//! The client on whose behalf a command runs.

use std::sync::{Arc, Weak};

use witty_term::Size;

use super::{ClientWriter, Uploader};
use crate::scheduler::ClientId;

/// The caller context that is passed from plugin to plugin.
#[derive(Clone)]
pub struct Caller {
    pub mux_caller: witty_mux::Caller,
    /// The key under which the caller's requests are queued for round-robin scheduling.
    pub client_id: ClientId,
    /// The nesting depth of command invocations.
    pub invocation_depth: u8,
    /// True if plain results should be coloured.
    pub uses_color: bool,
    /// True if a key binding started the command, in which case the result is discarded.
    pub is_key_binding: bool,
    /// The client connection and its terminal size, if the client has a terminal.
    pub terminal: Option<(Weak<ClientWriter>, Size)>,
    /// Present if the command line came from a remote machine.
    pub uploader: Option<Arc<Uploader>>,
}

impl Caller {
    pub fn new(
        mux_caller: witty_mux::Caller,
        terminal: Option<(&Arc<ClientWriter>, Size)>,
    ) -> Self {
        Self {
            uses_color: terminal.is_some()
                && mux_caller.get_variable("NO_COLOR").is_none_or(|value| value.is_empty()),
            mux_caller,
            client_id: ClientId::default(),
            invocation_depth: 0,
            is_key_binding: false,
            uploader: None,
            terminal: terminal.map(|(writer, size)| (Arc::downgrade(writer), size)),
        }
    }
}
