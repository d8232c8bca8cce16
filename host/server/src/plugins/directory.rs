//! The directory of installed plugins.

use std::cmp::Reverse;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use witty_config::{FileError, WatchedFile};
use witty_package::Package;
use witty_protocol::PluginInfo;

pub struct PluginDirectory {
    path: PathBuf,
    /// The plugin files, newest first, which is the order of preference among plugins with the same
    /// name.
    files: Vec<PluginFile>,
}

struct PluginFile {
    watched_package: WatchedFile<Arc<Package>>,
    /// The package that was running before the file changed. It runs until `watched_package` has
    /// started.
    previous_package: Option<Arc<Package>>,
}

impl PluginDirectory {
    /// Returns an empty listing of `path`. [`PluginDirectory::rescan_files`] reads the files.
    pub fn new(path: PathBuf) -> Self {
        Self { path, files: Vec::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Rescans the directory, and returns whether the set of packages has changed.
    pub fn rescan_files(&mut self, is_running: impl Fn(&Arc<Package>) -> bool) -> bool {
        let paths = list_wasm_files(&self.path);
        let old_file_count = self.files.len();
        self.files.retain(|file| paths.iter().any(|path| path == file.watched_package.path()));
        let mut has_changed = self.files.len() != old_file_count;
        for file in &mut self.files {
            has_changed |= file.reload_if_changed(&is_running);
        }
        for path in paths {
            if self.files.iter().all(|file| file.watched_package.path() != path) {
                let watched_package = WatchedFile::new(path, read_package);
                self.files.push(PluginFile { watched_package, previous_package: None });
                has_changed = true;
            }
        }
        if has_changed {
            self.files
                .sort_by_cached_key(|file| Reverse(read_change_time(file.watched_package.path())));
        }
        has_changed
    }

    /// Returns each package with the path of its file, in order of preference.
    pub fn iter_packages(&self) -> impl Iterator<Item = (&Arc<Package>, &Path)> {
        self.files.iter().flat_map(|file| {
            file.iter_packages().map(|package| (package, file.watched_package.path()))
        })
    }

    pub fn contains(&self, package: &Arc<Package>) -> bool {
        self.iter_packages().any(|(installed_package, _)| installed_package == package)
    }

    /// Returns the files that contain the plugin `name`, and the invalid files with that stem.
    pub fn list_plugin_files(&self, name: &str) -> Vec<PathBuf> {
        let matches_name = |file: &&PluginFile| match file.iter_packages().next() {
            Some(package) => package.manifest.name == name,
            None => file.watched_package.path().file_stem().is_some_and(|stem| stem == name),
        };
        self.files
            .iter()
            .filter(matches_name)
            .map(|file| file.watched_package.path().to_owned())
            .collect()
    }

    /// Returns the files that are symbolic links, whose targets need watches of their own.
    pub fn iter_symlinks(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.watched_package.path()).filter(|path| path.is_symlink())
    }

    /// Returns a failed entry for each file that is not a valid plugin.
    pub fn iter_invalid_files(&self) -> impl Iterator<Item = PluginInfo> {
        self.files.iter().filter_map(|PluginFile { watched_package, .. }| {
            Some(PluginInfo {
                reason: Some(watched_package.contents().err()?.to_string()),
                name: watched_package.path().file_stem()?.display().to_string(),
                path: Some(watched_package.path().display().to_string()),
                ..PluginInfo::default()
            })
        })
    }
}

impl PluginFile {
    /// Returns the current package if it is valid, then the previous one.
    fn iter_packages(&self) -> impl Iterator<Item = &Arc<Package>> {
        self.watched_package.contents().into_iter().chain(&self.previous_package)
    }

    /// Reloads the file if it has changed, and returns whether its packages have changed.
    fn reload_if_changed(&mut self, is_running: impl Fn(&Arc<Package>) -> bool) -> bool {
        // No debouncing is needed: a partial file is invalid, so `previous_package` keeps running.
        let was_modified = self.watched_package.has_changed();
        if was_modified
            && let Some(replaced_package) = self.watched_package.reload().filter(&is_running)
        {
            self.previous_package = Some(replaced_package);
        }
        if self.previous_package.is_some() && self.watched_package.contents().is_ok_and(&is_running)
        {
            self.previous_package = None;
            return true;
        }
        was_modified
    }
}

fn read_package(path: &Path) -> Result<Arc<Package>, FileError> {
    Package::open(path).map(Arc::new).map_err(|error| FileError::from_message(path, error))
}

fn list_wasm_files(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("wasm")))
        .collect()
}

fn read_change_time(path: &Path) -> Option<(i64, i64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.ctime(), metadata.ctime_nsec()))
}
