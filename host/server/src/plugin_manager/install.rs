//! `witty plugin install` and `witty plugin remove`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use witty_mux::Caller;
use witty_package::Package;
use witty_protocol::PluginState;
use witty_sys::files;
use witty_sys::files::with_path_context;

use super::grant::parse_capabilities;
use super::{PluginChangeError, PluginManager, Result, find_status};
use crate::plugins::{Grant, PendingChange, PluginVersion};

impl PluginManager {
    /// Installs and grants the plugin in `wasm` without `denied_names`, if it starts.
    pub(super) async fn install_plugin(
        &self,
        wasm: Vec<u8>,
        denied_names: &[String],
        caller: &Caller,
    ) -> Result<()> {
        let package = Arc::new(Package::from_bytes(wasm)?);
        let name = &package.manifest.name;
        let mut grant = Grant::new(name, parse_capabilities(denied_names)?);
        let path;
        let old_files;
        {
            let catalog = &self.services.settings.lock().catalog;
            path = catalog.directory.path().join(name).with_extension("wasm");
            old_files = catalog.directory.list_plugin_files(name);
            // A capability that was denied to one version stays denied to the next.
            if let Ok(grants) = catalog.grants.contents() {
                for old_grant in grants.iter_installed_grants(name) {
                    grant.denied_capabilities.extend(&old_grant.denied_capabilities);
                }
            }
        }
        if path.exists() && !old_files.contains(&path) {
            return Err(PluginChangeError::PathConflict(path));
        }

        let version = PluginVersion { package: package.clone(), path: Some(path.clone()) };
        let identity = version.get_identity();
        let change = PendingChange {
            installed_version: Some(version.clone()),
            grant: Some((identity.clone(), grant.clone())),
            enabled_name: None,
        };
        self.test_change(name, change, |statuses| {
            let status = find_status(statuses, &version);
            let is_acceptable = match status.state {
                PluginState::Running => true,
                // A disabled plugin cannot be tested, so it must not replace a different version.
                PluginState::Disabled => {
                    old_files.is_empty()
                        || self.services.settings.lock().catalog.directory.contains(&package)
                }
                _ => false,
            };
            if !is_acceptable {
                return Err(PluginChangeError::from_start_failure(status.reason, "installed"));
            }
            self.restore_grants_on_error(name, || {
                self.record_grant(&version, grant, caller)?;
                self.update_grants(|grants| grants.remove_installed_grants(name, Some(&identity)))?;
                write_package(&package, &path, &old_files)
            })
        })
        .await?;
        tracing::info!("installed plugin `{name}` as {}", path.display());
        Ok(())
    }

    /// Deletes the files and grants of the installed plugin `name`.
    pub(super) fn remove_plugin(&self, name: &str, caller: &Caller) -> Result<()> {
        let files = self.services.settings.lock().catalog.directory.list_plugin_files(name);
        if files.is_empty() {
            self.find_versions(name)?;
            return Err(PluginChangeError::RemoveBundled(name.to_owned()));
        }
        // An audit failure must not prevent the removal.
        if let Err(error) = self.write_audit_entry("remove", name, json!({}), caller) {
            tracing::warn!("cannot audit the removal of plugin `{name}`: {error}");
        }
        self.restore_grants_on_error(name, || {
            self.update_grants(|grants| grants.remove_installed_grants(name, None))?;
            for file in &files {
                fs::remove_file(file).map_err(with_path_context("remove", file))?;
            }
            Ok(())
        })?;
        tracing::info!("removed plugin `{name}`");
        Ok(())
    }
}

/// Writes `package` to `path`, and deletes the other `old_files`.
fn write_package(package: &Package, path: &Path, old_files: &[PathBuf]) -> Result<()> {
    // `path` may be a symbolic link to the author's build, so replace the link and not its target.
    let staging_path = path.with_added_extension("new");
    files::write_atomically(&staging_path, package.wasm())?;
    fs::rename(&staging_path, path).map_err(with_path_context("write", path))?;
    // The old files no longer have grants, so one that cannot be deleted never runs.
    for file in old_files.iter().filter(|file| *file != path) {
        if let Err(error) = fs::remove_file(file) {
            tracing::warn!("cannot remove {}: {error}", file.display());
        }
    }
    Ok(())
}
