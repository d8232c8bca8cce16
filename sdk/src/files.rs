//! File access within the paths that the manifest grants.
//!
//! ```no_run
//! # async fn example() -> witty_sdk::Result<()> {
//! use witty_sdk::files;
//!
//! let change = files::watch_path("~/notes.txt")?;
//! let contents = files::read("~/notes.txt").await?;
//! change.await?;
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::files as host;
pub use crate::bindings::witty::plugin::files::{
    Entry, Kind, expand, extend_grants, held_by, list_open_for_writing,
};
use crate::{Result, task};

const CHUNK_BYTES: u32 = 1 << 20;

/// Reads `length` bytes at `offset`. Returns fewer bytes only at the end of the file.
pub async fn read_at(path: &str, offset: u64, length: u32) -> Result<Vec<u8>> {
    let pending_read = host::read(path, offset, length)?;
    task::poll_host(|token| pending_read.poll(token)).await
}

/// Reads a whole file.
pub async fn read(path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let chunk = read_at(path, bytes.len() as u64, CHUNK_BYTES).await?;
        bytes.extend(&chunk);
        if chunk.len() < CHUNK_BYTES as usize {
            return Ok(bytes);
        }
    }
}

/// Waits until the file exists and is longer than `offset`, then reads up to 1 MB from there.
pub async fn wait_and_read_at(path: &str, offset: u64) -> Result<Vec<u8>> {
    loop {
        let change = watch_path(path)?;
        match read_at(path, offset, CHUNK_BYTES).await {
            Err(error) if error.kind != crate::ErrorKind::NotFound => return Err(error),
            Ok(bytes) if !bytes.is_empty() => return Ok(bytes),
            _ => change.await?,
        }
    }
}

/// Returns a future that completes when `path`, or a direct child of it, may have changed since
/// this call.
pub fn watch_path(path: &str) -> Result<impl Future<Output = Result<()>> + use<>> {
    host::changed(path).map(task::await_pending)
}

/// Lists the entries of a directory. For a regular file, returns that file's entry.
pub async fn list(path: &str) -> Result<Vec<Entry>> {
    let pending_list = host::list(path)?;
    task::poll_host(|token| pending_list.poll(token)).await
}

/// Replaces a file atomically, preserving its permissions and any symlink to it.
pub async fn write(path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    task::await_pending(host::write(path, contents.as_ref())?).await
}

/// Removes a file or an empty directory.
pub async fn remove(path: &str) -> Result<()> {
    task::await_pending(host::remove(path)?).await
}
