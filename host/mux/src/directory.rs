//! Resolution of working directories: logical paths, and accessible ancestors.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

/// The timeout for resolving a path, which may be on an unresponsive mount.
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(1);

/// A pane's physical directory, and the logical paths (with symbolic links) that may resolve to it.
#[derive(Clone, PartialEq)]
pub(crate) struct DirectoryQuery {
    pub physical_path: PathBuf,
    /// The logical paths, in order of preference. No candidate equals `physical_path`.
    pub candidates: Vec<PathBuf>,
}

/// The result of one pane's last [`DirectoryQuery`]. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct DirectoryCache(Arc<Mutex<CacheState>>);

#[derive(Default)]
struct CacheState {
    entry: Option<(DirectoryQuery, PathBuf)>,
    /// True while a resolver thread runs, so that an unresponsive mount blocks one thread per pane.
    is_resolving: bool,
}

impl DirectoryCache {
    /// Returns the cached logical path for `query`, else its physical path. Never blocks.
    pub(crate) fn get_path(&self, query: DirectoryQuery) -> PathBuf {
        match &self.0.lock().entry {
            Some((cached_query, logical_path)) if *cached_query == query => logical_path.clone(),
            _ => query.physical_path,
        }
    }

    /// Resolves `query` on another thread, unless it is cached or has no candidates. Blocks for at
    /// most [`RESOLVE_TIMEOUT`]; a later result is still cached.
    pub(crate) fn resolve_query(&self, query: &DirectoryQuery) {
        let mut state = self.0.lock();
        let is_cached = state.entry.as_ref().is_some_and(|(cached_query, _)| cached_query == query);
        if is_cached || state.is_resolving || query.candidates.is_empty() {
            return;
        }
        let (sender, receiver) = mpsc::channel();
        let cache = self.clone();
        let physical_path = &query.physical_path;
        let query = query.clone();
        let spawn_result = thread::Builder::new().name("directory".into()).spawn(move || {
            let logical_path =
                find_logical_path(query.physical_path.clone(), query.candidates.clone());
            *cache.0.lock() =
                CacheState { entry: Some((query, logical_path)), is_resolving: false };
            _ = sender.send(());
        });
        state.is_resolving = spawn_result.is_ok();
        drop(state);
        if let Err(error) = receiver.recv_timeout(RESOLVE_TIMEOUT) {
            tracing::debug!(
                "cannot resolve the logical path of {}: {error}",
                physical_path.display()
            );
        }
    }
}

/// Returns `path` if the user may `chdir` to it, else its nearest accessible ancestor.
pub(crate) fn find_enterable_ancestor(path: &Path) -> PathBuf {
    path.ancestors()
        .find_map(|ancestor| witty_sys::files::validate_directory(ancestor).ok())
        .unwrap_or("/".into())
}

/// Returns the first of `candidates` that resolves to `physical_path`, else `physical_path`. A
/// candidate may be stale or come from a pane's output, so it cannot select another directory.
pub(crate) fn find_logical_path(
    physical_path: PathBuf,
    candidates: impl IntoIterator<Item = PathBuf>,
) -> PathBuf {
    let is_equivalent = |candidate: &PathBuf| {
        *candidate == physical_path
            || candidate.is_absolute()
                && candidate.components().all(|component| component != Component::ParentDir)
                && candidate
                    .canonicalize()
                    .is_ok_and(|resolved_path| resolved_path == physical_path)
    };
    candidates.into_iter().find(is_equivalent).unwrap_or(physical_path)
}
