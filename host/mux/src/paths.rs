//! The filesystem paths of a server.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The filesystem paths of a server.
pub struct ServerPaths {
    /// The server's socket, exported to panes as `WITTY_SOCKET`.
    pub socket: PathBuf,
    /// The executable that calls [`run_helper`](witty_sys::run_helper).
    pub helper: PathBuf,
    /// A directory that contains only `witty`. It is prepended to each pane's PATH.
    pub bin_directory: PathBuf,
    /// The file that records the allocated ids.
    pub id_file: PathBuf,
}

impl ServerPaths {
    /// Returns the server's working directory: `/`, unless the path of its state directory contains
    /// a colon. See [`ServerPaths::to_list_entry`].
    pub fn get_working_directory(&self) -> &Path {
        self.find_directory_with_colon().unwrap_or(Path::new("/"))
    }

    /// Returns a form of `path`, which is in the state directory, that is valid in a list like
    /// PATH. Such a list cannot escape a colon, so a path with one goes through the server's cwd
    /// link.
    pub fn to_list_entry(&self, path: &Path) -> PathBuf {
        match self.find_directory_with_colon().and_then(|prefix| path.strip_prefix(prefix).ok()) {
            Some(relative_path) => witty_sys::get_working_directory_link().join(relative_path),
            None => path.to_owned(),
        }
    }

    fn find_directory_with_colon(&self) -> Option<&Path> {
        let has_colon = |name: &OsStr| name.as_encoded_bytes().contains(&b':');
        self.bin_directory
            .ancestors()
            .find(|directory| directory.file_name().is_some_and(has_colon))
    }
}
