//! Detection of the current thread of a Codex process. A thread is a conversation or a subagent.
//!
//! Codex reads other sessions' rollouts at startup, so only files that are open for writing count.
//! After `/clear` or `/resume`, the earlier thread's files stay open too.

use serde::Deserialize;
use witty_sdk::{files, json};

/// The read limit for a rollout's first line, which contains the system prompt.
const MAX_HEADER_BYTES: u32 = 512 << 10;

#[derive(Deserialize)]
struct HeaderLine {
    payload: Header,
}

#[derive(Deserialize)]
struct Header {
    id: String,
    /// The id of the root thread. Absent in 0.140 and earlier.
    session_id: Option<String>,
    /// A string for a main thread, and an object for a subagent or an internal thread.
    #[serde(default)]
    source: json::Value,
}

struct Rollout {
    path: String,
    header: Header,
    /// The time of the last write or lock acquisition, in milliseconds since the Unix epoch.
    active_at: u64,
}

/// A file `thread-writer-locks/ID.lock`. Codex locks it when it creates or resumes the thread,
/// whereas a new thread has no rollout until its first prompt.
struct WriterLock {
    thread_id: String,
    modified_at: u64,
}

impl Header {
    fn is_main(&self) -> bool {
        let is_child = ["subagent", "internal"].iter().any(|key| self.source.get(key).is_some());
        !is_child && self.session_id.as_ref().is_none_or(|root| *root == self.id)
    }

    /// Returns the id of the root thread or, if the header lacks that, of the parent.
    fn get_ancestor_id(&self) -> Option<&str> {
        let parent = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.session_id.as_deref().filter(|root| *root != self.id).or(parent)
    }
}

/// Returns the rollouts of the current thread of process `pid` and of its subagents. The list is
/// empty if that thread has no rollout yet, and `None` if the process has no thread open.
pub async fn find_current_rollouts(pid: u32) -> Option<Vec<String>> {
    let mut rollouts = Vec::new();
    let mut locks = Vec::new();
    for path in files::list_open_for_writing(pid) {
        let Some((directory, name)) = path.rsplit_once('/') else { continue };
        if name.starts_with("rollout-") && name.ends_with(".jsonl") {
            rollouts.extend(read_rollout(path).await);
        } else if directory.ends_with("/thread-writer-locks")
            && let Some(thread_id) = name.strip_suffix(".lock")
            && let Some(modified_at) = read_modified_time(&path).await
        {
            locks.push(WriterLock { thread_id: thread_id.to_owned(), modified_at });
        }
    }
    // Codex also locks old threads briefly to repair them, so a lock with no rollout is ordered by
    // its thread's creation time.
    let mut empty_thread_created_at = None;
    for lock in locks {
        match rollouts.iter_mut().find(|rollout| rollout.header.id == lock.thread_id) {
            Some(rollout) => rollout.active_at = rollout.active_at.max(lock.modified_at),
            None => {
                let created_at = parse_creation_time(&lock.thread_id);
                empty_thread_created_at = empty_thread_created_at.max(created_at);
            }
        }
    }
    let main_threads = rollouts.iter().filter(|rollout| rollout.header.is_main());
    let main_thread = main_threads.max_by_key(|rollout| (rollout.active_at, &rollout.header.id));
    match main_thread.filter(|main_thread| empty_thread_created_at <= Some(main_thread.active_at)) {
        Some(main_thread) => Some(list_tree_paths(main_thread, &rollouts)),
        None => empty_thread_created_at.map(|_| Vec::new()),
    }
}

/// Returns the path of `main_thread`, and then the paths of its descendants among `rollouts`.
fn list_tree_paths(main_thread: &Rollout, rollouts: &[Rollout]) -> Vec<String> {
    let mut tree = vec![main_thread];
    let mut index = 0;
    while let Some(parent) = tree.get(index).copied() {
        for child in rollouts {
            let is_child = child.header.get_ancestor_id() == Some(&parent.header.id);
            if is_child && tree.iter().all(|member| member.path != child.path) {
                tree.push(child);
            }
        }
        index += 1;
    }
    tree.into_iter().map(|rollout| rollout.path.clone()).collect()
}

async fn read_rollout(path: String) -> Option<Rollout> {
    let head = files::read_at(&path, 0, MAX_HEADER_BYTES).await.ok()?;
    let line: HeaderLine = json::from_slice(head.split(|&byte| byte == b'\n').next()?).ok()?;
    Some(Rollout { active_at: read_modified_time(&path).await?, header: line.payload, path })
}

async fn read_modified_time(path: &str) -> Option<u64> {
    Some(files::list(path).await.ok()?.first()?.modified)
}

/// Returns the timestamp in a version 7 UUID, in milliseconds since the Unix epoch.
fn parse_creation_time(uuid: &str) -> Option<u64> {
    let [timestamp_high, timestamp_low, version, _, _] = uuid.split('-').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    u64::from_str_radix(&format!("{timestamp_high}{timestamp_low}"), 16)
        .ok()
        .filter(|_| version.starts_with('7'))
}

#[cfg(test)]
mod tests {
    use witty_sdk::json::json;

    use super::*;

    fn create_rollout(id: &str, parent_id: Option<&str>) -> Rollout {
        let source = match parent_id {
            Some(id) => json!({ "subagent": { "thread_spawn": { "parent_thread_id": id } } }),
            None => json!("cli"),
        };
        let header = Header { id: id.into(), session_id: None, source };
        Rollout { path: id.into(), header, active_at: 0 }
    }

    #[test]
    fn lists_only_descendants_of_main_thread() {
        let rollouts = [
            create_rollout("main", None),
            create_rollout("grandchild", Some("child")),
            create_rollout("unrelated", Some("other")),
            create_rollout("child", Some("main")),
        ];
        assert_eq!(rollouts.iter().filter(|rollout| rollout.header.is_main()).count(), 1);
        assert_eq!(list_tree_paths(&rollouts[0], &rollouts), ["main", "child", "grandchild"]);
    }

    #[test]
    fn parses_timestamp_of_version_7_uuid_only() {
        let timestamp = parse_creation_time("017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
        assert_eq!(timestamp, Some(1_645_557_742_000));
        assert_eq!(parse_creation_time("017f22e2-79b0-4cc3-98c4-dc0c0c07398f"), None);
    }
}
