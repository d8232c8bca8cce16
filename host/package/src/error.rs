//! Validation errors of a manifest, and of the arguments of a command.

use serde_json::Value;

use crate::Capability;
use crate::command::MAX_LIST_ITEMS;
use crate::manifest::MAX_IDENTIFIER_BYTES;

/// The reason that a manifest is invalid.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the error messages document the variants")]
pub enum ManifestError {
    #[error(
        "invalid plugin name {0:?}: expected up to {MAX_IDENTIFIER_BYTES} lower-case letters, \
         digits and hyphens"
    )]
    InvalidName(String),
    #[error("invalid text {0:?}: expected one line of plain text")]
    UnprintableText(String),
    #[error("invalid variable name {0:?}: expected a non-empty name without `=`")]
    InvalidVariableName(String),
    #[error("invalid file path {0:?}: expected a relative path without `.` or `..`")]
    InvalidFilePath(String),
    #[error("invalid link {0:?}: expected the name of a service that the plugin provides")]
    InvalidLink(String),
    #[error("invalid value `true` for the capability `{0}`: expected a list of names")]
    MissingScope(Capability),
    #[error("invalid list value for the capability `{0}`: expected `true`")]
    UnexpectedScope(Capability),
    #[error("invalid name {name:?} under `{capability}`: expected non-empty plain text")]
    InvalidScopeName { capability: Capability, name: String },
    #[error(
        "invalid path {path:?} under `{capability}`: a path must start with `/`, `~` or `$`, and \
         have no `..`"
    )]
    InvalidScopePath { capability: Capability, path: String },
    #[error("{feature} requires `{capability} = true` under [capabilities]")]
    MissingCapability { feature: &'static str, capability: Capability },
    #[error(
        "declaring the topic {0:?} requires a matching `publish` or `subscribe` entry under \
         [capabilities]"
    )]
    MissingTopicCapability(String),
    #[error("duplicate command `{0}`: expected unique command names")]
    DuplicateCommand(String),
    #[error("invalid command {name:?}: {cause}")]
    InvalidCommand { name: String, cause: CommandError },
}

/// The reason that a command declaration is invalid.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the error messages document the variants")]
pub enum CommandError {
    #[error("expected a name of one to three words of lower-case letters, digits and hyphens")]
    InvalidName,
    #[error("invalid key {0:?}: expected a lower-case letter")]
    InvalidKey(char),
    #[error("invalid help text: expected no control characters except newlines")]
    UnprintableHelp,
    #[error("invalid parameter name {0:?}: expected lower-case letters, digits and underscores")]
    InvalidParameterName(String),
    #[error("invalid short name {0:?}: expected an ASCII letter")]
    InvalidShortName(char),
    #[error("the name or short name of the parameter `{0}` is already in use")]
    DuplicateParameter(String),
    #[error(
        "invalid positional parameter `{0}`: only a named parameter can be a flag, or have a \
         short name or implied value"
    )]
    ExpectedNamedParameter(String),
    #[error("invalid parameter `{0}`: a flag cannot be a list")]
    FlagList(String),
    #[error("ambiguous positional parameter order: `{next}` cannot follow `{previous}`")]
    AmbiguousOrder { previous: String, next: String },
    #[error("invalid default or implied value: {0}")]
    InvalidDefault(#[from] ArgumentError),
}

/// The reason that arguments do not match a command's parameters.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the error messages document the variants")]
pub enum ArgumentError {
    #[error("`{command}` has no parameter {name:?}: expected one of [{expected}]")]
    UnknownParameter { command: String, name: String, expected: String },
    #[error("`{command}` requires the parameter `{parameter}`")]
    MissingParameter { command: String, parameter: String },
    #[error("`{parameter}` has {item_count} items: expected at most {MAX_LIST_ITEMS} items")]
    TooManyItems { parameter: String, item_count: usize },
    /// `value` is truncated JSON.
    #[error("invalid value {value} for `{parameter}`: expected {expected}")]
    InvalidValue { parameter: String, value: String, expected: String },
}

/// Returns `value` as JSON, truncated to a length that suits an error message.
pub(crate) fn abbreviate_value(value: &Value) -> String {
    const MAX_BYTES: usize = 60;
    let json = value.to_string();
    if json.len() <= MAX_BYTES {
        return json;
    }
    format!("{}...", &json[..json.floor_char_boundary(MAX_BYTES)])
}
