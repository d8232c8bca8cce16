//! The part of an agent's command line and environment that a resume keeps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use witty_sdk::layout::Process;
use witty_sdk::{PaneId, variables};

use crate::detection::rules::AllowList;
use crate::text::{is_typeable, to_single_line};

/// Launchers that do not sandbox their child process, named without a version suffix.
const TRANSPARENT_LAUNCHERS: &[&str] = &[
    "bash", "bun", "bunx", "dash", "deno", "fish", "ksh", "mise", "node", "nodejs", "npm", "npx",
    "pipx", "pnpm", "poetry", "python", "script", "sh", "time", "uv", "uvx", "volta", "yarn",
    "zsh",
];

/// The directory, options and variables that an agent was started with. The JSON is signed, so a
/// new field must be omitted from it while empty.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchConfig {
    pub directory: Option<String>,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// The names of the options that the allow-list rejected.
    pub dropped_options: Vec<String>,
    /// The names of the variables that configured the agent but cannot be stored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_variables: Vec<String>,
    /// A parent program that a resume would omit, and that may be a sandbox.
    pub wrapper: Option<String>,
}

/// Returns the name of the first of `ancestors` that is not known to be a transparent launcher.
pub fn find_wrapper(ancestors: &[Process]) -> Option<String> {
    let executables = ancestors.iter().filter_map(|process| process.argv.first());
    let mut names =
        executables.filter_map(|executable| executable.split(' ').next()?.rsplit('/').next());
    names.find(|name| !is_transparent_launcher(name)).map(to_single_line)
}

fn is_transparent_launcher(name: &str) -> bool {
    let base_name = name.trim_matches(|character: char| !character.is_alphabetic());
    TRANSPARENT_LAUNCHERS.contains(&base_name)
}

impl LaunchConfig {
    /// Describes the wrapper and options that a resume omits. Either may have sandboxed the agent.
    pub fn describe_omission(&self) -> Option<String> {
        let wrapper = self.wrapper.as_ref().map(|wrapper| format!("under {wrapper}"));
        let dropped_names = self.list_dropped_names();
        let options =
            (!dropped_names.is_empty()).then(|| format!("with {}", dropped_names.join(", ")));
        let omissions = Vec::from_iter(wrapper.into_iter().chain(options));
        (!omissions.is_empty()).then(|| format!("the agent ran {}", omissions.join(" and ")))
    }

    /// Returns the names of the options and variables that a resume omits.
    pub fn list_dropped_names(&self) -> Vec<String> {
        [&self.dropped_options[..], &self.dropped_variables].concat()
    }

    /// Reads the variables of the process `pid` that `allow_list` names.
    pub fn read_variables(&mut self, allow_list: &AllowList, pane: PaneId, pid: u32) {
        for name in allow_list.list_variables().chain(&allow_list.secret_variables) {
            let Ok(value) = variables::get_from_process(pane, pid, name) else { continue };
            self.variables.remove(name);
            self.dropped_variables.retain(|dropped_name| dropped_name != name);
            match value {
                Some(value)
                    if is_typeable(&value) && !allow_list.secret_variables.contains(name) =>
                {
                    self.variables.insert(name.clone(), value);
                }
                Some(_) => self.dropped_variables.push(name.clone()),
                None => {}
            }
        }
    }

    /// Sets `arguments` and `dropped_options` from the arguments that the agent was started with.
    pub fn set_arguments(&mut self, allow_list: &AllowList, arguments: &[String]) {
        (self.arguments, self.dropped_options) = allow_list.filter_arguments(arguments);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_first_launcher_that_may_be_sandbox() {
        let create_process = |executable: &str| Process {
            pid: 1,
            name: String::new(),
            argv: vec![executable.into()],
            directory: None,
            is_shell: false,
        };
        let ancestors =
            ["-bash", "/usr/bin/python3.13", "npm exec bot", "/usr/bin/bwrap"].map(create_process);
        assert_eq!(find_wrapper(&ancestors[..3]), None);
        assert_eq!(find_wrapper(&ancestors).as_deref(), Some("bwrap"));
    }
}
