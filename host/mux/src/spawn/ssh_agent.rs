//! A stable path for forwarded SSH agents. sshd creates a socket per login, and panes outlive
//! logins, so panes get a symbolic link that points to the newest live socket.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::caller::Caller;

/// The longest path that a client can connect to.
const MAX_SOCKET_PATH_BYTES: usize = 107;

/// The agent sockets of the SSH logins that have used this server.
pub struct SshAgents {
    link: PathBuf,
    /// The sockets in order of registration, oldest first.
    sockets: Mutex<Vec<AgentSocket>>,
}

struct AgentSocket {
    /// The canonical path, so that the link can never point to itself.
    path: PathBuf,
    /// The open connections to the server from this socket's login.
    connection_count: usize,
}

/// A guard that keeps a login's agent preferred, unless a newer login registers.
pub struct SshAgentRegistration<'a> {
    agents: &'a SshAgents,
    path: PathBuf,
}

impl SshAgents {
    /// Creates the registry from the current target of `link`, which panes still use after a
    /// restart.
    pub(crate) fn new(link: PathBuf) -> Self {
        let sockets = link.canonicalize().into_iter().map(AgentSocket::new).collect();
        Self { link, sockets: Mutex::new(sockets) }
    }

    /// Points the link at `caller`'s agent, if it is an SSH login that has one.
    pub fn register_caller(&self, caller: &Caller) -> Option<SshAgentRegistration<'_>> {
        let path = get_agent_socket(caller)?.canonicalize().ok()?;
        let sockets = &mut *self.sockets.lock();
        let previous_socket = sockets.extract_if(.., |socket| socket.path == path).next();
        let connection_count = previous_socket.map_or(0, |socket| socket.connection_count) + 1;
        sockets.push(AgentSocket { path: path.clone(), connection_count });
        self.update_link(sockets);
        Some(SshAgentRegistration { agents: self, path })
    }

    /// Returns the link, if `caller`'s programs are to use it: when the caller's login has
    /// registered, or when the caller is a server that an SSH login started.
    pub(crate) fn get_link_path(&self, caller: &Caller) -> Option<&Path> {
        // A profile that chose another agent overrides the forwarded one, as in any SSH login.
        let is_in_use =
            |path: &&Path| caller.get_variable("SSH_AUTH_SOCK") == Some(path.as_os_str());
        let path = get_agent_socket(caller).filter(is_in_use)?.canonicalize().ok();
        let sockets = &mut *self.sockets.lock();
        if let Some(path) = path.filter(|path| sockets.iter().all(|socket| socket.path != *path)) {
            // A script may have started its own agent, with different keys.
            if caller.pid().is_some() {
                return None;
            }
            sockets.insert(0, AgentSocket::new(path));
        }
        if !self.update_link(sockets) {
            return None;
        }
        (self.link.as_os_str().len() <= MAX_SOCKET_PATH_BYTES).then_some(self.link.as_path())
    }

    /// Points the link at the newest live socket. Prefers a connected login, because sshd removes
    /// the socket of a disconnected login. Returns `false` if the link cannot be written.
    fn update_link(&self, sockets: &mut Vec<AgentSocket>) -> bool {
        sockets.retain(|socket| socket.path.exists());
        let newest_socket = sockets.iter().max_by_key(|socket| socket.connection_count > 0);
        if let Some(AgentSocket { path, .. }) = newest_socket
            && let Err(error) = witty_sys::files::replace_symlink(&self.link, path)
        {
            tracing::debug!("cannot update the SSH agent link {}: {error}", self.link.display());
            return false;
        }
        true
    }
}

impl AgentSocket {
    fn new(path: PathBuf) -> Self {
        Self { path, connection_count: 0 }
    }
}

impl Drop for SshAgentRegistration<'_> {
    fn drop(&mut self) {
        let sockets = &mut *self.agents.sockets.lock();
        if let Some(socket) = sockets.iter_mut().find(|socket| socket.path == self.path) {
            socket.connection_count = socket.connection_count.saturating_sub(1);
        }
        self.agents.update_link(sockets);
    }
}

fn get_agent_socket(caller: &Caller) -> Option<&Path> {
    let socket = if caller.is_remote() {
        caller.get_forwarded_agent()
    } else {
        caller.get_variable("SSH_CONNECTION").and(caller.get_variable("SSH_AUTH_SOCK"))
    };
    socket.map(Path::new).filter(|path| path.is_absolute())
}
