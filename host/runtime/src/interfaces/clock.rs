//! The `clock` interface: wall-clock time, monotonic time and timers.

use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

use futures_util::FutureExt;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::wit::clock::Host;
use crate::instance::{InstanceState, PendingUnit};

static MONOTONIC_ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

impl Host for InstanceState {
    fn now(&mut self) -> Result<u64> {
        Ok(UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)
    }

    fn monotonic(&mut self) -> Result<u64> {
        Ok(MONOTONIC_ORIGIN.elapsed().as_micros() as u64)
    }

    fn timer(&mut self, milliseconds: u64) -> Result<Resource<PendingUnit>> {
        let sleep = tokio::time::sleep(Duration::from_millis(milliseconds));
        self.push_future(sleep.map(Ok))
    }
}
