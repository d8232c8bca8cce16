//! The attributes that a child process inherits, other than its directory and environment.

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getpriority_process, getrlimit, umask};
use serde::{Deserialize, Serialize};

/// The resources of [`ProcessAttributes::limits`], in order. A new resource must be appended.
const RESOURCES: [Resource; 16] = [
    Resource::Cpu,
    Resource::Fsize,
    Resource::Data,
    Resource::Stack,
    Resource::Core,
    Resource::Rss,
    Resource::Nproc,
    Resource::Nofile,
    Resource::Memlock,
    Resource::As,
    Resource::Locks,
    Resource::Sigpending,
    Resource::Msgqueue,
    Resource::Nice,
    Resource::Rtprio,
    Resource::Rttime,
];

/// The inheritable state of a process. A server passes it as JSON to the installed `witty`, which
/// may be a later release, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcessAttributes {
    /// The file mode creation mask.
    pub umask: u32,
    /// The nice value, from -20 to 19.
    pub nice: i32,
    /// The CPU affinity mask, with one bit per CPU. All bits are zero if the mask is unknown.
    pub cpu_affinity: [u64; 16],
    /// The `PR_GET_NO_NEW_PRIVS` flag: if set, set-user-ID programs gain no privileges.
    pub no_new_privileges: bool,
    limits: Vec<Limit>,
}

/// A resource limit, where [`Limit::UNLIMITED`] compares above every other value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    /// The limit that is enforced.
    pub soft: u64,
    /// The maximum of `soft`, which only a privileged process can raise.
    pub hard: u64,
}

impl ProcessAttributes {
    /// Reads the attributes of this process.
    pub fn read_current() -> Self {
        // The mask can be read only by setting it.
        let mask = umask(Mode::from_raw_mode(0o077));
        umask(mask);
        let mut cpu_affinity = [0_u64; 16];
        // SAFETY: the kernel writes at most the given size, and `prctl` takes no pointers here.
        let no_new_privileges = unsafe {
            libc::sched_getaffinity(
                0,
                size_of_val(&cpu_affinity),
                cpu_affinity.as_mut_ptr().cast(),
            );
            libc::prctl(libc::PR_GET_NO_NEW_PRIVS, 0_usize, 0_usize, 0_usize, 0_usize) == 1
        };
        Self {
            umask: mask.as_raw_mode(),
            nice: getpriority_process(None).unwrap_or_default(),
            cpu_affinity,
            no_new_privileges,
            limits: RESOURCES.map(Limit::read_current).into(),
        }
    }

    /// Returns every resource with its limit.
    pub fn limits(&self) -> impl Iterator<Item = (Resource, Limit)> {
        RESOURCES.into_iter().zip(self.limits.iter().copied())
    }

    /// Lowers the soft limit of `resource` to `max_value`, if the limit is higher.
    pub fn cap_soft_limit(&mut self, resource: Resource, max_value: u64) {
        for (_, limit) in RESOURCES
            .iter()
            .zip(&mut self.limits)
            .filter(|resource_and_limit| *resource_and_limit.0 == resource)
        {
            limit.soft = limit.soft.min(max_value);
        }
    }
}

impl Limit {
    /// The value of an unlimited resource, `RLIM_INFINITY`.
    pub const UNLIMITED: u64 = u64::MAX;

    /// Reads this process's limit on `resource`.
    pub fn read_current(resource: Resource) -> Self {
        let Rlimit { current: soft_limit, maximum: hard_limit } = getrlimit(resource);
        Self {
            soft: soft_limit.unwrap_or(Self::UNLIMITED),
            hard: hard_limit.unwrap_or(Self::UNLIMITED),
        }
    }
}

impl From<Limit> for Rlimit {
    fn from(Limit { soft, hard }: Limit) -> Self {
        let to_finite = |value| (value != Limit::UNLIMITED).then_some(value);
        Self { current: to_finite(soft), maximum: to_finite(hard) }
    }
}
