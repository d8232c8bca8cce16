//! Detects command, service and topic names that two plugins cannot both use.

use witty_package::{Capability, Command, Manifest, ParameterPosition};

fn get_first_word(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

/// Returns the names of the manifest's commands and services.
pub fn list_names(manifest: &Manifest) -> impl Iterator<Item = &str> {
    let commands = manifest.commands.iter().map(|command| &command.name);
    commands.chain(manifest.capabilities.get_names(Capability::Serve)).map(String::as_str)
}

fn list_first_words(manifest: &Manifest) -> impl Iterator<Item = &str> {
    list_names(manifest).map(get_first_word)
}

/// Returns a name in `manifest` that is reserved for the executable.
pub fn find_reserved_name<'a>(
    manifest: &'a Manifest,
    native_commands: &[Command],
) -> Option<&'a str> {
    let aliases = manifest
        .commands
        .iter()
        .filter(|command| !command.name.contains(' '))
        .flat_map(|command| &command.aliases);
    let mut words = list_first_words(manifest).chain(aliases.map(String::as_str));
    // A service named like the executable or an option would capture other plugins' command lines.
    words.find(|word| {
        ["witty", witty_protocol::KEY_PROGRAM].contains(word)
            || word.starts_with('-')
            || native_commands.iter().any(|command| get_first_word(&command.name) == *word)
    })
}

/// Returns a command or service name that is ambiguous between the manifests, or a shared topic.
pub fn find_conflicting_name(
    first_manifest: &Manifest,
    second_manifest: &Manifest,
) -> Option<String> {
    let topic = first_manifest.topics.iter().find(|topic| {
        second_manifest.topics.iter().any(|other_topic| topic.overlaps(&other_topic.name))
    });
    find_shadowing_name(first_manifest, second_manifest)
        .or_else(|| find_shadowing_name(second_manifest, first_manifest))
        .or(topic.map(|topic| topic.name.clone()))
}

/// Returns a name in `manifest` that would capture command lines intended for `other_manifest`.
fn find_shadowing_name(manifest: &Manifest, other_manifest: &Manifest) -> Option<String> {
    let other_names: Vec<_> =
        other_manifest.commands.iter().flat_map(Command::list_names).collect();
    let is_used_by_other = |service: &&String| {
        other_names.contains(service)
            || list_first_words(other_manifest).any(|word| word == *service)
    };
    if let Some(service) =
        manifest.capabilities.get_names(Capability::Serve).iter().find(is_used_by_other)
    {
        return Some(service.clone());
    }
    manifest.commands.iter().find_map(|command| {
        // `list agents` may extend `list`, but nothing may extend `send-keys` or an alias.
        let has_positional_parameter = command
            .parameters
            .iter()
            .any(|parameter| parameter.position == ParameterPosition::Positional);
        command.list_names().find(|name| {
            let allows_subcommands = !has_positional_parameter && *name == command.name;
            let mut suffixes =
                other_names.iter().filter_map(|other_name| other_name.strip_prefix(name));
            suffixes
                .any(|suffix| suffix.is_empty() || suffix.starts_with(' ') && !allows_subcommands)
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::plugin::testing::{create_spec, declare_commands, declare_service};

    fn create_manifest(members: Value) -> Manifest {
        create_spec("demo", "1", members).package.manifest.clone()
    }

    #[test]
    fn detects_conflicts_in_both_directions() {
        let mut positional_members = declare_commands(&["list"]);
        positional_members["commands"][0]["parameters"] =
            json!([{"name": "a", "place": "positional"}]);
        let mut alias_members = declare_commands(&["ls"]);
        alias_members["commands"][0]["aliases"] = json!(["list"]);
        let other_manifest = create_manifest(declare_commands(&["list agents"]));
        for (members, expected) in [
            (declare_commands(&["list agents"]), Some("list agents")),
            (declare_commands(&["list", "list panes", "lis"]), None),
            (declare_service("list"), Some("list")),
            (positional_members, Some("list")),
            (alias_members, Some("list")),
        ] {
            let manifest = create_manifest(members);
            assert_eq!(find_conflicting_name(&manifest, &other_manifest).as_deref(), expected);
            assert_eq!(find_conflicting_name(&other_manifest, &manifest).as_deref(), expected);
        }
    }

    #[test]
    fn reserves_native_names_and_options() {
        let native_commands = [Command { name: "server stop".into(), ..Command::default() }];
        for (members, expected) in [
            (declare_commands(&["server info"]), Some("server")),
            (declare_commands(&["info server"]), None),
            (declare_service("witty"), Some("witty")),
            (declare_service("-s"), Some("-s")),
        ] {
            assert_eq!(find_reserved_name(&create_manifest(members), &native_commands), expected);
        }
    }
}
