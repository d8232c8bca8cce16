//! The audit log: plugins' grants and actions, as JSON lines.

mod sink;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::{Value, json};
use witty_mux::{CallerLocation, Mux, Program};
use witty_sys::get_effective_uid;

use self::sink::Sink;

/// Expands to the user id in a policy's log path, so that each user can have a separate log.
const UID_PLACEHOLDER: &str = "{uid}";
/// The member of an entry that is written only to logs with `records_arguments`.
const ARGV_KEY: &str = "argv";
const PROBLEM_NAME: &str = "audit log";

/// Writes entries to every configured audit log. With no logs, entries are discarded.
pub struct Audit {
    sinks: Mutex<Vec<Sink>>,
    mux: Arc<Mux>,
}

/// The configuration of one audit log.
#[derive(Clone, PartialEq)]
pub struct AuditLog {
    /// The path of the log file.
    pub path: PathBuf,
    /// True if a policy requires the log. An action that cannot be recorded in it is denied.
    is_required: bool,
    /// True if entries contain complete command lines, which may contain secrets.
    records_arguments: bool,
}

impl AuditLog {
    /// Returns the required log at a policy's path `template`, with `{uid}` expanded.
    pub fn from_policy(template: &Path, records_arguments: bool) -> Self {
        let uid = get_effective_uid().to_string();
        let path = template.to_string_lossy().replace(UID_PLACEHOLDER, &uid).into();
        Self { path, is_required: true, records_arguments }
    }

    /// Returns the user's own log at `path`, which is rotated and records no arguments.
    pub fn from_user_path(path: &Path) -> Self {
        Self { path: path.to_owned(), is_required: false, records_arguments: false }
    }
}

impl Audit {
    pub(crate) fn new(mux: Arc<Mux>) -> Self {
        Self { sinks: Mutex::default(), mux }
    }

    /// Replaces the set of logs. Fails without any change if a required log is not writable.
    pub fn set_logs(&self, logs: &[AuditLog]) -> io::Result<()> {
        let mut sinks = self.sinks.lock();
        let mut new_sinks = Vec::new();
        for log in logs {
            let mut sink = Sink::new(log.clone());
            // Opening succeeds on a full disk, so only appending an entry proves writability.
            let is_new = sinks.iter().all(|existing_sink| existing_sink.log.path != log.path);
            if log.is_required && is_new {
                sink.append_line(&format_entry(json!({ "event": "open" })))?;
            } else if let Err(error) = sink.open_file()
                && log.is_required
            {
                return Err(error);
            }
            new_sinks.push(sink);
        }
        // An unchanged log keeps its sink, which records whether a line was partially written.
        for sink in &mut new_sinks {
            if let Some(index) =
                sinks.iter().position(|existing_sink| existing_sink.log == sink.log)
            {
                *sink = sinks.swap_remove(index);
            }
        }
        *sinks = new_sinks;
        self.report_problem(&sinks);
        Ok(())
    }

    /// Appends an entry with the members of `details`.
    /// Fails only if a required log is not writable.
    pub fn record_event(&self, event: &str, plugin: &str, mut details: Value) -> io::Result<()> {
        details["event"] = event.into();
        details["plugin"] = plugin.into();
        let mut sinks = self.sinks.lock();
        let result = sinks.iter_mut().try_for_each(|sink| {
            let mut details = details.clone();
            if !sink.log.records_arguments
                && let Some(members) = details.as_object_mut()
            {
                members.remove(ARGV_KEY);
            }
            let append_result = sink.append_line(&format_entry(details));
            if sink.log.is_required { append_result } else { Ok(()) }
        });
        self.report_problem(&sinks);
        result
    }

    /// Appends an entry for an event that cannot be prevented. A failure is logged at debug level,
    /// because `server status` already reports it.
    pub(crate) fn record_or_log(&self, event: &str, plugin: &str, details: Value) {
        if let Err(error) = self.record_event(event, plugin, details) {
            tracing::debug!("cannot audit the event `{event}` of the plugin `{plugin}`: {error}");
        }
    }

    /// Reports the first sink's open or write error in `server status`, or clears the report.
    fn report_problem(&self, sinks: &[Sink]) {
        match sinks.iter().find_map(|sink| sink.last_error.as_deref()) {
            Some(error) => self.mux.problems.report_problem(PROBLEM_NAME, error),
            None => self.mux.problems.clear_problem(PROBLEM_NAME),
        }
    }
}

/// Returns the process id and pane of `caller`, for the audit log.
pub fn describe_caller(mux: &Mux, caller: &witty_mux::Caller) -> Value {
    let pane = match mux.callers.locate_caller(caller) {
        CallerLocation::InPane(pane) => Some(pane),
        CallerLocation::External | CallerLocation::Ambiguous => None,
    };
    json!({ "pid": caller.pid(), "pane": pane })
}

/// Returns the entry members that describe the program and arguments in `argv`.
pub fn describe_argv(argv: &[impl AsRef<OsStr>]) -> Value {
    let argv = Vec::from_iter(argv.iter().map(|argument| argument.as_ref().to_string_lossy()));
    let argument_count = argv.len().saturating_sub(1);
    json!({ "program": argv.first(), "argument_count": argument_count, ARGV_KEY: argv })
}

/// Returns the same members as [`describe_argv`], for a pane's `program`.
pub fn describe_program(program: &Program) -> Value {
    match program {
        Program::Shell | Program::Previous => describe_argv(&[""; 0]),
        Program::Argv(argv) => describe_argv(argv),
        Program::Command(line) => {
            let mut words = line.split_whitespace();
            // Any other first word may be an assignment or a quoted string that contains a secret.
            let is_path_character =
                |character: char| character.is_alphanumeric() || "/._-+~".contains(character);
            let name = words.next().filter(|word| word.chars().all(is_path_character));
            json!({ "program": name, "argument_count": words.count(), ARGV_KEY: [line] })
        }
    }
}

/// Formats one line from `details` plus the common members `version`, `time` and `uid`.
fn format_entry(mut details: Value) -> String {
    details["version"] = 1.into();
    details["time"] = humantime::format_rfc3339_millis(SystemTime::now()).to_string().into();
    details["uid"] = get_effective_uid().into();
    format!("{details}\n")
}
