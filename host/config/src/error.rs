//! The error type for the files that configure a server.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A failure to load a configuration, theme, policy, grants or plugin file.
///
/// Each message is one line, and includes the path and the cause.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the fields")]
pub enum FileError {
    /// The file's directory is unknown.
    #[error("{0}")]
    UnknownDirectory(io::Error),
    /// Reading the file failed.
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    /// A required file is missing.
    #[error("the required file {} does not exist", .0.display())]
    Missing(PathBuf),
    /// The path is a FIFO, which would block the reader.
    #[error("{} is a FIFO: expected a regular file", .0.display())]
    Fifo(PathBuf),
    /// The file has a syntax error, an unknown key or an invalid value on a known line.
    #[error("{}, line {line_number}: {message}", path.display())]
    Parse { path: PathBuf, line_number: usize, message: String },
    /// The file's contents are invalid.
    #[error("{}: {message}", path.display())]
    Invalid { path: PathBuf, message: String },
    /// A file that witty writes itself is unreadable or malformed.
    #[error("cannot read {}: {cause}; fix or delete the file", path.display())]
    Corrupt { path: PathBuf, cause: io::Error },
}

impl FileError {
    /// Returns [`FileError::Invalid`] for the file at `path`.
    pub fn from_message(path: &Path, message: impl Display) -> Self {
        Self::Invalid { path: path.to_owned(), message: message.to_string() }
    }
}
