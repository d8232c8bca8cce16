//! The directories in which each agent loads skills.
//!
//! The skill is never installed in `~/.agents/skills`. Codex, opencode and pi all read it, so it
//! cannot target one agent, and would conflict with a copy in an agent's own directory.

use witty_agent::adapter::setup;
use witty_sdk::{Caller, Error, Result, files, variables};

use crate::managed_file::ManagedFile;

const SKILL_PATH: &str = "skills/witty/SKILL.md";

#[derive(PartialEq)]
pub struct Agent {
    pub name: &'static str,
    /// The environment variable that overrides the config directory, and the path to append to it.
    directory_override: (&'static str, &'static str),
    /// The standard config directories. The first is the default.
    default_directories: &'static [&'static str],
    /// The file that defines the `/witty` slash command, if the agent needs and supports one.
    shortcut_path: Option<&'static str>,
}

pub const ALL_AGENTS: [&Agent; 4] = [&CLAUDE, &CODEX, &OPENCODE, &PI];

const CLAUDE: Agent = Agent {
    name: "claude",
    directory_override: ("CLAUDE_CONFIG_DIR", ""),
    default_directories: &["~/.claude", "~/.claude-*"],
    shortcut_path: None,
};
const CODEX: Agent = Agent {
    name: "codex",
    directory_override: ("CODEX_HOME", ""),
    default_directories: &["~/.codex", "~/.codex-*"],
    shortcut_path: None,
};
pub const OPENCODE: Agent = Agent {
    name: "opencode",
    directory_override: ("XDG_CONFIG_HOME", "/opencode"),
    default_directories: &["$XDG_CONFIG_HOME/opencode"],
    shortcut_path: Some("commands/witty.md"),
};
const PI: Agent = Agent {
    name: "pi",
    directory_override: ("PI_CODING_AGENT_DIR", ""),
    default_directories: &["~/.pi/agent"],
    shortcut_path: Some("prompts/witty.md"),
};

pub fn find_agent(name: &str) -> Result<&'static Agent> {
    let create_error = || {
        Error::invalid(format!("unknown agent {name:?}: expected one of {}", format_agent_names()))
    };
    ALL_AGENTS.into_iter().find(|agent| agent.name == name).ok_or_else(create_error)
}

pub fn format_agent_names() -> String {
    ALL_AGENTS.map(|agent| agent.name).join(",")
}

pub fn get_skill_file(config_directory: &str) -> ManagedFile {
    ManagedFile::new(config_directory, SKILL_PATH)
}

impl Agent {
    pub fn get_shortcut_file(&self, config_directory: &str) -> Option<ManagedFile> {
        self.shortcut_path.map(|name| ManagedFile::new(config_directory, name))
    }

    /// Returns the agent's config directories that exist.
    pub async fn list_existing_directories(&self) -> Vec<String> {
        let (variable, suffix) = self.directory_override;
        let override_pattern = format!("${variable}{suffix}");
        let mut patterns = vec![override_pattern.as_str()];
        patterns.extend(self.default_directories);
        setup::homes(&patterns).await
    }

    /// Returns the existing config directories and the one in the caller's environment variable, or
    /// the default directory if there are none.
    pub async fn list_target_directories(&self, caller: &Caller) -> Result<Vec<String>> {
        let mut directories = self.list_existing_directories().await;
        let (variable, suffix) = self.directory_override;
        if let Some(value) = variables::get(caller, variable)?.filter(|value| !value.is_empty()) {
            // The plugin's allowed paths are expanded with the server's environment, not the
            // caller's.
            let directory = files::expand(&format!("{value}{suffix}")).pop().ok_or_else(|| {
                Error::failed(format!(
                    "witty's server was started without {variable}={value}, and cannot access \
                     that directory; retry after `witty server stop`"
                ))
            })?;
            if !directories.contains(&directory) {
                directories.push(directory);
            }
        }
        Ok(if directories.is_empty() {
            files::expand(self.default_directories[0])
        } else {
            directories
        })
    }
}

/// Returns whether opencode loads Claude Code's copy of the skill, and would warn of a duplicate.
pub async fn opencode_uses_claude_skill(caller: &Caller) -> Result<bool> {
    for variable_suffix in ["CLAUDE_CODE", "CLAUDE_CODE_SKILLS", "EXTERNAL_SKILLS"] {
        let value = variables::get(caller, &format!("OPENCODE_DISABLE_{variable_suffix}"))?;
        if value.is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true")) {
            return Ok(false);
        }
    }
    Ok(get_skill_file("~/.claude").is_installed().await)
}
