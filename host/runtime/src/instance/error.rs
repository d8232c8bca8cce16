//! The failures of a host function: an error that is returned to the plugin, or a trap.

use std::io;

use wasmtime::component::ResourceTableError;

use crate::error::{ApiError, ErrorKind};
use crate::memory::MemoryLimitError;

/// The result of a host function that can return an error to the plugin.
pub type HostResult<T> = Result<T, HostError>;

/// The failure of a host function.
pub enum HostError {
    /// An error that is returned to the plugin.
    Error(ApiError),
    /// A trap, which stops the instance.
    Trap(wasmtime::Error),
}

impl HostError {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self::Error(ApiError::new(kind, message))
    }
}

impl From<ApiError> for HostError {
    fn from(error: ApiError) -> Self {
        Self::Error(error)
    }
}

impl From<witty_mux::Error> for HostError {
    fn from(error: witty_mux::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<io::Error> for HostError {
    fn from(error: io::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<serde_json::Error> for HostError {
    fn from(error: serde_json::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<wasmtime::Error> for HostError {
    fn from(error: wasmtime::Error) -> Self {
        if error.is::<MemoryLimitError>() {
            return Self::new(ErrorKind::Limit, error);
        }
        Self::Trap(error)
    }
}

impl From<ResourceTableError> for HostError {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}
