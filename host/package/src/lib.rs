//! The plugin package format: the manifest, and how a package is built and read.

mod build;
mod capability;
mod command;
mod error;
mod file;
mod manifest;
mod permission;
mod topic;

pub use build::{BuildError, build_modules, pack_plugin};
pub use capability::{Capabilities, Capability, matches_pattern};
pub use command::{Command, Effect, FileAccess, Parameter, ParameterKind, ParameterPosition};
pub use error::{ArgumentError, CommandError, ManifestError};
pub use file::{API_VERSION, Package, ReadError};
pub use manifest::{FILES_PLACEHOLDER, Manifest, PaneRules};
pub use permission::{DEFAULT_SERVICE, Permission};
pub use topic::{Topic, TopicAccess, TopicDenial, TopicRule};
