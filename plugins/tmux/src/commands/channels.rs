//! `wait-for`: signals and locks.

use std::cell::RefCell;

use futures_channel::oneshot;
use witty_sdk::{Error, Result};

use crate::args::Args;
use crate::context::Context;
use crate::state;

struct Waiter {
    channel: String,
    is_lock_request: bool,
    wake_sender: oneshot::Sender<()>,
}

thread_local! {
    static WAITERS: RefCell<Vec<Waiter>> = const { RefCell::new(Vec::new()) };
}

pub async fn wait_for(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let channel = &args.positionals[0];
    if args.has_flag('S') {
        if !wake_waiters(channel, false, usize::MAX) {
            state::update_state(|state| state.signalled.insert(channel.clone()))?;
        }
        return Ok(());
    }
    if args.has_flag('U') {
        let was_locked = wake_waiters(channel, true, 1)
            || state::update_state(|state| state.locked.remove(channel))?;
        if !was_locked {
            return Err(Error::invalid(format!("channel {channel} not locked")));
        }
        return Ok(());
    }
    let is_lock_request = args.has_flag('L');
    let is_ready = state::update_state(|state| {
        if is_lock_request {
            state.locked.insert(channel.clone())
        } else {
            state.signalled.remove(channel)
        }
    })?;
    if !is_ready {
        context.release_held_panes();
        let (wake_sender, wake_receiver) = oneshot::channel();
        WAITERS.with_borrow_mut(|waiters| {
            waiters.push(Waiter { channel: channel.clone(), is_lock_request, wake_sender })
        });
        _ = wake_receiver.await;
    }
    Ok(())
}

/// Wakes up to `limit` waiters on `channel`, and returns whether there were any.
fn wake_waiters(channel: &str, is_lock_request: bool, limit: usize) -> bool {
    WAITERS.with_borrow_mut(|waiters| {
        waiters.retain(|waiter| !waiter.wake_sender.is_canceled());
        let matching_waiters = waiters.extract_if(.., |waiter| {
            waiter.channel == channel && waiter.is_lock_request == is_lock_request
        });
        matching_waiters.take(limit).filter_map(|waiter| waiter.wake_sender.send(()).ok()).count()
            > 0
    })
}

/// Wakes every waiter and resets all channels, as tmux does when its server exits.
pub fn clear_channels() -> Result<()> {
    WAITERS.take();
    state::update_state(|state| {
        state.signalled.clear();
        state.locked.clear();
    })
}
