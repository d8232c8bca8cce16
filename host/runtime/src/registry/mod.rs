//! Maps command names, service names and keys to plugins.

mod conflicts;
pub mod keys;
pub mod resolver;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use witty_package::{Capability, Command};

use self::conflicts::list_names;
use self::keys::KeyOwner;
use crate::plugin::Plugin;

/// The current [`Registry`], and the commands that the executable implements itself.
pub struct SharedRegistry {
    pub native_commands: Vec<Command>,
    sender: watch::Sender<Arc<Registry>>,
}

impl SharedRegistry {
    pub fn new(native_commands: Vec<Command>) -> Self {
        Self { native_commands, sender: watch::Sender::default() }
    }

    pub fn get_snapshot(&self) -> Arc<Registry> {
        self.sender.borrow().clone()
    }

    /// Returns a receiver that is notified of every new revision.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Registry>> {
        self.sender.subscribe()
    }

    /// Publishes a new revision, unless `plugins` and `keys` equal those of the current revision.
    /// The caller must hold the resolver's lock, which serializes updates.
    pub fn update_snapshot(
        &self,
        plugins: BTreeMap<String, Arc<Plugin>>,
        keys: BTreeMap<char, KeyOwner>,
    ) {
        let previous_registry = self.get_snapshot();
        let has_same_plugins = plugins
            .values()
            .map(Arc::as_ptr)
            .eq(previous_registry.plugins.values().map(Arc::as_ptr));
        if !has_same_plugins || keys != previous_registry.keys {
            let registry = Registry { revision: previous_registry.revision + 1, plugins, keys };
            self.sender.send_replace(registry.into());
        }
    }

    /// Returns whether requests go to `plugin`, rather than to a version that it will replace.
    pub fn is_current(&self, plugin: &Arc<Plugin>) -> bool {
        let registry = self.get_snapshot();
        registry
            .plugins
            .get(plugin.name())
            .is_some_and(|current_plugin| Arc::ptr_eq(current_plugin, plugin))
    }
}

/// An immutable snapshot of the current plugin for each name, including those that do not run.
#[derive(Default)]
pub struct Registry {
    pub revision: u64,
    pub plugins: BTreeMap<String, Arc<Plugin>>,
    pub keys: BTreeMap<char, KeyOwner>,
}

impl Registry {
    /// Returns the commands of the plugins that have the `commands` capability.
    pub fn list_commands(&self) -> impl Iterator<Item = (&Arc<Plugin>, &Command)> {
        let providers =
            self.plugins.values().filter(|plugin| plugin.has_capability(Capability::Commands));
        providers.flat_map(|plugin| {
            plugin.manifest().commands.iter().map(move |command| (plugin, command))
        })
    }

    pub fn find_command(&self, name: &str) -> Option<(&Arc<Plugin>, &Command)> {
        self.list_commands().find(|(_, command)| command.name == name)
    }

    /// Returns the key that `command` declares, unless it is assigned to another command.
    pub fn get_assigned_key(&self, command: &Command) -> Option<char> {
        let is_assigned =
            |key: &char| self.keys.get(key).is_some_and(|owner| owner.command == command.name);
        command.key.filter(is_assigned)
    }

    /// Returns the plugin that is granted the service `name`.
    pub fn find_service_provider(&self, name: &str) -> Option<&Arc<Plugin>> {
        let provides_service = |plugin: &&Arc<Plugin>| {
            plugin.get_grants().is_some_and(|granted_capabilities| {
                granted_capabilities
                    .get_names(Capability::Serve)
                    .iter()
                    .any(|service| service == name)
            })
        };
        self.plugins.values().find(provides_service)
    }

    /// Returns the plugin whose command or service best matches `words`, if it is
    /// not allowed to run.
    pub fn find_denied_provider(&self, words: &[&str]) -> Option<&Arc<Plugin>> {
        let get_match_score = |name: &str| {
            let common_word_count = name
                .split(' ')
                .zip(words)
                .take_while(|(name_word, word)| name_word == *word)
                .count();
            (common_word_count > 0)
                .then(|| (common_word_count, common_word_count == name.split(' ').count()))
        };
        let candidates = self.plugins.values().filter_map(|plugin| {
            let score = list_names(plugin.manifest()).filter_map(get_match_score).max()?;
            Some(((score, plugin.get_grants().is_some()), plugin))
        });
        let (_, plugin) = candidates.max_by_key(|(rank, _)| *rank)?;
        plugin.get_grants().is_none().then_some(plugin)
    }
}
