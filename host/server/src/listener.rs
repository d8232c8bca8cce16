//! The listening socket, and the lock that restricts it to one server.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::time::{Instant, sleep, timeout};
use witty_protocol::ToClient;
use witty_sys::files::with_path_context;
use witty_sys::{InheritedFd, InheritedFds, files};

use crate::error::ServerError;

/// The time to wait for a stopping server's lock, which exceeds the usual shutdown time.
const LOCK_ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// The time that a rejected client has to read the error.
const REJECTION_TIMEOUT: Duration = Duration::from_secs(1);
/// The delay before a retry after an `accept` error.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(20);

pub struct Listener {
    path: PathBuf,
    socket: UnixListener,
    lock: File,
    recovery_socket: Option<UnixListener>,
    /// A reserved descriptor, closed at the file descriptor limit so that one more client can be
    /// sent an error.
    spare_fd: Option<File>,
}

impl Listener {
    /// Binds `path`. Returns `None` if the lock's holder is not a server on this machine.
    pub async fn bind(path: &Path) -> Result<Option<Self>, ServerError> {
        let deadline = Instant::now() + LOCK_ACQUIRE_TIMEOUT;
        let lock = loop {
            if witty_client::connect(path)?.is_some() {
                return Err(ServerError::AlreadyRunning(path.to_owned()));
            }
            if let Some(lock) = try_lock_socket(path)? {
                break lock;
            }
            if Instant::now() >= deadline {
                if is_locked_by_local_server(path) {
                    return Err(ServerError::Unresponsive(path.to_owned()));
                }
                return Ok(None);
            }
            sleep(LOCK_RETRY_INTERVAL).await;
        };

        if let Ok(metadata) = path.symlink_metadata() {
            if !metadata.file_type().is_socket() {
                return Err(ServerError::NotASocket(path.to_owned()));
            }
            fs::remove_file(path).map_err(with_path_context("remove", path))?;
        }
        Ok(Some(Self::new(path, bind_socket(path)?, lock)))
    }

    fn new(path: &Path, socket: UnixListener, lock: File) -> Self {
        let recovery_socket =
            witty_sys::bind_recovery_socket(path).and_then(UnixListener::from_std).ok();
        Self { path: path.into(), socket, lock, recovery_socket, spare_fd: open_spare_fd().ok() }
    }

    /// Exports the socket and its lock to the next executable, so that clients stay in the backlog.
    pub fn export_fds(&self, inherited_fds: &mut InheritedFds) -> io::Result<[InheritedFd; 2]> {
        Ok([inherited_fds.export_fd(&self.socket)?, inherited_fds.export_fd(&self.lock)?])
    }

    pub fn from_inherited_fds(path: &Path, socket: OwnedFd, lock: OwnedFd) -> io::Result<Self> {
        Ok(Self::new(path, UnixListener::from_std(socket.into())?, lock.into()))
    }

    /// Returns the next client connection, and concurrently serves the recovery socket.
    pub async fn accept(&mut self) -> UnixStream {
        loop {
            let recovery_socket = self.recovery_socket.as_ref();
            let socket = &self.socket;
            let accepted = tokio::select! {
                accepted = socket.accept() => accepted.map(|(stream, _)| Some(stream)),
                Some(request) = async { Some(recovery_socket?.accept().await) } => {
                    // The client retries when `_connection` closes, so it stays open until the
                    // rebind.
                    request.and_then(|_connection| self.rebind_socket()).map(|()| None)
                }
            };
            match accepted {
                Ok(None) => {}
                Ok(Some(stream)) => match self.spare_fd.take().map_or_else(open_spare_fd, Ok) {
                    Ok(spare_fd) => {
                        self.spare_fd = Some(spare_fd);
                        return stream;
                    }
                    Err(error) => reject_connection(stream, error).await,
                },
                // Free a descriptor, and retry.
                Err(_) if self.spare_fd.is_some() => self.spare_fd = None,
                // The client remains in the listen backlog.
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }

    /// Recreates the socket file and its lock file, if they have been deleted.
    fn rebind_socket(&mut self) -> io::Result<()> {
        if self.lock.metadata()?.nlink() == 0 {
            self.lock = try_lock_socket(&self.path)?.ok_or_else(|| {
                let path = self.path.display();
                io::Error::other(format!("cannot rebind {path}: another server holds its lock"))
            })?;
        }
        if !self.path.exists() {
            self.socket = bind_socket(&self.path)?;
            tracing::info!("recreated the deleted socket {}", self.path.display());
        }
        Ok(())
    }

    /// Stops listening. No other server can start until the result is dropped.
    pub fn close(self) -> File {
        drop(self.recovery_socket);
        _ = fs::remove_file(&self.path);
        self.lock
    }
}

fn open_spare_fd() -> io::Result<File> {
    File::open("/dev/null")
}

async fn reject_connection(mut stream: UnixStream, cause: io::Error) {
    let rejection = ToClient::Failed(format!(
        "the server cannot accept another connection: {cause}; panes keep running; terminate \
         waiting commands or viewers and try again"
    ));
    tracing::debug!("rejecting a connection: {cause}");
    let send_rejection = async {
        witty_protocol::write_message_async(&mut stream, &rejection).await?;
        // Closing first would fail the client's handshake before it reads the rejection.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    _ = timeout(REJECTION_TIMEOUT, send_rejection).await;
}

/// Locks the lock file of `socket`. Returns `None` if another server holds the lock.
fn try_lock_socket(socket: &Path) -> io::Result<Option<File>> {
    if let Some(directory) = socket.parent() {
        files::create_private_directory(directory)?;
    }
    let lock = files::open_private_append(&socket.with_added_extension("lock"))?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

fn is_locked_by_local_server(socket: &Path) -> bool {
    let Ok(lock_path) = socket.with_added_extension("lock").canonicalize() else { return false };
    witty_sys::list_lock_holders().into_iter().any(|pid| {
        witty_sys::read_process_name(pid).is_some_and(|name| name == "witty-host")
            && witty_sys::list_open_files(pid).any(|file| file == lock_path)
    })
}

fn bind_socket(path: &Path) -> io::Result<UnixListener> {
    let socket = witty_sys::with_short_path(path, |path| UnixListener::bind(path));
    let socket = socket.map_err(with_path_context("listen on", path))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(socket)
}
