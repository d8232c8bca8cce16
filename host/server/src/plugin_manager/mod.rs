//! The server side of `witty plugin …`.
//!
//! Each change is written to a file, which the settings then reload. A failed command changes
//! nothing: a change that starts a plugin is first tested in memory as a [`PendingChange`].

mod error;
mod grant;
mod install;

use serde_json::Value;
use witty_config::Config;
use witty_mux::Caller;
use witty_protocol::{PluginChange, PluginInfo, PluginState};

use self::error::PluginChangeError;
use crate::plugins::{PendingChange, PluginVersion};
use crate::services::Services;

type Result<T> = std::result::Result<T, PluginChangeError>;

pub struct PluginManager {
    services: Services,
    /// Serializes changes: held for the duration of each `apply_change` call.
    change_lock: tokio::sync::Mutex<()>,
}

impl PluginManager {
    pub fn new(services: Services) -> Self {
        Self { services, change_lock: tokio::sync::Mutex::default() }
    }

    /// Waits until no plugin is starting, and returns the status of each, invalid files included.
    pub async fn list_plugins(&self) -> Vec<PluginInfo> {
        let Services { runtime, settings, .. } = &self.services;
        runtime.wait_for_plugins().await;
        // The refresh unloads any version whose replacement has just started.
        settings.apply_file_changes().await;
        let mut plugins = runtime.wait_for_plugins().await;
        plugins.extend(settings.lock().catalog.directory.iter_invalid_files());
        plugins
    }

    /// Applies `change`, and returns the status of every plugin once it has taken effect.
    pub async fn apply_change(
        &self,
        change: PluginChange,
        caller: &Caller,
    ) -> Result<Vec<PluginInfo>> {
        let _change_guard = self.change_lock.lock().await;
        match change {
            PluginChange::Install { wasm, without } => {
                self.install_plugin(wasm, &without, caller).await?;
            }
            PluginChange::Grant { sha256, without } => {
                self.grant_plugin(&sha256, &without, caller).await?;
            }
            PluginChange::Revoke { name, capabilities } => {
                self.revoke_capabilities(&name, &capabilities, caller)?;
            }
            PluginChange::Remove(name) => self.remove_plugin(&name, caller)?,
            PluginChange::SetEnabled(name, is_enabled) => {
                self.set_enabled(&name, is_enabled).await?;
            }
            PluginChange::Reload(name) => {
                self.find_versions(&name)?;
                self.services.runtime.reload_plugin(&name);
                tracing::info!("reloaded plugin `{name}`");
            }
        }
        self.services.settings.reload_plugins();
        Ok(self.list_plugins().await)
    }

    async fn set_enabled(&self, name: &str, is_enabled: bool) -> Result<()> {
        self.find_versions(name)?;
        // An edit to an invalid configuration would have no effect.
        Config::from_user_file()?;
        if !is_enabled {
            return self.write_enabled_key(name, false);
        }
        let change = PendingChange { enabled_name: Some(name.to_owned()), ..Default::default() };
        self.test_change(name, change, |statuses| {
            if statuses.iter().any(|status| status.state == PluginState::Running) {
                return self.write_enabled_key(name, true);
            }
            let reason = statuses.into_iter().find_map(|status| status.reason);
            Err(PluginChangeError::from_start_failure(reason, "enabled"))
        })
        .await
    }

    fn write_enabled_key(&self, name: &str, is_enabled: bool) -> Result<()> {
        witty_config::set_plugin_enabled(name, is_enabled)?;
        self.services.settings.lock().config.reload();
        tracing::info!("set `enabled = {is_enabled}` for plugin `{name}`");
        Ok(())
    }

    /// Starts the plugin `name` with `change` in effect, and passes the status of each of its
    /// versions to `commit`, which either stores the change or fails. Then clears `change`.
    async fn test_change(
        &self,
        name: &str,
        change: PendingChange,
        commit: impl FnOnce(Vec<PluginInfo>) -> Result<()>,
    ) -> Result<()> {
        self.set_pending_change(change);
        let mut statuses = self.wait_for_statuses(name).await;
        // Installing, granting or enabling a plugin resets its fault count.
        if statuses.iter().any(|status| status.state == PluginState::Disabled) {
            self.services.runtime.reload_plugin(name);
            statuses = self.wait_for_statuses(name).await;
        }
        let result = commit(statuses);
        self.set_pending_change(PendingChange::default());
        result
    }

    fn set_pending_change(&self, change: PendingChange) {
        self.services.settings.lock().catalog.pending_change = change;
        self.services.settings.reload_plugins();
    }

    /// Waits until no plugin is starting, and returns the status of each version of `name`.
    async fn wait_for_statuses(&self, name: &str) -> Vec<PluginInfo> {
        let mut statuses = self.services.runtime.wait_for_plugins().await;
        statuses.retain(|status| status.name == name);
        statuses
    }

    fn find_versions(&self, name: &str) -> Result<Vec<PluginVersion>> {
        Ok(self.services.settings.lock().catalog.find_versions(name)?)
    }

    fn write_audit_entry(
        &self,
        event: &str,
        name: &str,
        mut details: Value,
        caller: &Caller,
    ) -> Result<()> {
        details["caller"] = witty_runtime::describe_caller(&self.services.mux, caller);
        Ok(self.services.runtime.audit.record_event(event, name, details)?)
    }
}

/// Returns the entry of `statuses` for `version`, or a failed status if there is none.
fn find_status(statuses: Vec<PluginInfo>, version: &PluginVersion) -> PluginInfo {
    let matches_version = |status: &PluginInfo| {
        status.builtin == version.is_builtin() && status.sha256 == version.package.sha256()
    };
    statuses.into_iter().find(matches_version).unwrap_or_default()
}
