//! The contents of every file that controls the server, and the values derived from them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use witty_config::{Config, ConfigLoader, PluginConfig};
use witty_mux::Caller;
use witty_package::Package;
use witty_protocol::PluginState;
use witty_runtime::{AuditLog, Limits, LoadDecision, PluginSpec, ProtectedPaths, Runtime};
use witty_sys::paths;

use crate::error::ServerError;
use crate::plugins::{LoadRules, PluginCatalog, PluginVersion, list_protected_paths};
use crate::policy::{PolicyNotLoaded, PolicySet, SYSTEM_POLICY_PATH, get_caller_policy_path};
use crate::session_store::PersistenceLevel;

pub struct SettingsState {
    pub config: ConfigLoader,
    pub catalog: PluginCatalog,
    policies: PolicySet,
    protected_paths: ProtectedPaths,
    /// The audit log to use if no policy names one. `None` disables auditing, for a help request.
    user_audit_log: Option<PathBuf>,
    /// The failure to open an audit log that a policy requires.
    audit_error: Option<io::Error>,
}

/// An error that prevents every plugin from loading.
struct BlockingError {
    plugin_state: PluginState,
    message: String,
}

impl SettingsState {
    /// Reads the configuration, the policies and the grants. `$WITTY_POLICY` is that of
    /// `parent_caller`, the process that started the server.
    pub fn load(
        parent_caller: &Caller,
        bundled_packages: Vec<Arc<Package>>,
        user_audit_log: Option<PathBuf>,
    ) -> Result<Self, ServerError> {
        Ok(Self {
            config: ConfigLoader::new(Config::get_path()?),
            catalog: PluginCatalog::new(&paths::get_data_directory()?, bundled_packages),
            policies: PolicySet::new(
                SYSTEM_POLICY_PATH.into(),
                get_caller_policy_path(parent_caller),
            ),
            protected_paths: list_protected_paths()?,
            user_audit_log,
            audit_error: None,
        })
    }

    /// Returns the level at which sessions are saved. Returns `None` if no valid configuration has
    /// been read, in which case the saved state must not be modified.
    pub fn get_persistence_level(&self) -> Option<PersistenceLevel> {
        let config = self.config.last_valid_config()?;
        Some(if !config.sessions.restore {
            PersistenceLevel::Disabled
        } else if config.history.save && self.policies.allows_saving_text() {
            PersistenceLevel::LayoutAndText
        } else {
            PersistenceLevel::LayoutOnly
        })
    }

    /// Returns the error that prevents all plugins from loading, or else the configuration's error.
    pub fn get_problem(&self) -> Option<String> {
        match self.get_load_rules() {
            Err(error) => Some(error.message),
            Ok(_) => self.config.get_error().map(ToString::to_string),
        }
    }

    /// Returns the warning for a command that runs despite an error in the configuration.
    pub fn get_command_warning(&self) -> Option<String> {
        match self.config.get_error() {
            Some(error) if self.config.last_valid_config().is_some() => {
                Some(format!("{error}; the last valid configuration stays in use"))
            }
            _ => self.find_config_misspelling(),
        }
    }

    /// Describes the first misspelt plugin name in the configuration.
    pub fn find_config_misspelling(&self) -> Option<String> {
        let mut names = self.config.last_valid_config()?.plugins.keys();
        names.find_map(|name| self.catalog.describe_misspelling(name, self.config.get_path()))
    }

    /// Describes the first misspelt plugin name in a policy's `deny` list.
    pub fn find_policy_misspelling(&self) -> Option<String> {
        let mut names = self.policies.iter_denied_names();
        names.find_map(|(name, path)| self.catalog.describe_misspelling(name, path))
    }

    /// Fails if `caller` is subject to a policy that this server does not enforce.
    pub fn check_caller_policy(&self, caller: &Caller) -> Result<(), PolicyNotLoaded> {
        get_caller_policy_path(caller).map_or(Ok(()), |path| self.policies.check_is_loaded(&path))
    }

    pub(super) fn list_watched_paths(&self) -> Vec<&Path> {
        let PluginCatalog { grants, directory, .. } = &self.catalog;
        let mut watched_paths = vec![self.config.get_path(), grants.path(), directory.path()];
        watched_paths.extend(self.policies.iter_paths());
        watched_paths.extend(directory.iter_symlinks());
        watched_paths
    }

    /// Reloads the files that have changed, and returns whether the result must be applied.
    pub(super) fn reload_changed_files(&mut self, runtime: &Runtime) -> bool {
        let now = Instant::now();
        // `apply_to_runtime` retries an audit log that could not be opened.
        let mut needs_apply = self.audit_error.is_some();
        needs_apply |= self.policies.reload_changed_files(now);
        needs_apply |= self.config.reload_if_changed(now);
        needs_apply |=
            self.catalog.reload_changed_files(now, |package| runtime.is_running(package));
        needs_apply
    }

    /// Returns whether a change has been detected that a later [`Self::reload_changed_files`] will
    /// read.
    pub(super) fn has_pending_change(&self) -> bool {
        self.config.has_pending_change()
            || self.catalog.grants.has_pending_change()
            || self.policies.has_pending_change()
    }

    /// Sets the protected paths, the audit logs and the candidate plugins of `runtime`.
    pub(super) fn apply_to_runtime(&mut self, runtime: &Arc<Runtime>) {
        let mut audit_logs = self.policies.list_audit_logs();
        let mut protected_paths = self.protected_paths.clone();
        protected_paths.private_paths.extend(audit_logs.iter().map(|log| log.path.clone()));
        protected_paths.private_paths.extend(self.policies.iter_paths().map(Path::to_owned));
        runtime.set_protected_paths(protected_paths);

        if let Some(user_audit_log) = &self.user_audit_log {
            if audit_logs.is_empty() {
                audit_logs.push(AuditLog::from_user_path(user_audit_log));
            }
            self.audit_error = runtime.audit.set_logs(&audit_logs).err();
        }

        let candidates = self.catalog.list_candidates().into_iter();
        runtime.set_candidates(candidates.map(|version| self.create_spec(version)).collect());
    }

    /// Fails if any input is unusable, because that input might be the one that forbids a plugin.
    fn get_load_rules(&self) -> Result<LoadRules<'_>, BlockingError> {
        let policy_error = self.policies.get_error().map(ToString::to_string);
        if let Some(error) = policy_error.or(self.audit_error.as_ref().map(ToString::to_string)) {
            let message = format!("cannot apply the policy: {error}");
            return Err(BlockingError { plugin_state: PluginState::Blocked, message });
        }
        if let Some(error) = self.config.get_error()
            && self.config.last_valid_config().is_none()
        {
            let message = format!("invalid configuration: {error}");
            return Err(BlockingError { plugin_state: PluginState::Disabled, message });
        }
        let grants = self.catalog.grants.contents().map_err(|error| BlockingError {
            plugin_state: PluginState::NeedsGrant,
            message: error.to_string(),
        })?;
        Ok(LoadRules {
            policies: &self.policies,
            grants,
            pending_change: &self.catalog.pending_change,
            config_path: self.config.get_path(),
        })
    }

    fn create_spec(&self, version: PluginVersion) -> PluginSpec {
        let name = version.name();
        let config = self.config.last_valid_config().and_then(|config| config.plugins.get(name));
        let config: PluginConfig = config.cloned().unwrap_or_default();
        let load_decision = match self.get_load_rules() {
            Ok(rules) => {
                let manifest = &version.package.manifest;
                rules.decide_load(manifest, &version.get_identity(), config.is_enabled())
            }
            Err(error) => LoadDecision::Denied(error.plugin_state, error.message),
        };
        match &load_decision {
            LoadDecision::Allowed(_) => tracing::debug!("plugin `{name}` may load"),
            LoadDecision::Denied(_, reason) => {
                tracing::debug!("plugin `{name}` may not load: {reason}");
            }
        }
        PluginSpec {
            load_decision,
            package: version.package,
            path: version.path,
            settings: serde_json::to_string(&config.settings).expect("TOML is a subset of JSON"),
            limits: Limits {
                cpu_time: config.get_cpu_time_limit(),
                reply_timeout: config.get_reply_timeout(),
                memory_bytes: config.get_memory_limit_bytes(),
            },
            http_address: config.http.map(|address| address.0),
        }
    }
}
