//! The capabilities that a plugin can request.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ManifestError;
use crate::manifest::is_printable;

/// A permission to use one interface of the plugin API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each is documented in the WIT, and by `description`")]
pub enum Capability {
    Layout,
    Arrange,
    Spawn,
    Screen,
    Input,
    Commands,
    Invoke,
    Serve,
    Http,
    Publish,
    Subscribe,
    Ui,
    Store,
    ListDirectories,
    ReadFiles,
    WriteFiles,
    Programs,
    Variables,
}

impl Capability {
    /// Returns whether a manifest requests the capability with a list of names instead of `true`.
    pub fn is_scoped(self) -> bool {
        use Capability::*;
        matches!(
            self,
            Invoke
                | Serve
                | Publish
                | Subscribe
                | ListDirectories
                | ReadFiles
                | WriteFiles
                | Programs
                | Variables
        )
    }

    /// Returns whether the capability lets a plugin run arbitrary programs as the user.
    pub fn runs_programs(self) -> bool {
        matches!(self, Self::Spawn | Self::Input | Self::Invoke | Self::WriteFiles | Self::Programs)
    }

    /// Returns the text for the install prompt, which appends the names of a scoped capability.
    pub fn description(self) -> &'static str {
        match self {
            Self::Layout => {
                "see your sessions, tabs and panes, their titles and labels, and the arguments and directories of their processes"
            }
            Self::Arrange => {
                "rearrange and close panes, move your focus, set the theme, and stop a server that has no panes; change the names and labels by which commands find a pane and decide what to do with it"
            }
            Self::Spawn => "start programs in new panes",
            Self::Screen => "read everything that your panes show",
            Self::Input => "type into your panes",
            Self::Commands => "add commands",
            Self::Invoke => "run these commands of other plugins",
            Self::Serve => "answer command lines that begin with",
            Self::Http => "answer HTTP from this machine, if you configure a port for it",
            Self::Publish => "send other plugins messages on",
            Self::Subscribe => "receive other plugins' messages on",
            Self::Ui => {
                "show badges, notifications, and overlays that receive what you type; see your key bindings"
            }
            Self::Store => {
                "keep data under its name, and read what earlier plugins of that name kept"
            }
            Self::ListDirectories => {
                "see the names, but not the contents, of the files directly in"
            }
            Self::ReadFiles => "read files in",
            Self::WriteFiles => "read, write and remove files in",
            Self::Programs => "run",
            Self::Variables => "read the environment variables",
        }
    }
}

impl std::str::FromStr for Capability {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::IntoDeserializer::into_deserializer(name))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// The `[capabilities]` table of a manifest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capabilities(BTreeMap<Capability, CapabilityScope>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "invalid capability value: expected `true`, `false` or a list of names"
)]
enum CapabilityScope {
    Boolean(bool),
    /// Name patterns. A trailing `*` matches any suffix.
    Names(Vec<String>),
}

impl Capabilities {
    /// Iterates over the requested capabilities.
    pub fn iter(&self) -> impl Iterator<Item = Capability> {
        self.0.keys().copied().filter(|&capability| self.contains(capability))
    }

    /// Returns whether `capability` is `true` or has at least one name.
    pub fn contains(&self, capability: Capability) -> bool {
        self.0.get(&capability) == Some(&CapabilityScope::Boolean(true))
            || !self.get_names(capability).is_empty()
    }

    /// Returns the name patterns of a scoped `capability`.
    pub fn get_names(&self, capability: Capability) -> &[String] {
        match self.0.get(&capability) {
            Some(CapabilityScope::Names(names)) => names,
            _ => &[],
        }
    }

    /// Returns whether a name pattern of the scoped `capability` matches `name`.
    pub fn covers(&self, capability: Capability, name: &str) -> bool {
        self.get_names(capability).iter().any(|pattern| matches_pattern(pattern, name))
    }

    /// Returns a copy without the capabilities for which `is_excluded` is true. Excluding
    /// `read-files` also excludes `list-directories`.
    pub fn exclude_capabilities(&self, is_excluded: impl Fn(&Capability) -> bool) -> Self {
        let mut remaining_capabilities = self.clone();
        remaining_capabilities.0.retain(|capability, _| !is_excluded(capability));
        if is_excluded(&Capability::ReadFiles) {
            remaining_capabilities.0.remove(&Capability::ListDirectories);
        }
        remaining_capabilities
    }

    pub(crate) fn validate(&self) -> Result<(), ManifestError> {
        for (&capability, scope) in &self.0 {
            match scope {
                CapabilityScope::Boolean(true) if capability.is_scoped() => {
                    return Err(ManifestError::MissingScope(capability));
                }
                CapabilityScope::Boolean(_) => {}
                CapabilityScope::Names(_) if !capability.is_scoped() => {
                    return Err(ManifestError::UnexpectedScope(capability));
                }
                CapabilityScope::Names(names) => {
                    for name in names {
                        validate_scope_name(capability, name)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Rejects a `name` that could mislead the user in the install prompt: one with control characters,
/// or a path that is relative or contains `..`.
fn validate_scope_name(capability: Capability, name: &str) -> Result<(), ManifestError> {
    let is_path = matches!(
        capability,
        Capability::ListDirectories | Capability::ReadFiles | Capability::WriteFiles
    );
    if name.is_empty() || !name.chars().all(is_printable) {
        return Err(ManifestError::InvalidScopeName { capability, name: name.to_owned() });
    }
    let has_parent_component = name.split('/').any(|component| component == "..");
    if is_path && (!name.starts_with(['/', '~', '$']) || has_parent_component) {
        return Err(ManifestError::InvalidScopePath { capability, path: name.to_owned() });
    }
    Ok(())
}

/// Returns whether `name` equals `pattern`, or starts with the prefix before its trailing `*`.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}
