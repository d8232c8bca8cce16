//! Installs and uninstalls the skill files. An error for one file does not stop the others.

use witty_sdk::text::escape_line;
use witty_sdk::{Caller, Error, Report, Result, data};

use crate::agents::{self, Agent, OPENCODE};
use crate::managed_file::{Change, ManagedFile};
use crate::text;

#[data]
#[derive(Default)]
pub struct InstallReport {
    /// The files that were processed
    files: Vec<FileReport>,
    /// The error messages for files that could not be processed
    problems: Vec<String>,
}

#[data]
struct FileReport {
    /// The agent that reads the file
    agent: String,
    /// The path of the file
    path: String,
    /// The change that was made to the file
    change: Change,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Install,
    Uninstall,
}

impl InstallReport {
    pub async fn apply_action(
        caller: &Caller,
        action: Action,
        selected_agents: &[&Agent],
        force: bool,
    ) -> Result<Self> {
        let mut report = Self::default();
        let skill = text::render_skill()?;
        let is_install = action == Action::Install;
        // The order matters: opencode needs its own copy only if Claude Code has none.
        for agent in agents::ALL_AGENTS {
            let uses_claude_skill =
                *agent == OPENCODE && agents::opencode_uses_claude_skill(caller).await?;
            if selected_agents.contains(&agent) {
                let directories = match agent.list_target_directories(caller).await {
                    Ok(directories) => directories,
                    Err(error) => {
                        report.record_error(error);
                        continue;
                    }
                };
                for directory in directories {
                    // An existing copy is always updated, because it may be a symlink to Claude
                    // Code's.
                    let file = agents::get_skill_file(&directory);
                    if !is_install || !uses_claude_skill || file.is_installed().await {
                        report.update_file(agent, file, is_install.then_some(&skill), force).await;
                    }
                    if let Some(shortcut) = agent.get_shortcut_file(&directory) {
                        let text = is_install.then_some(text::SHORTCUT_TEXT);
                        report.update_file(agent, shortcut, text, force).await;
                    }
                }
            } else if *agent == OPENCODE && !is_install && !uses_claude_skill {
                report.install_opencode_copy(&skill).await;
            }
        }
        Ok(report)
    }

    /// Installs a copy for opencode if it was loading Claude Code's, which has been removed.
    async fn install_opencode_copy(&mut self, text: &str) {
        for directory in OPENCODE.list_existing_directories().await {
            let skill = agents::get_skill_file(&directory);
            if let Some(shortcut) = OPENCODE.get_shortcut_file(&directory)
                && shortcut.is_installed().await
                && !skill.exists().await
            {
                self.update_file(&OPENCODE, skill, Some(text), false).await;
            }
        }
    }

    async fn update_file(
        &mut self,
        agent: &Agent,
        file: ManagedFile,
        text: Option<&str>,
        force: bool,
    ) {
        let create_report =
            |change| FileReport { agent: agent.name.into(), path: file.get_path(), change };
        match file.set_content(text, force).await {
            Ok(change) => self.files.extend(change.map(create_report)),
            Err(error) => self.record_error(error),
        }
    }

    fn record_error(&mut self, error: Error) {
        self.problems.push(error.message);
    }
}

impl Report for InstallReport {
    fn text(self) -> String {
        let format_line = |FileReport { agent, path, change }| {
            let change = match change {
                Change::Written => "written",
                Change::Unchanged => "unchanged",
                Change::Removed => "removed",
            };
            format!("{change:9} {agent:8} {}\n", escape_line(&path))
        };
        self.files.into_iter().map(format_line).collect()
    }

    fn format_note(&self) -> String {
        self.problems.iter().map(|problem| format!("error: {problem}\n")).collect()
    }

    fn get_exit_code(&self) -> u8 {
        (!self.problems.is_empty()).into()
    }
}
