//! Installing hooks in an agent's settings, and removing them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use witty_sdk::{Error, ErrorKind, Result, config, files, log, store};

use super::Adapter;
use super::hook_file::{self, Hook};
use crate::protocol::Setup;

/// The store key that is set after `agent uninstall`.
const UNINSTALLED_KEY: &str = "uninstalled";
/// The store key that is set after `agent install`.
const INSTALLED_KEY: &str = "installed";

thread_local! {
    /// The errors of the last automatic installation.
    static INSTALL_ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

#[derive(Deserialize)]
struct Settings {
    install: Option<bool>,
}

fn read_settings<A: Adapter>() -> Result<Settings> {
    if let Some(adapter_keys) = A::SETTING_KEYS {
        let known_keys = [&["install"], adapter_keys].concat();
        let table = config::settings::<BTreeMap<String, IgnoredAny>>()?;
        if let Some(key) = table.keys().find(|key| !known_keys.contains(&key.as_str())) {
            return Err(Error::invalid(format!(
                "unknown key `{key}` under [plugins.agent-{}]: expected `{}`",
                A::KIND,
                known_keys.join("`, `")
            )));
        }
    }
    config::settings()
}

pub(super) fn check_settings<A: Adapter>() -> Result<()> {
    read_settings::<A>().map(drop)
}

/// Removes the hooks if `is_unused`, for an adapter with [`Adapter::REMOVES_UNUSED_HOOKS`].
pub(super) async fn remove_unused_hooks<A: Adapter>(is_unused: impl Fn() -> bool) {
    let is_temporary = store::get(INSTALLED_KEY).is_ok_and(|value| value != Some(true));
    if A::REMOVES_UNUSED_HOOKS && is_temporary && is_unused() {
        A::setup(Setup::Uninstall).await;
        // An agent may have started since the last check.
        if !is_unused() {
            _ = auto_install_hooks::<A>().await;
        }
    }
}

/// Installs the hooks if [`Adapter::INSTALLS_ITSELF`] is set, unless the user has opted out.
pub(super) async fn auto_install_hooks<A: Adapter>() -> Result<()> {
    let is_allowed = read_settings::<A>()?.install != Some(false);
    if A::INSTALLS_ITSELF && is_allowed && store::get(UNINSTALLED_KEY)? != Some(true) {
        let results = A::setup(Setup::Install).await;
        let errors = Vec::from_iter(results.into_iter().filter_map(Result::err));
        let logged_errors = INSTALL_ERRORS.replace(errors.clone());
        for error in errors.iter().filter(|error| !logged_errors.contains(error)) {
            log::warning(error);
        }
    }
    Ok(())
}

/// Checks the adapter's setup. The errors of the last automatic installation are listed first.
pub(super) async fn check_hooks<A: Adapter>() -> Vec<Result<String, String>> {
    let results = A::setup(Setup::Check).await;
    let mut errors = INSTALL_ERRORS.with_borrow(Vec::clone);
    errors.retain(|error| !results.contains(&Err(error.clone())));
    let causes = errors.iter().map(|error| Err(format!("cannot install witty's hooks: {error}")));
    causes.chain(results).collect()
}

/// Returns the error to report if the adapter is denied `read-files`. `home` must be a directory
/// under `list-directories`, which is denied together with `read-files`.
pub async fn find_access_error(home: &str) -> Option<String> {
    let error = files::list(home).await.err().filter(|error| error.kind == ErrorKind::Denied)?;
    Some(format!("cannot read transcripts: {}", error.message))
}

/// Records an explicit `action`, so that no automatic action reverses it.
pub(super) async fn record_explicit_action<A: Adapter>(action: Setup) -> Result<()> {
    if !A::INSTALLS_ITSELF && !A::REMOVES_UNUSED_HOOKS {
        return Ok(());
    }
    let (key, opposite_key) = match action {
        Setup::Install => (INSTALLED_KEY, UNINSTALLED_KEY),
        Setup::Uninstall => (UNINSTALLED_KEY, INSTALLED_KEY),
        Setup::Check | Setup::Prepare => return Ok(()),
    };
    INSTALL_ERRORS.take();
    store::remove(opposite_key).await?;
    store::set(key, true).await
}

/// Returns the hook's shell command, which is a no-op outside witty and has no machine-local path.
pub fn hook_command(kind: &str) -> String {
    format!(
        r#"test -S "$WITTY_SOCKET" && "${{WITTY_BIN:-witty}}" agent-{kind} 2>/dev/null; exit 0"#
    )
}

/// A directory that matches a `*` pattern is an agent's home only if it has one of these entries.
const AGENT_HOME_MARKERS: &[&str] = &[".claude.json", "auth.json", "history.jsonl", "projects"];

/// Expands `patterns`, and returns the non-empty directories, in which an agent is configured.
pub async fn homes(patterns: &[&str]) -> Vec<String> {
    let mut homes = Vec::new();
    for pattern in patterns {
        for directory in files::expand(pattern) {
            let entries = files::list(&directory).await.unwrap_or_default();
            let is_in_use = if pattern.contains('*') {
                entries.iter().any(|entry| AGENT_HOME_MARKERS.contains(&entry.name.as_str()))
            } else {
                !entries.is_empty()
            };
            if is_in_use && !homes.contains(&directory) {
                homes.push(directory);
            }
        }
    }
    homes
}

/// Reads a UTF-8 file, or returns `None` if it does not exist.
pub async fn read_text(path: &str) -> Result<Option<String>, String> {
    match files::read(path).await.map(String::from_utf8) {
        Ok(Ok(text)) => Ok(Some(text)),
        Ok(Err(_)) => Err(format!("{path} was not modified: invalid UTF-8")),
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.message),
    }
}

/// Adds, removes or checks a hook for each of `events` in the JSON settings file at `path`, and
/// preserves all other settings. Returns whether the file has the hooks afterwards.
pub async fn merge(action: Setup, path: &str, kind: &str, events: &[&str]) -> Result<bool, String> {
    merge_hook(action, path, &Hook { command: hook_command(kind), name: None }, events).await
}

/// Like [`merge`], but sets the hook's `name`, for an agent that displays it while the hook runs.
pub async fn merge_with_name(
    action: Setup,
    path: &str,
    kind: &str,
    events: &[&str],
) -> Result<bool, String> {
    let hook = Hook { command: hook_command(kind), name: Some("witty") };
    merge_hook(action, path, &hook, events).await
}

async fn merge_hook(
    action: Setup,
    path: &str,
    hook: &Hook<'_>,
    events: &[&str],
) -> Result<bool, String> {
    let original_text = read_text(path).await?;
    let text = original_text.as_deref().unwrap_or(hook_file::NEW_FILE_TEXT);
    let format_parse_error =
        |cause| format!("{path} was not modified: invalid settings file: {cause}");
    let edited_text = match action {
        Setup::Install => hook_file::add_hook(text, events, hook),
        _ => hook_file::remove_hook(text, hook),
    };
    let edited_text = edited_text.map_err(format_parse_error)?;
    let result = match action {
        Setup::Check | Setup::Prepare => return Ok(edited_text != text),
        _ if edited_text == text => Ok(()),
        _ if edited_text == hook_file::NEW_FILE_TEXT => files::remove(path).await,
        _ => files::write(path, edited_text).await,
    };
    result.map(|()| action == Setup::Install).map_err(|error| error.message)
}

/// Writes, checks or removes `managed_files`, which are (relative path, contents) pairs, under
/// `directory`. Removal also deletes emptied directories. Returns whether all are then up to date.
pub async fn sync_files(
    action: Setup,
    directory: &str,
    managed_files: &[(&str, &str)],
) -> Result<bool, String> {
    let mut is_complete = true;
    for (name, contents) in managed_files {
        let path = format!("{directory}/{name}");
        let current_text = read_text(&path).await?;
        let is_current = current_text.as_deref() == Some(contents);
        match action {
            Setup::Install if !is_current => {
                files::write(&path, contents).await.map_err(|error| error.message)?
            }
            Setup::Uninstall if current_text.is_some() => {
                files::remove(&path).await.map_err(|error| error.message)?;
                for (slash_index, _) in name.rmatch_indices('/') {
                    _ = files::remove(&format!("{directory}/{}", &name[..slash_index])).await;
                }
            }
            _ => {}
        }
        is_complete &= action == Setup::Install || (action == Setup::Check && is_current);
    }
    Ok(is_complete)
}

/// Calls [`sync_files`] for `subdirectory` of each of the [`homes`] that match `patterns`.
pub async fn sync_files_in_homes(
    action: Setup,
    patterns: &[&str],
    subdirectory: &str,
    managed_files: &[(&str, &str)],
) -> Vec<Result<String, String>> {
    let mut results = Vec::new();
    if let Some(default_home) = patterns.first().filter(|home| home.starts_with('~')) {
        results.extend(find_access_error(default_home).await.map(Err));
    }
    for home in homes(patterns).await {
        let directory = format!("{home}/{subdirectory}");
        let is_installed = sync_files(action, &directory, managed_files).await;
        results.push(is_installed.map(|has_hooks| presence(&directory, has_hooks)));
    }
    results
}

/// Formats the standard message for whether `path` has witty's hooks.
pub fn presence(path: &str, has_hooks: bool) -> String {
    format!("{path} has {} hooks", if has_hooks { "witty's" } else { "none of witty's" })
}
