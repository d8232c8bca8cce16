//! Forwards keys to an agent's dialog, and stops if another dialog replaces it.

use std::time::Duration;

use witty_agent::AgentRecord;
use witty_sdk::input::{self, Chord, InputEvent, Key};
use witty_sdk::{Caller, Error, ErrorKind, Result, clock, screen};

use crate::events;
use crate::preview::Preview;

/// Changes to the dialog within this time after a key press are attributed to that key.
const KEY_ECHO_DELAY: Duration = Duration::from_millis(300);
/// The time limit for the screen to stop changing and for the pane to accept the key.
const SEND_KEY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Dialog {
    pub agent: AgentRecord,
    text: DialogText,
    /// True once text has been typed. A digit is then text, and does not select an option.
    is_typing: bool,
    /// True if the last key probably answered the dialog.
    pub is_answered: bool,
}

/// The expected screen text. Consecutive dialogs can have the same agent state, so the text is
/// compared too.
enum DialogText {
    Known(String),
    /// The text is unknown, because the key sent at this monotonic time may still be changing it.
    Changing(Duration),
}

impl Dialog {
    /// Creates the dialog that `preview` currently shows.
    pub fn new(agent: AgentRecord, preview: &Preview) -> Self {
        let text = DialogText::Known(preview.normalized_text.clone());
        Self { agent, text, is_typing: false, is_answered: false }
    }

    pub fn matches_record(&self, current_record: &AgentRecord) -> bool {
        let AgentRecord { pid, state, since, ref message, .. } = self.agent;
        (pid, state, since, message)
            == (
                current_record.pid,
                current_record.state,
                current_record.since,
                &current_record.message,
            )
    }

    /// Records the text that `preview` shows to the user, once the last key has been echoed.
    pub fn record_shown_text(&mut self, preview: &Preview) {
        if let DialogText::Changing(sent_at) = self.text
            && clock::get_monotonic_time() - sent_at > KEY_ECHO_DELAY
        {
            self.text = DialogText::Known(preview.normalized_text.clone());
        }
    }

    pub async fn press_key(&mut self, caller: &Caller, input_event: InputEvent) -> Result<()> {
        let send_future = self.send_if_unchanged(caller, &input_event);
        let Some(result) = clock::timeout(SEND_KEY_TIMEOUT, send_future).await else {
            let message = format!("sending the key timed out after {SEND_KEY_TIMEOUT:?}");
            return Err(Error::new(ErrorKind::Conflict, message));
        };
        result?;

        (self.is_answered, self.is_typing) = match input_event {
            InputEvent::Chord(Chord { key, .. }) => match key {
                Key::Enter | Key::Escape => (true, false),
                Key::Character('0'..='9') if !self.is_typing => (true, false),
                Key::Character(_) => (false, true),
                _ => (false, self.is_typing),
            },
            _ => (false, true),
        };
        if !self.is_answered {
            self.text = DialogText::Changing(clock::get_monotonic_time());
        }
        Ok(())
    }

    async fn send_if_unchanged(&self, caller: &Caller, input_event: &InputEvent) -> Result<()> {
        let pane = self.agent.pane_id;
        loop {
            // Read the revision first, so that the key is sent only if the checks below still hold.
            let revision = screen::get_status(pane)?.revision;
            let has_text_changed = match &self.text {
                DialogText::Known(expected) => *expected != Preview::read_normalized_text(pane)?,
                DialogText::Changing(_) => false,
            };
            if has_text_changed
                || !self.matches_record(&events::fetch_current_record(caller, &self.agent).await?)
            {
                return Err(Error::new(ErrorKind::Conflict, "the dialog has changed"));
            }
            if input::send_if_unchanged(caller, pane, std::slice::from_ref(input_event), revision)
                .await?
            {
                return Ok(());
            }
        }
    }
}
