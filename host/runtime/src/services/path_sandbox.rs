//! Restricts a plugin to its granted paths.
//!
//! A path is checked after its symlinks are resolved. `sandboxed_files` then operates on it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use witty_package::{Capabilities, Capability};
use witty_sys::{decode_os_string, paths};

/// The paths of witty's own files. The last component of a path may end in `*`.
#[derive(Clone, Default)]
pub struct ProtectedPaths {
    /// Paths that no grant covers.
    pub private_paths: Vec<PathBuf>,
    /// Directories whose contents are covered only by a grant of a path inside the directory.
    pub reserved_directories: Vec<PathBuf>,
}

/// The paths that one plugin may use for one kind of access.
pub struct PathSandbox {
    /// The granted paths. One component of each may end in `*`.
    pub roots: Vec<PathBuf>,
    pub protected_paths: Arc<ProtectedPaths>,
}

impl PathSandbox {
    /// Returns the resolved `path`, if it is within a root and is not protected.
    pub fn resolve_within_roots(&self, path: &Path) -> Option<PathBuf> {
        let resolved_path = resolve_path(path)?;
        let reserved_directory = self.protected_paths.find_reserved_directory(&resolved_path);
        let is_inside_reserved = |root: &Path| {
            reserved_directory.as_ref().is_none_or(|directory| {
                root.parent()
                    .and_then(resolve_path)
                    .is_some_and(|parent| parent.starts_with(directory))
            })
        };
        let is_granted = self
            .roots
            .iter()
            .any(|root| is_within_root(root, &resolved_path) && is_inside_reserved(root));
        (is_granted && !self.protected_paths.is_private(&resolved_path)).then_some(resolved_path)
    }

    /// Returns the resolved `path`, if it equals a root and is not protected.
    pub fn resolve_as_root(&self, path: &Path) -> Option<PathBuf> {
        let resolved_path = resolve_path(path)?;
        let roots = self.roots.iter().flat_map(|root| expand_glob(root));
        let is_root =
            roots.filter_map(|root| resolve_path(&root)).any(|root| root == resolved_path);
        (is_root && !self.protected_paths.is_protected(&resolved_path)).then_some(resolved_path)
    }

    /// Returns the symlink at `path` without following it, if its parent is within a root and no
    /// protected path passes through it.
    pub fn resolve_symlink_entry(&self, path: &Path) -> Option<PathBuf> {
        let link = self.resolve_within_roots(path.parent()?)?.join(path.file_name()?);
        let ProtectedPaths { private_paths, reserved_directories } = &*self.protected_paths;
        let mut ancestors =
            private_paths.iter().chain(reserved_directories).flat_map(|path| path.ancestors());
        let is_link = |ancestor: &Path| {
            ancestor.file_name() == link.file_name()
                && ancestor.parent().and_then(resolve_path).as_deref() == link.parent()
        };
        (link.is_symlink() && !ancestors.any(is_link)).then_some(link)
    }
}

impl ProtectedPaths {
    /// Returns whether `path` resolves to a private or reserved path.
    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        resolve_path(path).is_some_and(|resolved_path| {
            self.is_private(&resolved_path)
                || self.find_reserved_directory(&resolved_path).is_some()
        })
    }

    fn is_private(&self, resolved_path: &Path) -> bool {
        witty_sys::is_process_secret(resolved_path)
            || self.private_paths.iter().any(|path| is_within_root(path, resolved_path))
    }

    fn find_reserved_directory(&self, resolved_path: &Path) -> Option<PathBuf> {
        let mut directories =
            self.reserved_directories.iter().filter_map(|directory| resolve_path(directory));
        directories.find(|directory| resolved_path.starts_with(directory))
    }
}

/// Expands a leading `~` or granted `$NAME` in `path`.
/// Returns `None` unless the result is absolute.
pub fn expand_path(path: &str, granted_capabilities: &Capabilities) -> Option<PathBuf> {
    let (first_component, path_suffix) = path.split_once('/').unwrap_or((path, ""));
    let base_directory = match first_component.strip_prefix('$') {
        _ if first_component == "~" => std::env::home_dir()?,
        Some(name) if granted_capabilities.covers(Capability::Variables, name) => {
            paths::get_xdg_directory(name).or_else(|| Some(std::env::var_os(name)?.into()))?
        }
        _ => return Some(PathBuf::from(decode_os_string(path))).filter(|path| path.is_absolute()),
    };
    join_absolute(&base_directory, path_suffix)
}

/// One process's values of a plugin's granted variables, as absolute paths.
pub struct ProcessVariables(BTreeMap<String, PathBuf>);

impl ProcessVariables {
    /// Keeps the granted variables of `environment`. Relative values are joined to `directory`.
    pub fn new(
        environment: &BTreeMap<OsString, OsString>,
        directory: Option<&Path>,
        granted_capabilities: &Capabilities,
    ) -> Self {
        let home = environment.get(OsStr::new("HOME")).map(Path::new);
        let variables = environment.iter().filter_map(|(name, value)| {
            let name = name
                .to_str()
                .filter(|name| granted_capabilities.covers(Capability::Variables, name))?;
            let value = Path::new(value);
            let path = match value.strip_prefix("~") {
                _ if value.is_empty() => return None,
                _ if value.is_absolute() => value.to_owned(),
                Ok(path_suffix) => home?.join(path_suffix),
                Err(_) => directory?.join(value),
            };
            // In a root, a `*` would be a wildcard that the manifest does not have.
            let has_wildcard =
                path.ancestors().any(|ancestor| get_wildcard_prefix(ancestor).is_some());
            (!has_wildcard).then(|| (name.to_owned(), path))
        });
        Self(variables.collect())
    }

    /// Returns `path` with its leading `$NAME` replaced, if the process has that variable.
    pub fn expand_path(&self, path: &str) -> Option<PathBuf> {
        let (first_component, path_suffix) = path.split_once('/').unwrap_or((path, ""));
        join_absolute(self.0.get(first_component.strip_prefix('$')?)?, path_suffix)
    }

    /// Returns the size of the names and values, in bytes.
    pub fn count_bytes(&self) -> usize {
        self.0.iter().map(|(name, path)| name.len() + path.as_os_str().len()).sum()
    }
}

fn join_absolute(base_directory: &Path, path_suffix: &str) -> Option<PathBuf> {
    let path_suffix = PathBuf::from(decode_os_string(path_suffix.trim_start_matches('/')));
    base_directory
        .is_absolute()
        .then(|| base_directory.components().chain(path_suffix.components()).collect())
}

/// Expands `pattern`, in which a component that ends in `*` matches every directory with that
/// prefix.
pub fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    let wildcard =
        pattern.ancestors().find_map(|ancestor| Some((ancestor, get_wildcard_prefix(ancestor)?)));
    let Some((ancestor, prefix)) = wildcard else { return vec![pattern.to_owned()] };
    let path_suffix = pattern.strip_prefix(ancestor).unwrap_or(pattern);
    let entries = ancestor.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten();
    let mut matching_paths: Vec<PathBuf> = entries
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .filter(|directory| directory.is_dir())
        .map(|directory| directory.join(path_suffix).components().collect())
        .collect();
    matching_paths.sort();
    matching_paths
}

fn get_wildcard_prefix(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix('*')
}

/// Returns whether `resolved_path` is at or below `root`. One component of `root` may end in `*`.
fn is_within_root(root: &Path, resolved_path: &Path) -> bool {
    let Some(prefix) = get_wildcard_prefix(root) else {
        return expand_glob(root)
            .iter()
            .filter_map(|root| resolve_path(root))
            .any(|root| resolved_path.starts_with(root));
    };
    // A wildcard in the last component also matches files, and paths that do not exist yet.
    let relative_path = root
        .parent()
        .and_then(resolve_path)
        .and_then(|parent| resolved_path.strip_prefix(parent).ok());
    let name = relative_path.and_then(|relative_path| relative_path.iter().next());
    name.is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// Resolves symlinks and `..` in `path`. Its trailing components need not exist.
fn resolve_path(path: &Path) -> Option<PathBuf> {
    let (existing_ancestor, resolved_path) = path.ancestors().find_map(|existing_ancestor| {
        Some((existing_ancestor, existing_ancestor.canonicalize().ok()?))
    })?;
    let missing_suffix = path.strip_prefix(existing_ancestor).ok()?;
    let is_normalized =
        missing_suffix.components().all(|component| matches!(component, Component::Normal(_)));
    // A component that exists but does not resolve is a dangling symlink, which may point anywhere.
    let is_dangling = missing_suffix
        .iter()
        .next()
        .is_some_and(|first_component| resolved_path.join(first_component).is_symlink());
    (is_normalized && !is_dangling)
        .then(|| resolved_path.components().chain(missing_suffix.components()).collect())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn checks_resolved_path_against_roots_and_protected_paths() {
        let directory = tempfile::tempdir().unwrap();
        let base_directory = directory.path().canonicalize().unwrap();
        for name in ["granted/private", "granted/reserved/images", "outside"] {
            fs::create_dir_all(base_directory.join(name)).unwrap();
        }
        symlink(base_directory.join("outside"), base_directory.join("granted/escaping")).unwrap();
        symlink(base_directory.join("missing"), base_directory.join("granted/dangling")).unwrap();
        let sandbox = PathSandbox {
            roots: ["granted", "granted/reserved/images", "log-*"]
                .map(|root| base_directory.join(root))
                .into(),
            protected_paths: Arc::new(ProtectedPaths {
                private_paths: vec![base_directory.join("granted/private")],
                reserved_directories: vec![base_directory.join("granted/reserved")],
            }),
        };
        for (path, is_allowed) in [
            ("granted/new/file", true),
            ("outside/../granted/file", true),
            ("log-1/file", true),
            ("granted/reserved/images/file", true),
            ("granted/../outside", false),
            ("granted/new/../../outside", false),
            ("granted/escaping/file", false),
            ("granted/dangling", false),
            ("granted/private/file", false),
            ("granted/reserved/file", false),
        ] {
            assert_eq!(
                sandbox.resolve_within_roots(&base_directory.join(path)).is_some(),
                is_allowed,
                "{path}"
            );
        }
    }
}
