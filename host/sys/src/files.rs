//! Private files and directories, atomic writes, and permission checks.

use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// Creates `directory` and its missing ancestors with mode 0700.
pub fn create_private_directory(directory: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
        .map_err(with_path_context("create", directory))
}

/// Opens `path` for appending or locking, and creates it with mode 0600 if it is missing.
pub fn open_private_append(path: &Path) -> io::Result<fs::File> {
    fs::File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .map_err(with_path_context("open", path))
}

/// Replaces a file atomically and durably, preserving its permissions and any symbolic link to it.
/// A new file and its missing ancestors are accessible only to this user.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    write_atomically_without_directory_sync(path, contents)?;
    path.canonicalize()?.parent().map_or(Ok(()), sync_directory)
}

/// Points the symbolic link `link` at `target` atomically, unless it points there already. The old
/// link remains if the new one cannot be created, as on a full disk.
pub fn replace_symlink(link: &Path, target: &Path) -> io::Result<()> {
    if link.read_link().is_ok_and(|current_target| current_target == target) {
        return Ok(());
    }
    let new_link = link.with_added_extension("new");
    _ = fs::remove_file(&new_link);
    std::os::unix::fs::symlink(target, &new_link)?;
    fs::rename(new_link, link)
}

/// Makes the renames and removals in `directory` survive a power loss, where that is possible.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match fs::File::open(directory).and_then(|directory| directory.sync_all()) {
        // The directory is write-only, or its file system cannot sync directories.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => {
            Ok(())
        }
        result => result.map_err(with_path_context("sync", directory)),
    }
}

/// Replaces a file like [`write_atomically`], except that a power loss may restore the old contents
/// until [`sync_directory`] runs.
pub fn write_atomically_without_directory_sync(path: &Path, contents: &[u8]) -> io::Result<()> {
    let write_file = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        create_private_directory(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        if let Ok(old_metadata) = path.metadata() {
            file.as_file().set_permissions(old_metadata.permissions())?;
        }
        io::Write::write_all(&mut file, contents)?;
        file.as_file().sync_data()?;
        Ok(file.persist(&path).map(drop)?)
    };
    write_file().map_err(with_path_context("write", path))
}

/// Returns a function that prefixes an error with "cannot `verb` `path`", preserving its kind.
pub fn with_path_context<'a>(
    verb: &'a str,
    path: &'a Path,
) -> impl FnOnce(io::Error) -> io::Error + 'a {
    move |error| io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}

/// Returns `path` without `..` components, if it is a directory that this user may enter.
pub fn validate_directory(path: &Path) -> io::Result<PathBuf> {
    // A lookup of `.` in the directory fails under exactly the same conditions as `chdir`.
    path.join(".").metadata()?;
    if path.components().any(|component| component == Component::ParentDir) {
        path.canonicalize()
    } else {
        Ok(path.to_owned())
    }
}

/// Succeeds if this user has execute permission on `path`.
pub fn check_executable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, rustix::fs::Access::EXEC_OK)?)
}

/// Renames `log` to `log.old` if it has at least `max_size` bytes. Returns whether it did.
pub fn rotate_log(log: &Path, max_size: u64) -> io::Result<bool> {
    let is_oversized = log.metadata().is_ok_and(|metadata| metadata.len() >= max_size);
    if is_oversized {
        fs::rename(log, log.with_added_extension("old"))?;
    }
    Ok(is_oversized)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn atomic_write_preserves_symlink_and_permissions() {
        let directory = tempfile::tempdir().unwrap();
        let target = directory.path().join("target");
        let link = directory.path().join("link");
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        replace_symlink(&link, &target).unwrap();

        write_atomically(&link, b"new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn rotates_log_only_at_size_limit() {
        let directory = tempfile::tempdir().unwrap();
        let log = directory.path().join("server.log");
        assert!(!rotate_log(&log, 4).unwrap());
        fs::write(&log, "1234").unwrap();
        assert!(!rotate_log(&log, 5).unwrap());
        assert!(rotate_log(&log, 4).unwrap());
        assert!(!log.exists());
        assert_eq!(fs::read_to_string(directory.path().join("server.log.old")).unwrap(), "1234");
    }
}
