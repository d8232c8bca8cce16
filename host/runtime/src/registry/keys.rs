//! Assigns key bindings to commands, and reports conflicts.

use std::collections::BTreeMap;
use std::sync::Arc;

use witty_package::{Capability, Command};

use super::Registry;
use crate::plugin::Plugin;
use crate::services::preferences::Preferences;

/// The command that a key runs.
#[derive(PartialEq)]
pub struct KeyOwner {
    pub plugin: String,
    pub command: String,
}

/// Assigns each key to the first of `plugins` that declares it.
pub fn assign_keys<'a>(plugins: impl Iterator<Item = &'a Arc<Plugin>>) -> BTreeMap<char, KeyOwner> {
    let mut owners = BTreeMap::new();
    for plugin in plugins {
        for (key, command) in list_declared_keys(plugin) {
            owners.entry(key).or_insert_with(|| KeyOwner {
                plugin: plugin.name().to_owned(),
                command: command.name.clone(),
            });
        }
    }
    owners
}

fn list_declared_keys(plugin: &Plugin) -> impl Iterator<Item = (char, &Command)> {
    let provides_commands = plugin.has_capability(Capability::Commands);
    let commands = plugin.manifest().commands.iter().filter(move |_| provides_commands);
    commands.filter_map(|command| Some((command.key?, command)))
}

/// Describes the first key of `plugin` that belongs to a default binding or another command.
pub fn describe_key_conflict(
    plugin: &Plugin,
    registry: &Registry,
    preferences: Option<&dyn Preferences>,
) -> Option<String> {
    list_declared_keys(plugin).find_map(|(key, command)| {
        let default_binding = preferences
            .and_then(|preferences| preferences.find_default_key_conflict(key, &command.name));
        let owner = if let Some(command_line) = default_binding {
            format!("the default binding for `{command_line}`")
        } else {
            let owner = registry.keys.get(&key).filter(|owner| owner.command != command.name)?;
            format!("`{}` of the plugin `{}`", owner.command, owner.plugin)
        };
        Some(format!(
            "key conflict: `{}` of the plugin `{}` declares the key `{key}`, which is assigned to \
             {owner}; bind another key to the command in the configuration",
            command.name,
            plugin.name(),
        ))
    })
}
