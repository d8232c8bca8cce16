//! The processes in a terminal's foreground job.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, LocalModes};

use super::process_info::{ProcessStat, get_session_leader, list_children, read_process};
use crate::Process;

/// The maximum number of listed processes per group, which bounds the cost of polling a build.
const MAX_GROUP_SIZE: usize = 8;
/// The maximum depth of nested pseudo-terminals to follow.
const MAX_NESTING: usize = 3;

/// Returns `leader` and its first descendants in its process group, nearest first, and then the
/// foreground job of a pseudo-terminal that they relay.
pub fn list_job(leader: Process) -> Vec<Process> {
    let mut next_leader = Some(leader.pid);
    let mut job = vec![leader];
    for depth in 0..=MAX_NESTING {
        let Some(leader) = next_leader else { break };
        let (group, other_children) = list_group(leader);
        job.extend(group.into_iter().skip(usize::from(depth == 0)).filter_map(read_process));
        let nested_leader = other_children.into_iter().find(|&child| is_relayed(leader, child));
        next_leader = nested_leader.and_then(find_foreground_leader);
    }
    job
}

/// Returns [`list_job`] for the foreground job of the controlling terminal of `pid`.
pub fn list_terminal_job(pid: u32) -> Vec<Process> {
    find_foreground_leader(pid).and_then(read_process).map_or_default(list_job)
}

/// Returns the first members of `leader`'s process group, and their children in other groups.
fn list_group(leader: u32) -> (Vec<u32>, Vec<u32>) {
    // SAFETY: `getpgid` takes no pointers.
    let is_in_group = |pid: u32| unsafe { libc::getpgid(pid as i32) } == leader as i32;
    let mut group = vec![leader];
    let mut other_children = Vec::new();
    let mut index = 0;
    while let Some(&parent) = group.get(index).filter(|_| group.len() < MAX_GROUP_SIZE) {
        for child in list_children(parent) {
            if is_in_group(child) {
                group.push(child);
            } else {
                other_children.push(child);
            }
        }
        index += 1;
    }
    group.truncate(MAX_GROUP_SIZE);
    other_children.truncate(MAX_GROUP_SIZE);
    (group, other_children)
}

fn find_foreground_leader(pid: u32) -> Option<u32> {
    ProcessStat::read(pid)?.parse_field(ProcessStat::FOREGROUND_GROUP).filter(|&leader| leader > 0)
}

/// Returns whether `child` leads a session on a terminal that `leader`'s job relays. A relay sets
/// its own terminal to raw mode and copies its size, unlike a test harness or an editor's terminal.
fn is_relayed(leader: u32, child: u32) -> bool {
    let compare_terminals = || {
        let (inner_terminal, outer_terminal) = (read_terminal(child)?, read_terminal(leader)?);
        Some(outer_terminal.is_raw && outer_terminal.size == inner_terminal.size)
    };
    get_session_leader(child) == Some(child) && compare_terminals() == Some(true)
}

struct TerminalState {
    size: (u16, u16),
    is_raw: bool,
}

/// Reads the state of the controlling terminal of `pid`, if that is one of its standard streams.
fn read_terminal(pid: u32) -> Option<TerminalState> {
    let device: u64 =
        ProcessStat::read(pid)?.parse_field(ProcessStat::TERMINAL).filter(|&device| device != 0)?;
    let is_terminal =
        |metadata: fs::Metadata| metadata.file_type().is_char_device() && metadata.rdev() == device;
    let mut streams = (0..3).map(|fd| format!("/proc/{pid}/fd/{fd}"));
    let path = streams.find(|path| fs::metadata(path).is_ok_and(is_terminal))?;
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    let size = termios::tcgetwinsize(&terminal).ok()?;
    let is_raw = !termios::tcgetattr(&terminal).ok()?.local_modes.contains(LocalModes::ICANON);
    Some(TerminalState { size: (size.ws_col, size.ws_row), is_raw })
}
