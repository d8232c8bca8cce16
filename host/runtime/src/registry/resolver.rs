//! Selects which of the candidate plugins run.
//!
//! Candidates may share a name: a new file, the version that it replaces, and a bundled plugin. The
//! first that can run is selected, but a running plugin stays until its successor has started.

use std::collections::BTreeMap;
use std::sync::Arc;

use witty_package::Command;
use witty_protocol::PluginState;

use super::{Registry, conflicts};
use crate::plugin::log::PluginLog;
use crate::plugin::{LoadDecision, Plugin, PluginSpec};

#[derive(Default)]
pub struct PluginResolver {
    /// Candidates with the same name are in order of preference.
    pub candidates: Vec<PluginSpec>,
    /// One plugin per candidate, including those that do not run.
    pub plugins: Vec<Arc<Plugin>>,
    logs: BTreeMap<String, Arc<PluginLog>>,
}

/// The changes that result from resolving the candidates.
#[derive(Default)]
pub struct Resolution {
    /// The plugin that receives the requests for each name.
    pub current_plugins: BTreeMap<String, Arc<Plugin>>,
    pub plugins_to_start: Vec<Arc<Plugin>>,
    pub plugins_to_stop: Vec<Arc<Plugin>>,
}

impl PluginResolver {
    /// Selects a plugin for each name, given the selection in `previous_registry`. Reuses every
    /// plugin whose specification is unchanged.
    pub fn resolve_plugins(
        &mut self,
        previous_registry: &Registry,
        native_commands: &[Command],
    ) -> Resolution {
        let mut names: Vec<&str> = Vec::new();
        for spec in &self.candidates {
            if !names.contains(&spec.name()) {
                names.push(spec.name());
            }
        }
        self.logs.retain(|name, _| names.contains(&name.as_str()));
        // Resolve running plugins first, so that they keep a command that another also declares.
        names.sort_by_key(|name| {
            !previous_registry.plugins.get(*name).is_some_and(|plugin| plugin.is_alive())
        });

        let mut resolution = Resolution {
            plugins_to_stop: std::mem::take(&mut self.plugins),
            ..Resolution::default()
        };
        for name in names {
            let log = self.logs.entry(name.to_owned()).or_default();
            let running_plugin = previous_registry
                .plugins
                .get(name)
                .filter(|plugin| plugin.is_alive() && plugin.has_started());
            let first_index = self.plugins.len();
            let mut selected_plugin: Option<Arc<Plugin>> = None;
            for candidate in self.candidates.iter().filter(|spec| spec.name() == name) {
                let is_running = running_plugin.is_some_and(|plugin| plugin.spec == *candidate);
                // The running version stays selected until the preferred version has started.
                let is_replaced = selected_plugin
                    .as_ref()
                    .is_some_and(|preferred_plugin| preferred_plugin.has_started() || !is_running);
                let load_decision =
                    resolution.get_load_decision(candidate, is_replaced, native_commands);
                let plugin = resolution
                    .get_or_create_plugin(PluginSpec { load_decision, ..candidate.clone() }, log);
                if plugin.get_grants().is_some() && plugin.get_state() != PluginState::Failed {
                    selected_plugin = Some(plugin.clone());
                }
                self.plugins.push(plugin);
            }
            resolution.current_plugins.insert(
                name.to_owned(),
                selected_plugin.unwrap_or_else(|| self.plugins[first_index].clone()),
            );
        }
        resolution
    }
}

impl Resolution {
    /// Returns the decision of `candidate`, or a denial if it is replaced or has a name conflict.
    fn get_load_decision(
        &self,
        candidate: &PluginSpec,
        is_replaced: bool,
        native_commands: &[Command],
    ) -> LoadDecision {
        if let LoadDecision::Allowed(_) = candidate.load_decision {
            if is_replaced {
                let reason = "replaced by another version".into();
                return LoadDecision::Denied(PluginState::Replaced, reason);
            }
            if let Some(conflict) = self.find_conflict(candidate, native_commands) {
                return LoadDecision::Denied(PluginState::Failed, conflict);
            }
        }
        candidate.load_decision.clone()
    }

    /// Removes the plugin for `spec` from `plugins_to_stop`, or adds it to `plugins_to_start`.
    fn get_or_create_plugin(&mut self, spec: PluginSpec, log: &Arc<PluginLog>) -> Arc<Plugin> {
        if let Some(index) = self.plugins_to_stop.iter().position(|plugin| plugin.spec == spec) {
            return self.plugins_to_stop.swap_remove(index);
        }
        let plugin = Plugin::new(spec, log.clone());
        self.plugins_to_start.push(plugin.clone());
        plugin
    }

    /// Describes a name conflict of `candidate` with a native command or an already
    /// selected plugin.
    fn find_conflict(&self, candidate: &PluginSpec, native_commands: &[Command]) -> Option<String> {
        let manifest = &candidate.package.manifest;
        if let Some(name) = conflicts::find_reserved_name(manifest, native_commands) {
            return Some(format!("the name `{name}` is reserved for a built-in command"));
        }
        self.current_plugins
            .values()
            .filter(|other_plugin| other_plugin.get_grants().is_some())
            .find_map(|other_plugin| {
                let name = conflicts::find_conflicting_name(manifest, other_plugin.manifest())?;
                Some(format!(
                    "the name `{name}` is already used by the plugin `{}`",
                    other_plugin.name()
                ))
            })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plugin::testing::{create_spec, declare_commands};

    /// A resolver, and the registry that results from its last resolution.
    #[derive(Default)]
    struct Fixture {
        resolver: PluginResolver,
        registry: Registry,
    }

    impl Fixture {
        /// Resolves `candidates`, and returns the numbers of plugins to start and to stop.
        fn resolve_candidates(&mut self, candidates: &[&PluginSpec]) -> (usize, usize) {
            self.resolver.candidates = candidates.iter().copied().cloned().collect();
            let resolution = self.resolver.resolve_plugins(&self.registry, &[]);
            self.registry.plugins = resolution.current_plugins;
            (resolution.plugins_to_start.len(), resolution.plugins_to_stop.len())
        }

        fn get_current_version(&self, name: &str) -> &str {
            &self.registry.plugins[name].manifest().version
        }
    }

    /// Returns a fixture in which version 1 of `demo` runs while version 2 is starting.
    fn begin_upgrade() -> (Fixture, [PluginSpec; 2]) {
        let [new_spec, old_spec] =
            ["2", "1"].map(|version| create_spec("demo", version, json!({})));
        let mut fixture = Fixture::default();
        assert_eq!(fixture.resolve_candidates(&[&old_spec]), (1, 0));
        fixture.resolver.plugins[0].mark_started();
        assert_eq!(fixture.resolve_candidates(&[&new_spec, &old_spec]), (1, 0));
        (fixture, [new_spec, old_spec])
    }

    #[test]
    fn keeps_running_version_until_successor_has_started() {
        let (mut fixture, [new_spec, old_spec]) = begin_upgrade();
        assert_eq!(fixture.get_current_version("demo"), "1");
        fixture.resolver.plugins[0].mark_started();
        fixture.resolve_candidates(&[&new_spec, &old_spec]);
        assert_eq!(fixture.get_current_version("demo"), "2");
        assert_eq!(fixture.resolver.plugins[1].get_state(), PluginState::Replaced);
    }

    #[test]
    fn keeps_running_version_if_successor_fails() {
        let (mut fixture, [new_spec, old_spec]) = begin_upgrade();
        fixture.resolver.plugins[0].stop_permanently(PluginState::Failed, "trap".into());
        assert_eq!(fixture.resolve_candidates(&[&new_spec, &old_spec]), (0, 0));
        assert_eq!(fixture.get_current_version("demo"), "1");
    }

    #[test]
    fn skips_denied_candidate() {
        let [mut denied_spec, allowed_spec] =
            ["2", "1"].map(|version| create_spec("demo", version, json!({})));
        denied_spec.load_decision = LoadDecision::Denied(PluginState::Disabled, "disabled".into());
        let mut fixture = Fixture::default();
        fixture.resolve_candidates(&[&denied_spec, &allowed_spec]);
        assert_eq!(fixture.get_current_version("demo"), "1");
    }

    #[test]
    fn leaves_conflicting_command_with_running_plugin() {
        let [added_spec, running_spec] =
            ["added", "running"].map(|name| create_spec(name, "1", declare_commands(&["list"])));
        let mut fixture = Fixture::default();
        fixture.resolve_candidates(&[&running_spec]);
        fixture.resolve_candidates(&[&added_spec, &running_spec]);
        assert_eq!(fixture.registry.find_command("list").unwrap().0.name(), "running");
        assert_eq!(fixture.registry.plugins["added"].get_state(), PluginState::Failed);
        fixture.resolve_candidates(&[&added_spec]);
        assert_eq!(fixture.registry.find_command("list").unwrap().0.name(), "added");
    }
}
