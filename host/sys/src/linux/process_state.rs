//! Resets the server's inherited process state, and applies a caller's attributes to a new program.

use std::sync::LazyLock;

use rustix::fs::Mode;
use rustix::process::{Resource, setpriority_process, setrlimit, umask};

use super::attributes::{Limit, ProcessAttributes};
use super::signals;

/// The usual soft limit on open files. The server raises its limit, but `select` fails above 1024.
const DEFAULT_OPEN_FILES: u64 = 1024;
const IOPRIO_WHO_PROCESS: libc::c_int = 1;

/// The resource limits that can break the server or a program, each with its `ulimit` option and
/// a value that restricts neither.
const BASELINE_LIMITS: [(Resource, &str, u64); 7] = [
    (Resource::As, "-v", Limit::UNLIMITED),
    (Resource::Cpu, "-t", Limit::UNLIMITED),
    (Resource::Data, "-d", Limit::UNLIMITED),
    (Resource::Fsize, "-f", Limit::UNLIMITED),
    (Resource::Nofile, "-n", 65_536),
    (Resource::Nproc, "-u", 4096),
    (Resource::Stack, "-s", 8 << 20),
];

/// The attributes of a program that has no caller, such as a restored pane's shell.
pub static DEFAULT_ATTRIBUTES: LazyLock<ProcessAttributes> = LazyLock::new(|| {
    let mut attributes = ProcessAttributes::read_current();
    attributes.cap_soft_limit(Resource::Nofile, DEFAULT_OPEN_FILES);
    attributes
});

/// Resets the state that the server inherited from its parent, as far as its privileges allow.
/// Must run before any other thread starts, since signal masks and priorities are per thread.
pub fn reset_process_state() {
    signals::unblock_signals();
    signals::ignore_sigxfsz();
    let inherited_attributes = ProcessAttributes::read_current();
    umask(Mode::from_raw_mode(sanitize_umask(inherited_attributes.umask)));

    for (resource, _, baseline_limit) in BASELINE_LIMITS {
        let Limit { soft: soft_limit, hard: hard_limit } = Limit::read_current(resource);
        set_limit(
            resource,
            Limit { soft: soft_limit.max(baseline_limit), hard: hard_limit.max(baseline_limit) },
        );
    }
    let Limit { hard: hard_limit, .. } = Limit::read_current(Resource::Nofile);
    set_limit(Resource::Nofile, Limit { soft: hard_limit, hard: hard_limit });

    _ = setpriority_process(None, inherited_attributes.nice.min(0));
    // SAFETY: an all-zero `sched_param` is valid, and `ioprio_set` takes no pointers.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_OTHER, &std::mem::zeroed());
        libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
    }
    LazyLock::force(&DEFAULT_ATTRIBUTES);
    LazyLock::force(&super::process_info::SERVER_ANCESTOR_ENVIRONMENTS);
}

/// Returns `mask` without owner bits, or 022 if `mask` would make files world-writable.
fn sanitize_umask(mask: u32) -> u32 {
    let allows_world_write = mask & 0o002 == 0;
    if allows_world_write { 0o022 } else { mask & 0o077 }
}

/// Applies `attributes` to this process, as far as its privileges allow.
pub fn apply_attributes(attributes: &ProcessAttributes) {
    umask(Mode::from_raw_mode(attributes.umask & 0o777));
    _ = setpriority_process(None, attributes.nice);
    let affinity = &attributes.cpu_affinity;
    // SAFETY: the kernel reads only the given size. It refuses a mask with no usable CPU.
    unsafe { libc::sched_setaffinity(0, size_of_val(affinity), affinity.as_ptr().cast()) };
    for (resource, limit) in attributes.limits() {
        set_limit(resource, limit);
    }
}

/// Sets `resource` to `limit`, clamped to the current hard limit if that cannot be raised.
fn set_limit(resource: Resource, limit: Limit) {
    if setrlimit(resource, limit.into()).is_err() {
        let hard_limit = limit.hard.min(Limit::read_current(resource).hard);
        _ = setrlimit(
            resource,
            Limit { soft: limit.soft.min(hard_limit), hard: hard_limit }.into(),
        );
    }
}

/// Describes each restriction that the server could not reset and `caller_attributes` lacks.
pub fn list_restrictions(caller_attributes: &ProcessAttributes) -> Vec<String> {
    let server_attributes = &*DEFAULT_ATTRIBUTES;
    let mut restrictions = Vec::new();
    for ((resource, server_limit), (_, caller_limit)) in
        server_attributes.limits().zip(caller_attributes.limits())
    {
        if let Some((_, option, baseline_limit)) =
            BASELINE_LIMITS.iter().find(|entry| entry.0 == resource)
            && server_limit.hard < caller_limit.soft.min(*baseline_limit)
        {
            restrictions.push(format!("a hard limit (ulimit {option})"));
        }
    }
    if server_attributes.nice > caller_attributes.nice.max(0) {
        restrictions.push(format!("nice {}", server_attributes.nice));
    }
    if server_attributes.no_new_privileges && !caller_attributes.no_new_privileges {
        restrictions.push("no_new_privs (sudo fails)".into());
    }
    restrictions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_unsafe_or_unusable_umasks() {
        let masks = [0o000, 0o020, 0o002, 0o022, 0o077, 0o777];
        assert_eq!(masks.map(sanitize_umask), [0o022, 0o022, 0o002, 0o022, 0o077, 0o077]);
    }
}
