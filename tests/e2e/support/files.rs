//! Writing files in a sandbox.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use witty_testing::Sandbox;

use super::process::run_checked;

/// Writes the executable `path` unless it exists, and returns its absolute path.
pub fn write_executable(witty: &Sandbox, path: &str, text: &str) -> String {
    let path = witty.get_path(path);
    if !path.exists() {
        // A child process writes the file, so that no fork by another test inherits a writable
        // descriptor, which would make `exec` fail with ETXTBSY.
        let source = witty.write_file("source", text);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        run_checked(witty.prepare_program("cp").args([&source, &path]));
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    }
    path.display().to_string()
}

/// Runs `action` during and after a slow save of `text` to `path`: once for a save that truncates
/// the file, and once for a save that deletes and recreates it.
pub fn run_while_saving(path: &Path, text: &str, action: impl Fn() + Sync) {
    for truncate_or_remove in [|path| fs::write(path, ""), fs::remove_file::<&Path>] {
        truncate_or_remove(path).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(&action);
            std::thread::sleep(Duration::from_millis(100));
            fs::write(path, text).unwrap();
        });
        action();
    }
}
