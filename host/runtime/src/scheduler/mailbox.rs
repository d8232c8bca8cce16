//! Delivers wake-ups and deadline expiries to a plugin's thread.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::deadline::ReplyDeadline;
use super::request_queue::{Dequeued, RequestQueue};

/// The number of bytes that one stream can yield per round, before other work is scheduled.
const STREAM_BYTES_PER_ROUND: usize = 64 << 10;
/// The minimum size that a stream item counts against the quota.
const MIN_ITEM_BYTES: usize = 512;

/// The pending wake-up tokens of a plugin. The set is bounded by one token per handle.
#[derive(Default)]
pub struct Mailbox {
    state: Mutex<MailboxState>,
    condvar: Condvar,
    /// The number of wake-ups so far.
    round: AtomicU64,
}

#[derive(Default)]
struct MailboxState {
    tokens: BTreeSet<u32>,
    is_closed: bool,
    /// The thread that runs the plugin.
    plugin_thread: Option<ThreadId>,
    /// True if a pending token came from `plugin_thread`.
    is_self_woken: bool,
    /// The reply deadlines, earliest first.
    deadlines: VecDeque<Weak<ReplyDeadline>>,
}

/// The number of bytes that one stream has yielded in `round`.
#[derive(Default)]
pub struct StreamQuota {
    round: u64,
    byte_count: usize,
}

/// The reason that a plugin's thread woke up.
pub enum MailboxEvent {
    Tokens {
        tokens: Vec<u32>,
        /// True if the plugin caused at least one of the tokens itself.
        is_self_woken: bool,
    },
    /// The plugin missed this deadline.
    DeadlineExpired(Arc<ReplyDeadline>),
    Closed,
}

impl Mailbox {
    /// Calls `poll` with a waker that delivers `token` to this mailbox.
    pub fn poll<T>(
        self: &Arc<Self>,
        token: u32,
        poll: impl FnOnce(&mut Context) -> Poll<T>,
    ) -> Option<T> {
        let waker = Waker::from(Arc::new(TokenWaker { mailbox: self.clone(), token }));
        match poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => Some(value),
            Poll::Pending => None,
        }
    }

    /// Polls a stream that may always be ready. Once `quota` is exhausted, returns `None` until the
    /// next round, so that the stream neither delays other callers nor exceeds the time limit.
    pub fn poll_stream<T>(
        self: &Arc<Self>,
        token: u32,
        quota: &mut StreamQuota,
        count_bytes: impl FnOnce(&T) -> usize,
        poll: impl FnOnce(&mut Context) -> Poll<T>,
    ) -> Option<T> {
        let round = self.round.load(Ordering::Relaxed);
        if quota.round != round {
            *quota = StreamQuota { round, byte_count: 0 };
        }
        if quota.byte_count >= STREAM_BYTES_PER_ROUND {
            self.defer_token(token);
            return None;
        }
        let item = self.poll(token, poll)?;
        quota.byte_count += count_bytes(&item).max(MIN_ITEM_BYTES);
        Some(item)
    }

    /// Takes the next request whose client has not been served in this round.
    pub fn poll_queue<T>(self: &Arc<Self>, token: u32, queue: &RequestQueue<T>) -> Option<T> {
        let round = self.round.load(Ordering::Relaxed);
        match self.poll(token, |context| queue.poll(round, context))? {
            Dequeued::Request(request) => Some(request),
            Dequeued::RoundOver => {
                self.defer_token(token);
                None
            }
        }
    }

    /// Delivers `token` in the next round, without setting `is_self_woken`.
    fn defer_token(&self, token: u32) {
        self.state.lock().tokens.insert(token);
    }

    /// Blocks until a token arrives, a deadline is `reply_timeout` old, or the mailbox closes.
    pub fn receive_event(&self, reply_timeout: Duration) -> MailboxEvent {
        let mut state = self.state.lock();
        state.plugin_thread = Some(std::thread::current().id());
        loop {
            while state.deadlines.pop_front_if(|deadline| deadline.strong_count() == 0).is_some() {}
            if state.is_closed {
                return MailboxEvent::Closed;
            }
            let earliest_deadline = state.deadlines.front().and_then(Weak::upgrade);
            let expiry_time =
                earliest_deadline.as_ref().map(|deadline| deadline.start_time() + reply_timeout);
            if let Some(deadline) = earliest_deadline
                && expiry_time <= Some(Instant::now())
            {
                state.deadlines.pop_front();
                return MailboxEvent::DeadlineExpired(deadline);
            }
            if !state.tokens.is_empty() {
                self.round.fetch_add(1, Ordering::Relaxed);
                return MailboxEvent::Tokens {
                    tokens: std::mem::take(&mut state.tokens).into_iter().collect(),
                    is_self_woken: std::mem::take(&mut state.is_self_woken),
                };
            }
            match expiry_time {
                Some(expiry_time) => {
                    self.condvar.wait_until(&mut state, expiry_time);
                }
                None => self.condvar.wait(&mut state),
            }
        }
    }

    /// Enforces `deadline` until the result is dropped.
    pub fn add_deadline(&self, deadline: ReplyDeadline) -> Arc<ReplyDeadline> {
        let deadline = Arc::new(deadline);
        self.state.lock().deadlines.push_back(Arc::downgrade(&deadline));
        self.condvar.notify_one();
        deadline
    }

    /// Resets every pending deadline. Called once the instance has started and can reply.
    pub fn restart_deadlines(&self) {
        let deadlines =
            Vec::from_iter(self.state.lock().deadlines.iter().filter_map(Weak::upgrade));
        for deadline in deadlines {
            deadline.reset_start_time();
        }
    }

    /// Blocks for `delay`, or until the mailbox is closed.
    pub fn wait_backoff(&self, delay: Duration) {
        self.condvar.wait_while_for(&mut self.state.lock(), |state| !state.is_closed, delay);
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.condvar.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }
}

struct TokenWaker {
    mailbox: Arc<Mailbox>,
    token: u32,
}

impl Wake for TokenWaker {
    fn wake(self: Arc<Self>) {
        let mut state = self.mailbox.state.lock();
        state.tokens.insert(self.token);
        state.is_self_woken |= state.plugin_thread == Some(std::thread::current().id());
        self.mailbox.condvar.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defers_stream_over_quota_to_next_round() {
        let mailbox = Arc::new(Mailbox::default());
        let mut quota = StreamQuota::default();
        let mut poll_item =
            || mailbox.poll_stream(7, &mut quota, |_| STREAM_BYTES_PER_ROUND, |_| Poll::Ready('a'));
        assert_eq!([poll_item(), poll_item()], [Some('a'), None]);
        let event = mailbox.receive_event(Duration::MAX);
        assert!(
            matches!(event, MailboxEvent::Tokens { tokens, is_self_woken: false } if tokens == [7])
        );
        assert_eq!(poll_item(), Some('a'));
    }

    #[test]
    fn skips_dropped_deadline() {
        let mailbox = Mailbox::default();
        let add_deadline = |name: &str| mailbox.add_deadline(ReplyDeadline::new(name.into(), drop));
        drop(add_deadline("answered"));
        let _unanswered_deadline = add_deadline("unanswered");
        let MailboxEvent::DeadlineExpired(deadline) = mailbox.receive_event(Duration::ZERO) else {
            panic!("expected an expired deadline");
        };
        assert_eq!(deadline.request, "unanswered");
    }
}
