//! The plugin manifest and its validation.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Capabilities, Capability, Command, ManifestError, Topic};

/// The maximum length of a plugin name, a command word or a parameter name.
pub(crate) const MAX_IDENTIFIER_BYTES: usize = 40;

/// A `plugin.toml`, together with the commands that the plugin's code declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    /// The plugin's name, of lower-case letters, digits and hyphens.
    pub name: String,
    /// The plugin's version, independent of the API version.
    pub version: String,
    /// A one-line description of the plugin.
    #[serde(default)]
    pub description: String,
    /// The requested capabilities.
    #[serde(default)]
    pub capabilities: Capabilities,
    /// The rules that the host applies to every pane without calling the plugin.
    #[serde(default)]
    pub panes: PaneRules,
    /// The commands that the plugin provides.
    #[serde(default)]
    pub commands: Vec<Command>,
    /// The topics that the plugin owns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topics: Vec<Topic>,
}

/// Declarative rules that the host applies synchronously, because a call to the plugin is too slow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PaneRules {
    /// The name of a boolean plugin setting. If present, the rules apply only when it is `true`.
    pub only_if: Option<String>,
    /// Service names. Each gets a symlink to `witty` in a directory that is prepended to `PATH`.
    pub links: Vec<String>,
    /// Variables that no new pane inherits. A trailing `*` matches any suffix.
    pub remove_variables: Vec<String>,
    /// Maps a marker variable, which identifies a caller as a child of some program, to the
    /// variables that the program overrides. They revert to their values in the caller's nearest
    /// ancestor without the marker. A trailing `*` matches any suffix, and `NAME=VALUE` reverts
    /// only that value.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub restore_variables: BTreeMap<String, Vec<String>>,
    /// Variables to set in every new pane. `{pane}` expands to the pane id, and `{socket}` and
    /// `{pid}` to the server's. The exact value `{random}` is a new random token in each pane.
    pub set_variables: BTreeMap<String, String>,
    /// Variables to set in every new pane that does not inherit them.
    pub default_variables: BTreeMap<String, String>,
    /// Maps a path-list variable to an entry that is added to it in every new pane.
    pub add_paths: BTreeMap<String, String>,
    /// Maps a shell name to the configuration that applies when a pane starts that shell.
    pub shells: BTreeMap<String, ShellConfig>,
    /// Text files for programs in panes, keyed by their path in the directory `files` beside
    /// `plugin.toml`. In the variables above, `{files}` expands to their installed directory.
    pub files: BTreeMap<String, String>,
    /// Arguments that identify a daemon shared by several panes. Its children belong to no pane.
    pub shared_processes: Vec<String>,
    /// Maps an OSC query to its reply, which is sent in order with the terminal's own replies.
    pub replies: BTreeMap<String, String>,
}

/// The startup configuration of one shell. `{files}` expands as in [`PaneRules::files`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellConfig {
    /// The shell's arguments.
    pub arguments: Vec<String>,
    /// The shell's variables. The previous value of `NAME` is saved in `WITTY_OWN_NAME`.
    pub variables: BTreeMap<String, String>,
}

/// The placeholder for the directory of a plugin's [files](PaneRules::files).
pub const FILES_PLACEHOLDER: &str = "{files}";

impl PaneRules {
    /// Returns the names and prefixes in [`PaneRules::restore_variables`], including the markers.
    pub(crate) fn list_restored_names(&self) -> Vec<String> {
        let patterns = self.restore_variables.values().flatten();
        let names = patterns
            .map(|pattern| pattern.split_once('=').map_or(pattern.as_str(), |(name, _)| name));
        self.restore_variables.keys().cloned().chain(names.map(String::from)).collect()
    }

    /// Returns the name and value of every variable that a rule assigns.
    pub(crate) fn list_assignments(&self) -> impl Iterator<Item = (&String, &String)> {
        let shell_variables = self.shells.values().flat_map(|shell| &shell.variables);
        self.set_variables
            .iter()
            .chain(&self.default_variables)
            .chain(&self.add_paths)
            .chain(shell_variables)
    }

    /// Returns the name or prefix of every variable that a rule removes, restores or assigns.
    fn list_variable_names(&self) -> Vec<String> {
        let mut names = self.remove_variables.clone();
        names.extend(self.list_restored_names());
        names.extend(self.list_assignments().map(|(name, _)| name.clone()));
        names
    }

    fn validate(&self, capabilities: &Capabilities) -> Result<(), ManifestError> {
        for name in self.list_variable_names() {
            validate_text(&name)?;
            if name.is_empty() || name.contains('=') {
                return Err(ManifestError::InvalidVariableName(name));
            }
        }
        let texts = self
            .list_assignments()
            .map(|(_, value)| value)
            .chain(self.shells.keys())
            .chain(self.shells.values().flat_map(|shell| &shell.arguments))
            .chain(&self.shared_processes)
            .chain(self.replies.keys())
            .chain(self.replies.values());
        for text in texts {
            validate_text(text)?;
        }
        for path in self.files.keys() {
            if path.split('/').any(|component| matches!(component, "" | "." | "..")) {
                return Err(ManifestError::InvalidFilePath(path.clone()));
            }
        }
        for name in &self.links {
            if !is_identifier(name, '-') || !capabilities.covers(Capability::Serve, name) {
                return Err(ManifestError::InvalidLink(name.clone()));
            }
        }
        Ok(())
    }
}

/// Returns whether `name` is valid as a file name, as a command word and as a tool name.
pub(crate) fn is_identifier(name: &str, separator: char) -> bool {
    name.len() <= MAX_IDENTIFIER_BYTES
        && name.starts_with(|first_character: char| first_character.is_ascii_lowercase())
        && name.chars().all(|character| {
            character.is_ascii_lowercase() || character.is_ascii_digit() || character == separator
        })
}

/// Returns whether `character` is neither a control character nor a bidirectional control.
pub(crate) fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Checks that `text` is one line that cannot change the display of the text around it.
pub(crate) fn validate_text(text: &str) -> Result<(), ManifestError> {
    if !text.chars().all(is_printable) {
        return Err(ManifestError::UnprintableText(text.to_owned()));
    }
    Ok(())
}

impl Manifest {
    /// Checks that `name` is a valid plugin name.
    pub fn validate_name(name: &str) -> Result<(), ManifestError> {
        if !is_identifier(name, '-') {
            return Err(ManifestError::InvalidName(name.to_owned()));
        }
        Ok(())
    }

    /// Checks the constraints that deserialization does not enforce.
    pub(crate) fn validate(&self) -> Result<(), ManifestError> {
        Self::validate_name(&self.name)?;
        validate_text(&self.version)?;
        validate_text(&self.description)?;
        self.panes.validate(&self.capabilities)?;
        self.capabilities.validate()?;
        for topic in &self.topics {
            topic.validate(&self.capabilities)?;
        }
        self.check_required_capabilities()?;
        self.validate_commands()
    }

    /// Checks that the manifest requests the capability for each feature that it uses.
    fn check_required_capabilities(&self) -> Result<(), ManifestError> {
        let rules = &self.panes;
        let changes_environment = !rules.list_variable_names().is_empty()
            || !rules.shells.is_empty()
            || !rules.files.is_empty()
            || !rules.links.is_empty();
        for (is_used, capability, feature) in [
            (!self.commands.is_empty(), Capability::Commands, "declaring commands"),
            (!rules.replies.is_empty(), Capability::Input, "replying to OSC queries"),
            (changes_environment, Capability::Spawn, "changing the variables or files of panes"),
            (!rules.shared_processes.is_empty(), Capability::Layout, "declaring shared processes"),
        ] {
            if is_used && !self.capabilities.contains(capability) {
                return Err(ManifestError::MissingCapability { feature, capability });
            }
        }
        Ok(())
    }

    fn validate_commands(&self) -> Result<(), ManifestError> {
        let mut names = BTreeSet::new();
        for command in &self.commands {
            if let Err(cause) = command.validate() {
                return Err(ManifestError::InvalidCommand { name: command.name.clone(), cause });
            }
            for name in command.list_names() {
                if !names.insert(name.clone()) {
                    return Err(ManifestError::DuplicateCommand(name));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn validate_manifest(members: &str) -> Result<(), ManifestError> {
        let source = format!("name = 'demo'\nversion = '1'\n{members}");
        toml::from_str::<Manifest>(&source).unwrap().validate()
    }

    #[test]
    fn rejects_invalid_members() {
        for (members, expected) in [
            (r#"description = "a\u202eb""#, "invalid text"),
            (r#"panes.shells.sh.arguments = ["\n"]"#, "invalid text"),
            ("panes.remove-variables = ['A=B']", "invalid variable name"),
            ("panes.files = { 'a/../../b' = '' }", "invalid file path"),
            ("panes.links = ['tmux']", "invalid link"),
            ("panes.restore-variables = { A = [] }", "requires `spawn = true`"),
            ("panes.replies = { a = 'b' }", "requires `input = true`"),
            ("panes.shared-processes = ['a']", "requires `layout = true`"),
            ("capabilities.screen = ['a']", "expected `true`"),
            ("capabilities.read-files = ['relative']", "invalid path"),
            ("topics = [{ name = 'a' }]", "requires a matching `publish` or `subscribe`"),
            (
                "capabilities.commands = true
                 commands = [{ name = 'a', help = '' }, { name = 'b', aliases = ['a'], help = '' }]",
                "duplicate command `a`",
            ),
        ] {
            let message = validate_manifest(members).unwrap_err().to_string();
            assert!(message.contains(expected), "{members}: {message}");
        }
    }

    #[test]
    fn accepts_link_to_own_service() {
        let members = "capabilities = { spawn = true, serve = ['tmux'] }\npanes.links = ['tmux']";
        assert_eq!(validate_manifest(members), Ok(()));
    }
}
