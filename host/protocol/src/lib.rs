//! The messages on witty's socket, and their codec.
//!
//! Messages are encoded by position, so a field or variant may be renamed but never reordered.

mod admin;
mod codec;
mod command;
mod escape;
mod frame;
mod handshake;
mod start_marker;
mod viewer;

pub use admin::{
    AdminReply, AdminRequest, CapabilityRequest, PluginChange, PluginInfo, PluginState,
    ServerStatus,
};
pub use codec::{
    MAX_MESSAGE_BYTES, encode_message, read_message, read_message_async, write_message,
    write_message_async,
};
pub use command::{CommandLine, FromClient, KEY_PROGRAM, ToClient};
pub use escape::{escape_line, escape_text};
pub use frame::{Frame, Scroll, Update};
pub use handshake::{ClientEnvironment, Handshake, Hello, Service, Version};
pub use start_marker::{START_MARKER, skip_to_start_marker};
pub use viewer::{
    Alert, Appearance, AttachRequest, Clipboard, FromViewer, MAX_CLIPBOARD_BYTES, ToViewer,
    is_web_url,
};
