//! `witty plugin grant` and `witty plugin revoke`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use witty_mux::Caller;
use witty_package::Capability;
use witty_protocol::PluginState;

use super::{PluginChangeError, PluginManager, Result, find_status};
use crate::plugins::{Grant, Grants, PendingChange, PluginVersion};

impl PluginManager {
    /// Grants the plugin whose digest is `sha256` without `denied_names`, unless it fails to start.
    pub(super) async fn grant_plugin(
        &self,
        sha256: &str,
        denied_names: &[String],
        caller: &Caller,
    ) -> Result<()> {
        let has_digest = |version: &PluginVersion| version.package.sha256() == sha256;
        let version = self.services.settings.lock().catalog.iter_versions().find(has_digest);
        let version = version.ok_or_else(|| PluginChangeError::StaleDigest(sha256.to_owned()))?;
        let name = version.name();
        let identity = version.get_identity();
        let grant = Grant::new(name, parse_capabilities(denied_names)?);
        let change =
            PendingChange { grant: Some((identity.clone(), grant.clone())), ..Default::default() };
        self.test_change(name, change, |statuses| {
            let status = find_status(statuses, &version);
            let is_running = status.state == PluginState::Running;
            if !is_running && !matches!(status.state, PluginState::Replaced | PluginState::Disabled)
            {
                return Err(PluginChangeError::from_start_failure(status.reason, "granted"));
            }
            self.restore_grants_on_error(name, || {
                self.record_grant(&version, grant, caller)?;
                if is_running && !version.is_builtin() {
                    self.update_grants(|grants| {
                        grants.remove_installed_grants(name, Some(&identity));
                    })?;
                }
                Ok(())
            })
        })
        .await?;
        tracing::info!("granted plugin `{name}` ({identity})");
        Ok(())
    }

    /// Denies `capability_names` to the plugin `name`. An empty list revokes its permission to run.
    pub(super) fn revoke_capabilities(
        &self,
        name: &str,
        capability_names: &[String],
        caller: &Caller,
    ) -> Result<()> {
        let capabilities = parse_capabilities(capability_names)?;
        let versions = self.find_versions(name)?;
        // If an installed file replaces a bundled plugin, `name` refers only to the installed one.
        let includes_builtin = versions.iter().any(|version| {
            version.is_builtin()
                && (versions.len() == 1 || self.services.runtime.is_running(&version.package))
        });
        // An audit failure must not prevent the revocation.
        let details = json!({ "capabilities": capabilities });
        if let Err(error) = self.write_audit_entry("revoke", name, details, caller) {
            tracing::warn!("cannot audit the revocation for plugin `{name}`: {error}");
        }
        self.update_grants(|grants| {
            grants.revoke_capabilities(name, &capabilities, includes_builtin);
        })?;
        tracing::info!(capabilities = ?capability_names, "revoked a grant of plugin `{name}`");
        Ok(())
    }

    /// Stores `grant` for `version`, but only after it has been written to the audit log.
    pub(super) fn record_grant(
        &self,
        version: &PluginVersion,
        grant: Grant,
        caller: &Caller,
    ) -> Result<()> {
        let requested_capabilities = version.package.manifest.capabilities.iter();
        let granted_capabilities = requested_capabilities
            .filter(|capability| !grant.denied_capabilities.contains(capability));
        let details = json!({ "sha256": version.package.sha256(), "capabilities": Vec::from_iter(granted_capabilities) });
        self.write_audit_entry("grant", version.name(), details, caller)?;
        self.update_grants(|grants| grants.insert(version.get_identity(), grant))
    }

    /// Runs `operation`, and restores the stored grants of the plugin `name` if it fails.
    pub(super) fn restore_grants_on_error(
        &self,
        name: &str,
        operation: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let path = self.get_grants_path();
        let old_entries = Grants::from_file(&path)?.into_plugin_entries(name);
        let result = operation();
        if result.is_err() && Grants::from_file(&path)?.into_plugin_entries(name) != old_entries {
            self.update_grants(|grants| grants.replace_plugin_entries(name, old_entries))?;
        }
        result
    }

    pub(super) fn update_grants(&self, update: impl FnOnce(&mut Grants)) -> Result<()> {
        Ok(Grants::update_file(&self.get_grants_path(), update)?)
    }

    fn get_grants_path(&self) -> PathBuf {
        self.services.settings.lock().catalog.grants.path().to_owned()
    }
}

pub(super) fn parse_capabilities(names: &[String]) -> Result<BTreeSet<Capability>> {
    names.iter().map(|name| name.parse().map_err(PluginChangeError::UnknownCapability)).collect()
}
