//! Creates and removes the git worktrees of agents, in witty's data directory.

mod data_loss;
mod git;
mod reuse;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use witty_sdk::{Caller, Error, ErrorKind, PaneId, Result, layout, variables};

use self::data_loss::RemovalCheck;
use self::git::{list_worktrees, run_git};
pub use self::reuse::ReusedBranch;
use crate::notes::{Note, WorktreeNote};
use crate::tracker;

/// The pane metadata key that holds the path of the pane's worktree.
pub const WORKTREE_KEY: &str = "worktree";

fn get_root_directory(caller: &Caller) -> Result<String> {
    let data_home = variables::get(caller, "XDG_DATA_HOME")?.filter(|path| path.starts_with('/'));
    let data_home = data_home.as_deref().unwrap_or("~/.local/share");
    Ok(caller.resolve(&format!("{data_home}/witty/worktrees")))
}

pub struct Worktree {
    pub path: String,
    /// The subdirectory of `path` that corresponds to the requested working directory.
    pub directory: String,
    pub is_new: bool,
    /// Describes the reused branch. `None` if the branch is new.
    pub reused_branch: Option<ReusedBranch>,
}

/// Finds or creates the worktree of `branch` for the repository at `directory`.
pub async fn open_worktree(caller: &Caller, directory: &str, branch: &str) -> Result<Worktree> {
    let git = async |arguments: &[&str]| run_git(caller, directory, arguments).await;
    let reference = format!("refs/heads/{branch}");
    let git_directory = git(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
    if branch.starts_with('-') || git(&["check-ref-format", &reference]).await.is_err() {
        return Err(Error::invalid(format!(
            "invalid branch name {branch:?}: expected a name that `git check-ref-format` accepts"
        )));
    }
    let mut existing_path = None;
    let mut managed_paths = Vec::new();
    let entries = list_worktrees(caller, directory).await?;
    for entry in entries.iter().filter(|entry| entry.path.contains("/witty/worktrees/")) {
        if entry.get_attribute("branch") != Some(&reference) {
            managed_paths.push(&*entry.path);
        } else if entry.get_attribute("prunable").is_some() {
            // The worktree's directory was deleted without `git worktree remove`.
            git(&["worktree", "remove", "--", &entry.path]).await?;
        } else {
            existing_path = Some(entry.path.clone());
        }
    }
    let is_new = existing_path.is_none();
    let branch_existed = !is_new || has_branch(caller, directory, branch).await?;
    let path = match existing_path {
        Some(path) => path,
        None => {
            let relative_path = choose_relative_path(&git_directory, branch, &managed_paths);
            let path = format!("{}/{relative_path}", get_root_directory(caller)?);
            if branch_existed {
                git(&["worktree", "add", "--", &path, branch]).await?;
            } else {
                git(&["worktree", "add", "-b", branch, "--", &path]).await?;
            }
            // Resolves symbolic links, because pane directories are compared as physical paths.
            run_git(caller, &path, &["rev-parse", "--show-toplevel"]).await?
        }
    };
    let mut reused_branch = None;
    if branch_existed {
        let mut comparison = ReusedBranch::compare_branch(caller, directory, branch, !is_new).await;
        comparison.other_panes = list_panes_using(&path);
        reused_branch = Some(comparison);
    }
    let subdirectory =
        caller.resolve(&format!("{path}/{}", git(&["rev-parse", "--show-prefix"]).await?));
    // The branch may not have that subdirectory.
    let has_subdirectory = run_git(caller, &subdirectory, &["rev-parse"]).await.is_ok();
    let directory = if has_subdirectory { subdirectory } else { path.clone() };
    Ok(Worktree { path, directory, is_new, reused_branch })
}

/// Returns the path below the root directory for a new worktree of `branch`. It is unique among
/// `managed_paths`, because a worktree that was created for `branch` may now have another branch.
fn choose_relative_path(git_directory: &str, branch: &str, managed_paths: &[&str]) -> String {
    let mut hasher = DefaultHasher::new();
    git_directory.hash(&mut hasher);
    let name = git_directory.trim_end_matches("/.git").rsplit('/').next().unwrap_or_default();
    let default_path = format!("{name}-{:08x}/{branch}", hasher.finish() as u32);
    let mut path = default_path.clone();
    let mut suffix_number = 2;
    while managed_paths.iter().any(|managed_path| managed_path.ends_with(&path)) {
        path = format!("{default_path}~{suffix_number}");
        suffix_number += 1;
    }
    path
}

/// Returns whether the repository at `directory`, or one of its remotes, has `branch`.
async fn has_branch(caller: &Caller, directory: &str, branch: &str) -> Result<bool> {
    let [local_ref, remote_ref] =
        ["heads", "remotes/*"].map(|kind| format!("refs/{kind}/{branch}"));
    let arguments = ["for-each-ref", "--format=%(refname)", &local_ref, &remote_ref];
    let references = run_git(caller, directory, &arguments).await?;
    Ok(references.lines().any(|name| name.ends_with(&format!("/{branch}"))))
}

/// Lists the panes that were started in the worktree `path`, or whose program runs in it.
pub fn list_panes_using(path: &str) -> Vec<PaneId> {
    let is_using = |&pane: &PaneId| {
        let directory = layout::get_foreground_process(pane)
            .ok()
            .flatten()
            .and_then(|process| process.directory);
        directory.is_some_and(|directory| Path::new(&directory).starts_with(path))
            || layout::describe_pane(pane)
                .is_ok_and(|details| details.get_metadata(WORKTREE_KEY) == Some(path))
    };
    tracker::list_open_panes().into_iter().filter(is_using).collect()
}

/// Records that `pane` was started in the worktree `path`, and deletes the notes of closed panes.
pub fn record_assignment(pane: PaneId, path: &str) -> Result<()> {
    for note in WorktreeNote::load_all()? {
        if layout::describe_pane(note.pane).is_err() {
            WorktreeNote::remove(note.pane)?;
        }
    }
    WorktreeNote { pane, worktree_path: path.into() }.save(pane)
}

/// Fails unless `path`, which any plugin with `arrange` may have set, is `pane`'s own worktree.
/// This must precede any git command in `path`, since a repository's configuration runs programs.
pub async fn check_assignment(caller: &Caller, pane: PaneId, path: &str) -> Result<()> {
    let assignment = WorktreeNote::load(pane)?;
    let directory = layout::get_foreground_process(pane)?.and_then(|process| process.directory);
    let cause = match assignment {
        Some(assignment) if assignment.worktree_path == path => return Ok(()),
        Some(_) => "`agent start` assigned a different worktree to the pane",
        None if !directory.is_some_and(|directory| Path::new(&directory).starts_with(path)) => {
            "the pane's program does not run in the worktree"
        }
        None if !is_managed_worktree(caller, path).await? => {
            "the path is not in witty's worktree directory"
        }
        None => return Ok(()),
    };
    Err(Error::invalid(format!(
        "the worktree {path:?} in the metadata of pane {pane} was not removed: {cause}"
    )))
}

/// Returns whether the physical `path` is a worktree below the root directory of `caller` or of the
/// server. A root may contain symbolic links, so git resolves the corresponding path below it.
async fn is_managed_worktree(caller: &Caller, path: &str) -> Result<bool> {
    let components = Vec::from_iter(path.split('/'));
    let is_repository_name = |name: &str| {
        name.rsplit_once('-').is_some_and(|(_, digest)| {
            digest.len() == 8 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    };
    for root in [get_root_directory(caller)?, get_root_directory(&Caller::server())?] {
        for index in (0..components.len()).filter(|&index| is_repository_name(components[index])) {
            let directory = format!("{root}/{}", components[index..].join("/"));
            let top_level = run_git(caller, &directory, &["rev-parse", "--show-toplevel"]).await;
            if top_level.is_ok_and(|top_level| top_level == path) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Fails if the worktree `path` is locked or, unless `force`, if removing it would lose data.
pub async fn check_removable(caller: &Caller, path: &str, force: bool) -> Result<()> {
    let create_error = |cause: String| {
        Error::new(ErrorKind::Conflict, format!("the worktree {path} was not removed: {cause}"))
    };
    let entries = list_worktrees(caller, path).await?;
    if entries.iter().any(|entry| entry.path == path && entry.get_attribute("locked").is_some()) {
        return Err(create_error("the worktree is locked; run `git worktree unlock` first".into()));
    }
    if force {
        return Ok(());
    }
    let main_entry = entries.first().filter(|entry| entry.get_attribute("bare").is_none());
    let main_checkout = main_entry.map(|entry| &*entry.path);
    match &(RemovalCheck { caller, path, main_checkout }).describe_data_loss().await?[..] {
        [] => Ok(()),
        losses => Err(create_error(format!(
            "the worktree contains {}; pass --force to delete this data",
            losses.join("; ")
        ))),
    }
}

/// Removes the worktree `path` if [`check_removable`] passes. The branch is kept.
pub async fn remove_worktree(caller: &Caller, path: &str, force: bool) -> Result<()> {
    check_removable(caller, path, force).await?;
    let options = if force { &["--force"][..] } else { &[] };
    run_git(caller, path, &[&["worktree", "remove"], options, &["--", path]].concat()).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appends_number_to_path_that_is_in_use() {
        let first_path = choose_relative_path("/src/project/.git", "fix/one", &[]);
        assert!(
            first_path.starts_with("project-") && first_path.ends_with("/fix/one"),
            "{first_path}"
        );
        let managed_paths = [&*format!("/root/{first_path}"), &format!("/root/{first_path}~2")];
        assert_eq!(
            choose_relative_path("/src/project/.git", "fix/one", &managed_paths),
            format!("{first_path}~3")
        );
    }
}
