//! Waits for file changes, with one reference-counted watch per directory.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use witty_mux::Broadcast;

/// Watches files for the server and its plugins.
#[derive(Default)]
pub struct FileWatcher {
    /// The watcher and its reference counts, created on first use.
    backend: Mutex<Option<WatchBackend>>,
    /// The paths of each change. An empty list means that events were lost.
    changes: Arc<Broadcast<Vec<PathBuf>>>,
}

struct WatchBackend {
    watcher: RecommendedWatcher,
    /// The number of waiters for each watched directory.
    directories: HashMap<PathBuf, usize>,
}

/// Releases its watches when dropped.
struct WatchGuard {
    watcher: Arc<FileWatcher>,
    directories: Vec<PathBuf>,
}

impl FileWatcher {
    /// Returns a future that completes when one of `paths`, or a direct child, may have changed
    /// since this call. The paths need not exist.
    pub fn watch_paths(
        self: &Arc<Self>,
        paths: &[&Path],
    ) -> io::Result<impl Future<Output = ()> + use<>> {
        // Also watch the target of a symlink.
        let targets: Vec<_> = paths
            .iter()
            .flat_map(|path| [Some(path.to_path_buf()), path.canonicalize().ok()])
            .flatten()
            .collect();
        let watched_paths = targets.clone();
        let subscription = self.changes.subscribe(move |changed_paths| {
            let is_relevant = |path: &PathBuf| {
                watched_paths
                    .iter()
                    .any(|target| path.starts_with(target) || target.starts_with(path))
            };
            changed_paths.is_empty() || changed_paths.iter().any(is_relevant)
        });
        let mut guard = WatchGuard { watcher: self.clone(), directories: Vec::new() };
        for target in &targets {
            // Watch parents first, so that a directory created concurrently is never missed.
            let mut directories: Vec<_> = target.ancestors().collect();
            let existing_index =
                directories.iter().position(|directory| directory.is_dir()).unwrap_or_default();
            directories.truncate(existing_index + 1);
            for directory in
                directories.into_iter().rev().take_while(|directory| directory.is_dir())
            {
                self.add_watch(directory).map_err(|error| {
                    io::Error::other(format!("cannot watch {}: {error}", directory.display()))
                })?;
                guard.directories.push(directory.to_owned());
            }
        }
        Ok(async move {
            let _guard = guard;
            std::future::poll_fn(|context| subscription.poll_receive(context)).await;
        })
    }

    fn add_watch(&self, directory: &Path) -> notify::Result<()> {
        let mut backend = self.backend.lock();
        let WatchBackend { watcher, directories } = match &mut *backend {
            Some(backend) => backend,
            empty_slot => {
                let changes = self.changes.clone();
                let handle_event = move |event: notify::Result<notify::Event>| {
                    changes.send(event.map_or_default(|event| event.paths), 0);
                };
                let watcher = RecommendedWatcher::new(
                    handle_event,
                    Config::default().with_event_kinds(EventKindMask::CORE),
                )?;
                empty_slot.insert(WatchBackend { watcher, directories: HashMap::new() })
            }
        };
        // Always watch again: the kernel removes a watch when its directory is deleted.
        watcher.watch(directory, RecursiveMode::NonRecursive)?;
        *directories.entry(directory.to_owned()).or_default() += 1;
        Ok(())
    }
}

impl Drop for WatchGuard {
    fn drop(&mut self) {
        let Some(WatchBackend { watcher, directories }) = &mut *self.watcher.backend.lock() else {
            return;
        };
        for directory in &self.directories {
            match directories.get_mut(directory) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    directories.remove(directory);
                    // This fails if the directory has been deleted, which removes the watch.
                    if let Err(error) = watcher.unwatch(directory) {
                        tracing::debug!("cannot unwatch {}: {error}", directory.display());
                    }
                }
            }
        }
    }
}
