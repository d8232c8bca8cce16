//! An agent's conversation, stored in its pane's metadata so that it survives a server stop.

use serde::{Deserialize, Serialize};
use witty_sdk::{Error, ErrorKind, PaneId, Result, arrange, json, layout};

use super::announcement::ResumeCommand;
use super::launch::LaunchConfig;
use super::signature;
use crate::detection::rules::Rules;
use crate::text::{is_typeable, to_single_line};

/// The pane metadata key of the conversation. Any plugin with the `arrange` capability can set it.
const METADATA_KEY: &str = "agent-conversation";
/// The placeholder for the conversation id in the `resume` arguments of a rule file.
const ID_PLACEHOLDER: &str = "{id}";
const MAX_ID_BYTES: usize = 128;

/// A resumable conversation. `agent` is a kind, not a program, so only rules choose what is run.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: String,
    pub id: Option<String>,
    #[serde(default)]
    pub was_in_turn: bool,
    /// The agent's directory, options and variables. Used only if the signature is valid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<LaunchConfig>,
    /// The command announced by a program that is not a known agent. It requires a valid signature,
    /// and is typed at the prompt but never run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub announced_command: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct SignedConversation {
    #[serde(flatten)]
    conversation: Conversation,
    signature: Option<String>,
}

impl SignedConversation {
    fn load(pane: PaneId) -> Option<Self> {
        json::from_str(layout::describe_pane(pane).ok()?.get_metadata(METADATA_KEY)?).ok()
    }
}

impl Conversation {
    pub fn from_announced_command(ResumeCommand { argv, directory }: ResumeCommand) -> Self {
        Self {
            agent: to_single_line(argv[0].rsplit('/').next().unwrap_or_default()),
            launch: Some(LaunchConfig { directory, ..LaunchConfig::default() }),
            announced_command: Some(argv),
            ..Self::default()
        }
    }

    /// Returns the conversation of `pane`, without checking its signature.
    pub fn load(pane: PaneId) -> Option<Self> {
        Some(SignedConversation::load(pane)?.conversation)
    }

    /// Returns the conversation of `pane`. Fails if it has options or a command and its signature
    /// is invalid. Must be used instead of [`Conversation::load`] before a command is typed.
    pub fn load_verified(pane: PaneId) -> Result<Option<Self>> {
        let Some(SignedConversation { conversation, signature }) = SignedConversation::load(pane)
        else {
            return Ok(None);
        };
        let needs_signature = conversation.launch.is_some() || conversation.is_announced_command();
        if needs_signature && signature != Some(conversation.compute_signature()?) {
            let message = format!(
                "cannot resume pane {pane}: its metadata `{METADATA_KEY}` has an invalid signature; \
                 remove it with `witty pane set -p {pane} {METADATA_KEY}`"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(Some(conversation))
    }

    pub fn save(&self, pane: PaneId) -> Result<()> {
        let signature = Some(self.compute_signature()?);
        let signed_json =
            json::to_string(&SignedConversation { conversation: self.clone(), signature })?;
        arrange::set_meta(pane, METADATA_KEY, Some(&signed_json))
    }

    pub fn remove(pane: PaneId) -> Result<()> {
        arrange::set_meta(pane, METADATA_KEY, None)
    }

    fn compute_signature(&self) -> Result<String> {
        let Self { agent, id, launch, announced_command, .. } = self;
        signature::compute_signature(&json::to_string(&(agent, id, launch, announced_command))?)
    }

    pub fn is_announced_command(&self) -> bool {
        self.announced_command.is_some()
    }

    /// Returns the argv that resumes this conversation, or `None` if `rules` define none.
    pub fn build_argv(&self, rules: &Rules) -> Option<Vec<String>> {
        if self.is_announced_command() {
            return None;
        }
        let id = self.id.as_deref().filter(|id| is_valid_id(id));
        let mut argv = rules.command.clone();
        for argument in rules.resume.as_ref()? {
            argv.push(if argument.contains(ID_PLACEHOLDER) {
                argument.replace(ID_PLACEHOLDER, id?)
            } else {
                argument.clone()
            });
        }
        let options = self.launch.as_ref().map_or(&[][..], |launch| &launch.arguments);
        // If `agent start` ran the agent, `options` already begins with those of `rules.command`.
        argv.extend_from_slice(options.strip_prefix(&rules.command[1..]).unwrap_or(options));
        Some(argv)
    }

    /// Returns the resume command line for a shell whose working directory is `shell_directory`.
    pub fn build_command_line(
        &self,
        rules: Option<&Rules>,
        shell_directory: Option<&str>,
    ) -> Option<String> {
        let argv = self.announced_command.clone().or_else(|| self.build_argv(rules?))?;
        let LaunchConfig { directory, variables, .. } = self.launch.clone().unwrap_or_default();
        let mut line = String::new();
        if let Some(directory) =
            directory.filter(|path| Some(&**path) != shell_directory && is_typeable(path))
        {
            line += &format!("cd {} && ", shlex::try_quote(&directory).ok()?);
        }
        for (name, value) in variables {
            line += &format!("{name}={} ", shlex::try_quote(&value).ok()?);
        }
        Some(line + &shlex::try_join(argv.iter().map(String::as_str)).ok()?)
    }
}

/// Returns whether `id` is safe as an argument. Ids are accepted unsigned, so an id must not be
/// usable as an option, a path, a prompt or shell syntax.
pub fn is_valid_id(id: &str) -> bool {
    id.len() <= MAX_ID_BYTES
        && id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_ids_usable_as_options_paths_or_shell_syntax() {
        assert!(is_valid_id("ses_0a-B.1"));
        for id in ["", "--yolo", "../a", "a/b", "a b", "a;b", &"a".repeat(MAX_ID_BYTES + 1)] {
            assert!(!is_valid_id(id), "{id:?}");
        }
    }

    #[test]
    fn builds_quoted_command_line_without_repeating_options() {
        let rules =
            Rules::parse("bot", "command = ['bot', '-q']\nresume = ['--resume', '{id}']").unwrap();
        let launch = LaunchConfig {
            directory: Some("/a b".into()),
            arguments: ["-q", "--tools", "$(x)"].map(String::from).into(),
            variables: [("BOT_HOME".into(), "/c d".into())].into(),
            ..LaunchConfig::default()
        };
        let mut conversation = Conversation {
            id: Some("id1".into()),
            launch: Some(launch),
            ..Conversation::default()
        };
        let command = "BOT_HOME='/c d' bot -q --resume id1 --tools '$(x)'";
        assert_eq!(conversation.build_command_line(Some(&rules), Some("/a b")).unwrap(), command);
        assert_eq!(
            conversation.build_command_line(Some(&rules), None).unwrap(),
            format!("cd '/a b' && {command}")
        );
        conversation.id = Some("--yolo".into());
        assert_eq!(conversation.build_command_line(Some(&rules), None), None);
    }
}
