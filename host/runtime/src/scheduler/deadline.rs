//! The deadline by which a plugin must dequeue or answer one request.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

/// A reply deadline. Dropping it cancels the timeout.
pub struct ReplyDeadline {
    /// A description of the request, for the error message.
    pub request: String,
    /// The time from which the reply timeout is measured.
    start_time: Mutex<Instant>,
    is_expired: AtomicBool,
    fail_request: Box<dyn Fn(String) + Send + Sync>,
}

impl ReplyDeadline {
    /// Creates a deadline. On expiry, `fail_request` receives the error message for the requester.
    pub fn new(request: String, fail_request: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self {
            request,
            start_time: Mutex::new(Instant::now()),
            is_expired: AtomicBool::new(false),
            fail_request: Box::new(fail_request),
        }
    }

    pub fn start_time(&self) -> Instant {
        *self.start_time.lock()
    }

    pub fn reset_start_time(&self) {
        *self.start_time.lock() = Instant::now();
    }

    /// Fails the request with `message`. If the request is still queued, the plugin never gets it.
    pub fn expire_request(&self, message: String) {
        self.is_expired.store(true, Ordering::Relaxed);
        (self.fail_request)(message);
    }

    pub fn is_expired(&self) -> bool {
        self.is_expired.load(Ordering::Relaxed)
    }
}
