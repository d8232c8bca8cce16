//! The state that a server passes to its successor, as MessagePack with field names.
//!
//! Other releases read and write these types, so the serialized names must not change, and a new
//! field needs a default. Increment the version only for a change that older releases cannot read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use witty_mux::{FormatVersion, MuxSnapshot, PaneId};
use witty_sys::{InheritedFd, create_memory_file};

use crate::error::ServerError;

/// The type parameter lets tests substitute the snapshot, which needs running panes.
#[derive(Serialize, Deserialize)]
pub struct HandoverState<Snapshot = ServerSnapshot> {
    /// The format version. Release 0.1.0 omits this field, and uses version 1.
    #[serde(default)]
    version: FormatVersion<1>,
    #[serde(rename = "socket")]
    lossy_socket_path: String,
    /// The listening socket and its lock file.
    #[serde(rename = "listener")]
    pub listener_fds: [InheritedFd; 2],
    #[serde(rename = "directory")]
    lossy_start_directory: String,
    /// The paths as bytes. `None` in a state from release 0.1.0.
    #[serde(default)]
    exact_paths: Option<ExactPaths>,
    #[serde(rename = "legacy")]
    pub snapshot: Snapshot,
}

/// Paths as bytes, because serde serializes a `PathBuf` only if it is UTF-8.
#[derive(Serialize, Deserialize)]
struct ExactPaths {
    socket: OsString,
    start_directory: OsString,
    state_directory: OsString,
}

#[derive(Serialize, Deserialize)]
pub struct ServerSnapshot {
    #[serde(rename = "panes")]
    pub mux: MuxSnapshot,
    /// Each plugin's notes by plugin name, as pairs of a key and a JSON value.
    #[serde(rename = "notes")]
    pub plugin_notes: BTreeMap<String, Vec<(String, String)>>,
    /// The pane revision at which each saved text file was written.
    #[serde(rename = "texts")]
    pub text_revisions: BTreeMap<PaneId, u64>,
}

impl<Snapshot> HandoverState<Snapshot> {
    pub fn new(
        socket: &Path,
        start_directory: &Path,
        state_directory: &Path,
        listener_fds: [InheritedFd; 2],
        snapshot: Snapshot,
    ) -> Self {
        Self {
            version: FormatVersion,
            lossy_socket_path: socket.to_string_lossy().into(),
            listener_fds,
            lossy_start_directory: start_directory.to_string_lossy().into(),
            exact_paths: Some(ExactPaths {
                socket: socket.into(),
                start_directory: start_directory.into(),
                state_directory: state_directory.into(),
            }),
            snapshot,
        }
    }

    pub fn get_socket_path(&self) -> PathBuf {
        match &self.exact_paths {
            Some(paths) => PathBuf::from(&paths.socket),
            None => PathBuf::from(&self.lossy_socket_path),
        }
    }

    pub fn get_start_directory(&self) -> PathBuf {
        match &self.exact_paths {
            Some(paths) => PathBuf::from(&paths.start_directory),
            None => PathBuf::from(&self.lossy_start_directory),
        }
    }

    /// Returns the state directory, or `None` if the state is from release 0.1.0.
    pub fn get_state_directory(&self) -> Option<PathBuf> {
        self.exact_paths.as_ref().map(|paths| PathBuf::from(&paths.state_directory))
    }
}

impl HandoverState {
    /// Serializes the state to an in-memory file, because a policy may forbid pane text on disk.
    pub fn write_to_memory_file(&self) -> io::Result<File> {
        let mut writer = BufWriter::new(create_memory_file("handover")?);
        rmp_serde::encode::write_named(&mut writer, self).map_err(io::Error::other)?;
        Ok(writer.into_inner()?)
    }

    /// Reads the state from the [`InheritedFd`] that the second process argument encodes as JSON.
    ///
    /// # Safety
    ///
    /// The arguments must come from a restarting server, and this must be the only call.
    pub unsafe fn read_from_arguments() -> Result<Self, ServerError> {
        let read_state = || {
            let argument = std::env::args_os().nth(2).unwrap_or_default();
            let inherited_fd: InheritedFd = serde_json::from_slice(argument.as_encoded_bytes())?;
            // SAFETY: the caller guarantees that the descriptor is inherited and unclaimed.
            let mut file = File::from(unsafe { inherited_fd.into_owned_fd() }?);
            file.rewind()?;
            rmp_serde::from_read(BufReader::new(file)).map_err(io::Error::other)
        };
        read_state().map_err(ServerError::UnreadableHandover)
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use serde_json::{Value, json};

    use super::*;

    fn create_released_state() -> Value {
        json!({ "socket": "/run/socket", "listener": [3, 4], "directory": "/home", "legacy": null })
    }

    fn decode_state(state: &impl Serialize) -> Result<HandoverState<()>, rmp_serde::decode::Error> {
        rmp_serde::from_slice(&rmp_serde::to_vec_named(state).unwrap())
    }

    #[test]
    fn reads_state_without_version_or_exact_paths() {
        let state = decode_state(&create_released_state()).unwrap();
        assert_eq!(state.get_socket_path(), Path::new("/run/socket"));
        assert_eq!(state.get_start_directory(), Path::new("/home"));
        assert_eq!(state.get_state_directory(), None);
    }

    #[test]
    fn rejects_newer_version() {
        let mut state = create_released_state();
        state["version"] = json!(2);
        assert!(decode_state(&state).is_err());
    }

    #[test]
    fn round_trips_non_utf8_paths() {
        let path = Path::new(OsStr::from_bytes(b"/caf\xe9"));
        let listener_fds = decode_state(&create_released_state()).unwrap().listener_fds;
        let state = decode_state(&HandoverState::new(path, path, path, listener_fds, ())).unwrap();
        assert_eq!(state.get_socket_path(), path);
        assert_eq!(state.get_start_directory(), path);
        assert_eq!(state.get_state_directory().as_deref(), Some(path));
    }
}
