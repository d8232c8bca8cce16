//! Routes a key to a binding, the active mode or the focused pane.

use std::ops::ControlFlow;

use witty_mux::{InputEvent, Pane};
use witty_term::{Key, KeyAction, KeyEvent, Terminal};

use crate::bindings::{self, Action, Binding};
use crate::modes::InputMode;
use crate::modes::close_confirmation::{self, CloseConfirmation};
use crate::view::View;

impl View {
    /// Handles a key event. Returns `Break` if the viewer must detach.
    pub(super) async fn handle_key(&mut self, event: KeyEvent) -> ControlFlow<()> {
        let Some(pane) = self.get_focused_pane() else { return ControlFlow::Continue(()) };
        let binding = self.resolve_binding(event, self.is_prefixed, &pane);
        if event.action == KeyAction::Release {
            let is_modal = self.mode.is_some() || self.confirmation.is_some();
            if binding.is_none() && !is_modal && !self.is_prefix_key(event) {
                self.send_to_pane(&pane, InputEvent::Key(event));
            }
            return ControlFlow::Continue(());
        }

        self.record_activity();
        let is_prefixed = std::mem::take(&mut self.is_prefixed);
        let confirmation =
            self.confirmation.take().filter(|confirmation| confirmation.focused_pane == pane.id());
        if let Some(binding) = binding {
            if !self.is_read_only {
                self.confirmation = CloseConfirmation::new(&self.mux, &binding, pane.id());
            }
            if self.confirmation.is_none() {
                return self.run_binding(binding, &pane).await;
            }
        } else if let Some(confirmation) = confirmation {
            if close_confirmation::is_accept_key(event) {
                return self.run_binding(confirmation.binding, &pane).await;
            }
        } else if !is_prefixed || self.is_prefix_key(event) {
            // After the prefix, an unbound key is discarded unless it is the prefix key itself.
            self.handle_unbound_key(&pane, event);
        }
        ControlFlow::Continue(())
    }

    /// Passes `event` to the active mode, or to `pane` if there is none.
    fn handle_unbound_key(&mut self, pane: &Pane, event: KeyEvent) {
        let next_mode = match self.take_mode(pane.id()) {
            None => {
                self.send_user_input(InputEvent::Key(event));
                None
            }
            Some(InputMode::ConfirmPaste(text)) => {
                if event.key == Key::Enter {
                    self.send_user_input(InputEvent::Paste(text));
                }
                None
            }
            Some(InputMode::Search(search)) => {
                self.handle_search_key(search, pane, event.normalize_shortcut())
            }
            Some(InputMode::Copy(cursor)) => {
                self.handle_copy_mode_key(cursor, pane, event.to_latin())
            }
        };
        self.mode = next_mode.map(|mode| (pane.id(), mode));
    }

    /// Runs `binding` on `pane`. Returns `Break` if the viewer must detach.
    async fn run_binding(&mut self, binding: Binding, pane: &Pane) -> ControlFlow<()> {
        match binding.action {
            Some(action) => return self.perform_action(action, pane).await,
            None if self.is_read_only => {}
            None => self.spawn_command(&binding.arguments, pane),
        }
        ControlFlow::Continue(())
    }

    fn is_prefix_key(&self, event: KeyEvent) -> bool {
        let action = self.bindings.find_action(event);
        action == Some(Action::Prefix) || self.is_nested && action == Some(Action::AttachPrefix)
    }

    /// Returns the binding or plugin shortcut that `event` triggers in `pane`, if there is one.
    fn resolve_binding(&self, event: KeyEvent, is_prefixed: bool, pane: &Pane) -> Option<Binding> {
        let Some(binding) = self.bindings.find_binding(event, is_prefixed) else {
            let letter = bindings::get_shortcut_letter(event, is_prefixed)?;
            let name = (self.find_shortcut)(letter)?;
            return Some(Binding {
                arguments: name.split(' ').map(String::from).collect(),
                action: None,
            });
        };
        let is_applicable = match binding.action {
            Some(Action::PassThrough) => false,
            Some(Action::AttachPrefix) => self.is_nested,
            Some(Action::ZoomFont(_)) => !self.is_nested,
            // The alternate screen has no history to scroll, and its program may use these keys.
            Some(Action::ScrollPages(_) | Action::ScrollToPrompt { .. }) => {
                is_prefixed || !pane.read_terminal(Terminal::is_alternate)
            }
            _ => true,
        };
        is_applicable.then(|| binding.clone())
    }
}
