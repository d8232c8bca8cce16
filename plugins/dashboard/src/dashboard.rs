//! The state of an open dashboard, and its key and event handlers.

use std::mem;
use std::time::Duration;

use witty_agent::{AgentRecord, State};
use witty_sdk::input::{Chord, InputEvent, Key, Modifiers};
use witty_sdk::ui::{Event, LineEditor};
use witty_sdk::{Call, Error, PaneId, Result, arrange, clock, task};

use crate::agent_list::AgentList;
use crate::dialog::Dialog;
use crate::events::{self, DashboardEvent, EventSender};
use crate::preview::Preview;
use crate::reply_queue;
use crate::view::TableLayout;

const CTRL_SHIFT: Modifiers = Modifiers::CTRL.union(Modifiers::SHIFT);
/// The number of preview rows that one mouse wheel step scrolls.
const WHEEL_SCROLL_ROWS: isize = 3;
/// The number of preview rows that Ctrl+U and Ctrl+D scroll.
const KEY_SCROLL_ROWS: isize = 8;
/// A user who starts a reply within this time after a dialog appears has not seen the dialog, and
/// intends to type a prompt.
const REACTION_DELAY: Duration = Duration::from_millis(400);

/// The input mode. A mode that acts on an agent stores its record, independent of the selection.
#[derive(Default)]
pub enum Mode {
    #[default]
    Browse,
    Search(LineEditor),
    Close(AgentRecord),
    Reply(Draft),
    Answer(Dialog),
    /// The target of the next keys no longer exists, so they are discarded and not run as commands.
    InputBlocked(String),
}

/// A reply that is being edited. Dropping it saves the unsent text as the pane's draft.
pub struct Draft {
    pub agent: AgentRecord,
    pub editor: LineEditor,
}

impl Drop for Draft {
    fn drop(&mut self) {
        reply_queue::with_reply_queue(self.agent.pane_id, |replies| {
            replies.append_draft(&self.editor.to_text())
        });
    }
}

pub enum LoopAction {
    Continue,
    Repaint,
    Quit,
}

pub struct Dashboard<'a> {
    call: &'a Call,
    event_sender: EventSender,
    pub agent_list: AgentList,
    pub preview: Preview,
    pub mode: Mode,
    pub shows_details: bool,
    /// True while `agent resume --all` is running.
    pub is_resuming: bool,
    /// An error message, shown until the next key press.
    pub error_message: Option<String>,
    pub watch_error: Option<Error>,
    pub table_layout: TableLayout,
}

impl<'a> Dashboard<'a> {
    pub fn new(call: &'a Call, event_sender: EventSender) -> Self {
        Self {
            call,
            event_sender,
            agent_list: AgentList::default(),
            preview: Preview::default(),
            mode: Mode::Browse,
            shows_details: false,
            is_resuming: false,
            error_message: None,
            watch_error: None,
            table_layout: TableLayout::default(),
        }
    }

    /// Reads the selected agent's screen. Called before each frame is drawn.
    pub fn refresh_preview(&mut self) {
        self.preview.load_pane(self.agent_list.get_selected().map(|agent| agent.pane_id));
        if let Mode::Answer(dialog) = &mut self.mode {
            dialog.record_shown_text(&self.preview);
        }
    }

    pub fn apply_event(&mut self, event: DashboardEvent) {
        match event {
            DashboardEvent::Agents(agents) => {
                self.agent_list.replace_active(agents);
                self.watch_error = None;
            }
            DashboardEvent::AgentChanged(agent) => self.agent_list.update_agent(*agent),
            DashboardEvent::Resumable(records) => self.agent_list.replace_resumable(records),
            DashboardEvent::ResumeFinished(resumable_records) => {
                self.finish_resume(resumable_records)
            }
            DashboardEvent::WatchFailed(error) => self.watch_error = Some(error),
            DashboardEvent::ReplyFinished(Ok(())) => {}
            DashboardEvent::ReplyFinished(Err(error)) => {
                self.error_message = Some(format_send_error(&error))
            }
        }
        if let Mode::Answer(dialog) = &self.mode
            && !self
                .agent_list
                .get(dialog.agent.pane_id)
                .is_some_and(|current_record| dialog.matches_record(current_record))
        {
            self.mode = if dialog.is_answered {
                Mode::Browse
            } else {
                Mode::InputBlocked("The dialog is no longer open".into())
            };
        }
    }

    pub async fn handle_ui_event(&mut self, event: Event) -> LoopAction {
        let is_browsing = matches!(self.mode, Mode::Browse | Mode::Search(_));
        match event {
            Event::Closed => return LoopAction::Quit,
            Event::Resized(_) => return LoopAction::Repaint,
            Event::Key(chord) => {
                self.error_message = None;
                return self.handle_key(chord).await.unwrap_or_else(|error| {
                    self.error_message = Some(error.message);
                    LoopAction::Continue
                });
            }
            Event::Text(text) => self.handle_paste(text).await,
            Event::Click((x, y)) => {
                if let Some(pane) = self.table_layout.find_pane_at(x, y).filter(|_| is_browsing) {
                    self.agent_list.select_pane(pane);
                }
            }
            Event::Wheel(steps) if is_browsing && !self.shows_details => {
                self.agent_list.move_selection(steps.into());
            }
            Event::Wheel(steps) => self.preview.scroll(isize::from(steps) * WHEEL_SCROLL_ROWS),
        }
        LoopAction::Continue
    }

    async fn handle_paste(&mut self, text: String) {
        match &mut self.mode {
            Mode::Reply(draft) => draft.editor.paste(&text),
            Mode::Search(editor) => {
                editor.paste(&text);
                self.agent_list.set_search(editor.to_text());
            }
            Mode::Answer(_) => self.send_to_dialog(InputEvent::Paste(text)).await,
            Mode::Browse | Mode::Close(_) | Mode::InputBlocked(_) => {}
        }
    }

    async fn handle_key(&mut self, chord @ Chord { key, modifiers }: Chord) -> Result<LoopAction> {
        let ctrl_letter = match key {
            Key::Character('a' | 'A') if modifiers == CTRL_SHIFT => return Ok(LoopAction::Quit),
            Key::Character(letter) if modifiers == Modifiers::CTRL => Some(letter),
            _ => None,
        };
        let is_cancel = key == Key::Escape || ctrl_letter == Some('c');
        let is_enter = key == Key::Enter && modifiers.is_empty();
        match (&mut self.mode, ctrl_letter) {
            (Mode::Browse | Mode::Answer(_), Some('u')) => self.preview.scroll(-KEY_SCROLL_ROWS),
            (Mode::Browse | Mode::Answer(_), Some('d')) => self.preview.scroll(KEY_SCROLL_ROWS),
            (Mode::Browse, Some('c')) => return Ok(LoopAction::Quit),
            (Mode::Browse, _) if (modifiers - Modifiers::SHIFT).is_empty() => {
                return self.handle_browse_key(key);
            }
            (Mode::Browse, _) => {}

            (Mode::Answer(_), Some('c')) => self.mode = Mode::Browse,
            (Mode::Answer(_), _) => self.send_to_dialog(InputEvent::Chord(chord)).await,

            (Mode::Reply(Draft { agent, editor }), _) if is_enter => {
                let caller = self.call.clone_caller();
                let text = mem::take(editor).to_text();
                if !text.trim().is_empty() {
                    reply_queue::enqueue_reply(
                        caller,
                        agent.clone(),
                        text,
                        self.event_sender.clone(),
                    );
                }
                self.mode = Mode::Browse;
            }
            (Mode::Reply(draft), _) if !is_cancel => {
                draft.editor.handle_key(chord);
            }

            (Mode::Search(_), _) if is_cancel => {
                self.agent_list.set_search(String::new());
                self.mode = Mode::Browse;
            }
            (Mode::Search(_), _) if key == Key::Up => self.agent_list.move_selection(-1),
            (Mode::Search(_), _) if key == Key::Down => self.agent_list.move_selection(1),
            (Mode::Search(editor), _) if !is_enter => {
                editor.handle_key(chord);
                self.agent_list.set_search(editor.to_text());
            }

            (Mode::Close(agent), None) if key == Key::Character('y') => {
                let pane = agent.pane_id;
                self.mode = Mode::Browse;
                arrange::close(pane)?;
            }
            (Mode::InputBlocked(_), _) if !is_cancel && !is_enter => {}
            _ => self.mode = Mode::Browse,
        }
        Ok(LoopAction::Continue)
    }

    fn handle_browse_key(&mut self, key: Key) -> Result<LoopAction> {
        let page_size = self.table_layout.get_page_size();
        match (key, self.agent_list.get_selected().cloned()) {
            (Key::Character('j') | Key::Down, _) => self.agent_list.move_selection(1),
            (Key::Character('k') | Key::Up, _) => self.agent_list.move_selection(-1),
            (Key::PageDown, _) => self.agent_list.move_selection(page_size),
            (Key::PageUp, _) => self.agent_list.move_selection(-page_size),
            (Key::Character('G') | Key::End, _) => self.agent_list.move_selection(isize::MAX),
            (Key::Character('g') | Key::Home, _) => self.agent_list.move_selection(isize::MIN),
            (Key::Character('s'), _) => {
                self.agent_list.sort_key = self.agent_list.sort_key.get_next_key()
            }
            (Key::Character('f'), _) => self.agent_list.cycle_filter(),
            (Key::Character('/'), _) => {
                self.mode = Mode::Search(LineEditor::new(self.agent_list.search_query().into()));
            }
            (Key::Character('r'), _) => return Ok(LoopAction::Repaint),
            (Key::Character('R'), _) => self.begin_resume(),
            (Key::Tab, _) => self.shows_details = !self.shows_details,
            (Key::Escape, _) if self.shows_details => self.shows_details = false,
            (Key::Escape, _) if !self.agent_list.search_query().is_empty() => {
                self.agent_list.set_search(String::new());
            }
            (Key::Character('q') | Key::Escape, _) => return Ok(LoopAction::Quit),
            (Key::Enter, Some(agent)) => return self.focus_pane(agent.pane_id),
            (Key::Character('z'), Some(agent)) => {
                arrange::zoom(agent.pane_id, true)?;
                return self.focus_pane(agent.pane_id);
            }
            (Key::Character('x'), Some(agent)) => self.mode = Mode::Close(agent),
            (Key::Character('i'), Some(AgentRecord { state: State::None, .. })) => {
                self.mode = Mode::InputBlocked("The agent has exited".into());
            }
            (Key::Character('i'), Some(agent)) => self.begin_reply(agent),
            (Key::Character('i'), None) => {
                self.mode = Mode::InputBlocked("No agent is selected".into())
            }
            _ => {}
        }
        Ok(LoopAction::Continue)
    }

    fn focus_pane(&self, pane: PaneId) -> Result<LoopAction> {
        arrange::focus(&self.call.caller, pane).map(|()| LoopAction::Quit)
    }

    fn begin_resume(&mut self) {
        if !self.agent_list.iter().any(|agent| agent.resumable) {
            self.error_message = Some("No conversation can be resumed".into());
        } else if !self.is_resuming {
            self.is_resuming = true;
            // The task continues if the dashboard closes.
            task::spawn(events::resume_all(self.call.clone_caller(), self.event_sender.clone()));
        }
    }

    fn finish_resume(&mut self, resumable_records: Result<Vec<AgentRecord>>) {
        self.is_resuming = false;
        match resumable_records {
            Ok(records) if records.is_empty() => self.agent_list.replace_resumable(records),
            Ok(records) => {
                let panes =
                    Vec::from_iter(records.iter().map(|record| format!("pane {}", record.pane_id)));
                self.error_message = Some(format!("Not resumed: {}", panes.join(", ")));
                self.agent_list.replace_resumable(records);
            }
            Err(error) => self.error_message = Some(format!("Not resumed: {}", error.message)),
        }
    }

    fn begin_reply(&mut self, agent: AgentRecord) {
        let pane = agent.pane_id;
        // Keys can arrive between frames, when the preview still shows another pane.
        if self.preview.get_pane_id() != Some(pane) {
            self.refresh_preview();
        }
        self.preview.scroll_offset = 0;
        self.mode = if agent.state != State::Input {
            let editor = LineEditor::new(reply_queue::with_reply_queue(pane, |replies| {
                mem::take(&mut replies.draft)
            }));
            Mode::Reply(Draft { agent, editor })
        } else if clock::now() < Duration::from_millis(agent.since) + REACTION_DELAY {
            Mode::InputBlocked("A dialog has just appeared; read it first".into())
        } else {
            Mode::Answer(Dialog::new(agent, &self.preview))
        };
    }

    async fn send_to_dialog(&mut self, input_event: InputEvent) {
        if let Mode::Answer(dialog) = &mut self.mode
            && let Err(error) = dialog.press_key(&self.call.caller, input_event).await
        {
            self.mode = Mode::InputBlocked(format_send_error(&error));
        }
    }
}

fn format_send_error(error: &Error) -> String {
    format!("Not sent: {}", error.message)
}
