//! Describes a manifest's capabilities for the install prompt.

use crate::{Capability, Command, FileAccess, Manifest, TopicRule};

/// The service that receives every command line that no other service matches.
pub const DEFAULT_SERVICE: &str = "cli";

/// One requested capability, with a description of the operations that it allows.
pub struct Permission {
    /// The capability that the manifest requests.
    pub capability: Capability,
    /// The text for the install prompt.
    pub description: String,
    /// True if the capability lets the plugin run arbitrary programs as the user.
    pub runs_programs: bool,
}

impl Permission {
    /// Appends `prefix` and `names` to the description, unless `names` is empty.
    fn add_list(&mut self, prefix: &str, names: impl IntoIterator<Item = impl ToString>) {
        let names = Vec::from_iter(names.into_iter().map(|name| name.to_string()));
        if !names.is_empty() {
            self.description += &format!("{prefix} {}", names.join(", "));
        }
    }

    fn add_clause(&mut self, clause: &str) {
        self.description += &format!("; {clause}");
    }
}

impl Manifest {
    /// Describes each requested capability, using the topic owners' declarations in `rules`.
    pub fn list_permissions(&self, rules: &[TopicRule]) -> Vec<Permission> {
        self.capabilities
            .iter()
            .map(|capability| self.describe_permission(capability, rules))
            .collect()
    }

    fn describe_permission(&self, capability: Capability, rules: &[TopicRule]) -> Permission {
        let mut permission = Permission {
            capability,
            description: capability.description().to_owned(),
            runs_programs: capability.runs_programs(),
        };
        permission.add_list(":", self.capabilities.get_names(capability));
        match capability {
            Capability::Commands => self.describe_commands(&mut permission),
            Capability::Serve => self.describe_services(&mut permission),
            Capability::Spawn => self.describe_pane_rules(&mut permission),
            Capability::Publish | Capability::Subscribe => {
                self.describe_topics(&mut permission, rules)
            }
            Capability::Input => {
                permission.add_list("; answer their queries", self.panes.replies.keys())
            }
            Capability::Layout => permission.add_list(
                "; place in no pane whatever is run by a daemon with the argument",
                &self.panes.shared_processes,
            ),
            _ => {}
        }
        permission
    }

    fn describe_commands(&self, permission: &mut Permission) {
        permission.add_list(":", self.commands.iter().flat_map(Command::list_names));
        if self.commands.iter().any(|command| !command.is_interactive) {
            permission.add_clause("offer them to agents as tools");
        }
        let writing_commands = self.commands.iter().filter(|command| {
            command.parameters.iter().any(|parameter| parameter.file == Some(FileAccess::Write))
        });
        permission.add_list(
            "; overwrite the file that you pass to",
            writing_commands.map(|command| &command.name),
        );
        let keys = self.commands.iter().filter_map(|command| command.key);
        let chords = keys.map(|key| format!("Ctrl+Shift+{}", key.to_ascii_uppercase()));
        permission.add_list("; take, if free, the key", chords);
    }

    fn describe_services(&self, permission: &mut Permission) {
        if self.capabilities.get_names(Capability::Serve).iter().any(|name| name == DEFAULT_SERVICE)
        {
            permission.add_clause("answer every command line that no other plugin serves");
        }
        permission.add_clause(
            "use their input and terminal, attach that to a session, and read or overwrite any file \
             that they name",
        );
    }

    fn describe_pane_rules(&self, permission: &mut Permission) {
        let rules = &self.panes;
        permission.add_list("; in every pane, change the start of", rules.shells.keys());
        permission.add_list("; in every pane, take the place of", &rules.links);
        permission.add_list("; in every pane, set", rules.list_assignments().map(|(name, _)| name));
        permission.add_list("; in every pane, unset", &rules.remove_variables);
        permission.add_list("; in every pane, revert", rules.list_restored_names());
    }

    fn describe_topics(&self, permission: &mut Permission, rules: &[TopicRule]) {
        let patterns = self.capabilities.get_names(permission.capability);
        let is_requested =
            |topic: &crate::Topic| patterns.iter().any(|pattern| topic.overlaps(pattern));
        for rule in rules.iter().filter(|rule| is_requested(&rule.topic)) {
            let Some(access) = rule.topic.get_access(permission.capability) else { continue };
            if access.owner_only && rule.owner != self.name {
                permission.add_clause(&format!("{} is only for `{}`", rule.topic.name, rule.owner));
                continue;
            }
            permission.runs_programs |= access.runs_programs;
            let description =
                if access.description.is_empty() { &rule.topic.name } else { &access.description };
            if !access.description.is_empty() || !access.required_capabilities.is_empty() {
                permission.add_clause(description);
                permission.add_list(
                    ", which needs",
                    access.required_capabilities.iter().map(|capability| format!("`{capability}`")),
                );
            }
        }
        let declared_topics = self.topics.iter().filter(|topic| is_requested(topic));
        permission
            .add_list("; set other plugins' terms for", declared_topics.map(|topic| &topic.name));
    }
}
