//! Tracking of the conversation in one pane.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::{FutureExt, select_all};
use tokio::sync::{Mutex, MutexGuard, Notify};
use witty_sdk::{Error, ErrorKind, Hold, PaneId, Result, clock, store, topics};

use super::processes::AgentProcesses;
use super::summary::MAX_RESPONSE_TEXT_BYTES;
use super::transcript::Transcript;
use super::{Adapter, Clues, diagnostics, setup};
use crate::TokenUsage;
use crate::protocol::{
    CONVERSATION_TOPIC_PREFIX, ConversationInfo, Diagnostic, MessagePage, Presence, TurnSummary,
};

/// The minimum interval between two reads of transcripts that keep changing.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(200);
/// The interval between searches for new transcripts during a turn.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(2);
/// No event reports that a process opened a file or called `exec`. After a start or an Enter key,
/// the process is polled at intervals that double from [`MIN_READ_INTERVAL`] up to this value.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(8);
/// The maximum wait for a transcript to record the end of a turn.
const TRANSCRIPT_FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// Only this many of the newest subagent transcripts are watched. Older subagents have finished.
const MAX_WATCHED_SUBAGENTS: usize = 8;

/// The main transcript, followed by those of subagents.
type Transcripts<A> = Vec<Transcript<<A as Adapter>::Reader>>;

/// Selects the transcripts to read again. A long conversation has hundreds of subagents.
#[derive(Clone, Copy, PartialEq)]
enum RefreshScope {
    /// The watched transcripts, and any that has not been read yet.
    Watched,
    All,
}

fn is_watched(index: usize, transcript_count: usize) -> bool {
    index == 0 || index + MAX_WATCHED_SUBAGENTS >= transcript_count
}

pub struct Conversation<A: Adapter> {
    pane: PaneId,
    pub pid: u32,
    hints: RefCell<Clues>,
    /// The hints that a previous instance of the adapter stored.
    restored_hints: RefCell<Clues>,
    processes: RefCell<AgentProcesses>,
    is_busy: Cell<bool>,
    has_started: Cell<bool>,
    has_finished_turn: Cell<bool>,
    enter_count: Cell<u32>,
    poll_interval: Cell<Duration>,
    /// True if the process is in a conversation that has no transcript yet.
    is_cleared: Cell<bool>,
    announced_id: RefCell<Option<String>>,
    has_announced_id: Cell<bool>,
    change_notify: Notify,
    transcripts: Mutex<Transcripts<A>>,
    published_info: RefCell<Option<(ConversationInfo, Hold)>>,
    read_error: RefCell<Option<String>>,
}

impl<A: Adapter> Conversation<A> {
    pub fn new(pane: PaneId, pid: u32) -> Self {
        Self {
            pane,
            pid,
            hints: RefCell::default(),
            restored_hints: RefCell::default(),
            processes: RefCell::new(AgentProcesses::new(pane, pid)),
            is_busy: Cell::default(),
            has_started: Cell::default(),
            has_finished_turn: Cell::default(),
            enter_count: Cell::default(),
            poll_interval: Cell::new(MIN_READ_INTERVAL),
            is_cleared: Cell::default(),
            announced_id: RefCell::default(),
            has_announced_id: Cell::default(),
            change_notify: Notify::new(),
            transcripts: Mutex::default(),
            published_info: RefCell::default(),
            read_error: RefCell::default(),
        }
    }

    pub fn restore_hints(&self, hints: Clues) {
        self.restored_hints.replace(hints.clone());
        self.hints.replace(hints);
    }

    pub fn update_hints<T>(&self, update: impl FnOnce(&mut Clues) -> T) -> T {
        let hints = &mut *self.hints.borrow_mut();
        let previous_hints = hints.clone();
        let result = update(hints);
        if *hints != previous_hints {
            _ = store::set_note(&self.pid.to_string(), Some(&(self.pane, self.pid, &hints)));
            self.change_notify.notify_one();
        }
        result
    }

    /// If the hook `payload` holds a whole conversation, replaces all transcripts with it.
    pub async fn apply_uploaded_conversation(&self, payload: &[u8]) -> Result<()> {
        let Some(summary) = A::ledger(payload)? else { return Ok(()) };
        // No file holds the payload, so a note stores it for the next adapter instance. The old
        // note is removed first, so that it is not restored if the new one exceeds the size limit.
        let note = (self.pane, self.pid, String::from_utf8_lossy(payload));
        _ = store::set_note(&self.get_upload_key(), None::<&()>);
        _ = store::set_note(&self.get_upload_key(), Some(&note));
        *self.transcripts.lock().await = vec![Transcript::from_summary(summary)];
        drop(self.refresh_transcripts(RefreshScope::All).await);
        Ok(())
    }

    fn get_upload_key(&self) -> String {
        format!("ledger {}", self.pid)
    }

    fn get_sender_key(&self) -> String {
        format!("sender {}", self.pid)
    }

    pub fn remove_notes(&self) {
        for key in [self.pid.to_string(), self.get_upload_key(), self.get_sender_key()] {
            _ = store::set_note(&key, None::<&()>);
        }
    }

    pub fn get_hook_sender(&self) -> Option<u32> {
        self.processes.borrow().hook_sender
    }

    pub fn set_hook_sender(&self, sender_pid: u32) {
        if self.processes.borrow_mut().hook_sender.replace(sender_pid) != Some(sender_pid) {
            _ = store::set_note(&self.get_sender_key(), Some(&(self.pane, self.pid, sender_pid)));
        }
    }

    pub fn set_presence(&self, Presence { is_busy, has_started, enter_count, .. }: Presence) {
        if self.is_busy.replace(is_busy) && !is_busy {
            self.has_finished_turn.set(true);
        }
        if self.enter_count.replace(enter_count) != enter_count {
            self.poll_interval.set(MIN_READ_INTERVAL);
        }
        self.has_started.set(has_started);
        self.change_notify.notify_one();
    }

    /// Returns whether the agent has ever announced a conversation id.
    pub fn has_announced_id(&self) -> bool {
        self.has_announced_id.get()
    }

    /// Switches to the conversation `id` or, if `id` is `None`, drops the previously announced one.
    pub fn set_announced_id(&self, id: Option<String>) {
        self.has_announced_id.update(|has_announced| has_announced || id.is_some());
        let previous_id = self.announced_id.replace(id.clone());
        let current_id = self.hints.borrow().conversation.clone();
        // A hook may have named the next conversation already.
        if id != previous_id && id != current_id && (id.is_some() || current_id == previous_id) {
            self.is_cleared.set(id.is_none());
            self.update_hints(|hints| *hints = Clues { conversation: id, ..Clues::default() });
        }
    }

    /// Returns a diagnostic if the conversation is unexpectedly unreadable.
    pub async fn diagnose(&self) -> Option<Diagnostic> {
        let transcripts = self.refresh_transcripts(RefreshScope::Watched).await;
        if let Some(read_error) = self.read_error.borrow().clone() {
            return Some(Diagnostic::new(A::KIND, Err(read_error)));
        }
        let missing_transcript = transcripts.first().filter(|main| !main.exists());
        // An agent may name its transcript long before the first turn creates it.
        if let Some(path) = missing_transcript.and_then(|main| main.path.as_ref())
            && self.has_finished_turn.get()
        {
            let message = format!("the transcript of pane {} does not exist: {path}", self.pane);
            return Some(Diagnostic::new(A::KIND, Err(message)));
        }
        if !transcripts.is_empty() || self.is_cleared.get() || !self.has_started.get() {
            return None;
        }
        let prefix = format!("the conversation in pane {} is unknown", self.pane);
        let hint = A::UNKNOWN_CONVERSATION_HINT;
        let processes = self.processes.borrow();
        let cause = if self.hints.borrow().conversation.is_some() {
            "the agent writes no transcript for the conversation"
        } else if !processes.is_local && processes.hook_sender.is_none() {
            "the agent is not a process of the pane, so replies come from the screen"
        } else if self.has_finished_turn.get() {
            return Some(Diagnostic::new(A::KIND, Err(format!("{prefix}: {hint}"))));
        } else {
            &format!("the agent has not run a turn yet, or {hint}")
        };
        Some(Diagnostic::new_unverified(A::KIND, format!("{prefix}: {cause}")))
    }

    /// Keeps the published [`ConversationInfo`] up to date. Never returns.
    pub async fn run_refresh_loop(&self) -> Result<()> {
        loop {
            let change = self.watch_for_change().await;
            // The agent may have its own configuration directory, which the grants now cover.
            let is_identified = self.get_hook_sender().is_some() || self.has_announced_id();
            if A::INSTALLS_ITSELF && !self.has_started.get() && !is_identified {
                _ = setup::auto_install_hooks::<A>().await;
            }
            let scope = if self.is_busy.get() { RefreshScope::Watched } else { RefreshScope::All };
            drop(self.refresh_transcripts(scope).await);
            clock::sleep(MIN_READ_INTERVAL).await;
            change.await;
        }
    }

    /// Returns a future that completes when new transcript data may be available.
    async fn watch_for_change(&self) -> impl Future<Output = ()> {
        let transcripts = self.refresh_transcripts(RefreshScope::Watched).await;
        let mut triggers = Vec::new();
        for (index, transcript) in transcripts.iter().enumerate() {
            if is_watched(index, transcripts.len())
                && let Some(file_change) = transcript.watch_file()
            {
                triggers.push(file_change.map(drop).boxed_local());
            }
        }
        triggers.push(self.change_notify.notified().boxed_local());
        if self.is_busy.get() {
            triggers.push(clock::sleep(DISCOVERY_INTERVAL).boxed_local());
        }
        let poll_interval = self.poll_interval.get();
        if poll_interval <= MAX_POLL_INTERVAL {
            self.poll_interval.set(poll_interval * 2);
            triggers.push(clock::sleep(poll_interval).boxed_local());
        }
        select_all(triggers).map(drop)
    }

    /// Returns the open transcripts of the outermost process that has any conversation open.
    async fn find_open_transcripts(&self) -> Option<Vec<String>> {
        let pids = self.processes.borrow_mut().refresh(A::KIND);
        for pid in pids {
            if let Some(paths) = A::find_open_transcripts(pid).await {
                // During a turn, a conversation with no transcript is a subagent that is starting.
                let is_starting_subagent = paths.is_empty() && self.is_busy.get();
                return if is_starting_subagent { None } else { Some(paths) };
            }
        }
        None
    }

    /// Updates the list of transcripts, reads those in `scope`, and publishes the result.
    async fn refresh_transcripts(&self, scope: RefreshScope) -> MutexGuard<'_, Transcripts<A>> {
        let mut transcripts = self.transcripts.lock().await;
        let open_paths = self.find_open_transcripts().await;
        if open_paths.as_ref().is_some_and(Vec::is_empty) {
            self.is_cleared.set(true);
            self.update_hints(|hints| *hints = Clues::default());
        }
        let hints = self.hints.borrow().clone();
        let paths = match open_paths {
            Some(paths) => paths,
            None => A::transcripts(self.pane, &hints).await,
        };
        self.is_cleared.update(|is_cleared| is_cleared && paths.is_empty());
        let is_obsolete = |transcript: &Transcript<_>| match paths.first() {
            Some(main) => transcript.path.as_ref() != Some(main),
            None => {
                transcript.path.is_some() && (self.is_cleared.get() || hints.conversation.is_some())
            }
        };
        if transcripts.first().is_some_and(is_obsolete) {
            transcripts.clear();
        }
        let known_paths = HashSet::<_>::from_iter(
            transcripts.iter().filter_map(|transcript| transcript.path.as_deref()),
        );
        let new_paths =
            Vec::from_iter(paths.into_iter().filter(|path| !known_paths.contains(&**path)));
        transcripts.extend(new_paths.into_iter().map(Transcript::new));
        let mut read_error = None;
        let count = transcripts.len();
        for (index, transcript) in transcripts.iter_mut().enumerate() {
            if scope == RefreshScope::Watched && transcript.exists() && !is_watched(index, count) {
                continue;
            }
            if let Err(error) = transcript.read_new_lines().await {
                read_error.get_or_insert(
                    self.format_read_error(transcript.path.as_deref().unwrap_or_default(), error),
                );
            }
        }
        let is_readable = read_error.is_none() || transcripts[0].exists();
        if transcripts.first().is_some_and(Transcript::exists) {
            diagnostics::record_observation(self.pane);
        }
        self.read_error.replace(read_error);
        self.publish_info(hints, if is_readable { &transcripts } else { &[] });
        transcripts
    }

    fn format_read_error(&self, path: &str, error: Error) -> String {
        let cause = match error.kind {
            ErrorKind::Denied => format!(
                "{path} is outside the agent's own directories, or `read-files` is not granted to \
                 `agent-{}`",
                A::KIND
            ),
            _ => error.message,
        };
        format!("cannot read the transcript of pane {}: {cause}", self.pane)
    }

    fn publish_info(&self, hints: Clues, transcripts: &[Transcript<A::Reader>]) {
        let main = transcripts.first();
        // After a reload, keep the previously published value until a hook sends new data.
        if main.is_none() && !self.is_cleared.get() && *self.restored_hints.borrow() == hints {
            return;
        }
        let summary = main.map(|main| &main.summary);
        let conversation = hints.conversation.or_else(|| summary?.conversation.clone());
        // An uploaded conversation is complete, so a missing id means that none exists.
        let is_complete = self.is_cleared.get() || main.is_some_and(|main| main.path.is_none());
        let info = ConversationInfo {
            pid: self.pid,
            is_cleared: is_complete && conversation.is_none(),
            conversation,
            transcript: main.and_then(|main| main.path.clone()),
            model: summary.and_then(|summary| summary.model.clone()).or(hints.model),
            context_used: summary.and_then(|summary| summary.context_used),
            context_max: hints.context_max.or_else(|| summary?.context_max),
            usage: sum_usage(transcripts, 0),
        };
        let published_info = &mut *self.published_info.borrow_mut();
        if published_info.as_ref().is_none_or(|(previous_info, _)| *previous_info != info) {
            let retention_guard =
                topics::retain(&format!("{CONVERSATION_TOPIC_PREFIX}{}", self.pane), &info);
            *published_info = retention_guard.ok().map(|retention_guard| (info, retention_guard));
        }
    }

    /// Waits until the main transcript records the end of the last finished turn, or until
    /// [`TRANSCRIPT_FLUSH_TIMEOUT`], and returns the transcripts.
    async fn wait_for_flush(&self) -> MutexGuard<'_, Transcripts<A>> {
        let deadline = clock::get_monotonic_time() + TRANSCRIPT_FLUSH_TIMEOUT;
        loop {
            let file_change =
                self.transcripts.lock().await.first().and_then(Transcript::watch_file);
            let transcripts = self.refresh_transcripts(RefreshScope::All).await;
            let is_idle = !self.is_busy.get();
            let awaited_turn = if is_idle { self.hints.borrow().finished.clone() } else { None };
            let is_lagging = transcripts.first().is_some_and(|main| {
                let lacks_awaited_turn =
                    awaited_turn.is_some() && main.summary.finished_turn != awaited_turn;
                let is_unfinished = main.summary.is_in_turn && self.has_finished_turn.get();
                lacks_awaited_turn || (is_unfinished && is_idle)
            });
            let remaining_time = match deadline.checked_sub(clock::get_monotonic_time()) {
                Some(remaining_time) if is_lagging => remaining_time,
                _ => {
                    self.update_hints(|hints| {
                        if hints.finished == awaited_turn {
                            hints.finished = None;
                        }
                    });
                    return transcripts;
                }
            };
            drop(transcripts);
            match file_change {
                Some(file_change) => _ = clock::timeout(remaining_time, file_change).await,
                None => clock::sleep(remaining_time.min(MIN_READ_INTERVAL)).await,
            }
        }
    }

    /// Returns the last reply and the usage since the Unix timestamp `since_ms`.
    pub async fn get_turn(&self, since_ms: u64) -> TurnSummary {
        let transcripts = self.wait_for_flush().await;
        let Some(main) = transcripts.first().filter(|main| main.exists()) else {
            return TurnSummary::default();
        };
        let reply = main
            .summary
            .messages
            .back()
            .filter(|last_message| last_message.timestamp_ms >= since_ms)
            .map(|last_message| &last_message.text);
        TurnSummary {
            is_recorded: true,
            reply: reply
                .map(|text| text[..text.floor_char_boundary(MAX_RESPONSE_TEXT_BYTES)].to_owned()),
            is_truncated: reply.is_some_and(|text| text.len() > MAX_RESPONSE_TEXT_BYTES),
            usage: sum_usage(&transcripts, since_ms),
        }
    }

    pub async fn list_messages(&self, offset: usize, count: usize) -> Result<MessagePage> {
        let transcripts = self.wait_for_flush().await;
        let Some(main) = transcripts.first().filter(|main| main.exists()) else {
            let message = match self.read_error.borrow().clone() {
                Some(read_error) => read_error,
                None => format!("the agent in pane {} has no transcript yet", self.pane),
            };
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        main.summary.get_message_page(offset, count).map_err(|mut message| {
            if let Some(path) = &main.path {
                message += &format!("; all are in {path}");
            }
            Error::new(ErrorKind::Limit, message)
        })
    }
}

fn sum_usage<R>(transcripts: &[Transcript<R>], since_ms: u64) -> TokenUsage {
    let mut usage = TokenUsage::default();
    // A subagent that was forked from the conversation has a copy of its requests.
    let is_copy = |id| transcripts[0].summary.requests.contains_key(id);
    for (index, transcript) in transcripts.iter().enumerate() {
        for (id, (request, tiers)) in &transcript.summary.requests {
            if request.at >= since_ms && (index == 0 || !is_copy(id)) {
                usage.add_request(&request.model, tiers, request.tokens, request.cost_usd);
            }
        }
    }
    usage
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tokens;
    use crate::adapter::{Ledger, Request};

    fn create_transcript(requests: &[(&str, u64, u64)]) -> Transcript<()> {
        let mut summary = Ledger::default();
        for &(id, timestamp_ms, input) in requests {
            let tokens = Tokens { input: Some(input), ..Tokens::default() };
            summary
                .spend(id, Request { at: timestamp_ms, model: "m".into(), tokens, cost_usd: None });
        }
        Transcript::from_summary(summary)
    }

    #[test]
    fn counts_each_request_once_since_timestamp() {
        let transcripts = [
            create_transcript(&[("old", 1, 1), ("shared", 5, 10), ("shared", 5, 20)]),
            create_transcript(&[("shared", 5, 20), ("subagent", 6, 300)]),
        ];
        assert_eq!(sum_usage(&transcripts, 0).sum_tokens().input, Some(321));
        assert_eq!(sum_usage(&transcripts, 5).sum_tokens().input, Some(320));
    }
}
