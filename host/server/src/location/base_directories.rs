//! The user's XDG base directories, recorded beside the socket for a parent that lacks them.
//!
//! MCP clients start their servers with few variables, and a desktop launcher has none that a
//! shell's start-up files set.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use witty_config::Config;
use witty_mux::{Caller, FormatVersion};
use witty_sys::{files, paths};

use super::ServerLocation;
use crate::session_store;

const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
const VARIABLES: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", CACHE_VARIABLE];
/// With `$TMPDIR`, the directories whose contents are temporary.
const TEMPORARY_ROOTS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct DirectoryRecord {
    version: FormatVersion<1>,
    /// The recorded directories, keyed by environment variable name.
    directories: BTreeMap<String, RecordedDirectory>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct RecordedDirectory {
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path_base64: Option<String>,
}

fn get_record_path(socket: &Path) -> PathBuf {
    socket.with_added_extension("directories")
}

fn read_record(socket: &Path) -> Option<DirectoryRecord> {
    let path = get_record_path(socket);
    // A socket may be in a directory that other users can write to.
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.uid() != witty_sys::get_effective_uid() {
        return None;
    }
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Returns `value` as a path if it is absolute. The XDG specification ignores other values.
fn parse_directory(value: Option<impl AsRef<OsStr>>) -> Option<PathBuf> {
    Some(PathBuf::from(value?.as_ref())).filter(|path| path.is_absolute())
}

fn resolve_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl DirectoryRecord {
    /// Returns the directory for `variable`, if it still exists and is this user's.
    fn get_usable_directory(&self, variable: &str) -> Option<PathBuf> {
        let RecordedDirectory { path, path_base64 } = self.directories.get(variable)?;
        let directory = paths::decode_path(path, path_base64.as_deref());
        let metadata = directory.metadata().ok()?;
        (metadata.is_dir() && metadata.uid() == witty_sys::get_effective_uid()).then_some(directory)
    }
}

/// Returns the record for `socket`, else that for the default socket, with its path.
fn find_record(socket: &Path) -> Option<(PathBuf, DirectoryRecord)> {
    let read_with_path = |socket: &Path| Some((get_record_path(socket), read_record(socket)?));
    read_with_path(socket).or_else(|| read_with_path(&paths::get_default_socket_path().ok()?))
}

/// Sets each variable that this process lacks, from its nearest ancestor that has the variable and
/// the same home, else from the record for `socket`. The record is ignored if `command_pid` was run
/// at a shell's prompt: that environment is complete, so a missing variable means the default.
///
/// Returns a message if a recorded directory overrides a default one that is in use.
///
/// # Safety
///
/// The process must have only one thread.
pub unsafe fn adopt_user_directories(socket: &Path, command_pid: u32) -> Option<String> {
    let is_interactive =
        std::env::var_os("TERM").is_some() && witty_sys::is_terminal_job(command_pid);
    let (record_path, record) = find_record(socket).filter(|_| !is_interactive).unwrap_or_default();
    let home_directory = std::env::home_dir();
    let ancestor_environments =
        witty_sys::read_ancestor_environments(std::process::id()).filter(|environment| {
            parse_directory(environment.get(OsStr::new("HOME"))) == home_directory
        });
    let ancestor_environments = Vec::from_iter(ancestor_environments);
    let get_inherited_directory = |variable| {
        ancestor_environments
            .iter()
            .find_map(|environment| parse_directory(environment.get(OsStr::new(variable))))
    };
    let mut overrides = Vec::new();
    for variable in VARIABLES {
        if parse_directory(std::env::var_os(variable)).is_some() {
            continue;
        }
        let mut directory = get_inherited_directory(variable);
        if directory.is_none()
            && let Some(recorded_directory) = record.get_usable_directory(variable)
        {
            overrides.extend(describe_override(socket, variable, &recorded_directory));
            directory = Some(recorded_directory);
        }
        if let Some(directory) = directory {
            // SAFETY: the caller guarantees that no other thread reads the environment.
            unsafe { std::env::set_var(variable, directory) };
        }
    }
    (!overrides.is_empty()).then(|| {
        format!(
            "{}; to use the defaults, stop the server and delete {}",
            overrides.join("; "),
            record_path.display()
        )
    })
}

/// Describes the configuration or sessions that `recorded_directory` shadows. `variable` must still
/// be unset.
fn describe_override(socket: &Path, variable: &str, recorded_directory: &Path) -> Option<String> {
    let shadowed_path = match variable {
        "XDG_CONFIG_HOME" => Config::get_path().ok().filter(|path| path.exists())?,
        "XDG_STATE_HOME" => {
            let state_directory =
                ServerLocation::from_socket_path(socket.to_owned()).ok()?.state_directory;
            session_store::has_sessions(&state_directory)
                .then(|| state_directory.join(session_store::DIRECTORY_NAME))?
        }
        _ => return None,
    };
    (resolve_path(recorded_directory) != resolve_path(&paths::get_xdg_directory(variable)?)).then(
        || {
            format!(
                "{variable} has its recorded value {}, so {} is not used",
                recorded_directory.display(),
                shadowed_path.display()
            )
        },
    )
}

/// Records the directories that this process's variables name, and removes the entries that
/// [`adopt_user_directories`] did not adopt.
pub fn record_own_directories(socket: &Path) {
    let get_directory = |variable: &str| parse_directory(std::env::var_os(variable));
    update_record(socket, get_directory, |variable| get_directory(variable).is_some());
}

/// Records the directories that `caller`'s variables name, for the next server.
pub fn record_caller_directories(socket: &Path, caller: &Caller) {
    update_record(socket, |variable| parse_directory(caller.get_variable(variable)), |_| true);
}

/// Returns whether `directory` is under `tmpdir` or one of [`TEMPORARY_ROOTS`] that does not
/// contain `home_directory`.
fn is_temporary(directory: &Path, home_directory: &Path, tmpdir: Option<PathBuf>) -> bool {
    let contains_path = |root: &Path, path: &Path| {
        path.starts_with(root) || resolve_path(path).starts_with(resolve_path(root))
    };
    let mut roots = TEMPORARY_ROOTS.into_iter().map(PathBuf::from).chain(tmpdir);
    roots.any(|root| contains_path(&root, directory) && !contains_path(&root, home_directory))
}

fn update_record(
    socket: &Path,
    get_directory: impl Fn(&str) -> Option<PathBuf>,
    should_keep: impl Fn(&str) -> bool,
) {
    let previous_record = read_record(socket).unwrap_or_default();
    let mut record = previous_record.clone();
    record.directories.retain(|variable, _| should_keep(variable));
    let home_directory = std::env::home_dir().unwrap_or_default();
    for variable in VARIABLES {
        if let Some(directory) = get_directory(variable)
            && !is_temporary(&directory, &home_directory, get_directory("TMPDIR"))
        {
            let (path, path_base64) = paths::encode_path(&directory);
            record.directories.insert(variable.into(), RecordedDirectory { path, path_base64 });
        }
    }
    let path = get_record_path(socket);
    if record != previous_record && !path.is_symlink() {
        let json = serde_json::to_vec_pretty(&record).expect("a record is plain data");
        if let Err(error) = files::write_atomically(&path, &json) {
            tracing::warn!("cannot record the XDG directories: {error}");
        }
    }
}

/// Describes the first directory that `caller` names and the server does not use. The cache
/// directory is excluded, because it affects no result.
pub fn describe_directory_mismatch(caller: &Caller) -> Option<String> {
    VARIABLES.into_iter().filter(|variable| *variable != CACHE_VARIABLE).find_map(|variable| {
        let requested_directory = parse_directory(caller.get_variable(variable))?;
        let server_directory = paths::get_xdg_directory(variable)?;
        (requested_directory != server_directory
            && resolve_path(&requested_directory) != resolve_path(&server_directory))
        .then(|| {
            format!(
                "{variable} is {} in the client, but the running server uses {}; to use the \
                 client's value, run `witty server stop` and start the next server from this \
                 environment",
                requested_directory.display(),
                server_directory.display()
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_temporary_directory_unless_home_shares_its_root() {
        for (directory, home_directory, tmpdir, expected) in [
            ("/tmp/state", "/home/user", None, true),
            ("/tmp/state", "/tmp/home", None, false),
            ("/dev/shm/state", "/tmp/home", None, true),
            ("/scratch/state", "/home/user", None, false),
            ("/scratch/state", "/home/user", Some("/scratch".into()), true),
        ] {
            let result = is_temporary(directory.as_ref(), home_directory.as_ref(), tmpdir);
            assert_eq!(result, expected, "{directory} with the home {home_directory}");
        }
    }
}
