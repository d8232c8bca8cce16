//! Capability checks. Each `require_*` method checks a grant, and returns only the service that the
//! grant covers. Interfaces have no other access to services, so a missing check does not compile.

use std::io;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;
use witty_mux::Mux;
use witty_package::{Capability, TopicDenial};
use witty_protocol::Appearance;

use super::{HostError, HostResult, InstanceState};
use crate::dispatch::Dispatcher;
use crate::error::ErrorKind;
use crate::plugin::log::sanitize_line;
use crate::registry::SharedRegistry;
use crate::services::alerts::Alerts;
use crate::services::audit::{Audit, describe_caller};
use crate::services::file_watcher::FileWatcher;
use crate::services::http_server::HttpServers;
use crate::services::path_sandbox::ProtectedPaths;
use crate::services::preferences::Preferences;
use crate::services::store::Stores;
use crate::services::topics::Topics;

/// The maximum number of audit entries for one instance's denials, which bounds their disk usage.
const MAX_AUDITED_DENIALS: u32 = 1000;

/// Writes audit entries for one plugin and caller. It can outlive the plugin instance.
pub struct Auditor {
    audit: Arc<Audit>,
    plugin: String,
    caller: Value,
}

impl Auditor {
    pub fn record_event(&self, event: &str, mut details: Value) -> io::Result<()> {
        details["caller"] = self.caller.clone();
        self.audit.record_event(event, &self.plugin, details)
    }
}

impl InstanceState {
    /// Checks that the plugin has `capability`.
    pub fn require_capability(&self, capability: Capability) -> HostResult<()> {
        if !self.plugin.has_capability(capability) {
            return Err(self.create_denied_error(capability, None));
        }
        Ok(())
    }

    /// Checks that the plugin's scoped `capability` covers `name`.
    pub fn require_capability_for(&self, capability: Capability, name: &str) -> HostResult<()> {
        if !self.plugin.has_capability_for(capability, name) {
            return Err(self.create_denied_error(capability, Some(name)));
        }
        Ok(())
    }

    pub fn require_mux(&self, capability: Capability) -> HostResult<&Arc<Mux>> {
        self.require_capability(capability)?;
        Ok(&self.services.mux)
    }

    pub fn require_mux_for(&self, capability: Capability, name: &str) -> HostResult<&Arc<Mux>> {
        self.require_capability_for(capability, name)?;
        Ok(&self.services.mux)
    }

    pub fn require_registry(&self, capability: Capability) -> HostResult<&SharedRegistry> {
        self.require_capability(capability)?;
        Ok(&self.dispatcher.registry)
    }

    pub fn require_dispatcher(&self, command: &str) -> HostResult<&Dispatcher> {
        self.require_capability_for(Capability::Invoke, command)?;
        Ok(&self.dispatcher)
    }

    pub fn require_preferences(&self, capability: Capability) -> HostResult<Arc<dyn Preferences>> {
        self.require_capability(capability)?;
        Ok(self.services.get_preferences().ok_or(witty_mux::Error::Stopping)?)
    }

    pub fn require_stop_signal(&self) -> HostResult<&Notify> {
        self.require_capability(Capability::Arrange)?;
        Ok(&self.services.stop_signal)
    }

    pub fn require_appearance(&self) -> HostResult<Appearance> {
        self.require_capability(Capability::Screen)?;
        Ok(self.services.appearance.lock().clone())
    }

    pub fn require_alerts(&self) -> HostResult<&Arc<Alerts>> {
        self.require_capability(Capability::Ui)?;
        Ok(&self.services.alerts)
    }

    pub fn require_http_servers(&self) -> HostResult<&HttpServers> {
        self.require_capability(Capability::Http)?;
        Ok(&self.services.http_servers)
    }

    pub fn require_stores(&self) -> HostResult<&Stores> {
        self.require_capability(Capability::Store)?;
        Ok(&self.services.stores)
    }

    /// Returns the file watcher, if the plugin has `read-files` or `write-files`.
    pub fn require_file_watcher(&self) -> HostResult<&Arc<FileWatcher>> {
        if !self.plugin.has_capability(Capability::ReadFiles) {
            self.require_capability(Capability::WriteFiles)?;
        }
        Ok(&self.services.watcher)
    }

    /// Checks the grant of `capability` for `topic`, then the access rule of the topic's owner.
    pub fn require_topics(&self, capability: Capability, topic: &str) -> HostResult<&Arc<Topics>> {
        self.require_capability_for(capability, topic)?;
        let topics = &self.services.topics;
        match topics.find_denial(&self.plugin, capability, topic) {
            None => Ok(topics),
            Some(TopicDenial::MissingCapability(required_capability)) => {
                Err(self.create_denied_error(required_capability, None))
            }
            Some(TopicDenial::OwnerOnly(owner)) => {
                let reason =
                    format!("access to topic {topic} is restricted to the plugin `{owner}`");
                Err(self.record_denial(capability, Some(topic), &reason))
            }
        }
    }

    /// Checks that `session` exists. This needs no capability, as session ids are not confidential.
    pub fn check_session(&self, session: witty_mux::SessionId) -> HostResult<()> {
        self.services.mux.lock_tree().get_session(session)?;
        Ok(())
    }

    pub fn get_protected_paths(&self) -> Arc<ProtectedPaths> {
        self.services.protected_paths.lock().clone()
    }

    pub fn create_auditor(&self, caller: &witty_mux::Caller) -> Auditor {
        Auditor {
            audit: self.services.audit.clone(),
            plugin: self.plugin.name().to_owned(),
            caller: describe_caller(&self.services.mux, caller),
        }
    }

    /// Records a denial, and returns an error that explains how to obtain `capability`.
    pub fn create_denied_error(&self, capability: Capability, name: Option<&str>) -> HostError {
        let is_requested = self.plugin.manifest().capabilities.contains(capability);
        let remedy = if is_requested && !self.plugin.has_capability(capability) {
            let plugin = self.plugin.name();
            format!("run `witty plugin grant {plugin}`, unless the policy denies the capability")
        } else {
            let manifest_value = if capability.is_scoped() {
                format!("[{:?}]", sanitize_line(name.unwrap_or("NAME")))
            } else {
                "true".into()
            };
            format!(
                "plugin.toml must declare `{capability} = {manifest_value}` under [capabilities]; add that, \
                 then rebuild and reinstall the plugin"
            )
        };
        self.record_denial(capability, name, &remedy)
    }

    /// Logs and audits the denial of `capability` for `name`, and returns an error with `remedy`.
    pub fn record_denial(
        &self,
        capability: Capability,
        name: Option<&str>,
        remedy: &str,
    ) -> HostError {
        let plugin = self.plugin.name();
        let message = format!(
            "the plugin `{plugin}` is missing the capability `{capability}`: {}",
            sanitize_line(remedy)
        );
        self.plugin.log.append_message("denied", &message);
        let denial_count = self.denial_count.get();
        if denial_count < MAX_AUDITED_DENIALS {
            self.denial_count.set(denial_count + 1);
            let details = json!({ "capability": capability, "name": name.map(sanitize_line) });
            self.services.audit.record_or_log("denial", plugin, details);
        }
        HostError::new(ErrorKind::Denied, message)
    }
}
