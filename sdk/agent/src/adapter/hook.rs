//! Handling of the payloads that an agent's hooks send to `witty agent-KIND`.

use std::rc::Rc;

use witty_sdk::serve::{self, Client};
use witty_sdk::{Caller, PaneId, Result, layout, log, task, topics};

use super::Adapter;
use super::registry::Conversations;
use crate::arguments_of;
use crate::protocol::{HOOK_EVENT_TOPIC, HookEvent};

const MAX_PAYLOAD_BYTES: usize = 64 << 20;

pub async fn serve_hooks<A: Adapter>(conversations: Rc<Conversations<A>>) -> Result<()> {
    loop {
        let client = serve::accept().await?;
        let conversations = conversations.clone();
        task::spawn(async move {
            if let Some(Err(error)) =
                client.run_while_connected(handle_hook(&client, &conversations)).await
            {
                log::warning(format!("cannot handle hook payload: {}", error.message));
            }
            // An agent acts on a hook's output and exit code, so always send no output and code 0.
            client.finish(&[], &[], 0);
        });
    }
}

async fn handle_hook<A: Adapter>(
    client: &Client,
    conversations: &Rc<Conversations<A>>,
) -> Result<()> {
    let sender = identify_sender(&client.get_caller(), conversations);
    let payload = client.receive_all(MAX_PAYLOAD_BYTES).await?;
    let Some(Sender { pane, root_pid: pid, sender_pid }) = sender else { return Ok(()) };
    let conversation = conversations.get_or_track(pane, pid);
    conversation.set_hook_sender(sender_pid);
    conversation.apply_uploaded_conversation(&payload).await?;
    match conversation.update_hints(|hints| A::hook(&payload, hints))? {
        Some(report) => topics::publish(
            HOOK_EVENT_TOPIC,
            HookEvent { pane, pid, report, arguments: A::parse_arguments(&payload) },
        ),
        None => Ok(()),
    }
}

/// The agent that ran a hook.
struct Sender {
    pane: PaneId,
    /// The pid that `agents` tracks, which may be that of a launcher or a wrapper script.
    root_pid: u32,
    /// The nearest ancestor of the hook that runs the agent's program.
    sender_pid: u32,
}

/// Identifies the agent that ran the hook `caller`. Returns `None` for a nested agent.
fn identify_sender<A: Adapter>(
    caller: &Caller,
    conversations: &Conversations<A>,
) -> Option<Sender> {
    let pane = layout::find_pane(caller, Some("self")).ok()?;
    let ancestry = layout::list_ancestors(caller).ok()?;
    let job = layout::job(pane).ok()?;
    let find_ancestor = |pid| ancestry.iter().position(|process| process.pid == pid);
    let is_agent = |process: &layout::Process| arguments_of(process, A::KIND).is_some();
    let known_conversation =
        conversations.get(pane).filter(|conversation| find_ancestor(conversation.pid).is_some());
    // The first hook may arrive before the presence message.
    let root_pid = match &known_conversation {
        Some(conversation) => conversation.pid,
        None => job.iter().find(|process| is_agent(process))?.pid,
    };
    let root_index = find_ancestor(root_pid)?;
    let sender_index = ancestry[..root_index].iter().position(is_agent).unwrap_or(root_index);
    let sender_pid = ancestry[sender_index].pid;

    // A wrapper script with the agent's name runs no hook itself, and leaves the real program in
    // the foreground job.
    let earlier_sender = known_conversation.and_then(|conversation| conversation.get_hook_sender());
    let is_same_agent = match earlier_sender.and_then(find_ancestor) {
        Some(earlier_index) => earlier_index <= sender_index,
        None => {
            root_index - sender_index < A::PROCESSES
                || job.iter().any(|process| process.pid == sender_pid)
        }
    };
    is_same_agent.then_some(Sender { pane, root_pid, sender_pid })
}
