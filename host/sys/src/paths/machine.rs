//! A directory for each machine, where several machines share one home.
//!
//! The first machine claims the base directory, so a single machine uses no other path. Each other
//! machine uses a subdirectory of `machines/`. A claim is a file that identifies its machine. On a
//! local file system, another machine's claim is valid only while its server holds the lock: an
//! unlocked claim is most likely this machine's, from before a reinstall or a container rebuild.

use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use rustix::fs::FlockOperation;
use rustix::process::FlockType;
use serde::{Deserialize, Serialize};

use crate::linux::files::is_on_local_file_system;
use crate::linux::machine::{read_boot_id, read_hostname, read_machine_id};

const CLAIM_FILE: &str = "machine.json";
const CLAIM_VERSION: u32 = 1;
const LOCK_FILE: &str = "machine.lock";
#[derive(Clone, Serialize, Deserialize)]
struct Machine {
    /// A hash of `/etc/machine-id`, which must not be disclosed. Many containers have none.
    id: Option<String>,
    hostname: String,
    boot_id: String,
}

#[derive(Serialize, Deserialize)]
struct Claim {
    version: u32,
    machine: Machine,
    /// False once the server has stopped cleanly.
    is_running: bool,
}

/// The machine that a directory belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Owner {
    OtherMachine,
    Unclaimed,
    /// This machine under another hostname, or a clone of it that runs no server.
    RenamedMachine,
    ThisMachine,
}

/// The directory that [`find_machine_directory`] chose.
pub struct MachineDirectory {
    /// The directory's path, which may not exist yet.
    pub path: PathBuf,
    /// The index among the candidates. The base directory has index 0.
    pub index: usize,
}

static THIS_MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let id = read_machine_id();
    Machine {
        id: (!id.is_empty()).then(|| hash_name(&id)),
        hostname: read_hostname(),
        boot_id: read_boot_id(),
    }
});

fn hash_name(name: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("witty {name}").as_bytes()))
}

/// Returns the candidate directories for `base_directory`. Cloned machines share the second.
pub(super) fn list_candidates(base_directory: &Path) -> [PathBuf; 3] {
    let Machine { id, hostname, .. } = &*THIS_MACHINE;
    let id = id.as_deref().unwrap_or("unknown");
    let machines_directory = base_directory.join("machines");
    [
        base_directory.to_owned(),
        machines_directory.join(id),
        machines_directory.join(format!("{id}-{}", hash_name(hostname))),
    ]
}

/// Returns this machine's directory for `base_directory`, among candidates from `first_index` on.
pub fn find_machine_directory(base_directory: &Path, first_index: usize) -> MachineDirectory {
    let candidates = list_candidates(base_directory);
    let owners = candidates.each_ref().map(|candidate| read_owner(candidate));
    let index = select_candidate(&owners, first_index, |index| {
        let candidate = &candidates[index];
        // Re-read the owner: this machine's server may have overwritten the claim file and acquired
        // its lock since `owners` was read.
        is_abandoned(candidate) || read_owner(candidate) != Owner::OtherMachine
    });
    MachineDirectory { path: candidates[index].clone(), index }
}

/// Prefers the last candidate that this machine claimed, then the first that is unclaimed or whose
/// index `can_take_over` accepts.
fn select_candidate(
    owners: &[Owner],
    first_index: usize,
    can_take_over: impl Fn(usize) -> bool,
) -> usize {
    let is_available = |&index: &usize| owners[index] == Owner::Unclaimed || can_take_over(index);
    let list_indexes = |owner| (first_index..owners.len()).filter(move |&i| owners[i] == owner);
    list_indexes(Owner::ThisMachine)
        .next_back()
        .or_else(|| list_indexes(Owner::RenamedMachine).next_back())
        .or_else(|| (first_index..owners.len()).find(is_available))
        .unwrap_or(owners.len() - 1)
}

/// Returns whether `directory` is on a local file system and no server holds its claim's lock.
fn is_abandoned(directory: &Path) -> bool {
    is_on_local_file_system(directory)
        && match fs::File::open(directory.join(LOCK_FILE)) {
            Ok(file) => rustix::process::fcntl_getlk(file, &FlockType::WriteLock.into())
                .is_ok_and(|conflict| conflict.is_none()),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
}

/// Locks the claim on `directory`, until this process closes any descriptor of the returned file.
/// Call it after [`claim_directory`], or the previous claim would appear to have a running server.
pub fn lock_claim(directory: &Path) -> io::Result<fs::File> {
    let path = directory.join(LOCK_FILE);
    let file = fs::File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    // Unlike `flock`, a record lock can be tested without acquiring it, and an NFS server detects
    // its clients' record locks.
    rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockShared)?;
    Ok(file)
}

/// Returns whether any machine has claimed `directory`.
pub fn is_claimed(directory: &Path) -> bool {
    directory.join(CLAIM_FILE).exists()
}

/// Writes this machine's claim on `directory`. `is_running` is true while a server uses it.
pub fn claim_directory(directory: &Path, is_running: bool) -> io::Result<()> {
    let claim = Claim { version: CLAIM_VERSION, machine: THIS_MACHINE.clone(), is_running };
    crate::files::create_private_directory(directory)?;
    // On a full disk the write below fails, and the replaced claim must not remain.
    if read_owner(directory) == Owner::OtherMachine {
        fs::remove_file(directory.join(CLAIM_FILE))?;
    }
    // The file is not synced, which would delay every start. A lost claim is written again.
    let file = tempfile::NamedTempFile::new_in(directory)?;
    fs::write(&file, serde_json::to_vec(&claim)?)?;
    Ok(file.persist(directory.join(CLAIM_FILE)).map(drop)?)
}

fn read_owner(directory: &Path) -> Owner {
    read_claim(directory).map_or(Owner::Unclaimed, |claim| claim.get_owner(&THIS_MACHINE))
}

fn read_claim(directory: &Path) -> Option<Claim> {
    serde_json::from_slice(&fs::read(directory.join(CLAIM_FILE)).ok()?).ok()
}

impl Claim {
    fn get_owner(&self, current_machine: &Machine) -> Owner {
        let Machine { id, hostname, boot_id } = &self.machine;
        if id.is_some() && current_machine.id.is_some() && *id != current_machine.id {
            Owner::OtherMachine
        } else if *hostname == current_machine.hostname {
            Owner::ThisMachine
        } else if self.is_running && *boot_id != current_machine.boot_id {
            Owner::OtherMachine
        } else {
            Owner::RenamedMachine
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Owner::*;
    use super::*;

    fn create_machine(id: Option<&str>, hostname: &str, boot_id: &str) -> Machine {
        Machine { id: id.map(String::from), hostname: hostname.into(), boot_id: boot_id.into() }
    }

    #[test]
    fn distinguishes_renamed_machines_from_running_clones() {
        let current_machine = create_machine(Some("a"), "host", "boot");
        for (id, hostname, boot_id, is_running, expected) in [
            (Some("a"), "host", "earlier", true, ThisMachine),
            (None, "host", "earlier", true, ThisMachine),
            (Some("b"), "host", "boot", false, OtherMachine),
            (Some("a"), "other", "boot", true, RenamedMachine),
            (Some("a"), "other", "earlier", false, RenamedMachine),
            (Some("a"), "other", "earlier", true, OtherMachine),
        ] {
            let machine = create_machine(id, hostname, boot_id);
            let claim = Claim { version: CLAIM_VERSION, machine, is_running };
            assert_eq!(claim.get_owner(&current_machine), expected, "{id:?} {hostname} {boot_id}");
        }
    }

    #[test]
    fn prefers_own_claim_to_unclaimed_directory() {
        let select_index =
            |owners: [Owner; 3], first_index| select_candidate(&owners, first_index, |_| false);
        assert_eq!(select_index([Unclaimed, Unclaimed, Unclaimed], 0), 0);
        assert_eq!(select_index([Unclaimed, ThisMachine, Unclaimed], 0), 1);
        assert_eq!(select_index([ThisMachine, RenamedMachine, Unclaimed], 0), 0);
        assert_eq!(select_index([OtherMachine, OtherMachine, Unclaimed], 0), 2);
        assert_eq!(select_index([ThisMachine, Unclaimed, Unclaimed], 1), 1);
    }

    #[test]
    fn tests_other_claims_only_without_an_own_claim() {
        assert_eq!(select_candidate(&[OtherMachine, Unclaimed, Unclaimed], 0, |_| true), 0);
        assert_eq!(select_candidate(&[OtherMachine, ThisMachine, Unclaimed], 0, |_| panic!()), 1);
    }
}
