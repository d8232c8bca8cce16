//! A plugin's queue of pending requests, scheduled round-robin between clients.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use parking_lot::Mutex;

/// The maximum number of queued requests per client and plugin.
pub const MAX_QUEUED_REQUESTS: usize = 4096;

/// Identifies a connection, or a named client that a plugin multiplexes over one. The default value
/// identifies the server.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ClientId(u64);

impl ClientId {
    pub fn allocate() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self(NEXT_ID.fetch_add(1, Ordering::Relaxed))
    }

    /// Returns the id of the client `name` that is multiplexed over the connection `self`.
    pub fn with_name(self, name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, name).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// The reason that a request was not queued.
#[derive(Debug, PartialEq)]
pub enum QueueError {
    Closed,
    Full,
}

/// A round-robin queue. Its requests survive a restart of the plugin instance.
pub struct RequestQueue<T>(Mutex<QueueState<T>>);

struct QueueState<T> {
    /// The clients that have queued requests, with the most recently served client last.
    clients: VecDeque<ClientQueue<T>>,
    waker: Option<Waker>,
    last_dequeue_time: Option<Instant>,
    is_closed: bool,
}

struct ClientQueue<T> {
    id: ClientId,
    requests: VecDeque<T>,
    /// The round in which the client was last served.
    last_round: Option<u64>,
}

/// The result of [`RequestQueue::poll`].
#[derive(Debug, PartialEq)]
pub enum Dequeued<T> {
    Request(T),
    /// Requests are waiting, but each of their clients has been served in this round.
    RoundOver,
}

impl<T> Default for RequestQueue<T> {
    fn default() -> Self {
        let state = QueueState {
            clients: VecDeque::new(),
            waker: None,
            last_dequeue_time: None,
            is_closed: false,
        };
        Self(Mutex::new(state))
    }
}

impl<T> RequestQueue<T> {
    pub fn push(&self, id: ClientId, request: T) -> Result<(), QueueError> {
        let mut state = self.0.lock();
        if state.is_closed {
            return Err(QueueError::Closed);
        }
        match state.clients.iter_mut().find(|client| client.id == id) {
            Some(client) if client.requests.len() >= MAX_QUEUED_REQUESTS => {
                return Err(QueueError::Full);
            }
            Some(client) => client.requests.push_back(request),
            None => {
                let client = ClientQueue { id, requests: [request].into(), last_round: None };
                state.clients.push_back(client);
            }
        }
        if let Some(waker) = state.waker.take() {
            waker.wake();
        }
        Ok(())
    }

    /// Takes the oldest request of the next client that has not been served in `round`.
    pub fn poll(&self, round: u64, context: &mut Context) -> Poll<Dequeued<T>> {
        let mut state = self.0.lock();
        if state.clients.is_empty() {
            state.waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        let index = state.clients.iter().position(|client| client.last_round != Some(round));
        let Some(mut client) = index.and_then(|index| state.clients.remove(index)) else {
            return Poll::Ready(Dequeued::RoundOver);
        };
        let request = client.requests.pop_front().expect("a client with no requests is removed");
        if !client.requests.is_empty() {
            state.clients.push_back(ClientQueue { last_round: Some(round), ..client });
        }
        state.last_dequeue_time = Some(Instant::now());
        Poll::Ready(Dequeued::Request(request))
    }

    /// Returns whether the plugin has dequeued any request at or after `start_time`.
    pub fn has_dequeued_since(&self, start_time: Instant) -> bool {
        self.0
            .lock()
            .last_dequeue_time
            .is_some_and(|last_dequeue_time| last_dequeue_time >= start_time)
    }

    /// Rejects all later requests.
    pub fn close(&self) {
        self.0.lock().is_closed = true;
    }

    /// Removes and returns all queued requests.
    pub fn drain(&self) -> Vec<T> {
        self.0.lock().clients.drain(..).flat_map(|client| client.requests).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_round(queue: &RequestQueue<char>, round: u64) -> String {
        let mut context = Context::from_waker(Waker::noop());
        let take_request = || match queue.poll(round, &mut context) {
            Poll::Ready(Dequeued::Request(request)) => Some(request),
            _ => None,
        };
        std::iter::from_fn(take_request).collect()
    }

    #[test]
    fn serves_each_client_once_per_round() {
        let queue = RequestQueue::default();
        for (id, requests) in [(1, "abc"), (2, "X"), (3, "12")] {
            requests.chars().for_each(|request| queue.push(ClientId(id), request).unwrap());
        }
        assert_eq!([0, 1, 2, 3].map(|round| take_round(&queue, round)), ["aX1", "b2", "c", ""]);
    }

    #[test]
    fn limits_each_client_separately() {
        let queue = RequestQueue::default();
        (0..MAX_QUEUED_REQUESTS).for_each(|_| queue.push(ClientId(1), 'a').unwrap());
        assert_eq!(queue.push(ClientId(1), 'a'), Err(QueueError::Full));
        assert_eq!(queue.push(ClientId(2), 'b'), Ok(()));
    }
}
