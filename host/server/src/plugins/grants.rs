//! `grants.json`: the permissions that the user has given each plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use witty_config::FileError;
use witty_mux::FormatVersion;
use witty_package::{Capability, Package};
use witty_sys::files;

const BUILTIN_PREFIX: &str = "builtin:";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Grants {
    version: FormatVersion<1>,
    /// The grant of each plugin version, keyed by [`get_identity`].
    #[serde(rename = "plugins")]
    entries: BTreeMap<String, Grant>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    /// If false, the plugin may not run.
    #[serde(rename = "granted")]
    pub is_granted: bool,
    /// The capabilities that the plugin is denied even if it requests them.
    #[serde(rename = "without")]
    pub denied_capabilities: BTreeSet<Capability>,
    /// The order in which plugins were first granted, which resolves conflicts over a key binding.
    #[serde(default)]
    sequence: u64,
}

/// Returns the string that identifies `package` in grants and policies.
///
/// An installed plugin is identified by its digest, so that any change needs a new grant. A bundled
/// plugin is identified by its name, so that a decision persists across an upgrade.
pub fn get_identity(package: &Package, is_builtin: bool) -> String {
    if is_builtin {
        format!("{BUILTIN_PREFIX}{}", package.manifest.name)
    } else {
        format!("sha256:{}", package.sha256())
    }
}

fn is_builtin_identity(identity: &str) -> bool {
    identity.starts_with(BUILTIN_PREFIX)
}

impl Grant {
    /// Returns a grant that lets the plugin `name` run without `denied_capabilities`.
    pub fn new(name: &str, denied_capabilities: BTreeSet<Capability>) -> Self {
        Self { name: name.to_owned(), is_granted: true, denied_capabilities, sequence: 0 }
    }
}

impl Grants {
    /// Reads the file at `path`. A missing file has no grants.
    pub fn from_file(path: &Path) -> Result<Self, FileError> {
        let grants = match fs::read(path) {
            Ok(json) => serde_json::from_slice(&json).map_err(io::Error::from),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error),
        };
        grants.map_err(|cause| FileError::Corrupt { path: path.to_owned(), cause })
    }

    /// Applies `update` to the file at `path` under a lock, because the user's servers share it.
    pub fn update_file(path: &Path, update: impl FnOnce(&mut Self)) -> io::Result<()> {
        if let Some(directory) = path.parent() {
            files::create_private_directory(directory)?;
        }
        let lock_file = files::open_private_append(&path.with_added_extension("lock"))?;
        lock_file.lock()?;
        let mut grants = Self::from_file(path).map_err(io::Error::other)?;
        update(&mut grants);
        files::write_atomically(path, (serde_json::to_string_pretty(&grants)? + "\n").as_bytes())
    }

    /// Returns the grant for `identity`. By default, only a bundled plugin is granted.
    pub fn get_grant(&self, name: &str, identity: &str) -> Grant {
        self.entries.get(identity).cloned().unwrap_or_else(|| Grant {
            is_granted: is_builtin_identity(identity),
            ..Grant::new(name, BTreeSet::new())
        })
    }

    /// Returns the grants of every installed version of the plugin `name`.
    pub fn iter_installed_grants(&self, name: &str) -> impl Iterator<Item = &Grant> {
        self.entries
            .iter()
            .filter(move |(identity, grant)| grant.name == name && !is_builtin_identity(identity))
            .map(|(_, grant)| grant)
    }

    /// Returns the sequence number of the installed plugin `name`, or the next unused one.
    pub fn get_sequence(&self, name: &str) -> u64 {
        self.iter_installed_grants(name).map(|grant| grant.sequence).min().unwrap_or_else(|| {
            self.entries.values().map(|grant| grant.sequence.saturating_add(1)).max().unwrap_or(1)
        })
    }

    /// Stores `grant` for `identity`, and assigns its sequence number.
    pub fn insert(&mut self, identity: String, grant: Grant) {
        let sequence =
            if is_builtin_identity(&identity) { 0 } else { self.get_sequence(&grant.name) };
        self.entries.insert(identity, Grant { sequence, ..grant });
    }

    /// Denies `capabilities` to every installed version of the plugin `name`, and to the bundled
    /// one if `includes_builtin` is set. An empty set revokes the permission to run.
    pub fn revoke_capabilities(
        &mut self,
        name: &str,
        capabilities: &BTreeSet<Capability>,
        includes_builtin: bool,
    ) {
        if includes_builtin {
            let identity = format!("{BUILTIN_PREFIX}{name}");
            let grant = self.get_grant(name, &identity);
            self.entries.insert(identity, grant);
        }
        for (identity, grant) in &mut self.entries {
            if grant.name == name && (includes_builtin || !is_builtin_identity(identity)) {
                grant.is_granted &= !capabilities.is_empty();
                grant.denied_capabilities.extend(capabilities);
            }
        }
    }

    /// Removes the grants of the installed versions of the plugin `name`, except `kept_identity`,
    /// so that an old file cannot run again without a new grant.
    pub fn remove_installed_grants(&mut self, name: &str, kept_identity: Option<&str>) {
        self.entries.retain(|identity, grant| {
            grant.name != name || is_builtin_identity(identity) || kept_identity == Some(identity)
        });
    }

    /// Returns the entries of every version of the plugin `name`, by identity.
    pub fn into_plugin_entries(mut self, name: &str) -> BTreeMap<String, Grant> {
        self.entries.retain(|_, grant| grant.name == name);
        self.entries
    }

    /// Replaces the entries of every version of the plugin `name` with `entries`.
    pub fn replace_plugin_entries(&mut self, name: &str, entries: BTreeMap<String, Grant>) {
        self.entries.retain(|_, grant| grant.name != name);
        self.entries.extend(entries);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_grants(names_and_identities: &[(&str, &str)]) -> Grants {
        let mut grants = Grants::default();
        for &(name, identity) in names_and_identities {
            grants.insert(identity.into(), Grant::new(name, BTreeSet::new()));
        }
        grants
    }

    #[test]
    fn keeps_sequence_number_across_versions() {
        let grants = create_grants(&[("b", "sha256:1"), ("a", "sha256:2"), ("b", "sha256:3")]);
        assert_eq!(["b", "a", "new"].map(|name| grants.get_sequence(name)), [1, 2, 3]);
    }

    #[test]
    fn revokes_bundled_plugin_only_on_request() {
        let mut grants = create_grants(&[("a", "sha256:1"), ("b", "sha256:2")]);
        grants.revoke_capabilities("a", &BTreeSet::new(), false);
        assert!(!grants.get_grant("a", "sha256:1").is_granted);
        assert!(grants.get_grant("a", "builtin:a").is_granted);
        assert!(grants.get_grant("b", "sha256:2").is_granted);

        grants.revoke_capabilities("a", &[Capability::Http].into(), true);
        let grant = grants.get_grant("a", "builtin:a");
        assert!(grant.is_granted && grant.denied_capabilities.contains(&Capability::Http));
        assert!(!grants.get_grant("a", "sha256:1").is_granted);
    }

    #[test]
    fn removes_only_other_installed_versions() {
        let mut grants = create_grants(&[
            ("a", "builtin:a"),
            ("a", "sha256:1"),
            ("a", "sha256:2"),
            ("b", "sha256:3"),
        ]);
        grants.remove_installed_grants("a", Some("sha256:2"));
        assert_eq!(Vec::from_iter(grants.entries.keys()), ["builtin:a", "sha256:2", "sha256:3"]);
    }

    #[test]
    fn serializes_with_released_field_names() {
        let json = serde_json::to_value(create_grants(&[("a", "sha256:1")])).unwrap();
        let grant = serde_json::json!({"name": "a", "granted": true, "without": [], "sequence": 1});
        assert_eq!(json, serde_json::json!({"version": 1, "plugins": {"sha256:1": grant}}));
    }
}
