//! The rule file format: how to recognize an agent kind, read its screen and type a prompt.
//! `docs/agents.md` is the reference. Field names are the keys of the file.

mod allow_list;
mod dialog;
mod pattern;
mod prompt;

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use witty_agent::protocol::Told;
use witty_agent::{Ending, State, arguments_of};
use witty_sdk::layout::Process;
use witty_sdk::screen::PaneStatus;

pub use self::allow_list::AllowList;
use self::dialog::DialogRule;
pub use self::dialog::{DialogAction, Menu};
pub use self::pattern::Pattern;
use self::pattern::match_condition;
use self::prompt::PromptRules;
use crate::prices::PriceTable;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rules {
    programs: Vec<String>,
    arguments: Option<Pattern>,
    except: Option<Pattern>,
    pub command: Vec<String>,
    pub resume: Option<Vec<String>>,
    /// Matches the arguments announced by OSC 7577. The first capture group is the conversation id.
    announced_id: Option<Pattern>,
    pub keep: AllowList,
    /// The application names that the agent uses in reports, in addition to its kind.
    pub app_names: Vec<String>,
    pub idle_interrupts: bool,
    /// Matches the message of a `working` report if the turn has ended and only background work
    /// remains.
    background: Option<Pattern>,
    #[serde(rename = "settle-ms", deserialize_with = "deserialize_optional_millis")]
    pub settle_delay: Option<Duration>,
    #[serde(rename = "start-ms", deserialize_with = "deserialize_millis")]
    pub start_delay: Duration,
    #[serde(rename = "answer-delay-ms", deserialize_with = "deserialize_millis")]
    pub answer_delay: Duration,
    #[serde(rename = "rule")]
    pub screen_rules: Vec<ScreenRule>,
    #[serde(rename = "dialog")]
    pub dialogs: Vec<DialogRule>,
    pub prompt: PromptRules,
    pub read: ReadPatterns,
    pub prices: PriceTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ScreenRule {
    pub name: Option<String>,
    pub state: State,
    outcome: Option<Ending>,
    /// If true, this rule overrides an OSC 7501 `idle` until the agent has first been idle.
    #[serde(default, rename = "loading")]
    is_loading: bool,
    title: Option<Pattern>,
    line: Option<Pattern>,
    screen: Option<Pattern>,
    bracketed_paste: Option<bool>,
}

/// The `[read]` table: patterns that extract values from the screen.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReadPatterns {
    pub model: Option<Pattern>,
    pub cost: Option<Pattern>,
    /// The first capture group is the id of a conversation that the agent has just closed.
    pub closed_conversation: Option<Pattern>,
    pub reply: Option<Pattern>,
    /// Matches a row of the alternate screen. The first capture group excludes the scrollbar.
    pub scrollbar: Option<Pattern>,
    pub context_max: Option<Pattern>,
}

impl Rules {
    pub fn parse(kind: &str, toml: &str) -> Result<Self, String> {
        let mut rules: Self = toml::from_str(toml).map_err(|error| {
            let prefix = error.span().and_then(|span| toml.get(..span.start)).unwrap_or_default();
            format!("line {}: {}", prefix.matches('\n').count() + 1, error.message())
        })?;
        if rules.programs.is_empty() {
            rules.programs.push(kind.into());
        }
        if rules.command.is_empty() {
            rules.command.push(rules.programs[0].clone());
        }
        for (number, rule) in (1..).zip(&mut rules.screen_rules) {
            let name = rule.name.get_or_insert_with(|| number.to_string()).clone();
            if rule.list_patterns().count() == 0 && rule.bracketed_paste.is_none() {
                return Err(format!(
                    "rule {name} has no condition: expected `title`, `line`, `screen` or `bracketed-paste`"
                ));
            }
            if rule.state == State::None {
                return Err(format!(
                    "invalid state `none` in rule {name}: expected `idle`, `working` or `input`"
                ));
            }
        }
        for (number, dialog) in (1..).zip(&rules.dialogs) {
            if dialog.list_patterns().count() == 0 {
                return Err(format!(
                    "dialog {number} has no condition: expected `screen`, `line` or `styled`"
                ));
            }
        }
        Ok(rules)
    }

    /// Returns the OSC 7501 `report` for `id`, changed to `done` if it matches `background`.
    pub fn interpret_report(&self, id: &str, report: Told) -> Told {
        let is_background = id.is_empty()
            && report.state == State::Working
            && self.background.as_ref().is_some_and(|pattern| pattern.is_match(&report.message));
        if is_background { Told::ended(Ending::Done).saying(report.message) } else { report }
    }

    pub fn has_loading_rule(&self) -> bool {
        self.screen_rules.iter().any(|rule| rule.is_loading)
    }

    /// Returns whether the rule `name` has `loading` set.
    pub fn is_loading_rule(&self, name: &str) -> bool {
        self.screen_rules.iter().any(|rule| rule.is_loading && rule.name.as_deref() == Some(name))
    }

    /// Returns whether any rule has the outcome `done`.
    pub fn has_done_rule(&self) -> bool {
        self.screen_rules.iter().any(|rule| rule.outcome == Some(Ending::Done))
    }

    /// Compiles every pattern, and returns the first syntax error.
    pub fn compile_patterns(&self) -> Result<(), String> {
        let top_level = [&self.arguments, &self.except, &self.background, &self.announced_id];
        let ReadPatterns { model, cost, closed_conversation, reply, scrollbar, context_max } =
            &self.read;
        let read_patterns = [model, cost, closed_conversation, reply, scrollbar, context_max];
        let patterns = self
            .screen_rules
            .iter()
            .flat_map(ScreenRule::list_patterns)
            .chain(top_level.into_iter().flatten())
            .chain(self.prompt.list_patterns())
            .chain(read_patterns.into_iter().flatten())
            .chain(self.keep.values.values())
            .chain(self.dialogs.iter().flat_map(DialogRule::list_patterns));
        for pattern in patterns {
            pattern.compile_regex()?;
        }
        Ok(())
    }

    /// Returns the arguments of `process` if it runs one of `programs`.
    pub fn find_arguments<'a>(&self, process: &'a Process) -> Option<&'a [String]> {
        self.programs.iter().find_map(|program| arguments_of(process, program))
    }

    pub fn find_announced_id(&self, argv: &[String]) -> Option<String> {
        self.announced_id.as_ref()?.find_capture(&argv.get(1..)?.join(" "))
    }

    pub fn matches_process(&self, process: &Process) -> bool {
        let Some(arguments) = self.find_arguments(process) else { return false };
        let line =
            Vec::from_iter(arguments.iter().map(|argument| quote_argument(argument))).join(" ");
        self.arguments.as_ref().is_none_or(|required_pattern| required_pattern.is_match(&line))
            && self.except.as_ref().is_none_or(|excluded_pattern| !excluded_pattern.is_match(&line))
    }

    /// Returns whether these are the default rules, used for an agent of unknown kind.
    pub fn is_for_unknown_kind(&self) -> bool {
        self.programs.is_empty()
    }

    pub fn has_prompt_argument(&self, arguments: &[String]) -> bool {
        let Some(pattern) = &self.prompt.argument else { return false };
        let prompt = pattern.find_capture(&join_as_words(arguments));
        prompt.is_some_and(|prompt| !prompt.is_empty())
    }

    /// Returns the chunks to paste for the prompt `text`. If `is_raw`, commands are not escaped.
    pub fn build_pastes(&self, text: &str, is_raw: bool) -> Vec<String> {
        if self.is_for_unknown_kind() {
            return PromptRules::for_unknown_kind().build_pastes(text, is_raw);
        }
        self.prompt.build_pastes(text, is_raw)
    }
}

impl ScreenRule {
    /// Returns this rule's report if all of its conditions match. The first non-empty capture group
    /// is the message.
    pub fn match_screen(&self, status: &PaneStatus, screen: &str) -> Option<Told> {
        if self.bracketed_paste.is_some_and(|expected| expected != status.bracketed_paste) {
            return None;
        }
        let captures = [
            match_condition(self.title.as_ref(), &status.title)?,
            match_condition(self.line.as_ref(), &status.line)?,
            match_condition(self.screen.as_ref(), screen)?,
        ];
        let message = captures.into_iter().find(|capture| !capture.is_empty()).unwrap_or_default();
        Some(Told { state: self.state, outcome: self.outcome, message })
    }

    fn list_patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.title, &self.line, &self.screen].into_iter().flatten()
    }
}

/// Quotes `argument` if it contains whitespace. Unquoted, the prompt "update the README" would
/// match the subcommand `update`.
fn quote_argument(argument: &str) -> String {
    if argument.contains(char::is_whitespace) { format!("{argument:?}") } else { argument.into() }
}

/// Formats each of `arguments` as one word followed by a space. Only option names need to be
/// intact.
fn join_as_words(mut arguments: &[String]) -> String {
    // Setting a process title leaves empty strings in place of the overwritten arguments.
    while let [remaining_arguments @ .., last_argument] = arguments
        && last_argument.is_empty()
    {
        arguments = remaining_arguments;
    }
    let mut line = String::new();
    for argument in arguments {
        let word =
            if argument.is_empty() { "_" } else { &argument.replace(char::is_whitespace, "_") };
        line += word;
        line += " ";
    }
    line
}

fn deserialize_millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_millis)
}

fn deserialize_optional_millis<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    deserialize_millis(deserializer).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_delays_as_milliseconds() {
        let text = "settle-ms = 1\nstart-ms = 2\nanswer-delay-ms = 3\nprompt.enter-delay-ms = 4";
        let rules = Rules::parse("bot", text).unwrap();
        let delays = [
            rules.settle_delay.unwrap(),
            rules.start_delay,
            rules.answer_delay,
            rules.prompt.enter_delay,
        ];
        assert_eq!(delays, [1, 2, 3, 4].map(Duration::from_millis));
    }

    #[test]
    fn applies_defaults_to_omitted_keys() {
        let rules = Rules::parse("bot", "prompt.escape = '_'").unwrap();
        assert_eq!(rules.command, ["bot"]);
        assert_eq!(rules.settle_delay, None);
        assert_eq!(rules.prompt.enter_delay, Duration::from_millis(150));
    }

    #[test]
    fn rejects_invalid_rule_files() {
        for (text, expected) in [
            ("\nsettle-delay = 1", "line 2: unknown field `settle-delay`"),
            ("rule = [{ state = 'idle' }]", "rule 1 has no condition"),
            (
                "rule = [{ name = 'a', state = 'none', line = '>' }]",
                "invalid state `none` in rule a",
            ),
            ("dialog = [{ approve = 1 }]", "dialog 1 has no condition"),
        ] {
            let error = Rules::parse("bot", text).err().unwrap();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn joins_arguments_as_words_without_trailing_empty_ones() {
        assert_eq!(join_as_words(&["-a", "", "b c", "", ""].map(String::from)), "-a _ b_c ");
    }
}
