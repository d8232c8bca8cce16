//! The agent skill that documents witty's CLI, and the commands that install it.

mod agents;
mod install;
mod managed_file;
mod text;

use witty_sdk::{Call, Error, Result, command, params};

use crate::agents::Agent;
use crate::install::{Action, InstallReport};

#[params]
struct InstallOptions {
    /// A comma-separated list of claude, codex, opencode and pi; by default, those that are
    /// configured
    #[param(value_name = "LIST")]
    agents: Option<String>,
    /// Select all four agents, even if they are not configured
    #[param(short = 'a')]
    all: bool,
    /// Ignored: the skill is always installed globally
    #[param(short = 'g')]
    #[expect(dead_code, reason = "Attyx's scripts pass it")]
    global: bool,
    /// Also change files that witty did not write, or that have been edited
    force: bool,
}

impl InstallOptions {
    async fn select_agents(&self) -> Result<Vec<&'static Agent>> {
        match (&self.agents, self.all) {
            (Some(_), true) => {
                Err(Error::invalid("options --agents and --all are mutually exclusive"))
            }
            (Some(list), false) => list.split(',').map(str::trim).map(agents::find_agent).collect(),
            (None, all) => {
                let mut selected_agents = Vec::new();
                for agent in agents::ALL_AGENTS {
                    if all || !agent.list_existing_directories().await.is_empty() {
                        selected_agents.push(agent);
                    }
                }
                Ok(selected_agents)
            }
        }
    }
}

/// Install the skill that teaches coding agents to use witty.
///
/// The skill lists the commands that are currently available, so run this again after installing a
/// plugin.
#[command("skill install", human)]
async fn install_skill(
    call: &Call,
    #[param(group)] options: InstallOptions,
) -> Result<InstallReport> {
    let selected_agents = options.select_agents().await?;
    if selected_agents.is_empty() {
        let names = agents::format_agent_names();
        return Err(Error::invalid(format!(
            "no agent is configured; pass --agents with any of {names}, or --all"
        )));
    }
    InstallReport::apply_action(&call.caller, Action::Install, &selected_agents, options.force)
        .await
}

/// Remove witty's skill from coding agents.
#[command("skill uninstall", effect = destroys, human)]
async fn uninstall_skill(
    call: &Call,
    #[param(group)] options: InstallOptions,
) -> Result<InstallReport> {
    InstallReport::apply_action(
        &call.caller,
        Action::Uninstall,
        &options.select_agents().await?,
        options.force,
    )
    .await
}

/// Print the skill.
#[command("skill show", effect = reads, human)]
async fn show_skill(_: &Call) -> Result<String> {
    text::render_skill()
}

witty_sdk::plugin!(commands: [install_skill, uninstall_skill, show_skill]);
