//! The `[keep]` table of a rule file, which selects the options and variables that a resume keeps.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Pattern;
use crate::text::is_typeable;

/// The maximum size of an option's value. A longer one would make the command too long to type.
const MAX_VALUE_BYTES: usize = 1024;

/// The options and variables that may be stored. Any other may contain a prompt or a secret.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AllowList {
    /// Options with no value.
    flags: Vec<String>,
    /// Options with one value.
    options: Vec<String>,
    /// Options that take every argument up to the next option.
    list_options: Vec<String>,
    /// Maps an option's name to a pattern that each of its values must match.
    pub values: BTreeMap<String, Pattern>,
    /// Options that select a conversation or pass a prompt. They are not reported as dropped.
    ignored: Vec<String>,
    variables: Vec<String>,
    /// Variables that configure the agent but may hold a secret, and so are reported as dropped.
    pub secret_variables: Vec<String>,
}

impl AllowList {
    /// Returns the allowed options in `arguments` with their values, and the names of the options
    /// that were dropped. Positional arguments, and all arguments after `--`, are omitted silently.
    pub fn filter_arguments(&self, arguments: &[String]) -> (Vec<String>, Vec<String>) {
        let mut kept_options = Vec::new();
        let mut dropped_names = Vec::new();
        let mut remaining_arguments =
            arguments.split(|argument| argument == "--").next().unwrap_or_default();
        while let [argument, following_arguments @ ..] = remaining_arguments {
            remaining_arguments = following_arguments;
            let Some((name, attached_value)) = self.split_option(argument) else { continue };
            let value_count = self.count_values(name, attached_value, following_arguments);
            let values = &following_arguments[..value_count.unwrap_or(0)];
            remaining_arguments = &following_arguments[values.len()..];
            let mut all_values =
                attached_value.into_iter().chain(values.iter().map(String::as_str));
            if value_count.is_some() && all_values.all(|value| self.allows_value(name, value)) {
                push_unique(&mut kept_options, [std::slice::from_ref(argument), values].concat());
            } else if !contains_name(&self.ignored, name) {
                push_unique(&mut dropped_names, name.to_owned());
            }
        }
        (kept_options.concat(), dropped_names)
    }

    /// Returns the entries of `variables` that are valid shell variable names.
    pub fn list_variables(&self) -> impl Iterator<Item = &String> {
        self.variables.iter().filter(|name| is_variable_name(name))
    }

    /// Splits `--name=value` and `-nvalue`. Returns `None` for a positional argument.
    fn split_option<'a>(&self, argument: &'a str) -> Option<(&'a str, Option<&'a str>)> {
        let is_listed = |name| {
            let lists = [&self.flags, &self.options, &self.list_options, &self.ignored];
            lists.into_iter().any(|list| contains_name(list, name))
        };
        let (name, value) = match argument.split_once('=') {
            Some((name, value)) if name.starts_with("--") => (name, Some(value)),
            _ if argument.starts_with("--") || is_listed(argument) => (argument, None),
            _ => argument.split_at_checked(2).map(|(name, value)| (name, Some(value)))?,
        };
        let letters = name.strip_prefix('-').filter(|letters| !letters.is_empty())?;
        let is_valid = letters.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_valid.then_some((name, value))
    }

    /// Returns the number of `following_arguments` that are values of the option `name`, or `None`
    /// if the option is not allowed.
    fn count_values(
        &self,
        name: &str,
        attached_value: Option<&str>,
        following_arguments: &[String],
    ) -> Option<usize> {
        if contains_name(&self.flags, name) {
            // `-ab` may be two flags, and some parsers take a flag's value from the next argument.
            let is_boolean = |value: &str| ["true", "false"].contains(&value);
            let has_value =
                following_arguments.first().is_some_and(|next_argument| is_boolean(next_argument));
            match attached_value {
                Some(value) => is_boolean(value).then_some(0),
                None => Some(usize::from(has_value)),
            }
        } else if contains_name(&self.options, name) {
            let count = usize::from(attached_value.is_none());
            (count <= following_arguments.len()).then_some(count)
        } else if contains_name(&self.list_options, name) {
            let count =
                following_arguments.iter().take_while(|value| !value.starts_with('-')).count();
            Some(if attached_value.is_some() { 0 } else { count })
        } else {
            None
        }
    }

    fn allows_value(&self, name: &str, value: &str) -> bool {
        value.len() <= MAX_VALUE_BYTES
            && is_typeable(value)
            && self.values.get(name).is_none_or(|pattern| pattern.is_match(value))
    }
}

fn contains_name(names: &[String], name: &str) -> bool {
    names.iter().any(|listed_name| listed_name == name)
}

/// Appends `item` and removes any earlier copy. A shell alias adds its options again at each
/// resume, so they would otherwise accumulate.
fn push_unique<T: PartialEq>(items: &mut Vec<T>, item: T) {
    items.retain(|existing_item| *existing_item != item);
    items.push(item);
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEEP_TABLE: &str = "flags = ['--verbose', '-v']
options = ['--model', '-m']
list-options = ['--tools']
ignored = ['--continue']
variables = ['HOME_1', '1A', 'A;B']";

    #[test]
    fn keeps_allowed_options_and_lists_dropped_names() {
        let allow_list: AllowList = toml::from_str(KEEP_TABLE).unwrap();
        for (arguments, expected_kept, expected_dropped) in [
            ("prompt --model a --token=secret --continue", "--model a", "--token"),
            ("--model=a -mb --verbose true", "--model=a -mb --verbose true", ""),
            ("--tools a b --verbose", "--tools a b --verbose", ""),
            ("--verbose --model a --verbose", "--model a --verbose", ""),
            ("-vx --model", "", "-v --model"),
            ("--model a\x1bb", "", "--model"),
            ("-- --verbose --other", "", ""),
        ] {
            let (kept_arguments, dropped_options) = allow_list
                .filter_arguments(&Vec::from_iter(arguments.split(' ').map(String::from)));
            assert_eq!(
                [kept_arguments.join(" "), dropped_options.join(" ")],
                [expected_kept, expected_dropped],
                "{arguments}"
            );
        }
    }

    #[test]
    fn lists_only_valid_variable_names() {
        let allow_list: AllowList = toml::from_str(KEEP_TABLE).unwrap();
        assert_eq!(Vec::from_iter(allow_list.list_variables()), ["HOME_1"]);
    }
}
