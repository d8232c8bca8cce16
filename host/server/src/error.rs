//! The errors that prevent a server from starting.

use std::io;
use std::path::PathBuf;

use witty_config::FileError;

/// A failure to start a server, or to take over from one. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    /// A system call failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The configuration is invalid.
    #[error(transparent)]
    Config(#[from] FileError),
    /// Another server is listening at this socket path.
    #[error("a server is already running at {}", .0.display())]
    AlreadyRunning(PathBuf),
    /// A server on this machine holds the lock of this socket path, but is not listening.
    #[error("cannot bind {}: a server holds its lock but does not respond", .0.display())]
    Unresponsive(PathBuf),
    /// A server on another machine holds the lock of this socket path.
    #[error(
        "cannot bind {}: a server on another machine holds its lock; set WITTY_SOCKET to a path \
         that only this machine uses",
        .0.display()
    )]
    LockedByOtherMachine(PathBuf),
    /// A file of another type exists at this socket path.
    #[error("cannot bind {}: the path exists and is not a socket", .0.display())]
    NotASocket(PathBuf),
    /// The WebAssembly engine failed to initialize, for this reason.
    #[error("cannot start the plugin runtime: {0}")]
    PluginRuntime(String),
    /// An embedded plugin is invalid.
    #[error("cannot read a bundled plugin: {0}")]
    BundledPlugin(witty_package::ReadError),
    /// The state that the previous executable handed over is unreadable.
    #[error("cannot deserialize the handover state: {0}")]
    UnreadableHandover(io::Error),
    /// The state that the previous executable handed over is inconsistent.
    #[error("invalid handover state: {0}")]
    InvalidHandover(witty_mux::Error),
}
