//! The command line: arguments, output, scripting and `--remote`.

mod arguments;
mod existing_home;
mod os_strings;
mod remote;
mod scripting;
mod wait;
mod workflows;
