//! Commands for a pane's information, name, metadata and input claim.

use std::collections::BTreeMap;
use std::fmt::Write;

use witty_sdk::json::{self, Value};
use witty_sdk::output::PaneResult;
use witty_sdk::text::{escape_line, split_os_string, split_os_strings};
use witty_sdk::{
    Call, Error, ErrorKind, PaneId, Report, Result, SessionId, arrange, command, data, input,
    layout,
};

use crate::target::Target;

#[data]
pub enum PaneState {
    Alive,
    Shell,
    Dead,
}

#[data]
pub struct PaneInfo {
    pub id: PaneId,
    /// The pane's session, unless the pane has closed
    session: Option<SessionId>,
    /// The 1-based index of the pane's tab in that session
    tab: Option<u32>,
    name: Option<String>,
    pub title: String,
    pub cols: u16,
    pub rows: u16,
    /// The working directory of the foreground process
    cwd: Option<String>,
    /// The bytes of `cwd` in base64, if they are not UTF-8
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd_base64: Option<String>,
    /// The id of the pane's initial process
    pid: u32,
    /// The arguments of the foreground process
    foreground: Vec<String>,
    /// The bytes of each `foreground` argument in base64, if any is not UTF-8
    #[serde(skip_serializing_if = "Option::is_none")]
    foreground_base64: Option<Vec<String>>,
    /// `shell` for an interactive shell, `alive` for any other program, `dead` after exit
    state: PaneState,
    exit_code: Option<u8>,
    /// The pane or directory of the caller that created the pane
    owner: Option<String>,
    /// The caller that has claimed the pane
    claimed_by: Option<String>,
    pub meta: BTreeMap<String, String>,
}

impl PaneInfo {
    pub fn from_pane_id(id: PaneId) -> Result<Self> {
        Ok(Self::new(layout::describe_pane(id)?, layout::get_foreground_process(id)?))
    }

    pub fn new(details: layout::PaneDetails, process: Option<layout::Process>) -> Self {
        let layout::PaneDetails { pane, place, pid, name, owner, holder, meta, .. } = details;
        let state = match &process {
            _ if pane.exit.is_some() => PaneState::Dead,
            Some(process) if process.is_shell => PaneState::Shell,
            _ => PaneState::Alive,
        };
        let (session, tab) = place.unzip();
        let (directory, argv) = process.map_or_default(|process| (process.directory, process.argv));
        let (cwd, cwd_base64) = directory.as_deref().map(split_os_string).unzip();
        let (foreground, foreground_base64) = split_os_strings(&argv);
        Self {
            id: pane.id,
            session,
            tab,
            name: name.map(|(_, name)| name),
            title: pane.title,
            cols: pane.size.cols,
            rows: pane.size.rows,
            cwd,
            cwd_base64: cwd_base64.flatten(),
            pid,
            foreground,
            foreground_base64,
            state,
            exit_code: pane.exit.map(|exit| exit.code),
            owner: owner.map(|identity| split_os_string(&identity).0),
            claimed_by: holder.map(|identity| split_os_string(&identity).0),
            meta: meta.into_iter().collect(),
        }
    }
}

impl Report for PaneInfo {
    fn text(self) -> String {
        let Ok(Value::Object(fields)) = json::to_value(self) else {
            unreachable!("a struct serializes to a JSON object")
        };
        let mut text = String::new();
        for (name, value) in fields {
            _ = match value {
                Value::Null => Ok(()),
                Value::String(string) if !string.contains(char::is_control) => {
                    writeln!(text, "{name}: {}", escape_line(&string))
                }
                value => writeln!(text, "{name}: {}", escape_line(&value.to_string())),
            };
        }
        text
    }
}

/// Print a pane's title, size, foreground process, exit status and metadata.
#[command("pane info", effect = reads)]
pub async fn get_pane_info(call: &Call, #[param(group)] target: Target) -> Result<PaneInfo> {
    PaneInfo::from_pane_id(target.find_pane(call)?)
}

/// Set a pane's name, which -p accepts in place of its id.
#[command("pane rename")]
pub async fn rename_pane(
    call: &Call,
    /// The new name; an empty string removes the name
    #[param(positional)]
    name: String,
    #[param(group)] target: Target,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| {
        let name = Some(&*name).filter(|name| !name.is_empty());
        arrange::rename_pane(&target.scope.get_caller(call)?, pane, name)
    })
}

/// Set a metadata key on a pane, for `pane get` and `list panes --where`.
#[command("pane set")]
pub async fn set_metadata(
    call: &Call,

    /// The metadata key to set
    #[param(positional)]
    key: String,
    /// The value; if omitted, the key is removed
    #[param(positional)]
    value: Option<String>,
    #[param(group)] target: Target,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| arrange::set_meta(pane, &key, value.as_deref()))
}

/// Print the value of a pane's metadata key.
#[command("pane get", effect = reads)]
pub async fn get_metadata(
    call: &Call,

    /// The metadata key to read
    #[param(positional)]
    key: String,
    #[param(group)] target: Target,
) -> Result<String> {
    let pane = target.find_pane(call)?;
    layout::describe_pane(pane)?.get_metadata(&key).map(String::from).ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            format!("pane {pane} has no metadata key {key:?}; `witty pane info` lists its keys"),
        )
    })
}

/// Acquire or renew exclusive input access to a pane.
///
/// The user can still type into the pane; your next `send-keys` reports that.
#[command("pane claim")]
pub async fn claim_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// The duration of the claim, in seconds
    #[param(default = 600, value_name = "SECONDS")]
    ttl: u32,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| input::claim(&call.caller, pane, ttl))
}

/// Release your claim on a pane.
#[command("pane release")]
pub async fn release_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// Release another caller's claim
    force: bool,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| input::release(&call.caller, pane, force))
}
