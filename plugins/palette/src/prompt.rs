//! An input line above a list, which the input filters.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui_core::style::{Color, Modifier, Style};
use witty_sdk::Result;
use witty_sdk::input::{Chord, Key, Modifiers};
use witty_sdk::ui::{Event, Surface, Terminal};

const MAX_INPUT_BYTES: usize = 4096;
const KEY_COLUMN: u16 = 22;
const DESCRIPTION_COLUMN: u16 = 39;

#[derive(Clone)]
pub struct ListItem {
    pub text: String,
    pub key: String,
    pub description: String,
}

impl ListItem {
    pub fn from_text(text: &str) -> Self {
        Self { text: text.replace('\t', "  "), key: String::new(), description: String::new() }
    }
}

pub struct Prompt<'a> {
    surface: &'a Surface,
    terminal: Terminal<'a>,
}

enum PromptAction {
    Ignore,
    Edited,
    Move(isize),
    Accept,
    Cancel,
}

impl<'a> Prompt<'a> {
    pub fn new(surface: &'a Surface) -> Result<Self> {
        Ok(Self { surface, terminal: surface.create_terminal()? })
    }

    /// Returns the index of the item that the user selects, or `None` on cancellation.
    pub async fn select_item(&mut self, label: &str, items: &[ListItem]) -> Result<Option<usize>> {
        let mut input = String::new();
        let mut selected_index = 0usize;
        let matcher = SkimMatcherV2::default();
        loop {
            let score_item = |(index, item): (usize, &ListItem)| {
                Some((Reverse(matcher.fuzzy_match(&item.text, &input)?), item.text.len(), index))
            };
            let mut matches = Vec::from_iter(items.iter().enumerate().filter_map(score_item));
            if !input.is_empty() {
                matches.sort_unstable();
            }
            let matches = Vec::from_iter(matches.into_iter().map(|(.., index)| index));
            selected_index = selected_index.min(matches.len().saturating_sub(1));
            self.draw_list(
                label,
                &input,
                matches.iter().map(|&index| items[index].clone()),
                Some(selected_index),
            )?;
            match handle_event(self.surface.next().await, &mut input) {
                PromptAction::Edited => selected_index = 0,
                PromptAction::Move(offset) => {
                    selected_index = selected_index.saturating_add_signed(offset)
                }
                PromptAction::Accept if !matches.is_empty() => {
                    return Ok(Some(matches[selected_index]));
                }
                PromptAction::Cancel => return Ok(None),
                PromptAction::Accept | PromptAction::Ignore => {}
            }
        }
    }

    /// Returns the text that the user enters, or `None` on cancellation.
    pub async fn read_text(&mut self, label: &str, help: &str) -> Result<Option<String>> {
        let mut input = String::new();
        loop {
            self.draw_list(label, &input, help.lines().map(ListItem::from_text), None)?;
            match handle_event(self.surface.next().await, &mut input) {
                PromptAction::Accept => return Ok(Some(input)),
                PromptAction::Cancel => return Ok(None),
                _ => {}
            }
        }
    }

    /// Shows `question` above `items`, and returns whether the next key is `y` or Enter.
    pub async fn ask_confirmation(&mut self, question: &str, items: &[ListItem]) -> Result<bool> {
        loop {
            self.draw_list(question, "", items.iter().cloned(), None)?;
            match self.surface.next().await {
                Event::Key(Chord { key, modifiers }) => {
                    let is_yes = matches!(key, Key::Enter | Key::Character('y' | 'Y'));
                    return Ok(is_yes && modifiers.is_empty());
                }
                Event::Resized(_) | Event::Wheel(_) => {}
                Event::Closed | Event::Text(_) | Event::Click(_) => return Ok(false),
            }
        }
    }

    pub fn draw_list(
        &mut self,
        label: &str,
        input: &str,
        items: impl Iterator<Item = ListItem>,
        selected_index: Option<usize>,
    ) -> Result<()> {
        self.terminal.draw(|frame| {
            let area = frame.area();
            let buffer = frame.buffer_mut();
            let mut write_text = |col: u16, row, text: &str, style| {
                buffer.set_stringn(col, row, text, usize::MAX, style).0
            };
            let input_column =
                write_text(0, 0, &format!(" {label} "), Style::new().fg(Color::Blue));
            let cursor = write_text(input_column, 0, input, Style::new());
            let first_index = (selected_index.unwrap_or(0) + 2).saturating_sub(area.height.into());
            for (row, (index, item)) in (1..area.height).zip(items.enumerate().skip(first_index)) {
                let style = if selected_index == Some(index) {
                    Modifier::REVERSED.into()
                } else {
                    Style::new()
                };
                let end_column = write_text(0, row, &format!(" {} ", item.text), style);
                let end_column = write_text(
                    KEY_COLUMN.max(end_column),
                    row,
                    &item.key,
                    Style::new().fg(Color::Blue),
                );
                write_text(
                    DESCRIPTION_COLUMN.max(end_column + 1),
                    row,
                    &item.description,
                    Modifier::DIM.into(),
                );
            }
            frame.set_cursor_position((cursor, 0));
        })?;
        Ok(())
    }
}

/// Waits until the user presses Enter or cancels.
pub async fn wait_for_dismissal(surface: &Surface) {
    while !matches!(
        handle_event(surface.next().await, &mut String::new()),
        PromptAction::Cancel | PromptAction::Accept
    ) {}
}

fn handle_event(event: Event, input: &mut String) -> PromptAction {
    match event {
        Event::Closed => return PromptAction::Cancel,
        Event::Wheel(steps) => return PromptAction::Move(steps.into()),
        Event::Text(text) => *input += text.lines().next().unwrap_or_default(),
        Event::Key(Chord { key, modifiers }) => match (key, modifiers == Modifiers::CTRL) {
            (Key::Escape, _) | (Key::Character('c'), true) => return PromptAction::Cancel,
            (Key::Enter, _) => return PromptAction::Accept,
            (Key::Up, _) | (Key::Character('p'), true) => return PromptAction::Move(-1),
            (Key::Down | Key::Tab, _) | (Key::Character('n'), true) => {
                return PromptAction::Move(1);
            }
            (Key::Backspace, _) => _ = input.pop(),
            (Key::Character('u'), true) => input.clear(),
            (Key::Character(letter), _) if (modifiers - Modifiers::SHIFT).is_empty() => {
                input.push(letter)
            }
            _ => return PromptAction::Ignore,
        },
        Event::Click(_) | Event::Resized(_) => return PromptAction::Ignore,
    }
    input.truncate(input.floor_char_boundary(MAX_INPUT_BYTES));
    PromptAction::Edited
}
