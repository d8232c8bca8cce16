//! One version of one plugin, from its load until it is replaced or removed.

pub mod call;
pub mod log;
mod spec;
#[cfg(test)]
pub mod testing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::sync::watch;
use witty_package::{Capabilities, Capability, Manifest};
use witty_protocol::PluginState;

use self::call::Call;
use self::log::PluginLog;
pub use self::spec::{Limits, LoadDecision, PluginSpec};
use crate::client::Client;
use crate::error::{ApiError, ErrorKind};
use crate::memory::MemoryReservation;
use crate::scheduler::{MAX_QUEUED_REQUESTS, Mailbox, QueueError, RequestQueue};

/// The memory reserved per call in addition to its arguments. At the default memory limit, this
/// keeps a plugin's calls well below `MAX_HANDLES`.
const CALL_COST_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct PluginStatus {
    pub state: PluginState,
    /// The reason that the plugin is not running, or its most recent failure.
    pub reason: Option<String>,
}

/// A loaded plugin. Its queues and log outlive each instance, so they survive a restart.
pub struct Plugin {
    pub spec: PluginSpec,
    pub status: watch::Sender<PluginStatus>,
    pub mailbox: Arc<Mailbox>,
    pub calls: RequestQueue<Call>,
    pub clients: RequestQueue<Client>,
    pub log: Arc<PluginLog>,
    /// The memory reserved for unfinished calls.
    call_bytes: Arc<AtomicUsize>,
    has_started: AtomicBool,
}

impl Plugin {
    pub fn new(spec: PluginSpec, log: Arc<PluginLog>) -> Arc<Self> {
        let status =
            watch::Sender::new(PluginStatus { state: PluginState::Starting, reason: None });
        let plugin = Self {
            spec,
            status,
            mailbox: Arc::default(),
            calls: RequestQueue::default(),
            clients: RequestQueue::default(),
            log,
            call_bytes: Arc::default(),
            has_started: false.into(),
        };
        if let LoadDecision::Denied(state, reason) = &plugin.spec.load_decision {
            plugin.stop_permanently(*state, reason.clone());
        }
        Arc::new(plugin)
    }

    pub fn name(&self) -> &str {
        self.spec.name()
    }

    pub fn manifest(&self) -> &Manifest {
        &self.spec.package.manifest
    }

    pub fn get_state(&self) -> PluginState {
        self.status.borrow().state
    }

    /// Returns whether any instance has completed its startup.
    pub fn has_started(&self) -> bool {
        self.has_started.load(Ordering::SeqCst)
    }

    /// Records that an instance has completed its startup. Returns `true` the first time.
    pub fn mark_started(&self) -> bool {
        !self.has_started.swap(true, Ordering::SeqCst)
    }

    /// Returns whether the plugin has not been stopped permanently.
    pub fn is_alive(&self) -> bool {
        !self.mailbox.is_closed()
    }

    /// Returns the granted capabilities, or `None` if the plugin may not run.
    pub fn get_grants(&self) -> Option<&Capabilities> {
        match &self.spec.load_decision {
            LoadDecision::Allowed(granted_capabilities) => Some(granted_capabilities),
            LoadDecision::Denied(..) => None,
        }
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.get_grants()
            .is_some_and(|granted_capabilities| granted_capabilities.contains(capability))
    }

    /// Returns whether the plugin's grant of the scoped `capability` covers `name`.
    pub fn has_capability_for(&self, capability: Capability, name: &str) -> bool {
        self.get_grants()
            .is_some_and(|granted_capabilities| granted_capabilities.covers(capability, name))
    }

    /// Sets the plugin's `state`. If `reason` is `None`, keeps the previous reason.
    pub fn set_status(&self, state: PluginState, reason: Option<String>) {
        // The status from `stop_permanently` is final; ignore an update from the plugin's thread.
        self.status.send_if_modified(|status| {
            let is_open = !self.mailbox.is_closed();
            if is_open {
                *status = PluginStatus { state, reason: reason.or(status.reason.take()) };
            }
            is_open
        });
    }

    /// Stops the plugin permanently, and fails its queued requests.
    pub fn stop_permanently(&self, state: PluginState, reason: String) {
        self.status.send_modify(|status| {
            *status = PluginStatus { state, reason: Some(reason) };
            self.mailbox.close();
        });
        self.calls.close();
        self.clients.close();
        self.fail_queued_requests();
    }

    /// Fails the requests that the plugin has not dequeued.
    pub fn fail_queued_requests(&self) {
        drop(self.calls.drain());
        for client in self.clients.drain() {
            client.send_error(self.create_unavailable_error().message);
        }
    }

    /// Waits until the plugin has left the `Starting` state.
    pub async fn wait_for_startup(&self) {
        // This cannot fail, because `self` owns the sender.
        _ = self.status.subscribe().wait_for(|status| status.state != PluginState::Starting).await;
    }

    /// Returns the error for a request that the plugin dropped or cannot receive.
    pub fn create_unavailable_error(&self) -> ApiError {
        let name = self.name();
        let PluginStatus { state, reason } = self.status.borrow().clone();
        let message = match (state, reason) {
            (PluginState::Starting | PluginState::Running, _) | (_, None) => {
                format!("the plugin `{name}` dropped the request without responding")
            }
            (PluginState::Restarting | PluginState::Replaced, Some(reason)) => {
                format!("the plugin `{name}` was stopped: {reason}")
            }
            (_, Some(reason)) => format!("the plugin `{name}` is not running: {reason}"),
        };
        ApiError { kind: ErrorKind::Ended, message }
    }

    /// Reserves memory for a call, so that callers cannot exhaust the plugin's memory. Calls may
    /// use half of the limit. Calls with `argument_bytes` above `CALL_COST_BYTES` may use only a
    /// quarter, which leaves capacity for smaller calls.
    pub fn reserve_call(&self, argument_bytes: usize) -> Result<MemoryReservation, ApiError> {
        let divisor = if argument_bytes > CALL_COST_BYTES { 4 } else { 2 };
        let limit = self.spec.limits.memory_bytes / divisor;
        let byte_count = argument_bytes + CALL_COST_BYTES;
        MemoryReservation::try_new(&self.call_bytes, byte_count, limit).ok_or_else(|| {
            let message = format!(
                "unfinished calls to the plugin `{}` would exceed {} MB of its memory limit; try \
                 again when some have finished",
                self.name(),
                limit >> 20
            );
            ApiError { kind: ErrorKind::Limit, message }
        })
    }

    /// Returns the error for a request that one of the plugin's queues rejected.
    pub fn create_queue_error(&self, error: &QueueError) -> ApiError {
        match error {
            QueueError::Closed => self.create_unavailable_error(),
            QueueError::Full => ApiError {
                kind: ErrorKind::Limit,
                message: format!(
                    "request queue full: {MAX_QUEUED_REQUESTS} requests are waiting for the plugin \
                     `{}`",
                    self.name()
                ),
            },
        }
    }
}
