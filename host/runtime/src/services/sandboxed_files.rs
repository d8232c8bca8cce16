//! File operations on a path that the path sandbox has resolved.
//!
//! A resolved path contains no symlink. Each operation opens the path, or its parent, with
//! `RESOLVE_NO_SYMLINKS` and then uses that handle, so a symlink created after the check fails.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, FileType, Metadata, OpenOptions, OpenOptionsExt,
};
use witty_sys::{OpenMode, open_without_symlinks};

const MAX_DIRECTORY_ENTRIES: usize = 100_000;

pub struct DirectoryEntry {
    /// The file name, encoded as an OS string.
    pub name: String,
    pub file_type: FileType,
    pub size: u64,
    /// The modification time since the Unix epoch, or zero if it is unknown.
    pub modification_time: Duration,
}

/// Reads up to `length` bytes at `offset` from the regular file `path`.
pub fn read_range(path: &Path, offset: u64, length: u32) -> io::Result<Vec<u8>> {
    // `O_NONBLOCK` keeps a FIFO or a device from blocking the open.
    let mut file = open_without_symlinks(path, OpenMode::Read)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(length.into()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Returns the entries of the directory `path` sorted by name or, for another type, its own entry.
pub fn list_entries(path: &Path) -> io::Result<Vec<DirectoryEntry>> {
    let handle = open_without_symlinks(path, OpenMode::Path)?;
    let metadata = Metadata::from_file(&handle)?;
    if !metadata.is_dir() {
        return Ok(vec![create_entry(path.file_name().unwrap_or_default(), &metadata)]);
    }
    let unsorted_entries = Dir::from_std_file(handle)
        .entries()?
        .flatten()
        .filter_map(|entry| Some(create_entry(&entry.file_name(), &entry.metadata().ok()?)));
    let mut entries = Vec::from_iter(unsorted_entries.take(MAX_DIRECTORY_ENTRIES + 1));
    if entries.len() > MAX_DIRECTORY_ENTRIES {
        return Err(io::Error::other(format!(
            "the directory exceeds the limit of {MAX_DIRECTORY_ENTRIES} entries"
        )));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Replaces a file atomically, keeping its permissions. New files and directories are private.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (parent, name) = split_path(path)?;
    let directory = create_directory(parent)?;
    let temporary_name = format!(".tmp{:016x}", getrandom::u64().map_err(io::Error::other)?);
    let mut file = directory
        .open_with(&temporary_name, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
    let mut commit_file = || {
        if let Some(old_metadata) = directory.symlink_metadata(name).ok().filter(Metadata::is_file)
        {
            file.set_permissions(old_metadata.permissions())?;
        }
        file.write_all(contents)?;
        file.sync_data()?;
        directory.rename(&temporary_name, &directory, name)
    };
    let result = commit_file();
    if result.is_err()
        && let Err(error) = directory.remove_file(&temporary_name)
    {
        tracing::debug!("cannot remove a temporary file in {}: {error}", parent.display());
    }
    result
}

/// Removes a file, a link or an empty directory. Only the last component may be a link.
pub fn remove_entry(path: &Path) -> io::Result<()> {
    let (parent, name) = split_path(path)?;
    let directory = open_directory(parent)?;
    if directory.symlink_metadata(name)?.is_dir() {
        directory.remove_dir(name)
    } else {
        directory.remove_file(name)
    }
}

fn open_directory(path: &Path) -> io::Result<Dir> {
    open_without_symlinks(path, OpenMode::Directory).map(Dir::from_std_file)
}

/// Opens a directory, creating it and its ancestors as needed.
fn create_directory(path: &Path) -> io::Result<Dir> {
    match open_directory(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        result => return result,
    }
    let (parent, name) = split_path(path)?;
    match create_directory(parent)?.create_dir_with(name, DirBuilder::new().mode(0o700)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => open_directory(path),
    }
}

fn split_path(path: &Path) -> io::Result<(&Path, &OsStr)> {
    Ok(path.parent().zip(path.file_name()).ok_or(ErrorKind::IsADirectory)?)
}

fn create_entry(name: &OsStr, metadata: &Metadata) -> DirectoryEntry {
    let modification_time =
        metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
    DirectoryEntry {
        name: witty_sys::encode_os_string(name),
        file_type: metadata.file_type(),
        size: metadata.len(),
        modification_time: modification_time.unwrap_or_default(),
    }
}
