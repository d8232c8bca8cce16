//! Error constructors.

use crate::{Error, ErrorKind};

/// The result type of fallible plugin operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Creates an error. `message` should name the cause and any remedy.
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// Creates an error for an invalid argument.
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Creates an error for a failure that the arguments did not cause.
    pub fn failed(message: impl ToString) -> Self {
        Self::new(ErrorKind::Failed, message)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}
