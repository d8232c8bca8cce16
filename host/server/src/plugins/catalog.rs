//! The bundled and installed plugins, with their grants.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use witty_config::{WatchedFile, find_similar_name};
use witty_package::Package;

use super::directory::PluginDirectory;
use super::grants::{Grant, Grants, get_identity};

pub struct PluginCatalog {
    pub grants: WatchedFile<Grants>,
    pub directory: PluginDirectory,
    pub pending_change: PendingChange,
    /// The embedded plugins, in compilation order.
    bundled_packages: Vec<Arc<Package>>,
}

/// One version of a plugin. Several versions may have the same name.
#[derive(Clone)]
pub struct PluginVersion {
    pub package: Arc<Package>,
    /// The installed file, or `None` for a bundled plugin.
    pub path: Option<PathBuf>,
}

/// A change that is in effect, but is written to disk only once its plugin has started.
#[derive(Default)]
pub struct PendingChange {
    /// A plugin that is being installed, with its future path.
    pub installed_version: Option<PluginVersion>,
    /// A plugin's identity, and its new grant.
    pub grant: Option<(String, Grant)>,
    /// The name of a plugin that is being enabled.
    pub enabled_name: Option<String>,
}

/// The error for a name that no bundled or installed plugin has.
#[derive(Debug, thiserror::Error)]
#[error("unknown plugin {0:?}; run `witty plugin list` to list the plugins")]
pub struct UnknownPlugin(pub String);

impl PluginVersion {
    pub fn name(&self) -> &str {
        &self.package.manifest.name
    }

    pub fn is_builtin(&self) -> bool {
        self.path.is_none()
    }

    /// Returns the string that identifies this version in grants and policies.
    pub fn get_identity(&self) -> String {
        get_identity(&self.package, self.is_builtin())
    }
}

impl PluginCatalog {
    pub fn new(data_directory: &Path, bundled_packages: Vec<Arc<Package>>) -> Self {
        Self {
            grants: WatchedFile::new(data_directory.join("grants.json"), Grants::from_file),
            directory: PluginDirectory::new(data_directory.join("plugins")),
            pending_change: PendingChange::default(),
            bundled_packages,
        }
    }

    /// Reloads the grants and plugin files that have changed, and returns whether there were any.
    pub fn reload_changed_files(
        &mut self,
        now: Instant,
        is_running: impl Fn(&Arc<Package>) -> bool,
    ) -> bool {
        self.grants.reload_if_changed(now) | self.directory.rescan_files(is_running)
    }

    /// Returns the installed versions in order of preference, then the bundled ones.
    pub fn iter_versions(&self) -> impl Iterator<Item = PluginVersion> {
        let installed_packages =
            self.directory.iter_packages().map(|(package, path)| (package, Some(path)));
        let bundled_packages = self.bundled_packages.iter().map(|package| (package, None));
        installed_packages.chain(bundled_packages).map(|(package, path)| PluginVersion {
            package: package.clone(),
            path: path.map(Path::to_owned),
        })
    }

    /// Returns the versions of the plugin `name`, and fails if there are none.
    pub fn find_versions(&self, name: &str) -> Result<Vec<PluginVersion>, UnknownPlugin> {
        let versions =
            Vec::from_iter(self.iter_versions().filter(|version| version.name() == name));
        if versions.is_empty() { Err(UnknownPlugin(name.to_owned())) } else { Ok(versions) }
    }

    /// Returns the distinct versions, including a pending installation, in priority order.
    ///
    /// Earlier plugins are compiled first, and win conflicts over a command name or a key. Bundled
    /// names come first, then the others in the order in which they were first granted.
    pub fn list_candidates(&self) -> Vec<PluginVersion> {
        let pending_version = self.pending_change.installed_version.clone();
        let mut candidates = Vec::<PluginVersion>::new();
        for version in pending_version.into_iter().chain(self.iter_versions()) {
            let is_duplicate = candidates.iter().any(|candidate| {
                candidate.package == version.package
                    && candidate.is_builtin() == version.is_builtin()
            });
            if !is_duplicate {
                candidates.push(version);
            }
        }
        candidates.sort_by_cached_key(|candidate| {
            let name = candidate.name();
            let bundled_index =
                self.bundled_packages.iter().position(|package| package.manifest.name == name);
            let sequence = self.grants.contents().map_or(0, |grants| grants.get_sequence(name));
            (bundled_index.unwrap_or(usize::MAX), sequence, name.to_owned())
        });
        candidates
    }

    /// Returns a warning if `name`, which occurs in the file at `path`, is one edit away from a
    /// plugin's name. Any other unknown name may refer to a plugin that is not installed.
    pub fn describe_misspelling(&self, name: &str, path: &Path) -> Option<String> {
        let versions = Vec::from_iter(self.iter_versions());
        let similar_name = find_similar_name(name, versions.iter().map(PluginVersion::name), 1)?;
        (similar_name != name).then(|| {
            format!("{}: unknown plugin `{name}`; did you mean `{similar_name}`?", path.display())
        })
    }
}
