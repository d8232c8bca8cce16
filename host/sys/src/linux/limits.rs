//! Limits and measures this process's resource usage.

use std::io;
use std::time::Duration;

use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};
use rustix::time::{ClockId, clock_gettime};

/// Limits this process to `cpu_seconds` and `memory_bytes` of data, disables core dumps, and sets
/// SIGKILL as its parent-death signal.
pub fn restrict_worker_process(cpu_seconds: u64, memory_bytes: u64) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    for (resource, limit) in
        [(Resource::Cpu, cpu_seconds), (Resource::Data, memory_bytes), (Resource::Core, 0)]
    {
        // This fails only if the limit is already lower.
        _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
    Ok(())
}

/// Returns whether `RLIMIT_AS` limits this process.
pub fn is_address_space_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

/// Returns the CPU time that the calling thread has used.
pub fn get_thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
