//! Selection of a pane's shell, and the shell integration that plugins add to it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use witty_sys::Environment;
use witty_sys::files::check_executable;

/// The shell integration that is applied when a pane runs this shell as its default program.
#[derive(Clone)]
pub struct ShellRule {
    /// The name of the shell's executable.
    pub name: String,
    /// The arguments to append.
    pub arguments: Vec<OsString>,
    /// The variables to set. Each previous value is saved in `WITTY_OWN_NAME` for the shell to
    /// restore.
    pub variables: Vec<(String, OsString)>,
    /// The files that must exist for the rule to apply. They replace the user's startup files, and
    /// a shell that reads no startup file truncates the user's history to the default size.
    pub required_files: Vec<PathBuf>,
}

impl ShellRule {
    /// Adds the rule's arguments and variables, unless one of `required_files` is missing.
    pub(crate) fn apply_to_command(self, argv: &mut Vec<OsString>, environment: &mut Environment) {
        if let Some(file) = self.required_files.iter().find(|file| !file.is_file()) {
            tracing::debug!("skipping {} integration: {} is missing", self.name, file.display());
            return;
        }
        argv.extend(self.arguments);
        for (name, value) in self.variables {
            if let Some(original_value) = environment.insert(name.clone().into(), value) {
                environment.insert(format!("WITTY_OWN_{name}").into(), original_value);
            }
        }
    }
}

/// Returns the shell that `environment` names, else the server's, else the account's.
pub(crate) fn get_shell(environment: &Environment) -> OsString {
    get_shell_variable(environment).cloned().unwrap_or_else(witty_sys::get_login_shell)
}

/// Sets `SHELL` to the account's shell if it names no executable, and then returns a notice.
pub(crate) fn replace_missing_shell(environment: &mut Environment) -> Option<String> {
    let shell = get_shell_variable(environment)?;
    let is_executable = |path: &Path| path.is_file() && check_executable(path).is_ok();
    // Joining an absolute `shell` to a directory of PATH yields `shell` itself.
    let search_path = environment.get(OsStr::new("PATH")).map_or_default(OsString::as_os_str);
    if env::split_paths(search_path).any(|directory| is_executable(&directory.join(shell))) {
        return None;
    }
    let replacement = witty_sys::get_account_shell();
    let notice = format!("witty: SHELL={shell:?} is not executable; using {replacement:?}\r\n");
    environment.insert("SHELL".into(), replacement);
    Some(notice)
}

fn get_shell_variable(environment: &Environment) -> Option<&OsString> {
    environment.get(OsStr::new("SHELL")).filter(|shell| !shell.is_empty())
}
