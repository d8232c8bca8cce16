//! The first messages of a connection: a [`Handshake`], then a [`Hello`].

use std::ffi::OsString;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use witty_sys::ProcessAttributes;

use crate::{AdminRequest, AttachRequest, CommandLine};

/// The first message. Its encoding is frozen, as is that of `Failed`, the first variant of every
/// reply type, so that any two releases can report a protocol mismatch to each other.
#[derive(Debug, Serialize, Deserialize)]
pub enum Handshake {
    /// A [`Hello`] follows.
    Connect(Version),
    /// Asks the server to `exec` this executable. Success closes the connection; failure is
    /// reported with `Failed`.
    Restart(OsString),
}

/// The protocol and release version of a build.
#[derive(Debug, Serialize, Deserialize)]
pub struct Version {
    /// The protocol version, incremented whenever any other message changes.
    pub protocol: u32,
    /// The release version, used only in messages.
    pub release: String,
}

impl Version {
    /// Returns the version of this build.
    pub fn from_build() -> Self {
        Self { protocol: 3, release: env!("CARGO_PKG_VERSION").into() }
    }
}

/// The requested service and the client's environment.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    /// The requested service.
    pub service: Service,
    /// `None` from a remote client. The relay then inserts the environment of the SSH login.
    pub client_environment: Option<ClientEnvironment>,
}

/// The process state that panes inherit from the client that creates them.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClientEnvironment {
    /// The working directory.
    pub directory: OsString,
    /// The environment variables.
    pub environment: Vec<(OsString, OsString)>,
    /// The umask, resource limits and priority.
    pub attributes: ProcessAttributes,
    /// True if this describes the SSH login of a remote client.
    pub is_remote: bool,
    /// True if the login shell's profile has not been applied to `environment` and `attributes`.
    pub needs_login: bool,
    /// The `SSH_AUTH_SOCK` that sshd set for a remote client, before the profile could change it.
    pub forwarded_agent: Option<OsString>,
}

/// The service that a connection requests, which determines the subsequent message types.
#[derive(Debug, Serialize, Deserialize)]
pub enum Service {
    /// A command line for a plugin: [`ToClient`](crate::ToClient) and
    /// [`FromClient`](crate::FromClient).
    Command(CommandLine),
    /// A viewer: [`ToViewer`](crate::ToViewer) and [`FromViewer`](crate::FromViewer).
    Viewer(AttachRequest),
    /// An administrative request: one [`AdminReply`](crate::AdminReply).
    Admin(AdminRequest),
}

impl ClientEnvironment {
    /// Reads the value that follows [`crate::START_MARKER`] in a login shell's `output`.
    pub fn read_after_marker(mut output: &mut dyn Read) -> io::Result<Self> {
        crate::skip_to_start_marker(&mut output)?;
        crate::read_message(output)
    }

    /// Returns the environment of this process.
    pub fn from_process() -> Self {
        Self {
            directory: witty_sys::paths::get_working_directory().into(),
            environment: std::env::vars_os().collect(),
            attributes: ProcessAttributes::read_current(),
            is_remote: false,
            needs_login: false,
            forwarded_agent: None,
        }
    }
}
