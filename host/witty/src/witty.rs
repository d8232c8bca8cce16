//! `witty`: the executable that users and agents run.
//!
//! Every command starts it, so it is kept small. It forwards its standard streams to the server,
//! and executes `witty-host` for the native commands.

mod native_words;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use witty_client::Address;
use witty_protocol::CommandLine;
use witty_sys::{files, paths};

use crate::native_words::NATIVE_WORDS;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_ref().and_then(|mode| mode.to_str()) {
        Some(witty_sys::HELPER_MODE) => return witty_sys::run_helper(arguments),
        Some(witty_sys::RUN_MODE) => return witty_sys::run_program(arguments),
        _ => witty_sys::reset_sigchld(),
    }
    match run_client() {
        Ok(exit_code) => exit_code.into(),
        Err(error) => {
            eprintln!("error: {}", witty_protocol::escape_text(&error.to_string(), false));
            ExitCode::FAILURE
        }
    }
}

fn run_client() -> io::Result<u8> {
    let mut line = CommandLine::from_process();
    if line.arguments == [witty_client::RELAY_MODE] {
        // SAFETY: no other thread has started.
        return unsafe { witty_client::run_relay() }.map(|()| 0);
    }
    if line.arguments == [witty_sys::PRINT_ENVIRONMENT_MODE] {
        return witty_client::print_client_environment().map(|()| 0);
    }
    let is_native = |word: &str| NATIVE_WORDS.contains(&word.split('=').next().unwrap_or(word));
    // A link with another name selects a plugin's service, which interprets these words itself.
    let is_witty = line.program.starts_with("witty") || line.program == "attyx";
    let remote_target = if is_witty { line.take_remote() } else { None };
    if is_witty && line.find_command_word().is_none_or(is_native) {
        return exec_host(None);
    }
    let address = Address::from_remote(remote_target)?;
    let connection = match &address {
        Address::Local(socket) if is_help_request(&line) => match witty_client::connect(socket)? {
            Some(stream) => stream.into(),
            None => return exec_host(Some(witty_client::HELP_MODE)),
        },
        _ => address.open_connection()?,
    };
    witty_client::run_command(&line, &connection, &address)
}

fn is_help_request(line: &CommandLine) -> bool {
    let mut options = line.arguments.iter().take_while(|word| *word != "--");
    matches!(line.find_command_word(), Some("help" | "completions" | "reference"))
        || options.any(|word| word == "--help" || word == "-h")
}

/// Replaces this process with `witty-host`, passing `mode` before the original arguments.
fn exec_host(mode: Option<&str>) -> io::Result<u8> {
    let host_path = paths::get_executable_path("witty-host")?;
    // Preserve `argv[0]`, which may select the plugin that handles the help request.
    let name = std::env::args_os().next().filter(|_| mode.is_some()).unwrap_or("witty".into());
    let error =
        Command::new(&host_path).arg0(name).args(mode).args(std::env::args_os().skip(1)).exec();
    Err(files::with_path_context("run", &host_path)(error))
}
