//! The user that this process runs as.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Returns this process's effective user id.
pub fn get_effective_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Returns the server's `SHELL` if it is a file, else the account's shell.
pub fn get_login_shell() -> OsString {
    std::env::var_os("SHELL")
        .filter(|shell| Path::new(shell).is_file())
        .unwrap_or_else(get_account_shell)
}

/// Returns the shell in the password database, or `/bin/sh` if that is not executable or only
/// refuses logins, as a service account's does.
pub fn get_account_shell() -> OsString {
    let mut builder = portable_pty::CommandBuilder::new_default_prog();
    builder.env_clear();
    let shell = PathBuf::from(builder.get_shell());
    let refuses_logins = shell.ends_with("nologin") || shell.ends_with("false");
    if refuses_logins { "/bin/sh".into() } else { shell.into() }
}
