//! The administrator's policy files, which the user's configuration and grants cannot override.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Deserialize;
use witty_config::{BoundedU32, FileError, HistoryConfig, WatchedFile, read_toml};
use witty_mux::Caller;
use witty_package::{Capability, Manifest, matches_pattern};
use witty_runtime::AuditLog;

pub const SYSTEM_POLICY_PATH: &str = "/etc/witty/policy.toml";

/// The policy files that a server enforces. A plugin must satisfy all of them.
///
/// The queries skip an invalid file, so callers must check [`PolicySet::get_error`] first.
pub struct PolicySet {
    files: Vec<WatchedFile<Policy>>,
}

/// A caller's `$WITTY_POLICY` names a file that the server does not enforce.
#[derive(Debug, thiserror::Error)]
#[error(
    "the running server has not loaded the policy {} that $WITTY_POLICY names; stop it with \
     `witty server stop`, or set $WITTY_SOCKET to start a separate server",
    .0.display()
)]
pub struct PolicyNotLoaded(PathBuf);

/// The contents of one policy file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Policy {
    #[serde(rename = "version")]
    _version: BoundedU32<1, 1, 1>,
    plugins: PluginPolicy,
    history: HistoryConfig,
    audit: AuditPolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct PluginPolicy {
    allow: Option<Vec<AllowPattern>>,
    deny: Vec<DenyPattern>,
    deny_capabilities: BTreeSet<Capability>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AuditPolicy {
    path: Option<PathBuf>,
    #[serde(rename = "arguments")]
    records_arguments: Option<bool>,
}

/// `builtin:NAME` or `sha256:DIGEST`. A bare name would allow any file that declares that name.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct AllowPattern(String);

/// A plugin name or an [`AllowPattern`]. Any other string would silently deny nothing.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct DenyPattern(String);

#[derive(Debug, thiserror::Error)]
enum PatternError {
    #[error(
        "invalid `allow` entry {0:?}: expected `builtin:NAME`, or `sha256:` and 64 hexadecimal \
         digits"
    )]
    Allow(String),
    #[error(
        "invalid `deny` entry {0:?}: expected a plugin name, `builtin:NAME`, or `sha256:` and 64 \
         hexadecimal digits"
    )]
    Deny(String),
}

/// Returns the policy file that `caller` names in `$WITTY_POLICY`.
pub fn get_caller_policy_path(caller: &Caller) -> Option<PathBuf> {
    let path = caller.get_variable("WITTY_POLICY").filter(|path| !path.is_empty())?;
    Some(caller.resolve_path(path.as_ref()))
}

impl PolicySet {
    /// Reads the policy at `system_path`, which may be missing, and the one at `required_path`.
    pub fn new(system_path: PathBuf, required_path: Option<PathBuf>) -> Self {
        let mut files = vec![WatchedFile::new(system_path, Policy::read_optional_file)];
        files.extend(required_path.map(|path| WatchedFile::new(path, Policy::read_required_file)));
        Self { files }
    }

    pub fn iter_paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(WatchedFile::path)
    }

    /// Reloads the files that have changed, and returns whether there were any.
    pub fn reload_changed_files(&mut self, now: Instant) -> bool {
        let mut has_changed = false;
        for file in &mut self.files {
            has_changed |= file.reload_if_changed(now);
        }
        has_changed
    }

    pub fn has_pending_change(&self) -> bool {
        self.files.iter().any(WatchedFile::has_pending_change)
    }

    /// Returns the error of the first invalid file.
    pub fn get_error(&self) -> Option<&FileError> {
        self.files.iter().find_map(|file| file.contents().err())
    }

    /// Returns whether panes' text may be saved. An invalid file forbids it.
    pub fn allows_saving_text(&self) -> bool {
        self.files.iter().all(|file| file.contents().is_ok_and(|policy| policy.history.save))
    }

    /// Returns the path of the first policy that forbids the plugin with `name` and `identity`.
    pub fn find_forbidding_policy(&self, name: &str, identity: &str) -> Option<&Path> {
        let (path, _) =
            self.iter_valid_policies().find(|(_, policy)| !policy.allows_plugin(name, identity))?;
        Some(path)
    }

    pub fn denies_capability(&self, capability: Capability) -> bool {
        self.iter_valid_policies()
            .any(|(_, policy)| policy.plugins.deny_capabilities.contains(&capability))
    }

    /// Returns each plugin name that a policy denies without a wildcard, with the policy's path.
    pub fn iter_denied_names(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.iter_valid_policies().flat_map(|(path, policy)| {
            let patterns = policy.plugins.deny.iter();
            patterns
                .map(|DenyPattern(pattern)| pattern.trim_start_matches("builtin:"))
                .filter(|name| Manifest::validate_name(name).is_ok())
                .map(move |name| (name, path))
        })
    }

    /// Returns the audit logs that the policies require.
    pub fn list_audit_logs(&self) -> Vec<AuditLog> {
        self.iter_valid_policies().filter_map(|(_, policy)| policy.get_audit_log()).collect()
    }

    /// Fails unless `path` is one of the policy files, possibly through a symbolic link.
    pub fn check_is_loaded(&self, path: &Path) -> Result<(), PolicyNotLoaded> {
        let canonical_path = path.canonicalize().ok();
        let is_same_file = |loaded_path: &Path| {
            loaded_path == path
                || canonical_path.is_some() && loaded_path.canonicalize().ok() == canonical_path
        };
        if self.iter_paths().any(is_same_file) { Ok(()) } else { Err(PolicyNotLoaded(path.into())) }
    }

    fn iter_valid_policies(&self) -> impl Iterator<Item = (&Path, &Policy)> {
        self.files.iter().filter_map(|file| Some((file.path(), file.contents().ok()?)))
    }
}

impl Policy {
    /// Reads the policy at `path`. A missing file allows everything.
    fn read_optional_file(path: &Path) -> Result<Self, FileError> {
        let policy: Self = read_toml(path)?.unwrap_or_default();
        if let Some(log_path) = &policy.audit.path
            && log_path.is_relative()
        {
            let message = format!("invalid `audit.path` {log_path:?}: expected an absolute path");
            return Err(FileError::from_message(path, message));
        }
        Ok(policy)
    }

    /// Reads the policy at `path`, and fails if it is missing.
    fn read_required_file(path: &Path) -> Result<Self, FileError> {
        if !path.exists() {
            return Err(FileError::Missing(path.to_owned()));
        }
        Self::read_optional_file(path)
    }

    fn get_audit_log(&self) -> Option<AuditLog> {
        let records_arguments = self.audit.records_arguments.unwrap_or(true);
        Some(AuditLog::from_policy(self.audit.path.as_ref()?, records_arguments))
    }

    fn allows_plugin(&self, name: &str, identity: &str) -> bool {
        let is_denied = self.plugins.deny.iter().any(|DenyPattern(pattern)| {
            matches_pattern(pattern, name) || matches_pattern(pattern, identity)
        });
        let is_allowed = self.plugins.allow.as_ref().is_none_or(|patterns| {
            patterns.iter().any(|AllowPattern(pattern)| matches_pattern(pattern, identity))
        });
        is_allowed && !is_denied
    }
}

fn is_identity_pattern(pattern: &str) -> bool {
    let is_digest =
        |digest: &str| digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    pattern.starts_with("builtin:") || pattern.strip_prefix("sha256:").is_some_and(is_digest)
}

fn is_name_pattern(pattern: &str) -> bool {
    pattern == "*" || Manifest::validate_name(pattern.strip_suffix('*').unwrap_or(pattern)).is_ok()
}

impl TryFrom<String> for AllowPattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        let pattern = text.to_lowercase();
        if !is_identity_pattern(&pattern) {
            return Err(PatternError::Allow(text));
        }
        Ok(Self(pattern))
    }
}

impl TryFrom<String> for DenyPattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        let pattern = text.to_lowercase();
        if !is_name_pattern(&pattern) && !is_identity_pattern(&pattern) {
            return Err(PatternError::Deny(text));
        }
        Ok(Self(pattern))
    }
}

#[cfg(test)]
pub mod tests {
    use std::fs;

    use super::*;

    /// Returns the policies with the given contents. The files are deleted after they are read.
    pub fn create_policies(system_text: &str, extra_text: &str) -> PolicySet {
        let directory = tempfile::tempdir().unwrap();
        let system_path = directory.path().join("system.toml");
        let extra_path = directory.path().join("extra.toml");
        fs::write(&system_path, system_text).unwrap();
        fs::write(&extra_path, extra_text).unwrap();
        PolicySet::new(system_path, Some(extra_path))
    }

    #[test]
    fn matches_allow_and_deny_patterns() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let allow_digest = format!("plugins.allow = ['{}']", digest.to_uppercase());
        for (text, identity, expected) in [
            ("", &*digest, true),
            ("plugins.allow = []", "builtin:mcp", false),
            ("plugins.allow = ['builtin:*']", "builtin:mcp", true),
            ("plugins.allow = ['builtin:mcp']", &digest, false),
            (&allow_digest, &digest, true),
            ("plugins.deny = ['MCP']", &digest, false),
            ("plugins.deny = ['m*']", "builtin:mcp", false),
            ("plugins.deny = ['builtin:mcp']", &digest, true),
            ("plugins = { allow = ['builtin:*'], deny = ['mcp'] }", "builtin:mcp", false),
        ] {
            let policies = create_policies(text, "");
            assert!(policies.get_error().is_none(), "{text}");
            let is_allowed = policies.find_forbidding_policy("mcp", identity).is_none();
            assert_eq!(is_allowed, expected, "{text} for {identity}");
        }
    }

    #[test]
    fn enforces_restrictions_of_both_files() {
        let policies = create_policies(
            "plugins = { allow = ['builtin:*'], deny-capabilities = ['http'] }",
            "plugins.deny = ['mcp']\nhistory.save = false",
        );
        let forbidding_path = policies.find_forbidding_policy("mcp", "builtin:mcp").unwrap();
        assert!(forbidding_path.ends_with("extra.toml"));
        assert!(policies.denies_capability(Capability::Http));
        assert!(!policies.denies_capability(Capability::Spawn));
        assert!(!policies.allows_saving_text());
    }

    #[test]
    fn rejects_invalid_policy_and_forbids_saving_text() {
        for (text, expected) in [
            ("plugins.allow = ['mcp']", "invalid `allow` entry \"mcp\""),
            ("plugins.allow = ['sha256:abc']", "invalid `allow` entry"),
            ("plugins.deny = ['mcp.wasm']", "invalid `deny` entry \"mcp.wasm\""),
            ("plugins.denied = []", "unknown field `denied`"),
            ("audit.path = 'audit.jsonl'", "expected an absolute path"),
        ] {
            let policies = create_policies("", text);
            let message = policies.get_error().unwrap().to_string();
            assert!(message.contains(expected), "{text}: {message}");
            assert!(!policies.allows_saving_text());
        }
    }

    #[test]
    fn tolerates_only_missing_system_policy() {
        let directory = tempfile::tempdir().unwrap();
        let missing_path = directory.path().join("missing.toml");
        assert!(PolicySet::new(missing_path.clone(), None).get_error().is_none());
        let policies = PolicySet::new(missing_path.clone(), Some(missing_path.clone()));
        assert!(matches!(policies.get_error(), Some(FileError::Missing(_))));
        assert!(policies.check_is_loaded(&missing_path).is_ok());
        assert!(policies.check_is_loaded(&directory.path().join("other.toml")).is_err());
    }

    #[test]
    fn lists_denied_names_without_wildcards() {
        let policies = create_policies("plugins.deny = ['a', 'builtin:b', 'c*', '*']", "");
        assert_eq!(Vec::from_iter(policies.iter_denied_names().map(|(name, _)| name)), ["a", "b"]);
    }
}
