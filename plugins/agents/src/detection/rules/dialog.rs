//! The rules that describe an agent's dialogs, and the keys that answer them.

use std::num::NonZero;

use serde::Deserialize;

use super::pattern::{Pattern, match_condition};

/// The characters that agents put before the selected option.
const SELECTION_MARKERS: [char; 5] = ['❯', '›', '→', '●', '>'];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DialogRule {
    /// Matches the screen text. The first capture group is the rows of the options.
    screen: Option<Pattern>,
    line: Option<Pattern>,
    /// Matches the screen with its SGR sequences, for a selection that is shown only by color.
    styled: Option<Pattern>,
    /// True if options are numbered but must be selected with the arrow keys and Enter.
    #[serde(default)]
    ignores_digits: bool,
    pub approve: Option<DialogAction>,
    pub deny: Option<DialogAction>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected the number of an option, or keys in a string")]
pub enum DialogAction {
    Select(NonZero<usize>),
    Keys(String),
}

/// The options of the dialog on the screen.
#[derive(Debug, PartialEq)]
pub struct Menu {
    pub labels: Vec<String>,
    /// True if typing an option's number selects the option.
    pub is_numbered: bool,
    pub selected_index: Option<usize>,
}

impl DialogRule {
    pub fn list_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.screen.iter().chain(&self.line).chain(&self.styled)
    }

    /// Returns the dialog's options if this rule matches the plain `screen`, `styled_screen` and
    /// the cursor's `line`.
    pub fn find_menu(&self, screen: &str, styled_screen: &str, line: &str) -> Option<Menu> {
        match_condition(self.styled.as_ref(), styled_screen)?;
        match_condition(self.line.as_ref(), line)?;
        let menu = Menu::parse(&match_condition(self.screen.as_ref(), screen)?);
        Some(Menu { is_numbered: menu.is_numbered && !self.ignores_digits, ..menu })
    }
}

impl Menu {
    fn parse(rows: &str) -> Self {
        let is_padding = |character: char| {
            character.is_whitespace() || ('\u{2500}'..='\u{257f}').contains(&character)
        };
        let rows = rows.lines().map(|row| row.trim_matches(is_padding));
        let rows = Vec::from_iter(rows.filter(|row| !row.is_empty()).map(|row| {
            let label = row.strip_prefix(SELECTION_MARKERS);
            (label.unwrap_or(row).trim_start(), label.is_some())
        }));
        // Text above the options may contain a numbered list too, so the last `1.` starts the menu.
        let first_numbered = rows.iter().rposition(|(label, _)| label.starts_with("1. "));
        let mut menu = Self {
            labels: Vec::new(),
            is_numbered: first_numbered.is_some(),
            selected_index: None,
        };
        for &(row, is_selected) in &rows[first_numbered.unwrap_or(0)..] {
            let label = if menu.is_numbered {
                row.strip_prefix(&format!("{}. ", menu.labels.len() + 1))
            } else {
                Some(row)
            };
            if let Some(label) = label {
                if is_selected && menu.selected_index.is_none() {
                    menu.selected_index = Some(menu.labels.len());
                }
                menu.labels.push(label.trim().into());
            }
        }
        menu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_numbered_and_unnumbered_options() {
        let numbered_menu =
            Menu::parse("1. a\n2. b\n3. c\nWhich?\n│   1.  Red │\n  Warm\n│ ● 2. Blue │\n");
        let labels = vec!["Red".into(), "Blue".into()];
        assert_eq!(numbered_menu, Menu { labels, is_numbered: true, selected_index: Some(1) });
        let labels = vec!["Yes".into(), "No".into()];
        let expected = Menu { labels, is_numbered: false, selected_index: Some(0) };
        assert_eq!(Menu::parse(" → Yes\n   No\n"), expected);
    }
}
