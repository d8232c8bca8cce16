//! The remedies that a front end appends to the host's errors. The host cannot name an option,
//! because only some commands have it.

use crate::invoke::Command;
use crate::{Error, ErrorKind};

struct Remedy {
    kind: ErrorKind,
    /// A fragment of the host's message. The frozen error type has no more specific code.
    fragment: &'static str,
    /// The parameter that the command must have, if any.
    parameter: Option<&'static str>,
    suffix: &'static str,
}

const REMEDIES: [Remedy; 4] = [
    Remedy {
        kind: ErrorKind::Conflict,
        fragment: " is already used by pane ",
        parameter: Some("reuse"),
        suffix: "; pass --reuse to return that pane",
    },
    Remedy {
        kind: ErrorKind::Conflict,
        fragment: "or force its release",
        parameter: None,
        suffix: " with `witty pane release --force`",
    },
    Remedy {
        kind: ErrorKind::Conflict,
        fragment: "cannot determine the caller's pane",
        parameter: Some("pane"),
        suffix: " with --pane",
    },
    Remedy {
        kind: ErrorKind::NotFound,
        fragment: "pane not found: \"",
        parameter: Some("scope"),
        suffix: "; pass --scope to select one",
    },
];

impl Command {
    /// Returns `error`, which this command returned, with the option that resolves it appended.
    pub fn add_remedy(&self, mut error: Error) -> Error {
        let has_parameter = |name| self.parameters.iter().any(|parameter| parameter.name == name);
        let remedy = REMEDIES.iter().find(|remedy| {
            remedy.kind == error.kind
                && error.message.contains(remedy.fragment)
                && remedy.parameter.is_none_or(has_parameter)
        });
        if let Some(remedy) = remedy {
            error.message += remedy.suffix;
        }
        error
    }
}
