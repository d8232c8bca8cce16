//! The paths of witty's files and directories.

mod encoding;
mod machine;

use std::path::{Path, PathBuf};
use std::{env, io};

pub use self::encoding::{decode_path, encode_path};
pub use self::machine::{
    MachineDirectory, claim_directory, find_machine_directory, is_claimed, lock_claim,
};

/// The file name of a default socket.
pub const SOCKET_NAME: &str = "socket";

/// Returns the socket path in `$WITTY_SOCKET`, or the default socket path.
pub fn get_socket_path() -> io::Result<PathBuf> {
    match env::var_os("WITTY_SOCKET").filter(|path| !path.is_empty()) {
        Some(path) => std::path::absolute(path),
        None => get_default_socket_path(),
    }
}

/// Returns the base directory of the default sockets. It depends only on the home directory: MCP
/// clients forward few other variables, and `$XDG_RUNTIME_DIR` is removed at logout.
pub fn get_run_directory() -> io::Result<PathBuf> {
    Ok(get_home_directory()?.join(".local/state/witty/run"))
}

/// Returns this machine's default socket path.
pub fn get_default_socket_path() -> io::Result<PathBuf> {
    Ok(find_machine_directory(&get_run_directory()?, 0).path.join(SOCKET_NAME))
}

/// Returns whether [`get_default_socket_path`] can return `socket` on this machine.
pub fn is_default_socket(socket: &Path) -> bool {
    get_run_directory().is_ok_and(|base_directory| {
        machine::list_candidates(&base_directory)
            .iter()
            .any(|path| path.join(SOCKET_NAME) == socket)
    })
}

/// Returns the configuration directory.
pub fn get_config_directory() -> io::Result<PathBuf> {
    get_base_directory("XDG_CONFIG_HOME")
}

/// Returns the directory of installed plugins and their grants.
pub fn get_data_directory() -> io::Result<PathBuf> {
    get_base_directory("XDG_DATA_HOME")
}

/// Returns the directory of logs and saved state.
pub fn get_state_directory() -> io::Result<PathBuf> {
    get_base_directory("XDG_STATE_HOME")
}

/// Returns the cache directory.
pub fn get_cache_directory() -> io::Result<PathBuf> {
    get_base_directory("XDG_CACHE_HOME")
}

/// Returns this process's working directory. If it was deleted, returns `$PWD`, so that an error
/// message can include the path.
pub fn get_working_directory() -> PathBuf {
    env::current_dir().unwrap_or_else(|_| env::var_os("PWD").unwrap_or("/".into()).into())
}

/// Returns the path of the executable `name` in the directory of the current executable.
pub fn get_executable_path(name: &str) -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

/// Returns the directory in `variable`, such as `XDG_CONFIG_HOME`, or its default.
pub fn get_xdg_directory(variable: &str) -> Option<PathBuf> {
    let default_path = match variable {
        "XDG_CONFIG_HOME" => ".config",
        "XDG_DATA_HOME" => ".local/share",
        "XDG_STATE_HOME" => ".local/state",
        "XDG_CACHE_HOME" => ".cache",
        _ => return None,
    };
    let configured_path =
        env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    configured_path.or_else(|| Some(get_home_directory().ok()?.join(default_path)))
}

fn get_base_directory(variable: &str) -> io::Result<PathBuf> {
    // `None` means that the home directory is unknown, so return that error.
    Ok(get_xdg_directory(variable).map_or_else(get_home_directory, Ok)?.join("witty"))
}

fn get_home_directory() -> io::Result<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
        io::Error::other("cannot determine the home directory; set HOME to an absolute path")
    })
}
