//! The error that the plugin API returns to a plugin, and the kind of each host error.

/// The category of an [`ApiError`]. The variants are documented in `wit/types.wit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    Denied,
    NotFound,
    Invalid,
    Limit,
    Conflict,
    Ended,
    Failed,
}

/// An error that a plugin receives and can handle.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub kind: ErrorKind,
    pub message: String,
}

impl ApiError {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Invalid, format!("invalid JSON: {error}"))
    }
}

impl From<std::io::Error> for ApiError {
    fn from(error: std::io::Error) -> Self {
        let kind = if error.kind() == std::io::ErrorKind::NotFound {
            ErrorKind::NotFound
        } else {
            ErrorKind::Failed
        };
        Self { kind, message: error.to_string() }
    }
}

impl From<witty_mux::Error> for ApiError {
    fn from(error: witty_mux::Error) -> Self {
        use witty_mux::Error::*;
        let kind = match error {
            NameNotFound(_) | PaneNotFound(_) | SessionNotFound(_) | NoPanes | NotInPane => {
                ErrorKind::NotFound
            }
            ReservedName(_)
            | MoveTargetIsSelf(_)
            | InvalidRatio(_)
            | InvalidSize(_)
            | InvalidName { .. }
            | InvalidPattern(_)
            | InvalidVariableName(_)
            | InvalidLayout { .. } => ErrorKind::Invalid,
            MetadataTooLarge(_)
            | LineTooLong(_)
            | LineTooLongAfterModeChange(_)
            | InputQueueFull(_) => ErrorKind::Limit,
            NameInUse(..)
            | Leased { .. }
            | SizedByViewer(_)
            | NoViewer
            | AmbiguousCaller
            | PaneTooSmall(..) => ErrorKind::Conflict,
            PaneClosed(_) | InputInterrupted(_) | PaneExited(_) | ExitedDuringInput(_)
            | Stopping => ErrorKind::Ended,
            InaccessibleDirectory { .. } | SpawnFailed { .. } | Pty(_) | IdFile { .. } => {
                ErrorKind::Failed
            }
        };
        Self { kind, message: error.to_string() }
    }
}
