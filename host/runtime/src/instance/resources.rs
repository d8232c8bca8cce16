//! The resource table of an instance, and the reservations for its resources' host memory.

use std::pin::Pin;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use wasmtime::component::Resource;
use wasmtime::{Result, format_err};
use witty_mux::{MemoryMeter, Subscription};

use super::InstanceState;
use crate::error::{ApiError, ErrorKind};
use crate::memory::{MemoryLimitError, MemoryReservation};
use crate::scheduler::{Mailbox, StreamQuota};

/// The capacity of the resource table: several handles each for thousands of waiting clients.
pub const MAX_HANDLES: usize = 65_536;
/// The overhead that is added to a reservation for a task or a handle.
const TASK_OVERHEAD_BYTES: usize = 4 << 10;
/// The overhead that is added to a reservation for stored data without its own task or handle.
const ITEM_OVERHEAD_BYTES: usize = 256;
/// The fixed host memory of a subscription. Its backlog is metered separately.
const SUBSCRIPTION_COST_BYTES: usize = 512 << 10;

/// A future that a plugin polls. Dropping it cancels the future.
pub struct Pending<T>(Option<Pin<Box<dyn Future<Output = T> + Send>>>);

/// A pending operation that returns no value.
pub type PendingUnit = Pending<Result<(), ApiError>>;

impl<T> Pending<T> {
    pub fn new(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(future)))
    }

    /// Returns the result once. While it is pending, a wake-up delivers `token` to `mailbox`.
    pub fn poll(&mut self, mailbox: &Arc<Mailbox>, token: u32) -> Option<T> {
        let future = self.0.as_mut()?;
        let result = mailbox.poll(token, |context| future.as_mut().poll(context))?;
        self.0 = None;
        Some(result)
    }
}

/// A subscription owned by a plugin.
pub struct SubscriptionHandle<T> {
    subscription: Subscription<T>,
    quota: StreamQuota,
    _reservation: MemoryReservation,
}

/// Runs `operation` on a worker thread, which holds `reservation` even if the future is dropped.
pub fn spawn_blocking_operation<T: Send + 'static>(
    reservation: MemoryReservation,
    operation: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> impl Future<Output = Result<T, ApiError>> {
    tokio::task::spawn_blocking(move || (operation(), reservation)).map(|join_result| {
        match join_result {
            Ok((result, _)) => result,
            Err(panic) => Err(ApiError { kind: ErrorKind::Failed, message: panic.to_string() }),
        }
    })
}

impl InstanceState {
    /// Adds `value` to the resource table, and returns its handle.
    pub fn push_resource<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>> {
        self.table
            .push(value)
            .map_err(|_| format_err!("the plugin exceeded the limit of {MAX_HANDLES} handles"))
    }

    /// Removes `handle` from the resource table, and drops its value.
    pub fn delete_resource<T: 'static>(&mut self, handle: Resource<T>) -> Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }

    /// Reserves `bytes` of host memory. The plugin's memory limit applies to these reservations
    /// separately from its linear memory.
    pub fn reserve_memory(&self, bytes: usize) -> Result<MemoryReservation> {
        let limit = self.plugin.spec.limits.memory_bytes;
        Ok(MemoryReservation::try_new(&self.reserved_bytes, bytes + TASK_OVERHEAD_BYTES, limit)
            .ok_or(MemoryLimitError(limit))?)
    }

    /// Reserves `bytes` for an infallible host function. Traps only at twice the limit, so that a
    /// plugin whose new requests are rejected can still complete the requests in progress.
    pub fn reserve_memory_or_trap(&self, bytes: usize) -> Result<MemoryReservation> {
        let limit = self.plugin.spec.limits.memory_bytes;
        let reservation = MemoryReservation::try_new(
            &self.reserved_bytes,
            bytes + ITEM_OVERHEAD_BYTES,
            2 * limit,
        );
        Ok(reservation.ok_or(MemoryLimitError(limit))?)
    }

    /// Returns a meter for a backlog or cache that grows between calls. The meter returns `false`
    /// above three quarters of the limit, which leaves the remainder for the plugin's requests.
    pub fn create_meter(&self) -> MemoryMeter {
        let mut reservation = MemoryReservation::new(&self.reserved_bytes);
        let threshold = self.plugin.spec.limits.memory_bytes / 4 * 3;
        Box::new(move |bytes| reservation.resize(bytes) <= threshold)
    }

    pub fn push_future<T: 'static>(
        &mut self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> Result<Resource<Pending<T>>> {
        self.push_resource(Pending::new(future))
    }

    pub fn poll_pending<T: 'static>(
        &mut self,
        handle: &Resource<Pending<T>>,
        token: u32,
    ) -> Result<Option<T>> {
        Ok(self.table.get_mut(handle)?.poll(&self.plugin.mailbox, token))
    }

    /// Returns a future that sends `item` when the channel has capacity, and reserves `bytes` until
    /// then. The future fails with `closed_message` if the receiver is dropped.
    pub fn push_send_future<T: Send + 'static>(
        &mut self,
        sender: mpsc::Sender<T>,
        bytes: usize,
        item: T,
        closed_message: &'static str,
    ) -> Result<Resource<PendingUnit>> {
        let send_future = async move {
            sender
                .send(item)
                .await
                .map_err(|_| ApiError { kind: ErrorKind::Ended, message: closed_message.into() })
        };
        self.push_future(self.reserve_memory_or_trap(bytes)?.hold_during(send_future))
    }

    /// Returns a future that succeeds when the channel's receiver is dropped.
    pub fn push_closed_future<T: Send + 'static>(
        &mut self,
        sender: mpsc::Sender<T>,
    ) -> Result<Resource<PendingUnit>> {
        self.push_future(async move { sender.closed().map(Ok).await })
    }

    pub fn push_subscription<T: Send + Sync + 'static>(
        &mut self,
        subscription: Subscription<T>,
    ) -> Result<Resource<SubscriptionHandle<T>>> {
        subscription.set_meter(self.create_meter());
        self.push_resource(SubscriptionHandle {
            subscription,
            quota: StreamQuota::default(),
            _reservation: self.reserve_memory(SUBSCRIPTION_COST_BYTES)?,
        })
    }

    /// Returns the next item if one is ready, without registering a waker.
    pub fn try_receive_subscription<T: 'static, U>(
        &self,
        handle: &Resource<SubscriptionHandle<T>>,
        convert_item: impl FnOnce(&T, u64) -> U,
    ) -> Result<Option<U>> {
        let received_item = self.table.get(handle)?.subscription.try_receive();
        Ok(received_item.map(|(item, missed_count)| convert_item(&item, missed_count)))
    }

    /// Polls for the next item, and passes it to `convert_item` with the number of missed items.
    pub fn poll_subscription<T: 'static, U>(
        &mut self,
        handle: &Resource<SubscriptionHandle<T>>,
        token: u32,
        convert_item: impl FnOnce(&T, u64) -> U,
    ) -> Result<Option<U>> {
        let SubscriptionHandle { subscription, quota, .. } = self.table.get_mut(handle)?;
        let mailbox = &self.plugin.mailbox;
        let received_item =
            mailbox.poll_stream(token, quota, |_| 0, |context| subscription.poll_receive(context));
        Ok(received_item.map(|(item, missed_count)| convert_item(&item, missed_count)))
    }
}
