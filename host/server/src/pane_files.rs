//! The files in the state directory that new panes need.

use std::io;
use std::path::Path;

use witty_mux::Mux;
use witty_runtime::Runtime;
use witty_sys::files::with_path_context;
use witty_sys::{files, paths};

/// Creates a link to `witty` in `bin_directory`. The directory contains nothing else, so putting it
/// on PATH shadows no other program.
pub fn link_client_executable(bin_directory: &Path) -> io::Result<()> {
    files::create_private_directory(bin_directory)?;
    let link = bin_directory.join("witty");
    files::replace_symlink(&link, &paths::get_executable_path("witty")?)
        .map_err(with_path_context("create", &link))
}

/// Recreates the link and the plugins' pane files, if the state directory was deleted or full.
pub fn recreate_missing_files(mux: &Mux, runtime: &Runtime) {
    let bin_directory = &mux.paths.bin_directory;
    if bin_directory.exists() && !runtime.has_unwritten_pane_files() {
        return;
    }
    match link_client_executable(bin_directory) {
        Ok(()) => runtime.write_pane_files(),
        // This is retried at each connection, so a higher level would flood the log.
        Err(error) => tracing::debug!("cannot recreate the files for new panes: {error}"),
    }
}
