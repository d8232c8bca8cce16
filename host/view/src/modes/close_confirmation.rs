//! The confirmation dialog for a key binding that would terminate programs.

use std::sync::Arc;

use witty_mux::{Mux, Pane, PaneId, Rect, SessionId, Tab, Tree};
use witty_protocol::Frame;
use witty_term::{Attributes, Key, KeyAction, KeyEvent, Line, Modifiers, Point, Size, Style};

use crate::bindings::{Action, Binding, LayoutChange};
use crate::drawing::{ERROR_STYLE, draw_box, draw_padded_text};
use crate::geometry::TAB_BAR_ROWS;

pub const KEY_HINT: &str = "y or Enter closes; any other key cancels";

const MAX_DIALOG_COLS: u16 = 64;
/// The rows of the dialog besides its list of programs: a heading, a blank row and the key hint.
const FIXED_ROW_COUNT: usize = 3;

/// A binding that runs only if the user confirms it.
pub struct CloseConfirmation {
    pub binding: Binding,
    /// The pane that had the focus. The confirmation is cancelled if the focus moves.
    pub focused_pane: PaneId,
    title: &'static str,
    /// The command line of each program that the binding would terminate.
    programs: Vec<String>,
}

impl CloseConfirmation {
    /// Returns the confirmation for `binding`, pressed in `focused_pane`. Returns `None` if the
    /// binding would terminate only idle shells.
    pub fn new(mux: &Mux, binding: &Binding, focused_pane: PaneId) -> Option<Self> {
        let (title, panes) = find_closed_panes(&mux.lock_tree(), binding, focused_pane)?;
        let processes = panes.iter().flat_map(|pane| pane.list_programs());
        let programs = Vec::from_iter(processes.map(|process| format_command_line(&process.argv)));
        if programs.is_empty() {
            return None;
        }
        Some(Self { binding: binding.clone(), focused_pane, title, programs })
    }

    /// Draws the dialog in the centre of `frame`. If it does not fit, the tab bar's row names the
    /// programs.
    pub fn draw_dialog(&self, frame: &mut Frame) {
        frame.cursor = None;
        // The border takes one cell on each side.
        let max_rows = usize::from(frame.size.rows.saturating_sub(TAB_BAR_ROWS + 2));
        let cols = frame.size.cols.saturating_sub(2).min(MAX_DIALOG_COLS);
        if max_rows < FIXED_ROW_COUNT + 2 || cols == 0 {
            let question = format!("y ends {}", self.programs.join(", "));
            frame.rows[0] = draw_padded_text(&question, ERROR_STYLE, frame.size.cols.into());
            return;
        }

        let lines = self.build_lines(max_rows - FIXED_ROW_COUNT, cols.into());
        let size = Size { cols, rows: lines.len() as u16 };
        let origin = Point {
            col: (frame.size.cols - cols) / 2,
            row: TAB_BAR_ROWS + (frame.size.rows - TAB_BAR_ROWS - size.rows) / 2,
        };
        draw_box(&mut frame.rows, Rect { origin, size }, self.title, &lines);
    }

    /// Returns the dialog's rows, of which at most `max_program_rows` list programs.
    fn build_lines(&self, max_program_rows: usize, cols: usize) -> Vec<Line> {
        let plain_style = Style::default();
        let bold_style = Style { attributes: Attributes::BOLD, ..plain_style };
        let program_count = self.programs.len();
        let shown_count =
            if program_count > max_program_rows { max_program_rows - 1 } else { program_count };

        let mut lines = vec![draw_padded_text("That ends:", plain_style, cols)];
        for program in &self.programs[..shown_count] {
            lines.push(draw_padded_text(&format!("  {program}"), bold_style, cols));
        }
        if shown_count < program_count {
            lines.push(draw_padded_text(
                &format!("  and {} more", program_count - shown_count),
                plain_style,
                cols,
            ));
        }
        lines.extend([Line::default(), draw_padded_text(KEY_HINT, plain_style, cols)]);
        lines
    }
}

/// Returns the dialog's title and the panes that `binding` closes, if it is a closing command.
fn find_closed_panes(
    tree: &Tree,
    binding: &Binding,
    focused_pane: PaneId,
) -> Option<(&'static str, Vec<Arc<Pane>>)> {
    let current_tab = tree.get_pane_tab(focused_pane).ok()?;
    let session_tabs = &tree[current_tab.session].tabs;
    let words = Vec::from_iter(binding.arguments.iter().map(String::as_str));
    let (title, tabs): (_, Vec<&Tab>) = match (binding.action, &words[..]) {
        (Some(Action::LayoutChange(LayoutChange::ClosePane)), _) => {
            return Some(("Close this pane?", vec![tree[focused_pane].clone()]));
        }
        (Some(Action::LayoutChange(LayoutChange::CloseTab)), _) => {
            ("Close this tab?", vec![current_tab])
        }
        (None, ["tab", "close" | "kill", number]) => {
            let index = number.parse::<usize>().ok()?.checked_sub(1)?;
            ("Close the tab?", vec![&tree[*session_tabs.get(index)?]])
        }
        (None, ["session", "kill", id]) => {
            let session = tree.get_session(SessionId(id.parse().ok()?)).ok()?;
            ("Close the session?", session.tabs.iter().map(|&tab| &tree[tab]).collect())
        }
        // A session has one popup, which a new one replaces.
        (None, ["popup", ..]) => {
            let tabs = session_tabs.iter().map(|&tab| &tree[tab]);
            ("Close the open popup?", tabs.filter(|tab| tab.popup.is_some()).collect())
        }
        _ => return None,
    };
    let panes = tabs.into_iter().flat_map(Tab::get_pane_rects).map(|(pane, _)| tree[*pane].clone());
    Some((title, panes.collect()))
}

/// Joins `argv` into one line, without the directory of the executable.
fn format_command_line(argv: &[String]) -> String {
    let mut words = Vec::from_iter(argv.iter().map(String::as_str));
    if let Some(executable) = words.first_mut().filter(|word| !word.contains(' ')) {
        *executable = executable.rsplit('/').next().unwrap_or_default();
    }
    witty_protocol::escape_line(&words.join(" "))
}

/// Returns whether `event` confirms. Auto-repeat of a key held since before the dialog does not.
pub fn is_accept_key(event: KeyEvent) -> bool {
    event.action == KeyAction::Press
        && Modifiers::SHIFT.contains(event.modifiers)
        && matches!(event.to_latin().key, Key::Enter | Key::Char('y'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw_rows(program_count: usize, size: Size) -> Vec<String> {
        let confirmation = CloseConfirmation {
            binding: "tab close".to_owned().try_into().unwrap(),
            focused_pane: PaneId(1),
            title: "Close this tab?",
            programs: (1..=program_count).map(|number| format!("job{number}")).collect(),
        };
        let rows = vec![Line::default(); size.rows.into()];
        let mut frame = Frame { size, rows, ..Frame::default() };
        confirmation.draw_dialog(&mut frame);
        frame.rows.iter().map(|row| row.text().to_owned()).collect()
    }

    #[test]
    fn summarizes_programs_that_do_not_fit() {
        let size = Size { cols: 50, rows: 8 };
        let text = draw_rows(2, size).concat();
        assert!(text.contains("job2") && !text.contains("more"), "{text}");
        let text = draw_rows(3, size).concat();
        assert!(text.contains("job1") && text.contains("and 2 more"), "{text}");
    }

    #[test]
    fn uses_tab_bar_row_if_dialog_does_not_fit() {
        assert_eq!(draw_rows(2, Size { cols: 50, rows: 7 })[0], " y ends job1, job2 ");
    }

    #[test]
    fn accepts_only_fresh_press_of_y_or_enter() {
        for (key, modifiers, action, expected) in [
            (Key::Enter, Modifiers::empty(), KeyAction::Press, true),
            (Key::Char('y'), Modifiers::SHIFT, KeyAction::Press, true),
            (Key::Char('y'), Modifiers::CTRL, KeyAction::Press, false),
            (Key::Char('n'), Modifiers::empty(), KeyAction::Press, false),
            (Key::Enter, Modifiers::empty(), KeyAction::Repeat, false),
        ] {
            let event = KeyEvent { action, ..KeyEvent::new_press(key, modifiers) };
            assert_eq!(is_accept_key(event), expected, "{event:?}");
        }
    }

    #[test]
    fn strips_directory_from_executable_only() {
        let argv = ["/usr/bin/vim", "/etc/hosts"].map(String::from);
        assert_eq!(format_command_line(&argv), "vim /etc/hosts");
        assert_eq!(format_command_line(&["sshd: me@pts/0".into()]), "sshd: me@pts/0");
    }
}
