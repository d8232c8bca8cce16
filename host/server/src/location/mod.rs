//! Selects a server's socket and state directory, which are specific to the socket and the machine.

mod base_directories;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use witty_sys::paths;

pub use self::base_directories::{
    adopt_user_directories, describe_directory_mismatch, record_caller_directories,
};
use crate::error::ServerError;
use crate::listener::Listener;
use crate::session_store;
pub struct ServerLocation {
    pub socket: PathBuf,
    pub state_directory: PathBuf,
    /// Locks that show other machines that this server is running.
    claim_locks: Mutex<Vec<File>>,
}

impl ServerLocation {
    /// Returns the location that a server for `socket` would use.
    pub fn from_socket_path(socket: PathBuf) -> io::Result<Self> {
        Self::find_from_index(socket, 0)
    }

    /// Returns the location of a server that is already running. Version 0.1.0 hands over no
    /// `state_directory`, and always uses the base state directory.
    pub fn from_handover(socket: PathBuf, state_directory: Option<PathBuf>) -> io::Result<Self> {
        let state_directory = state_directory.map_or_else(|| get_state_base(&socket), Ok)?;
        Ok(Self { socket, state_directory, claim_locks: Mutex::default() })
    }

    /// Listens at `socket` or, if that is a default socket, at this machine's default socket.
    pub async fn bind(mut socket: PathBuf) -> Result<(Self, Listener), ServerError> {
        let mut first_index = 0;
        loop {
            let mut next_index = None;
            if paths::is_default_socket(&socket) {
                let machine_directory =
                    paths::find_machine_directory(&paths::get_run_directory()?, first_index);
                socket = machine_directory.path.join(paths::SOCKET_NAME);
                next_index =
                    (machine_directory.index >= first_index).then_some(machine_directory.index + 1);
            }
            if let Some(listener) = Listener::bind(&socket).await? {
                return Ok((Self::find_from_index(socket, first_index)?, listener));
            }
            // Another machine holds the lock, but no claim file identifies it. Skip its state
            // directory as well as its socket.
            first_index =
                next_index.ok_or_else(|| ServerError::LockedByOtherMachine(socket.clone()))?;
        }
    }

    /// Returns the directory that is added to each pane's PATH.
    pub fn get_bin_directory(&self) -> PathBuf {
        self.state_directory.join("bin")
    }

    /// Records the machine and the XDG directories that the server uses. A failure is not fatal.
    pub fn write_records(&self) {
        self.write_claims(true);
        let mut locks = self.claim_locks.lock();
        // Closing an old descriptor would also release a new lock on the same file.
        locks.clear();
        locks.extend(self.list_claimed_directories().flat_map(paths::lock_claim));
        base_directories::record_own_directories(&self.socket);
    }

    /// Describes where the other machines' saved sessions are, if the state directory is a new one
    /// under `machines/`. Call it before [`ServerLocation::write_records`].
    pub fn describe_new_machine(&self) -> Option<String> {
        let base_directory = get_state_base(&self.socket).ok()?;
        let machines_directory = self
            .state_directory
            .parent()
            .filter(|parent| parent.parent() == Some(&base_directory))?;
        if paths::is_claimed(&self.state_directory) {
            return None;
        }
        let siblings = fs::read_dir(machines_directory).into_iter().flatten().flatten();
        let siblings = siblings
            .map(|entry| entry.path())
            .filter(|sibling| session_store::has_sessions(sibling));
        let session_directories = std::iter::once(base_directory.clone()).chain(siblings);
        let session_directories = session_directories
            .map(|directory| directory.join(session_store::DIRECTORY_NAME).display().to_string());
        Some(format!(
            "another machine has claimed {}, so this server starts with no sessions in {}; the \
             other \
             saved sessions are in {}",
            base_directory.display(),
            self.state_directory.display(),
            Vec::from_iter(session_directories).join(" and ")
        ))
    }

    pub fn has_records(&self) -> bool {
        self.list_claimed_directories().all(paths::is_claimed)
    }

    /// Records that the server has stopped.
    pub fn release_claims(&self) {
        if self.has_records() {
            self.write_claims(false);
        }
    }

    fn find_from_index(socket: PathBuf, first_index: usize) -> io::Result<Self> {
        let machine_directory =
            paths::find_machine_directory(&get_state_base(&socket)?, first_index);
        Ok(Self { socket, state_directory: machine_directory.path, claim_locks: Mutex::default() })
    }

    fn write_claims(&self, is_running: bool) {
        for directory in self.list_claimed_directories() {
            if let Err(error) = paths::claim_directory(directory, is_running) {
                // On a full disk this fails at each connection, so `warn` would flood the log.
                tracing::debug!("cannot claim {}: {error}", directory.display());
            }
        }
    }

    fn list_claimed_directories(&self) -> impl Iterator<Item = &Path> {
        let run_directory = self.socket.parent().filter(|_| paths::is_default_socket(&self.socket));
        run_directory.into_iter().chain([&*self.state_directory])
    }
}

fn get_state_base(socket: &Path) -> io::Result<PathBuf> {
    if paths::is_default_socket(socket) {
        return paths::get_state_directory();
    }
    let digest = Sha256::digest(socket.as_os_str().as_encoded_bytes());
    Ok(paths::get_state_directory()?.join("servers").join(hex::encode(&digest[..8])))
}
