//! Allocator tuning that reduces the server's resident memory.

/// Limits malloc to two arenas. A pane's memory is allocated and freed by many threads, and with
/// one arena per thread, memory that one thread frees cannot be reused by another.
pub fn limit_malloc_arenas() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes no pointers, and acquires the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Returns the allocator's unused pages to the kernel.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` takes the allocator's own locks and touches no live allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}
