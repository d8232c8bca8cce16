//! Selects the service for a command line.

use std::sync::Arc;

use witty_package::DEFAULT_SERVICE;
use witty_protocol::CommandLine;

use crate::error::ApiError;
use crate::plugin::Plugin;
use crate::registry::Registry;

/// The plugin that handles a command line, and the name of the matching service.
pub struct Route {
    pub plugin: Arc<Plugin>,
    pub service: String,
}

/// The reason that a command line cannot be delivered.
#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error("no plugin provides the service `{DEFAULT_SERVICE}`; see `witty plugin list`")]
    MissingDefaultService,
    #[error(
        "the plugin `{0}` is missing the capability `spawn`, which is required to redirect a \
         command line to another plugin"
    )]
    RedirectDenied(String),
    #[error(transparent)]
    PluginUnavailable(ApiError),
}

/// Returns whether `line` is routed to a plugin other than the default service's provider.
pub fn has_dedicated_service(registry: &Registry, line: &CommandLine) -> bool {
    let Ok(route) = route_command_line(registry, &mut line.clone()) else { return false };
    let default_provider = registry.find_service_provider(DEFAULT_SERVICE);
    !default_provider.is_some_and(|provider| Arc::ptr_eq(provider, &route.plugin))
}

/// Returns the route for `line`. Removes the first argument if it selected the service.
pub fn route_command_line(
    registry: &Registry,
    line: &mut CommandLine,
) -> Result<Route, RouteError> {
    let find_route = |name: &str| {
        let plugin = registry.find_service_provider(name)?.clone();
        Some(Route { plugin, service: name.to_owned() })
    };
    if let Some(route) = find_route(&line.program) {
        return Ok(route);
    }
    // A provider may declare a command named like its service, for help text and for subcommands.
    let is_command = match &line.arguments[..] {
        [word, help_flag] if help_flag == "--help" || help_flag == "-h" => {
            registry.find_command(word).is_some()
        }
        [word, next_word, ..] => registry.find_command(&format!("{word} {next_word}")).is_some(),
        _ => false,
    };
    if !is_command && let Some(route) = line.arguments.first().and_then(|word| find_route(word)) {
        line.arguments.remove(0);
        return Ok(route);
    }
    let words = line.arguments.iter().map(String::as_str);
    let words: Vec<_> = words.skip_while(|word| Some(*word) != line.find_command_word()).collect();
    let candidate_names = [&[&*line.program][..], &words, &[DEFAULT_SERVICE]];
    match candidate_names.into_iter().find_map(|words| registry.find_denied_provider(words)) {
        Some(plugin) => Err(RouteError::PluginUnavailable(plugin.create_unavailable_error())),
        None => find_route(DEFAULT_SERVICE).ok_or(RouteError::MissingDefaultService),
    }
}

#[cfg(test)]
mod tests {
    use witty_protocol::PluginState;

    use super::*;
    use crate::plugin::LoadDecision;
    use crate::plugin::testing::{create_spec, declare_commands, declare_service};

    #[test]
    fn routes_by_program_then_first_argument() {
        let mut mcp_members = declare_commands(&["mcp", "mcp token"]);
        mcp_members["capabilities"]["serve"] = ["mcp"].into();
        let mut disabled_spec = create_spec("agents", "1", declare_commands(&["agent list"]));
        disabled_spec.load_decision =
            LoadDecision::Denied(PluginState::Disabled, "disabled".into());
        let mut registry = Registry::default();
        let cli_spec = create_spec("cli", "1", declare_service("cli"));
        for spec in [cli_spec, create_spec("mcp", "1", mcp_members), disabled_spec] {
            registry.plugins.insert(spec.name().to_owned(), Plugin::new(spec, Arc::default()));
        }
        for (text, expected) in [
            ("witty list", "cli: list"),
            ("witty mcp --stdio", "mcp: --stdio"),
            ("mcp token", "mcp: token"),
            ("witty mcp token", "cli: mcp token"),
            ("witty mcp --help", "cli: mcp --help"),
            ("witty agent list", "the plugin `agents` is not running: disabled"),
        ] {
            let mut words = text.split(' ').map(String::from);
            let mut line = CommandLine {
                program: words.next().unwrap(),
                arguments: words.collect(),
                terminal_size: None,
                required_plugin: None,
            };
            let actual = match route_command_line(&registry, &mut line) {
                Ok(route) => format!("{}: {}", route.service, line.arguments.join(" ")),
                Err(error) => error.to_string(),
            };
            assert_eq!(actual, expected, "{text}");
        }
    }
}
