//! A broadcast channel with a bounded queue per subscriber. A slow subscriber never blocks the
//! sender.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use crate::meter::MemoryMeter;

/// The limits on a subscriber's backlog, in items and in bytes. The oldest items are dropped first.
const MAX_ITEMS: usize = 16_384;
const MAX_BYTES: usize = 16 << 20;

/// The sending half of a broadcast channel.
pub struct Broadcast<T> {
    queues: Mutex<Vec<Weak<SubscriberQueue<T>>>>,
}

/// A receiving half of a [`Broadcast`].
pub struct Subscription<T>(Arc<SubscriberQueue<T>>);

struct SubscriberQueue<T> {
    filter: Box<dyn Fn(&T) -> bool + Send + Sync>,
    backlog: Mutex<Backlog<T>>,
}

struct Backlog<T> {
    items: VecDeque<(Arc<T>, usize)>,
    byte_count: usize,
    dropped_count: u64,
    waker: Option<Waker>,
    meter: Option<MemoryMeter>,
}

impl<T> Default for Broadcast<T> {
    fn default() -> Self {
        Self { queues: Mutex::default() }
    }
}

impl<T> Broadcast<T> {
    /// Returns a subscription to the future items that `filter` accepts.
    pub fn subscribe(
        &self,
        filter: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Subscription<T> {
        self.subscribe_with_items(Vec::new(), filter)
    }

    /// Returns a subscription like [`Broadcast::subscribe`] whose backlog starts with
    /// `initial_items`.
    pub fn subscribe_with_items(
        &self,
        initial_items: Vec<Arc<T>>,
        filter: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Subscription<T> {
        let items = initial_items.into_iter().map(|item| (item, 0)).collect();
        let backlog = Mutex::new(Backlog {
            items,
            byte_count: 0,
            dropped_count: 0,
            waker: None,
            meter: None,
        });
        let queue = Arc::new(SubscriberQueue { filter: Box::new(filter), backlog });
        let mut queues = self.queues.lock();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Subscription(queue)
    }

    /// Increments each subscriber's dropped count, which it receives with its next item.
    pub fn record_loss(&self) {
        for queue in self.queues.lock().iter().filter_map(Weak::upgrade) {
            queue.backlog.lock().dropped_count += 1;
        }
    }

    /// Sends `item`, which counts as `byte_count` bytes in each backlog.
    pub fn send(&self, item: impl Into<Arc<T>>, byte_count: usize) {
        let item = item.into();
        for queue in self.queues.lock().iter().filter_map(Weak::upgrade) {
            if !(queue.filter)(&item) {
                continue;
            }
            let backlog = &mut *queue.backlog.lock();
            while (backlog.items.len() >= MAX_ITEMS || backlog.byte_count + byte_count > MAX_BYTES)
                && backlog.pop().is_some()
            {
                backlog.dropped_count += 1;
            }
            backlog.items.push_back((item.clone(), byte_count));
            backlog.byte_count += byte_count;
            while !backlog.report_size() && backlog.items.len() > 1 {
                backlog.pop();
                backlog.dropped_count += 1;
            }
            if let Some(waker) = backlog.waker.take() {
                waker.wake();
            }
        }
    }
}

impl<T> Subscription<T> {
    /// Reports the backlog's size to `meter`. While `meter` returns `false`, old items are dropped.
    pub fn set_meter(&self, meter: MemoryMeter) {
        self.0.backlog.lock().meter = Some(meter);
    }

    /// Polls for the next item and the number of items that were dropped directly before it.
    pub fn poll_receive(&self, context: &mut Context) -> Poll<(Arc<T>, u64)> {
        let mut backlog = self.0.backlog.lock();
        let Some(item) = backlog.pop() else {
            backlog.waker = Some(context.waker().clone());
            return Poll::Pending;
        };
        Poll::Ready((item, std::mem::take(&mut backlog.dropped_count)))
    }

    /// Returns the same as [`Subscription::poll_receive`], but registers no waker.
    pub fn try_receive(&self) -> Option<(Arc<T>, u64)> {
        let mut backlog = self.0.backlog.lock();
        Some((backlog.pop()?, std::mem::take(&mut backlog.dropped_count)))
    }
}

impl<T> Backlog<T> {
    fn pop(&mut self) -> Option<Arc<T>> {
        let (item, byte_count) = self.items.pop_front()?;
        self.byte_count -= byte_count;
        self.report_size();
        Some(item)
    }

    /// Returns `false` if the backlog's size exceeds the meter's limit.
    fn report_size(&mut self) -> bool {
        let size =
            self.byte_count + self.items.len() * (size_of::<T>() + size_of::<(Arc<T>, usize)>());
        self.meter.as_mut().is_none_or(|meter| meter(size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_dropped_count_when_backlog_overflows() {
        let broadcast = Broadcast::<usize>::default();
        let even_numbers = broadcast.subscribe(|number: &usize| number.is_multiple_of(2));
        (0..2 * (MAX_ITEMS + 3)).for_each(|number| broadcast.send(number, 0));
        let receive_next = || even_numbers.poll_receive(&mut Context::from_waker(Waker::noop()));
        assert_eq!(
            [receive_next(), receive_next()],
            [Poll::Ready((6.into(), 3)), Poll::Ready((8.into(), 0))]
        );
    }
}
