//! Key bindings: the mapping from key chords to built-in actions and command lines.

mod action;
mod chord;
mod defaults;

use std::collections::HashMap;

pub use action::{Action, LayoutChange};
use chord::Chord;
use serde::Deserialize;
use witty_term::{Key, KeyEvent, Modifiers};

/// The target of a key binding: a built-in action, or else the arguments of a `witty` command.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct Binding {
    pub arguments: Vec<String>,
    pub action: Option<Action>,
}

/// All key bindings. Deserialized from a table of those that differ from the defaults.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(from = "HashMap<Chord, Binding>")]
pub struct Bindings {
    /// The user's bindings, then the defaults that they do not replace.
    entries: Vec<(Chord, Binding)>,
    user_binding_count: usize,
}

impl TryFrom<String> for Binding {
    type Error = String;

    fn try_from(command_line: String) -> Result<Self, String> {
        let Some(mut arguments) = shlex::split(&command_line) else {
            return Err(format!("invalid command {command_line:?}: unterminated quote or escape"));
        };
        if arguments.first().is_some_and(|argument| argument == "witty") {
            arguments.remove(0);
        }
        if arguments.is_empty() {
            return Err(format!(
                "invalid command {command_line:?}: expected a command name, or \"none\""
            ));
        }
        Ok(Self { action: Action::from_name(&arguments.join(" ")), arguments })
    }
}

impl Default for Bindings {
    fn default() -> Self {
        HashMap::new().into()
    }
}

impl From<HashMap<Chord, Binding>> for Bindings {
    fn from(user_bindings: HashMap<Chord, Binding>) -> Self {
        let mut entries = Vec::from_iter(user_bindings.clone());
        entries.sort_by_cached_key(|(chord, _)| (chord.is_prefixed, chord.to_string()));
        for (chord, command_line) in defaults::list_default_bindings() {
            let chord = Chord::try_from(chord).expect("default chords are valid");
            let binding = Binding::try_from(command_line).expect("default commands are valid");
            if !user_bindings.contains_key(&chord) {
                entries.push((chord, binding));
            }
        }
        Self { entries, user_binding_count: user_bindings.len() }
    }
}

impl Bindings {
    /// Returns the chord and the command line of each binding without a prefix, the user's first.
    pub fn list_unprefixed_bindings(&self) -> Vec<(String, String)> {
        let unprefixed_entries = self.entries.iter().filter(|(chord, _)| !chord.is_prefixed);
        unprefixed_entries
            .map(|(chord, binding)| (chord.to_string(), binding.arguments.join(" ")))
            .collect()
    }

    /// Returns the command line of the default binding that shadows Ctrl+Shift+`letter`, the
    /// shortcut of the plugin command `command`. Returns `None` if the user has bound that chord,
    /// or has bound `command` to another.
    pub fn find_default_conflict(&self, letter: char, command: &str) -> Option<String> {
        let (user_bindings, default_bindings) = self.entries.split_at(self.user_binding_count);
        let command_words = Vec::from_iter(command.split(' ').map(String::from));
        if user_bindings.iter().any(|(_, binding)| binding.arguments.starts_with(&command_words)) {
            return None;
        }
        let modifiers = Modifiers::CTRL | Modifiers::SHIFT;
        let declared_chord = Chord { is_prefixed: false, modifiers, key: Key::Char(letter) };
        let (_, binding) = default_bindings.iter().find(|(chord, _)| *chord == declared_chord)?;
        Some(binding.arguments.join(" "))
    }

    pub(crate) fn find_binding(&self, event: KeyEvent, is_prefixed: bool) -> Option<&Binding> {
        let find_entry = |chord| self.entries.iter().find(|(bound_chord, _)| *bound_chord == chord);
        Chord::list_candidates(event, is_prefixed).find_map(find_entry).map(|(_, binding)| binding)
    }

    /// Returns the built-in action that `event` is bound to without a prefix.
    pub(crate) fn find_action(&self, event: KeyEvent) -> Option<Action> {
        self.find_binding(event, false)?.action
    }

    /// Returns the first chord that is bound to `action` and matches `is_prefixed`.
    pub(crate) fn find_chord(&self, action: Action, is_prefixed: bool) -> Option<Chord> {
        let is_match = |(chord, binding): &&(Chord, Binding)| {
            chord.is_prefixed == is_prefixed && binding.action == Some(action)
        };
        self.entries.iter().find(is_match).map(|(chord, _)| *chord)
    }
}

/// Returns the letter with which an unbound key can run a plugin command: any character after the
/// prefix, or one pressed with Ctrl+Shift.
pub fn get_shortcut_letter(event: KeyEvent, is_prefixed: bool) -> Option<char> {
    match event.to_latin().key {
        Key::Char(letter)
            if is_prefixed || event.modifiers == Modifiers::CTRL | Modifiers::SHIFT =>
        {
            Some(letter)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CTRL_SHIFT: Modifiers = Modifiers::CTRL.union(Modifiers::SHIFT);

    fn create_bindings(entries: &[(&str, &str)]) -> Bindings {
        let parse_entry = |&(chord, command_line): &(&str, &str)| {
            let chord = Chord::try_from(chord.to_owned()).unwrap();
            (chord, Binding::try_from(command_line.to_owned()).unwrap())
        };
        entries.iter().map(parse_entry).collect::<HashMap<_, _>>().into()
    }

    #[test]
    fn binds_each_default_chord_once() {
        let entries = Bindings::default().entries;
        let by_chord = HashMap::<_, _>::from_iter(entries.clone());
        assert_eq!(by_chord.len(), entries.len());
    }

    #[test]
    fn runs_only_listed_defaults_as_commands() {
        let entries = Bindings::default().entries;
        let commands = entries.iter().filter(|(_, binding)| binding.action.is_none());
        let mut names = Vec::from_iter(commands.map(|(_, binding)| binding.arguments.join(" ")));
        names.dedup();
        assert_eq!(names, ["tab move left", "tab move right", "split rotate", "reload"]);
    }

    #[test]
    fn replaces_default_with_user_binding() {
        let bindings = create_bindings(&[("ctrl+shift+t", "none"), ("f2", "witty tab select 3")]);
        for (key, modifiers, expected) in [
            (Key::Char('t'), CTRL_SHIFT, Some(Action::PassThrough)),
            (Key::Function(2), Modifiers::empty(), Some(Action::SelectTab(2))),
            (Key::Char('f'), CTRL_SHIFT, Some(Action::Search)),
            (Key::Char('f'), Modifiers::CTRL, None),
        ] {
            let event = KeyEvent::new_press(key, modifiers);
            assert_eq!(bindings.find_action(event), expected, "{event:?}");
        }
    }

    #[test]
    fn rejects_empty_or_unterminated_command() {
        for command_line in ["", "witty", "run 'ls"] {
            assert!(Binding::try_from(command_line.to_owned()).is_err(), "{command_line:?}");
        }
    }

    #[test]
    fn reports_shortcut_conflict_unless_user_rebinds() {
        let find_conflict = |entries| create_bindings(entries).find_default_conflict('t', "todo");
        assert_eq!(find_conflict(&[]).as_deref(), Some("tab create"));
        assert_eq!(find_conflict(&[("ctrl+shift+t", "copy")]), None);
        assert_eq!(find_conflict(&[("f2", "todo --all")]), None);
    }
}
