//! The set of conversations that an adapter tracks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use witty_sdk::json::{self, Value};
use witty_sdk::{PaneId, Result, layout, store, task, topics};

use super::conversation::Conversation;
use super::{Adapter, diagnostics, setup};
use crate::protocol::{AdapterRequest, Diagnostic, PRESENCE_TOPIC_PREFIX, PresenceUpdate, Setup};

/// The conversation of each pane that runs this kind of agent.
pub struct Conversations<A: Adapter>(RefCell<BTreeMap<PaneId, Rc<Conversation<A>>>>);

impl<A: Adapter> Conversations<A> {
    /// Restores the conversations from the notes that a previous instance of the adapter stored.
    pub async fn restore() -> Result<Rc<Self>> {
        let conversations = Rc::new(Self(RefCell::default()));
        for (_, (pane, pid, hints)) in store::list_notes()? {
            conversations.get_or_track(pane, pid).restore_hints(hints);
        }
        for (_, (pane, pid, payload)) in store::list_notes::<(_, _, String)>()? {
            // A different adapter version may have stored a payload that this one cannot parse.
            _ = conversations
                .get_or_track(pane, pid)
                .apply_uploaded_conversation(payload.as_bytes())
                .await;
        }
        for (_, (pane, pid, sender)) in store::list_notes()? {
            conversations.get_or_track(pane, pid).set_hook_sender(sender);
        }
        Ok(conversations)
    }

    /// Returns the conversation that is tracked in `pane`.
    pub fn get(&self, pane: PaneId) -> Option<Rc<Conversation<A>>> {
        self.0.borrow().get(&pane).cloned()
    }

    /// Returns the conversation of process `pid`, which is tracked until that process exits.
    pub fn get_or_track(self: &Rc<Self>, pane: PaneId, pid: u32) -> Rc<Conversation<A>> {
        if let Some(existing_conversation) = self
            .0
            .borrow()
            .get(&pane)
            .filter(|existing_conversation| existing_conversation.pid == pid)
        {
            return existing_conversation.clone();
        }
        let conversation = Rc::new(Conversation::new(pane, pid));
        self.0.borrow_mut().insert(pane, conversation.clone());
        let conversations = self.clone();
        let tracked_conversation = conversation.clone();
        task::spawn(async move {
            _ = task::race(
                layout::wait_for_process_exit(pid),
                tracked_conversation.run_refresh_loop(),
            )
            .await;
            if conversations
                .0
                .borrow()
                .get(&pane)
                .is_some_and(|current_conversation| current_conversation.pid == pid)
            {
                conversations.0.borrow_mut().remove(&pane);
            }
            tracked_conversation.remove_notes();
            // `tracked_conversation` still extends the grants to the agent's own configuration
            // directory.
            conversations.remove_unused_hooks().await;
        });
        conversation
    }

    /// Removes the hooks that an earlier server, or witty 0.1.0, left installed.
    pub async fn remove_leftover_hooks(self: Rc<Self>) {
        if A::REMOVES_UNUSED_HOOKS && topics::wait_for_plugin_startup().await.is_ok() {
            // A presence message may be queued that `track_presence` has not received yet.
            let presences = topics::subscribe(&format!("{PRESENCE_TOPIC_PREFIX}{}.*", A::KIND));
            if presences.is_ok_and(|presences| presences.try_next().is_none()) {
                self.remove_unused_hooks().await;
            }
        }
    }

    async fn remove_unused_hooks(&self) {
        let is_unused =
            || self.0.borrow().values().all(|conversation| conversation.has_announced_id());
        setup::remove_unused_hooks::<A>(is_unused).await;
    }

    pub async fn track_presence(self: Rc<Self>) -> Result<()> {
        let presences = topics::subscribe(&format!("{PRESENCE_TOPIC_PREFIX}{}.*", A::KIND))?;
        loop {
            if let Ok(PresenceUpdate { presence, announced_id }) = presences.next().await.parse() {
                let conversation = self.get_or_track(presence.pane, presence.pid);
                conversation.set_presence(presence);
                if A::USES_ANNOUNCED_ID {
                    let had_announced_id = conversation.has_announced_id();
                    conversation.set_announced_id(announced_id);
                    if !had_announced_id && conversation.has_announced_id() {
                        self.remove_unused_hooks().await;
                    }
                }
            }
        }
    }

    pub async fn handle_request(self: Rc<Self>, request: AdapterRequest) -> Result<Value> {
        match request {
            AdapterRequest::Turn(presence, since_ms) => {
                let conversation = self.get_or_track(presence.pane, presence.pid);
                Ok(json::to_value(conversation.get_turn(since_ms).await)?)
            }
            AdapterRequest::Messages { presence, offset, count } => {
                let conversation = self.get_or_track(presence.pane, presence.pid);
                Ok(json::to_value(conversation.list_messages(offset, count).await?)?)
            }
            AdapterRequest::Setup(action) => Ok(json::to_value(self.run_setup(action).await?)?),
        }
    }

    async fn run_setup(&self, action: Setup) -> Result<Vec<Diagnostic>> {
        match action {
            Setup::Prepare => {
                setup::auto_install_hooks::<A>().await?;
                Ok(Vec::new())
            }
            Setup::Check => {
                let conversations: Vec<_> = self.0.borrow().values().cloned().collect();
                let mut pane_diagnostics = Vec::new();
                for conversation in conversations {
                    pane_diagnostics.extend(conversation.diagnose().await);
                }
                let results = setup::check_hooks::<A>().await;
                Ok(diagnostics::collect_diagnostics::<A>(results, pane_diagnostics))
            }
            Setup::Install | Setup::Uninstall => {
                setup::record_explicit_action::<A>(action).await?;
                let results = A::setup(action).await;
                Ok(results.into_iter().map(|result| Diagnostic::new(A::KIND, result)).collect())
            }
        }
    }
}
