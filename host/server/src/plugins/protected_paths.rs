//! witty's own files, which are excluded from every plugin's file grant.

use std::path::PathBuf;
use std::{env, io};

use witty_runtime::ProtectedPaths;
use witty_sys::paths;

/// The protected entries of the data directory. `.tmp*` is a grants file before its rename.
const PRIVATE_DATA_PATTERNS: [&str; 4] = ["grants.json", "grants.json.*", ".tmp*", "plugins"];

/// Returns the protected paths in this server's directories, and in the default directories, which
/// the user's other servers may be using.
pub fn list_protected_paths() -> io::Result<ProtectedPaths> {
    let mut protected_paths = ProtectedPaths::default();
    protected_paths
        .private_paths
        .extend(add_default_directory(paths::get_state_directory()?, ".local/state"));
    protected_paths.private_paths.push(paths::get_run_directory()?);
    for directory in add_default_directory(paths::get_data_directory()?, ".local/share") {
        protected_paths
            .private_paths
            .extend(PRIVATE_DATA_PATTERNS.map(|pattern| directory.join(pattern)));
    }
    for directory in add_default_directory(paths::get_cache_directory()?, ".cache") {
        protected_paths.private_paths.push(directory.join("compiled"));
        protected_paths.reserved_directories.push(directory);
    }
    Ok(protected_paths)
}

/// Returns `directory`, followed by `~/default_base/witty` if that is different.
fn add_default_directory(directory: PathBuf, default_base: &str) -> Vec<PathBuf> {
    let mut directories = vec![directory];
    directories.extend(env::home_dir().map(|home| home.join(default_base).join("witty")));
    directories.dedup();
    directories
}
