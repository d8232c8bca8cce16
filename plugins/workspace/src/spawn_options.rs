//! The options and logic that all commands which start a program share.

use std::time::Duration;

use witty_sdk::json::json;
use witty_sdk::layout::Scope;
use witty_sdk::output::Output;
use witty_sdk::spawn::{KeepOpen, Launch, Placement, Program};
use witty_sdk::{Call, Error, PaneId, Report, Result, SessionId, Size, clock, data, params};

use crate::capture::{self, CaptureResult};

/// A script that runs its arguments and then execs a shell. Job control makes the program the
/// foreground process group, so Ctrl+C terminates only the program.
const KEEP_SHELL_SCRIPT: &str = r#"set -m; trap : INT; "$@"; exec "${SHELL:-/bin/sh}""#;

#[params]
pub struct StartOptions {
    /// The working directory; by default that of the session selected with -s, else yours
    #[param(value_name = "DIR", os_string)]
    cwd: Option<String>,
    /// Set an environment variable; without `=`, unset it
    #[param(value_name = "NAME=VALUE", os_string)]
    env: Vec<String>,
    /// Focus the pane
    focus: bool,
    /// Keep the pane open after its program exits, even on success
    keep: bool,
    /// Start a shell in the pane after its program exits
    keep_shell: bool,
    /// Wait for the program, forward its exact output, and exit with its exit code
    #[param(short = 'w')]
    wait: bool,
    /// The timeout of --wait in seconds, after which the exit code is 3
    #[param(value_name = "SECONDS")]
    timeout: Option<f64>,
    /// A program and its arguments, run without a shell
    #[param(trailing, os_string)]
    argv: Vec<String>,
}

#[params]
pub struct NameOptions {
    /// A name that -p accepts, and that program output cannot change
    name: Option<String>,
    /// Return the pane that has this name, if any, restarting its program if it has exited
    reuse: bool,
}

/// The parameters that differ between the commands that start a program.
pub struct SpawnRequest<'a> {
    pub command: Option<String>,
    pub placement: Placement,
    pub size: Option<Size>,
    pub name_options: Option<NameOptions>,
    pub scope: &'a Scope,
}

impl StartOptions {
    pub fn has_program(&self) -> bool {
        !self.argv.is_empty()
    }

    pub async fn spawn_pane(self, call: &Call, request: SpawnRequest<'_>) -> Result<SpawnResult> {
        let is_respawn = matches!(request.placement, Placement::Replace(_));
        let (program, keep_open) = self.resolve_program(request.command, is_respawn)?;
        let timeout = self.timeout.map(clock::timeout_from_secs).transpose()?;
        if timeout.is_some() && !self.wait {
            return Err(Error::invalid("option --timeout requires --wait"));
        }
        let launch = Launch::new(&request.scope.get_caller(call)?, &program)?;
        launch.set_keep_open(if self.keep { KeepOpen::Always } else { keep_open });
        launch.set_focus(self.focus)?;
        if let Some(directory) = &self.cwd {
            launch.set_directory(directory);
        }
        if let Some(size) = request.size {
            launch.set_size(size);
        }
        for variable in &self.env {
            match variable.split_once('=') {
                Some((name, value)) => launch.set_variable(name, Some(value)),
                None => launch.set_variable(variable, None),
            }
        }
        match request.name_options {
            Some(NameOptions { name: Some(name), reuse }) => launch.set_name(&name, reuse),
            Some(NameOptions { name: None, reuse: true }) => {
                return Err(Error::invalid("option --reuse requires --name"));
            }
            _ => {}
        }

        let capture = self.wait.then(|| launch.capture_output());
        let started_pane = launch.spawn_at(&request.placement).await?;
        let capture_result = match capture {
            Some(_) if started_pane.reused => {
                return Err(Error::invalid(format!(
                    "cannot capture the output of reused pane {}: the program is already running; \
                     use `witty wait --exit`",
                    started_pane.pane
                )));
            }
            Some(capture) => {
                call.emit(&Output::Interim(json!({ "pane": started_pane.pane }).to_string()))
                    .await?;
                let timeout = timeout.unwrap_or(Duration::MAX);
                Some(capture::forward_output(call, capture, timeout).await?)
            }
            None => None,
        };
        Ok(SpawnResult {
            pane: started_pane.pane,
            session: started_pane.session,
            reused: started_pane.reused,
            capture_result,
        })
    }

    fn resolve_program(
        &self,
        command: Option<String>,
        is_respawn: bool,
    ) -> Result<(Program, KeepOpen)> {
        let keep_open = if self.wait { KeepOpen::Never } else { KeepOpen::OnFailure };
        let wrap_with_shell = |argv: &[&str]| {
            let wrapped_argv = ["/bin/sh", "-c", KEEP_SHELL_SCRIPT, "sh"].iter().chain(argv);
            (Program::Argv(wrapped_argv.map(|&word| word.into()).collect()), KeepOpen::Never)
        };
        Ok(match (command, self.argv.is_empty()) {
            (Some(_), false) => {
                return Err(Error::invalid(
                    "invalid arguments: expected a shell command or a program after --, not both",
                ));
            }
            _ if self.wait && self.keep_shell => {
                return Err(Error::invalid(
                    "options --wait and --keep-shell are mutually exclusive",
                ));
            }
            (None, true) if is_respawn && self.keep_shell => {
                return Err(Error::invalid("option --keep-shell requires an explicit command"));
            }
            (None, true) if is_respawn => (Program::Again, keep_open),
            (None, true) if self.wait => {
                return Err(Error::invalid("option --wait requires a command"));
            }
            (None, true) => (Program::Shell, KeepOpen::Never),
            (Some(line), _) if self.keep_shell => {
                wrap_with_shell(&["/bin/sh", "-c", r#"exec "${SHELL:-/bin/sh}" -c "$0""#, &line])
            }
            (None, _) if self.keep_shell => {
                wrap_with_shell(&self.argv.iter().map(String::as_str).collect::<Vec<_>>())
            }
            (Some(line), _) => (Program::Command(line), keep_open),
            (None, _) => (Program::Argv(self.argv.clone()), keep_open),
        })
    }
}

#[data]
pub struct SpawnResult {
    /// The id of the pane
    pane: PaneId,
    /// The id of the pane's session
    session: SessionId,
    /// True if a running pane already had the name, so no program was started
    reused: bool,
    #[serde(flatten)]
    capture_result: Option<CaptureResult>,
}

impl Report for SpawnResult {
    fn text(self) -> String {
        if self.capture_result.is_some() { String::new() } else { format!("{}\n", self.pane) }
    }

    fn format_note(&self) -> String {
        match &self.capture_result {
            Some(capture_result) if capture_result.timed_out => {
                format!("timed out; the program is still running in pane {}\n", self.pane)
            }
            _ => String::new(),
        }
    }

    fn get_exit_code(&self) -> u8 {
        self.capture_result.as_ref().map_or(0, |capture_result| {
            capture_result.exit_code.unwrap_or(witty_sdk::output::Outcome::TimedOut as u8)
        })
    }
}
