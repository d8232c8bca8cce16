//! The environment and working directory of a program that is started for a caller.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use witty_sys::Environment;

use super::Spawner;
use crate::caller::Caller;
use crate::directory::find_enterable_ancestor;
use crate::environment::restore::restore_variables;
use crate::environment::variables::{
    EnvironmentOverrides, VariableRule, apply_overrides, remove_variables,
};
use crate::error::{Error, Result};
use crate::id::PaneId;

/// The variables that describe the caller's own terminal. A trailing `*` matches any suffix.
const OUTER_TERMINAL_VARIABLES: &[&str] = &[
    "ALACRITTY_*",
    "ATTYX",
    "ATTYX_*",
    "COLORFGBG",
    "COLUMNS",
    "GHOSTTY_*",
    "GNOME_TERMINAL_*",
    "HERDR_*",
    "ITERM_*",
    "KITTY_*",
    "KONSOLE_*",
    "LC_TERMINAL*",
    "LINES",
    "STY",
    "TERMCAP",
    "TERMINAL_EMULATOR",
    "TERM_SESSION_ID",
    "TILIX_ID",
    "TMUX",
    "TMUX_PANE",
    "VSCODE_INJECTION",
    "VTE_VERSION",
    "WEZTERM_*",
    "WINDOW",
    "WINDOWID",
    "WT_SESSION",
    "XTERM_*",
    "ZELLIJ",
    "ZELLIJ_*",
];

impl Spawner {
    /// Returns `caller`'s environment with every [`RestoreRule`] applied, and with the stable path
    /// of a forwarded SSH agent. Blocks as [`Spawner::load_login`] does.
    pub fn get_user_environment(&self, caller: &Caller) -> Environment {
        self.load_login(caller);
        let rules = self.settings.read().restore_rules.clone();
        let mut environment = caller.environment().iter().cloned().collect();
        let ancestors = caller.pid().into_iter().flat_map(witty_sys::read_ancestor_environments);
        let server_environments = std::iter::once_with(|| std::env::vars_os().collect())
            .chain(witty_sys::SERVER_ANCESTOR_ENVIRONMENTS.iter().cloned());
        restore_variables(&rules, &mut environment, ancestors.chain(server_environments));
        if let Some(link) = self.ssh_agents.get_link_path(caller) {
            environment.insert("SSH_AUTH_SOCK".into(), link.into());
        }
        environment
    }

    /// Returns a command that runs `program`, named `arg0`, in `directory` and with no terminal.
    /// The program gets `caller`'s environment, umask and limits, as a pane's program does.
    pub fn build_command(
        &self,
        caller: &Caller,
        program: &Path,
        arg0: &OsStr,
        directory: &Path,
    ) -> Command {
        let mut environment = self.get_user_environment(caller);
        environment.insert("PWD".into(), directory.into());
        let helper = &self.paths.helper;
        let mut command =
            witty_sys::build_helper_command(helper, &environment, caller.attributes());
        command.arg(witty_sys::RUN_MODE).arg(program).arg(arg0).current_dir(directory);
        command
    }

    /// Returns the environment of pane `id`. `overrides` take precedence over every other source.
    pub(super) fn build_pane_environment(
        &self,
        id: PaneId,
        caller: &Caller,
        directory: &Path,
        overrides: &EnvironmentOverrides,
    ) -> Result<Environment> {
        let mut environment = self.get_user_environment(caller);
        for pattern in OUTER_TERMINAL_VARIABLES {
            remove_variables(pattern, &mut environment);
        }
        environment.entry("PATH".into()).or_insert("/usr/local/bin:/usr/bin:/bin".into());
        // The terminal is always UTF-8, and with no locale a line editor would split characters.
        let is_set =
            |name: &str| environment.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
        if !["LANG", "LC_ALL", "LC_CTYPE"].into_iter().any(is_set) {
            environment.insert("LANG".into(), "C.UTF-8".into());
        }
        for (name, rule) in &self.settings.read().variable_rules {
            rule.apply_to_environment(name, id, &mut environment);
        }
        VariableRule::PrependPath(self.paths.to_list_entry(&self.paths.bin_directory))
            .apply_to_environment("PATH", id, &mut environment);

        let pane_variables: [(&str, OsString); _] = [
            ("WITTY", "1".into()),
            ("WITTY_SOCKET", self.paths.socket.clone().into()),
            ("WITTY_BIN", self.paths.bin_directory.join("witty").into()),
            ("WITTY_PANE", id.to_string().into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
            ("TERM_PROGRAM", "witty".into()),
            ("TERM_PROGRAM_VERSION", env!("CARGO_PKG_VERSION").into()),
            ("PWD", directory.into()),
        ];
        environment.extend(pane_variables.map(|(name, value)| (name.into(), value)));
        apply_overrides(overrides, &mut environment)?;
        Ok(environment)
    }

    /// Resolves `requested_path` for `caller`. An explicit path must exist. The default, which is
    /// the directory of the caller or of its session, falls back to its nearest accessible
    /// ancestor.
    pub(super) fn resolve_start_directory(
        &self,
        caller: &Caller,
        requested_path: Option<&Path>,
    ) -> Result<PathBuf> {
        let default_directory = match (requested_path, caller.session()) {
            (Some(path), _) if path != Path::new(".") => {
                let path = if path.starts_with("~") {
                    caller.resolve_path(path)
                } else {
                    caller.get_logical_directory().join(path).components().collect()
                };
                return witty_sys::files::validate_directory(&path)
                    .map_err(|source| Error::InaccessibleDirectory { path, source });
            }
            (None, Some(session)) => self.tree.lock().get_session(session)?.directory.clone(),
            _ => caller.get_logical_directory(),
        };
        Ok(find_enterable_ancestor(&default_directory))
    }
}
