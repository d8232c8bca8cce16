//! Advances the engine's epoch, which interrupts guest code. It ticks only while a guest runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK_INTERVAL: Duration = Duration::from_millis(50);

pub struct EpochTicker {
    running_count: Arc<AtomicUsize>,
    thread: Thread,
}

impl EpochTicker {
    pub fn spawn_thread(engine: Engine) -> std::io::Result<Self> {
        let running_count = Arc::new(AtomicUsize::new(0));
        let shared_count = running_count.clone();
        let ticker = thread::Builder::new().name("epoch".into()).spawn(move || {
            loop {
                if shared_count.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
                // Sleep even if the guest has returned, so that a burst of calls costs one wake-up.
                thread::sleep(TICK_INTERVAL);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { running_count, thread: ticker.thread().clone() })
    }

    /// Calls `call_guest`, and advances the epoch until it returns.
    pub fn run_with_ticks<T>(&self, call_guest: impl FnOnce() -> T) -> T {
        struct RunningGuard<'a>(&'a AtomicUsize);
        impl Drop for RunningGuard<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::SeqCst);
            }
        }
        self.running_count.fetch_add(1, Ordering::SeqCst);
        let _guard = RunningGuard(&self.running_count);
        self.thread.unpark();
        call_guest()
    }
}
