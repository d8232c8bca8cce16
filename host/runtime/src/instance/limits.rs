//! Enforces an instance's limits on CPU time, linear memory and table size. A violation traps.

use wasmtime::{ResourceLimiter, Result, UpdateDeadline, bail};

use super::InstanceState;

const MAX_TABLE_ELEMENTS: usize = 1 << 20;

impl InstanceState {
    /// Traps if the instance has exceeded its time limit, or its plugin has been stopped. Called on
    /// every epoch tick.
    pub(super) fn check_cpu_time(&mut self) -> Result<UpdateDeadline> {
        // Measure CPU time, so that a loaded or suspended machine does not cause a timeout.
        let now = witty_sys::get_thread_cpu_time();
        let cpu_time = now - *self.cpu_time_start.get_or_insert(now);
        let limit = self.plugin.spec.limits.cpu_time;
        if cpu_time > limit || !self.plugin.is_alive() {
            let cause = if self.is_self_woken { "consecutive self-wakes" } else { "CPU time" };
            bail!(
                "{cause} exceeded the time limit of {} ms (`time-limit-ms` under [plugins.{}])",
                limit.as_millis(),
                self.plugin.name()
            );
        }
        Ok(UpdateDeadline::Continue(1))
    }
}

impl ResourceLimiter for InstanceState {
    fn memory_growing(
        &mut self,
        current_bytes: usize,
        desired_bytes: usize,
        _: Option<usize>,
    ) -> Result<bool> {
        // A component may have several memories, and the limit applies to their sum.
        self.linear_memory_bytes =
            self.linear_memory_bytes.saturating_add(desired_bytes - current_bytes);
        let limit = self.plugin.spec.limits.memory_bytes;
        if self.linear_memory_bytes > limit {
            bail!(
                "linear memory exceeded the memory limit of {} MB (`memory-limit-mb` under \
                 [plugins.{}])",
                limit >> 20,
                self.plugin.name()
            );
        }
        Ok(true)
    }

    fn table_growing(
        &mut self,
        current_count: usize,
        desired_count: usize,
        _: Option<usize>,
    ) -> Result<bool> {
        self.table_element_count =
            self.table_element_count.saturating_add(desired_count - current_count);
        if self.table_element_count > MAX_TABLE_ELEMENTS {
            bail!("Wasm tables exceeded the limit of {MAX_TABLE_ELEMENTS} elements");
        }
        Ok(true)
    }
}
