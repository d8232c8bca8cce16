//! Starts, replaces and stops plugins so that they match the server's list of candidates.

mod pane_rules;
mod supervisor;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use wasmtime::component::Linker;
use witty_package::{Capability, DEFAULT_SERVICE};
use witty_protocol::PluginState;

pub use self::pane_rules::PaneRuleApplier;
use crate::dispatch::Dispatcher;
use crate::engine::{Compiler, EpochTicker};
use crate::instance::InstanceState;
use crate::interfaces;
use crate::plugin::{LoadDecision, Plugin, PluginSpec};
use crate::registry::resolver::{PluginResolver, Resolution};
use crate::registry::{Registry, SharedRegistry, keys};
use crate::services::Services;

const KEY_CONFLICT_PROBLEM: &str = "key conflict";
const RELOADED_REASON: &str = "replaced by a reloaded instance; try again";

/// Owns the set of plugins, and the compiler, linker and services that instantiate them.
pub struct Reconciler {
    pub pane_rules: PaneRuleApplier,
    services: Arc<Services>,
    dispatcher: Arc<Dispatcher>,
    registry: Arc<SharedRegistry>,
    compiler: Compiler,
    linker: Linker<InstanceState>,
    epoch_ticker: EpochTicker,
    /// Held throughout a reconciliation. Acquired before any lock of a plugin, service or the mux.
    resolver: Mutex<PluginResolver>,
    is_help_only: bool,
}

impl Reconciler {
    pub fn new(
        services: Arc<Services>,
        dispatcher: Arc<Dispatcher>,
        compiler: Compiler,
        pane_rules: PaneRuleApplier,
        is_help_only: bool,
    ) -> wasmtime::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            pane_rules,
            services,
            registry: dispatcher.registry.clone(),
            dispatcher,
            linker: interfaces::create_linker(&compiler.engine)?,
            epoch_ticker: EpochTicker::spawn_thread(compiler.engine.clone())?,
            compiler,
            resolver: Mutex::default(),
            is_help_only,
        }))
    }

    pub fn set_candidates(self: &Arc<Self>, candidates: Vec<PluginSpec>) {
        self.resolver.lock().candidates = candidates;
        self.reconcile_plugins();
    }

    pub fn reload_plugin(self: &Arc<Self>, name: &str) {
        for plugin in self.resolver.lock().plugins.extract_if(.., |plugin| plugin.name() == name) {
            plugin.stop_permanently(PluginState::Replaced, RELOADED_REASON.into());
        }
        self.reconcile_plugins();
    }

    /// Waits until no plugin is starting, and returns one plugin per candidate.
    pub async fn wait_for_plugins(self: &Arc<Self>) -> Vec<Arc<Plugin>> {
        loop {
            self.reconcile_plugins();
            let plugins = self.resolver.lock().plugins.clone();
            match plugins.iter().find(|plugin| plugin.get_state() == PluginState::Starting) {
                Some(starting_plugin) => starting_plugin.wait_for_startup().await,
                None => return plugins,
            }
        }
    }

    /// Reports the first key conflict in `server status`, or clears the report.
    pub fn report_key_conflict(&self) {
        let registry = self.registry.get_snapshot();
        let problems = &self.services.mux.problems;
        match registry.plugins.values().find_map(|plugin| self.describe_key_conflict(plugin)) {
            Some(conflict) => problems.report_in_status(KEY_CONFLICT_PROBLEM, conflict),
            None => problems.clear_problem(KEY_CONFLICT_PROBLEM),
        }
    }

    pub fn describe_key_conflict(&self, plugin: &Plugin) -> Option<String> {
        let preferences = self.services.get_preferences();
        keys::describe_key_conflict(plugin, &self.registry.get_snapshot(), preferences.as_deref())
    }

    /// Resolves the candidates, and starts and stops plugins accordingly. Must also be called after
    /// a plugin has started or failed, which can change the selection.
    fn reconcile_plugins(self: &Arc<Self>) {
        let mut resolver = self.resolver.lock();
        let Resolution { current_plugins, plugins_to_start, plugins_to_stop } =
            resolver.resolve_plugins(&self.registry.get_snapshot(), &self.registry.native_commands);
        self.services.topics.set_rules(&resolver.plugins);
        let keys = keys::assign_keys(
            resolver.candidates.iter().map(|candidate| &current_plugins[candidate.name()]),
        );
        self.registry.update_snapshot(current_plugins, keys);
        let registry = self.registry.get_snapshot();
        self.pane_rules.apply_rules(&registry);
        self.report_key_conflict();
        for plugin in plugins_to_stop {
            stop_plugin(&plugin, &registry);
        }
        for plugin in plugins_to_start {
            self.start_plugin(&plugin);
        }
    }

    /// Starts `plugin` if it is allowed to run. Otherwise, records the denial.
    fn start_plugin(self: &Arc<Self>, plugin: &Arc<Plugin>) {
        match &plugin.spec.load_decision {
            LoadDecision::Allowed(granted_capabilities) => {
                if self.is_help_only
                    && !granted_capabilities.covers(Capability::Serve, DEFAULT_SERVICE)
                {
                    return;
                }
                self.pane_rules.write_plugin_files(plugin);
                supervisor::start_supervisor(self, plugin);
            }
            LoadDecision::Denied(PluginState::Replaced | PluginState::Disabled, _) => {}
            LoadDecision::Denied(_, reason) => {
                tracing::info!("the plugin `{}` is not loaded: {reason}", plugin.name());
                let details = json!({ "sha256": plugin.spec.package.sha256(), "reason": reason });
                self.services.audit.record_or_log("denial", plugin.name(), details);
            }
        }
    }
}

/// Stops an obsolete `plugin`, with a reason that depends on its successor in `registry`.
fn stop_plugin(plugin: &Plugin, registry: &Registry) {
    match registry.plugins.get(plugin.name()).map(|successor| &successor.spec.load_decision) {
        Some(LoadDecision::Denied(state, reason)) => {
            plugin.stop_permanently(*state, reason.clone())
        }
        Some(LoadDecision::Allowed(_)) => {
            plugin.stop_permanently(PluginState::Replaced, RELOADED_REASON.into())
        }
        None => {
            plugin.stop_permanently(PluginState::Disabled, "the plugin file was removed".into())
        }
    }
}
