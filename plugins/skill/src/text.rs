//! The text of the installed files.

use witty_sdk::Result;
use witty_sdk::invoke::{self, Command};

/// The `/witty` slash command, for agents that do not generate one for each skill.
pub const SHORTCUT_TEXT: &str = include_str!("shortcut.md");

/// Returns the skill, followed by the list of currently available commands.
///
/// No tool is pre-approved, because `witty run` can run anything and `get-text` can read any pane.
pub fn render_skill() -> Result<String> {
    let mut skill = include_str!("skill.md").to_owned();
    skill.extend(
        invoke::list_all()?.into_iter().filter(Command::is_for_models).map(format_command_line),
    );
    Ok(skill)
}

fn format_command_line(command: Command) -> String {
    // Claude Code and opencode execute backticks after a `!`, and any plugin can supply this text.
    let summary = command.help.lines().next().unwrap_or_default().replace('`', "'");
    format!("- `{}`: {summary}\n", command.name)
}
