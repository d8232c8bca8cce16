//! The environment of an SSH login. sshd runs a command without reading the user's profile, so a
//! login shell reports the profile's variables: to the relay before the relay starts a server, and
//! otherwise to the server when the server first starts a program for the caller.

use std::env;
use std::io::{self, Write};
use std::process::Command;

use witty_protocol::{ClientEnvironment, START_MARKER};
use witty_sys::{EXECUTABLE_VARIABLE, is_locale_installed, query_login_shell};

/// The variables that name a locale. Other `LC_*` variables carry arbitrary text through ssh.
const LOCALE_VARIABLES: [&str; 14] = [
    "LANG",
    "LC_ADDRESS",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

/// Writes this process's [`ClientEnvironment`] to standard output, for the login shell's parent.
pub fn print_client_environment() -> io::Result<()> {
    let mut client_environment = ClientEnvironment::from_process();
    client_environment
        .environment
        .retain(|(name, _)| name != EXECUTABLE_VARIABLE && name != "WITTY_PANE");
    let mut output = io::stdout();
    output.write_all(START_MARKER)?;
    witty_protocol::write_message(&mut output, &client_environment)?;
    output.flush()
}

/// Returns the [`ClientEnvironment`] that sshd set up for this process, before any profile has run.
///
/// # Safety
///
/// The process must have no other thread.
pub(crate) unsafe fn read_sshd_environment() -> ClientEnvironment {
    // The client may forward a locale that is not installed here, which would act as ASCII.
    let missing_locales = LOCALE_VARIABLES
        .into_iter()
        .filter(|name| env::var(name).is_ok_and(|locale| !is_locale_installed(locale)));
    for name in missing_locales.chain(["WITTY_PANE"]) {
        // SAFETY: the caller guarantees that no other thread reads the environment.
        unsafe { env::remove_var(name) };
    }
    let client_environment = ClientEnvironment::from_process();
    ClientEnvironment {
        directory: env::home_dir().map_or(client_environment.directory, Into::into),
        is_remote: true,
        needs_login: true,
        forwarded_agent: env::var_os("SSH_AUTH_SOCK"),
        ..client_environment
    }
}

/// Runs the profile, and copies its variables to `client_environment` and to this process, which is
/// about to start a server.
///
/// # Safety
///
/// The process must have no other thread.
pub(crate) unsafe fn load_login_environment(client_environment: &mut ClientEnvironment) {
    let shell = Command::new(env::var_os("SHELL").unwrap_or("/bin/sh".into()));
    match env::current_exe().and_then(|client_path| {
        query_login_shell(shell, &client_path, ClientEnvironment::read_after_marker)
    }) {
        Ok(login) => {
            client_environment.environment = login.environment;
            client_environment.attributes = login.attributes;
        }
        Err(error) => eprintln!("warning: {error}"),
    }
    client_environment.needs_login = false;
    for (name, value) in &client_environment.environment {
        // SAFETY: the caller guarantees that no other thread reads the environment.
        unsafe { env::set_var(name, value) };
    }
    // If SSH_CONNECTION is set, the server treats its SSH_AUTH_SOCK as a forwarded agent.
    if env::var_os("SSH_AUTH_SOCK") != client_environment.forwarded_agent {
        // SAFETY: as above.
        unsafe { env::remove_var("SSH_CONNECTION") };
    }
}
