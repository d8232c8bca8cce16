//! Appends complete lines to one audit log, without blocking indefinitely.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use witty_sys::{fd, files};

use super::AuditLog;

/// The size at which the user's log is rotated. A policy's log is rotated by the administrator.
const MAX_USER_LOG_BYTES: u64 = 16 << 20;
/// The time that a write waits on a full pipe. It does not wait if the previous write failed.
const PIPE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Sink {
    pub log: AuditLog,
    pub last_error: Option<String>,
    file: Option<LogFile>,
}

struct LogFile {
    writer: File,
    /// `None` for a pipe, and for a shared log that the user may only write.
    reader: Option<File>,
    inode: u64,
    /// True if the last write through `writer` stopped within a line.
    is_mid_line: bool,
    /// True if the last write through `writer` succeeded.
    is_healthy: bool,
}

impl Sink {
    pub fn new(log: AuditLog) -> Self {
        Self { log, last_error: None, file: None }
    }

    pub fn open_file(&mut self) -> io::Result<()> {
        self.access_file(|_| Ok(()))
    }

    pub fn append_line(&mut self, line: &str) -> io::Result<()> {
        self.access_file(|file| file.append_line(line))
    }

    fn access_file(
        &mut self,
        action: impl FnOnce(&mut LogFile) -> io::Result<()>,
    ) -> io::Result<()> {
        let result = self.get_current_file().and_then(action);
        let result =
            result.map_err(files::with_path_context("append to the audit log", &self.log.path));
        self.last_error = result.as_ref().err().map(ToString::to_string);
        result
    }

    /// Returns the open log file, and reopens the path if log rotation has replaced its inode.
    fn get_current_file(&mut self) -> io::Result<&mut LogFile> {
        let path = &self.log.path;
        if !self.log.is_required {
            files::rotate_log(path, MAX_USER_LOG_BYTES)?;
        }
        let inode = path.metadata().ok().map(|metadata| metadata.ino());
        let file = match self.file.take() {
            Some(file) if Some(file.inode) == inode => file,
            _ => LogFile::open(path)?,
        };
        Ok(self.file.insert(file))
    }
}

impl LogFile {
    fn open(path: &Path) -> io::Result<Self> {
        if let Some(parent) = path.parent() {
            files::create_private_directory(parent)?;
        }
        let mut options = fd::create_nonblocking_options();
        let writer = match options.clone().append(true).create(true).mode(0o600).open(path) {
            Err(error) if fd::is_missing_reader(&error) => {
                return Err(io::Error::other("the path is a FIFO with no reader, or a socket"));
            }
            result => result?,
        };
        let metadata = writer.metadata()?;
        let reader = metadata.is_file().then(|| options.read(true).open(path).ok()).flatten();
        Ok(Self { writer, reader, inode: metadata.ino(), is_mid_line: false, is_healthy: false })
    }

    fn append_line(&mut self, line: &str) -> io::Result<()> {
        let length = self.writer.metadata()?.len();
        // A partial line from any writer must not corrupt this entry.
        let separator = if self.ends_mid_line(length) { "\n" } else { "" };
        let text = format!("{separator}{line}");
        // Preallocate, so that a full file system rejects the entry instead of truncating it.
        witty_sys::reserve_space(&self.writer, length, text.len() as u64)?;
        let result = self.write_bytes(text.as_bytes());
        self.is_healthy = result.is_ok();
        result
    }

    fn ends_mid_line(&self, length: u64) -> bool {
        let mut last_byte = [0];
        match (&self.reader, length.checked_sub(1)) {
            (Some(reader), Some(offset))
                if reader.read_exact_at(&mut last_byte, offset).is_ok() =>
            {
                last_byte != *b"\n"
            }
            _ => self.is_mid_line,
        }
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.writer.write(bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written_count) => {
                    bytes = &bytes[written_count..];
                    self.is_mid_line = !bytes.is_empty();
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.wait_until_writable()?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn wait_until_writable(&self) -> io::Result<()> {
        if self.is_healthy && fd::wait_until_writable(&self.writer, Some(PIPE_TIMEOUT))? {
            return Ok(());
        }
        Err(io::Error::other("the pipe is full: its reader has stopped reading"))
    }
}
