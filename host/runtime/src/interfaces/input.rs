//! The `input` interface: sends input to panes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use serde_json::json;
use wasmtime::component::Resource;
use witty_mux::{self as mux, PaneId};
use witty_package::Capability::Input;
use witty_term::{self as term, KeyEvent};

use super::wit::input::{Chord, Host, Key, Modifiers, Stroke};
use crate::client::Caller;
use crate::instance::{HostResult, InstanceState, PendingUnit};

impl InstanceState {
    /// Checks that `caller` may send input to `pane`, and records the attempt in the audit log.
    fn authorize_input(
        &self,
        caller: &Resource<Caller>,
        pane: u32,
        events: Vec<Stroke>,
    ) -> HostResult<(Arc<mux::Pane>, Vec<mux::InputEvent>)> {
        let mux = self.require_mux(Input)?;
        let caller = &self.table.get(caller)?.mux_caller;
        let pane = mux.get_pane(PaneId(pane))?;
        mux.callers.check_lease(caller, &pane)?;
        let byte_count: usize = events.iter().map(count_input_bytes).sum();
        self.create_auditor(caller)
            .record_event("input", json!({ "pane": pane.id(), "bytes": byte_count }))?;
        Ok((pane, events.into_iter().map(Into::into).collect()))
    }
}

impl Host for InstanceState {
    fn send(
        &mut self,
        caller: Resource<Caller>,
        pane: u32,
        events: Vec<Stroke>,
    ) -> HostResult<Resource<PendingUnit>> {
        let (pane, events) = self.authorize_input(&caller, pane, events)?;
        Ok(self.push_future(pane.send_input(&events)?.err_into())?)
    }

    fn send_if(
        &mut self,
        caller: Resource<Caller>,
        pane: u32,
        events: Vec<Stroke>,
        revision: u64,
    ) -> HostResult<Option<Resource<PendingUnit>>> {
        let (pane, events) = self.authorize_input(&caller, pane, events)?;
        let Some(pending_write) = pane.send_input_if_unchanged(&events, revision)? else {
            return Ok(None);
        };
        Ok(Some(self.push_future(pending_write.err_into())?))
    }

    fn claim(&mut self, caller: Resource<Caller>, pane: u32, seconds: u32) -> HostResult<()> {
        let mux = self.require_mux(Input)?;
        let duration = Duration::from_secs(seconds.into());
        Ok(mux.callers.acquire_lease(
            &self.table.get(&caller)?.mux_caller,
            &*mux.get_pane(PaneId(pane))?,
            duration,
        )?)
    }

    fn release(&mut self, caller: Resource<Caller>, pane: u32, is_forced: bool) -> HostResult<()> {
        let mux = self.require_mux(Input)?;
        Ok(mux.callers.release_lease(
            &self.table.get(&caller)?.mux_caller,
            &*mux.get_pane(PaneId(pane))?,
            is_forced,
        )?)
    }

    fn disturbed(&mut self, caller: Resource<Caller>, pane: u32) -> HostResult<bool> {
        let pane = self.require_mux(Input)?.get_pane(PaneId(pane))?;
        self.require_mux(Input)?
            .callers
            .check_lease(&self.table.get(&caller)?.mux_caller, &pane)?;
        Ok(pane
            .lock_metadata()
            .get_active_lease()
            .is_some_and(|lease| std::mem::take(&mut lease.has_user_input)))
    }
}

/// Returns the size of `event` for the audit log, in which a key counts as one byte.
fn count_input_bytes(event: &Stroke) -> usize {
    match event {
        Stroke::Bytes(bytes) => bytes.len(),
        Stroke::Paste(text) => text.len(),
        Stroke::Chord(_) => 1,
        Stroke::Pause(_) => 0,
    }
}

impl From<Stroke> for mux::InputEvent {
    fn from(event: Stroke) -> Self {
        match event {
            Stroke::Bytes(bytes) => Self::Bytes(bytes),
            Stroke::Chord(chord) => Self::Key(chord.into()),
            Stroke::Paste(text) => Self::Paste(text),
            Stroke::Pause(milliseconds) => Self::Pause(Duration::from_millis(milliseconds.into())),
        }
    }
}

const MODIFIER_PAIRS: [(Modifiers, term::Modifiers); 4] = [
    (Modifiers::SHIFT, term::Modifiers::SHIFT),
    (Modifiers::ALT, term::Modifiers::ALT),
    (Modifiers::CTRL, term::Modifiers::CTRL),
    (Modifiers::SUPER, term::Modifiers::SUPER),
];

impl From<Chord> for KeyEvent {
    fn from(Chord { key, modifiers }: Chord) -> Self {
        let pressed_modifiers = MODIFIER_PAIRS
            .into_iter()
            .filter(|(wit_modifier, _)| modifiers.contains(*wit_modifier));
        Self::new_press(
            key.into(),
            pressed_modifiers.map(|(_, term_modifier)| term_modifier).collect(),
        )
    }
}

impl From<KeyEvent> for Chord {
    fn from(KeyEvent { mut key, mut modifiers, typed_char, .. }: KeyEvent) -> Self {
        // Without Control, report the shifted character instead of the key and Shift.
        if let term::Key::Char(_) = key
            && let Some(typed_char) = typed_char
            && !modifiers.contains(term::Modifiers::CTRL)
        {
            key = term::Key::Char(typed_char);
            modifiers -= term::Modifiers::SHIFT;
        }
        let pressed_modifiers = MODIFIER_PAIRS
            .into_iter()
            .filter(|(_, term_modifier)| modifiers.contains(*term_modifier));
        Self {
            key: key.into(),
            modifiers: pressed_modifiers
                .fold(Modifiers::empty(), |combined_modifiers, (wit_modifier, _)| {
                    combined_modifiers | wit_modifier
                }),
        }
    }
}

/// Implements both conversions between the WIT and terminal `Key` types for the named keys.
macro_rules! impl_key_conversions {
    ($($name:ident),*) => {
        impl From<Key> for term::Key {
            fn from(key: Key) -> Self {
                match key {
                    Key::Character(character) => Self::Char(character),
                    Key::Function(number) => Self::Function(number),
                    $(Key::$name => Self::$name,)*
                }
            }
        }

        impl From<term::Key> for Key {
            fn from(key: term::Key) -> Self {
                match key {
                    term::Key::Char(character) => Self::Character(character),
                    term::Key::Function(number) => Self::Function(number),
                    $(term::Key::$name => Self::$name,)*
                }
            }
        }
    };
}

impl_key_conversions!(
    Enter, Tab, Backspace, Escape, Up, Down, Left, Right, Home, End, PageUp, PageDown, Insert,
    Delete
);
