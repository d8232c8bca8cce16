//! Copies files from a remote client to this machine, for parameters with `file = "upload"`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use witty_protocol::ToClient;
use witty_sys::{decode_os_string, encode_os_string, files};

use super::ClientWriter;
use crate::expiry::remove_expired_files;

const MAX_FILE_BYTES: usize = 32 << 20;
/// The age at which a copy expires. Expired copies are removed when another is written.
const UPLOAD_TTL: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Reads files from one client.
pub struct Uploader {
    writer: Weak<ClientWriter>,
    /// If set, receives the client's next input chunk instead of the plugin that serves it.
    chunk_sender: Mutex<Option<oneshot::Sender<Vec<u8>>>>,
    /// Held during a transfer, because a client sends one file at a time.
    transfer_lock: tokio::sync::Mutex<()>,
}

impl Uploader {
    pub fn new(writer: &Arc<ClientWriter>) -> Self {
        let writer = Arc::downgrade(writer);
        Self { writer, chunk_sender: Mutex::default(), transfer_lock: Default::default() }
    }

    /// Returns `chunk`, unless it is part of an upload.
    pub fn divert_chunk(&self, chunk: Vec<u8>) -> Option<Vec<u8>> {
        let Some(sender) = self.chunk_sender.lock().take() else { return Some(chunk) };
        // If the upload has been cancelled, its chunk is discarded.
        _ = sender.send(chunk);
        None
    }

    /// Replaces each path in the `parameters` of `arguments` with that of a copy in `directory`.
    pub async fn copy_arguments(
        &self,
        arguments: &mut Map<String, Value>,
        parameters: &[String],
        directory: &Path,
    ) -> io::Result<()> {
        for (_, value) in arguments.iter_mut().filter(|(name, _)| parameters.contains(name)) {
            let values = match value {
                Value::Array(values) => &mut values[..],
                value => std::slice::from_mut(value),
            };
            for value in values {
                let Value::String(path) = value else { continue };
                let contents = self.receive_file(path).await?;
                let directory = directory.to_owned();
                let source = decode_os_string(path);
                let write_copy = move || store_copy(&directory, source.as_ref(), &contents);
                *path =
                    encode_os_string(tokio::task::spawn_blocking(write_copy).await??.as_os_str());
            }
        }
        Ok(())
    }

    async fn receive_file(&self, path: &str) -> io::Result<Vec<u8>> {
        let _transfer_guard = self.transfer_lock.lock().await;
        let send_message = |message| -> io::Result<()> {
            let writer =
                self.writer.upgrade().ok_or_else(|| io::Error::other("the client disconnected"))?;
            writer.send_message(&message);
            Ok(())
        };
        send_message(ToClient::LoadFile(path.into()))?;
        let mut contents = Vec::new();
        loop {
            let (sender, receiver) = oneshot::channel();
            *self.chunk_sender.lock() = Some(sender);
            send_message(ToClient::ReadStdin)?;
            let chunk = receiver.await.map_err(io::Error::other)?;
            if chunk.is_empty() {
                return Ok(contents);
            }
            if contents.len() + chunk.len() > MAX_FILE_BYTES {
                let message =
                    format!("{path:?} exceeds the upload limit of {} MB", MAX_FILE_BYTES >> 20);
                return Err(io::Error::other(message));
            }
            contents.extend(chunk);
        }
    }
}

/// Writes `contents` to a new private file in `directory`, with the extension of `source`.
fn store_copy(directory: &Path, source: &Path, contents: &[u8]) -> io::Result<PathBuf> {
    files::create_private_directory(directory)?;
    remove_expired_files(directory, UPLOAD_TTL);
    let suffix = source.extension().map_or_default(|extension| format!(".{}", extension.display()));
    let file = tempfile::Builder::new().prefix("upload-").suffix(&suffix).tempfile_in(directory)?;
    fs::write(file.path(), contents).map_err(files::with_path_context("write", file.path()))?;
    Ok(file.keep()?.1)
}
