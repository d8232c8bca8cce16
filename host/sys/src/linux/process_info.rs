//! Process information from `/proc`. A process may exit at any time, so every result is optional.
//!
//! The `procfs` crate is not used, because it rejects a command line that is not UTF-8 and drops
//! empty arguments.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use crate::{Environment, Process};

/// The maximum traversal depth, which prevents a cycle if pids are reused during a traversal.
const MAX_ANCESTORS: usize = 256;

/// The environments of the server's ancestors, read at startup while those are still running.
pub static SERVER_ANCESTOR_ENVIRONMENTS: LazyLock<Vec<Environment>> =
    LazyLock::new(|| read_ancestor_environments(std::process::id()).collect());

/// Reads the name and command line of `pid`.
pub fn read_process(pid: u32) -> Option<Process> {
    let read_proc_file = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let name = String::from_utf8_lossy(&read_proc_file("comm")?).replace(char::is_control, "");
    let argv = crate::encode_os_string(OsStr::from_bytes(&read_proc_file("cmdline")?))
        .split_terminator('\0')
        .map(String::from)
        .collect();
    Some(Process { pid, name, argv })
}

/// Reads the working directory of `pid`. A deleted directory keeps its original path.
pub fn read_working_directory(pid: u32) -> Option<PathBuf> {
    let path = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    match path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        Some(original_path) if !path.exists() => Some(OsStr::from_bytes(original_path).into()),
        _ => Some(path),
    }
}

/// Returns the environment that a process started with, unless it is empty or overwritten.
pub fn read_environment(pid: u32) -> Option<Environment> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let entries = bytes.split(|&byte| byte == 0).filter_map(|entry| {
        let (name, remainder) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&remainder[1..]).to_owned()))
    });
    Some(entries.collect::<Environment>()).filter(|environment| !environment.is_empty())
}

/// Returns the readable environments of `pid`'s ancestors below init, lazily and nearest first.
pub fn read_ancestor_environments(pid: u32) -> impl Iterator<Item = Environment> {
    let get_parent =
        |&pid: &u32| Some(read_parent_and_start_time(pid)?.0).filter(|&parent| parent > 1);
    let ancestors = std::iter::successors(Some(pid), get_parent).skip(1);
    ancestors.take(MAX_ANCESTORS).filter_map(read_environment)
}

/// Returns the children of every thread of `pid`.
pub fn list_children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let child_lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    String::from_iter(child_lists)
        .split_whitespace()
        .filter_map(|child| child.parse().ok())
        .collect()
}

/// Returns the paths of the descriptors that `pid` has open.
pub fn list_open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok())
}

/// Returns the paths of the descriptors that `pid` has open for writing.
pub fn list_files_open_for_writing(pid: u32) -> impl Iterator<Item = PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(move |descriptor| {
        let path = fs::read_link(descriptor.path()).ok().filter(|path| path.is_absolute())?;
        let info_path = format!("/proc/{pid}/fdinfo/{}", descriptor.file_name().display());
        let info = fs::read_to_string(info_path).ok()?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let access_mode = i32::from_str_radix(flags.trim(), 8).ok()? & libc::O_ACCMODE;
        // The descriptor may have been closed and reused since the first `read_link`.
        (access_mode != libc::O_RDONLY && fs::read_link(descriptor.path()).ok()? == path)
            .then_some(path)
    })
}

/// Returns the session id of `pid`, which is 0 if the leader is outside this PID namespace.
pub fn get_session_leader(pid: u32) -> Option<u32> {
    // SAFETY: `getsid` takes no pointers. rustix's wrapper cannot return the 0 seen in containers.
    unsafe { libc::getsid(pid.try_into().ok()?) }.try_into().ok()
}

/// Returns whether `pid` reads from a terminal and is in a job of a shell with job control. That
/// excludes a server that an MCP client started, and the command of `ssh -t` or a terminal's `-e`.
pub fn is_terminal_job(pid: u32) -> bool {
    let stdin = fs::read_link(format!("/proc/{pid}/fd/0")).unwrap_or_default();
    let is_terminal = ["/dev/pts/", "/dev/tty"]
        .iter()
        .any(|prefix| stdin.as_os_str().as_bytes().starts_with(prefix.as_bytes()));
    // SAFETY: `getpgid` takes no pointers.
    let group = u32::try_from(unsafe { libc::getpgid(pid as i32) }).ok();
    is_terminal && group != get_session_leader(pid)
}

/// Returns `pid` and its ancestors, lazily, up to the first one that is older than the server.
pub fn list_ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let mut last_pid = None;
    std::iter::from_fn(move || {
        last_pid = last_pid.map_or(Some(pid), read_parent_below_server);
        last_pid
    })
    .take(MAX_ANCESTORS)
}

/// Returns the parent of `pid`, unless `pid` is older than the server and so is in no pane.
fn read_parent_below_server(pid: u32) -> Option<u32> {
    static SERVER_PARENT_AND_START_TIME: LazyLock<Option<(u32, u64)>> =
        LazyLock::new(|| read_parent_and_start_time(std::process::id()));
    let (parent, start_time) = read_parent_and_start_time(pid)?;
    let is_older_than_server = SERVER_PARENT_AND_START_TIME
        .is_some_and(|(_, server_start_time)| start_time < server_start_time);
    (parent > 1 && !is_older_than_server).then_some(parent)
}

fn read_parent_and_start_time(pid: u32) -> Option<(u32, u64)> {
    let stat = ProcessStat::read(pid)?;
    Some((stat.parse_field(ProcessStat::PARENT)?, stat.parse_field(ProcessStat::START_TIME)?))
}

/// The state of a process that has exited and is not yet reaped.
#[derive(Default)]
pub struct Zombie {
    /// The executable's short name.
    pub name: String,
    /// True if the process exited from its SIGHUP handler.
    pub blocks_sighup: bool,
}

/// Reads the state of the unreaped process `pid`.
pub fn read_zombie(pid: u32) -> Option<Zombie> {
    let status = String::from_utf8_lossy_owned(fs::read(format!("/proc/{pid}/status")).ok()?);
    let get_field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let blocked_mask = u128::from_str_radix(get_field("SigBlk:")?, 16).ok()?;
    Some(Zombie {
        name: get_field("Name:")?.to_owned(),
        blocks_sighup: blocked_mask & (1 << (libc::SIGHUP - 1)) != 0,
    })
}

/// Returns the short name of process `pid`, without the trailing newline.
pub fn read_process_name(pid: u32) -> Option<String> {
    let name = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
    Some(name.trim_end_matches('\n').to_owned())
}

/// Returns the id of each local process that holds a lock on any file.
pub fn list_lock_holders() -> Vec<u32> {
    let locks = fs::read_to_string("/proc/locks").unwrap_or_default();
    locks.lines().filter_map(|line| line.split_whitespace().nth(4)?.parse().ok()).collect()
}

/// Returns a path through which other processes can reach this process's working directory.
pub fn get_working_directory_link() -> PathBuf {
    format!("/proc/{}/cwd", std::process::id()).into()
}

/// Returns a path that runs this process's executable, even after its file is replaced.
pub fn get_executable_link() -> PathBuf {
    "/proc/self/exe".into()
}

/// Returns whether the canonical `path` exposes a process's memory or environment.
pub fn is_process_secret(path: &Path) -> bool {
    path.starts_with("/proc") && ["environ", "kcore", "mem"].iter().any(|name| path.ends_with(name))
}

/// The fields of `/proc/PID/stat` that follow the name, numbered as in proc_pid_stat(5).
pub struct ProcessStat(String);

impl ProcessStat {
    pub const STATE: usize = 3;
    const PARENT: usize = 4;
    pub const TERMINAL: usize = 7;
    pub const FOREGROUND_GROUP: usize = 8;
    const START_TIME: usize = 22;
    pub const WAIT_STATUS: usize = 52;

    pub fn read(pid: u32) -> Option<Self> {
        let mut stat = [0; 2048];
        let length = fs::File::open(format!("/proc/{pid}/stat"))
            .and_then(|mut file| file.read(&mut stat))
            .ok()?;
        // The name is in parentheses, and may contain any byte.
        let fields = stat[..length].rsplit(|&byte| byte == b')').next()?;
        Some(Self(str::from_utf8(fields).ok()?.to_owned()))
    }

    pub fn parse_field<T: FromStr>(&self, number: usize) -> Option<T> {
        self.0.split_whitespace().nth(number - Self::STATE)?.parse().ok()
    }
}
