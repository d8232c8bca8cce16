//! Commands for sessions.

use witty_sdk::layout::{self, Session};
use witty_sdk::output::PaneResult;
use witty_sdk::spawn::{Launch, Placement, Program};
use witty_sdk::text::{escape_line, split_os_string};
use witty_sdk::{
    Call, Error, ErrorKind, PaneId, Report, Result, SessionId, arrange, command, data,
};

use crate::list::{format_current_marker, into_pane_ids};
use crate::panes::CloseResult;

fn find_session(id: SessionId) -> Result<Session> {
    let create_error = || {
        Error::new(
            ErrorKind::NotFound,
            format!("session not found: {id}; `witty session list` shows the sessions"),
        )
    };
    layout::sessions()?.into_iter().find(|session| session.id == id).ok_or_else(create_error)
}

/// Returns the session that contains `pane`.
pub fn find_session_of_pane(pane: PaneId) -> Result<Session> {
    let contains_pane = |session: &Session| {
        session.tabs.iter().any(|tab| tab.panes.iter().any(|other_pane| other_pane.id == pane))
    };
    layout::sessions()?
        .into_iter()
        .find(contains_pane)
        .ok_or_else(|| Error::new(ErrorKind::Ended, format!("pane {pane} has closed")))
}

/// Parses the positional arguments `[N] NAME`.
pub fn parse_number_and_name(
    first_argument: Option<String>,
    second_argument: Option<String>,
) -> Result<(Option<u32>, String)> {
    match (first_argument, second_argument) {
        (Some(number), Some(name)) => match number.parse() {
            Ok(number) => Ok((Some(number), name)),
            Err(_) => Err(Error::invalid(format!(
                "invalid number {number:?}: expected an integer; quote a name that contains spaces"
            ))),
        },
        (Some(name), None) | (None, Some(name)) => Ok((None, name)),
        (None, None) => Err(Error::invalid("missing argument: expected a name")),
    }
}

#[data]
pub struct CreateSessionResult {
    /// The id of the new session
    session: SessionId,
    /// The id of its shell pane
    pane: PaneId,
}

impl Report for CreateSessionResult {
    fn text(self) -> String {
        format!("{}\n", self.session)
    }
}

/// Create a session with a shell, switch to it, and print its id.
///
/// A single argument is the directory if it contains `/` or starts with `.` or `~`, and
/// otherwise the name.
#[command("session create")]
pub async fn create_session(
    call: &Call,
    /// The working directory of its panes; by default, yours
    #[param(positional, value_name = "DIR", os_string)]
    cwd: Option<String>,
    /// The session name; by default, the directory's name
    #[param(positional)]
    name: Option<String>,
    /// Do not switch to the session
    #[param(short = 'b')]
    background: bool,
) -> Result<CreateSessionResult> {
    let (cwd, name) = match (cwd, name) {
        (Some(argument), None) if !argument.contains('/') && !argument.starts_with(['.', '~']) => {
            (None, Some(split_os_string(&argument).0))
        }
        arguments => arguments,
    };
    let launch = Launch::new(&call.caller, &Program::Shell)?;
    launch.set_directory(cwd.as_deref().unwrap_or("."));
    launch.set_focus(!background)?;
    let started_pane = launch.spawn_at(&Placement::Session(name)).await?;
    Ok(CreateSessionResult { session: started_pane.session, pane: started_pane.pane })
}

#[data]
pub struct SessionSummary {
    id: SessionId,
    name: String,
    /// The working directory of new panes when -s selects this session
    cwd: String,
    /// The bytes of `cwd` in base64, if they are not UTF-8
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd_base64: Option<String>,
    /// True if the session contains the current pane
    current: bool,
    /// The number of panes
    panes: usize,
}

impl Report for SessionSummary {
    fn text(self) -> String {
        format!(
            "{}\t{}\t{}\t{} panes\n",
            self.id,
            escape_line(&self.name),
            format_current_marker(self.current),
            self.panes
        )
    }
}

/// List the sessions.
#[command("session list", effect = reads)]
pub async fn list_sessions(call: &Call) -> Result<Vec<SessionSummary>> {
    let current_pane = layout::get_current_pane(&call.caller)?;
    let summarize_session = |session: Session| {
        let id = session.id;
        let name = session.name.clone();
        let (cwd, cwd_base64) = split_os_string(&session.directory);
        let panes: Vec<_> = into_pane_ids(session).collect();
        SessionSummary {
            id,
            name,
            cwd,
            cwd_base64,
            current: current_pane.is_some_and(|pane| panes.contains(&pane)),
            panes: panes.len(),
        }
    };
    Ok(layout::sessions()?.into_iter().map(summarize_session).collect())
}

/// List the sessions. The same as `session list`.
#[command("list sessions", effect = reads)]
pub async fn list_sessions_alias(call: &Call) -> Result<Vec<SessionSummary>> {
    list_sessions(call).await
}

/// Switch to a session.
#[command("session switch")]
pub async fn switch_session(
    call: &Call,
    /// The session's id
    #[param(positional)]
    id: SessionId,
) -> Result<PaneResult> {
    let session = find_session(id)?;
    let pane =
        session.tabs.iter().find(|tab| tab.id == session.active).unwrap_or(&session.tabs[0]).focus;
    arrange::focus(&call.caller, pane).map(|()| PaneResult { pane })
}

#[data]
pub struct RenameResult {
    session: SessionId,
}

impl Report for RenameResult {
    fn text(self) -> String {
        String::new()
    }
}

/// Rename a session.
///
/// A single argument is the new name of the current session.
#[command("session rename")]
pub async fn rename_session(
    call: &Call,

    /// The session's id
    #[param(positional)]
    id: Option<String>,

    /// The new name
    #[param(positional)]
    name: Option<String>,
) -> Result<RenameResult> {
    let (id, name) = parse_number_and_name(id, name)?;
    let session = match id {
        Some(id) => id,
        None => find_session_of_pane(layout::find_pane(&call.caller, None)?)?.id,
    };
    arrange::rename_session(session, &name).map(|()| RenameResult { session })
}

/// Close a session and terminate the processes in its panes.
#[command("session kill", effect = destroys)]
pub async fn kill_session(
    _: &Call,
    /// The session's id
    #[param(positional)]
    id: SessionId,
) -> Result<CloseResult> {
    CloseResult::close_panes(into_pane_ids(find_session(id)?))
}
