//! The report that `--worktree` reused an existing branch or worktree.

use witty_sdk::text::escape_line;
use witty_sdk::{Caller, PaneId, data};

use super::git::run_git;

#[data]
#[derive(Clone)]
pub struct ReusedBranch {
    /// The branch, which the repository or a remote already had
    branch: String,
    /// The number of its commits that are not in the working directory's HEAD
    commits_ahead: u32,
    /// The number of commits in that HEAD that are not in the branch
    commits_behind: u32,
    /// True if the worktree existed too, so it may have uncommitted changes
    worktree_existed: bool,
    /// The other panes that use the worktree
    pub other_panes: Vec<PaneId>,
}

impl ReusedBranch {
    /// Compares the existing local `branch` with the HEAD of `directory`.
    pub(super) async fn compare_branch(
        caller: &Caller,
        directory: &str,
        branch: &str,
        worktree_existed: bool,
    ) -> Self {
        // Counting fails only if one side has no commit yet.
        let count_commits = async |range: String| {
            let count = run_git(caller, directory, &["rev-list", "--count", &range, "--"]).await;
            count.ok().and_then(|count| count.parse().ok()).unwrap_or(0)
        };
        Self {
            branch: branch.into(),
            commits_ahead: count_commits(format!("HEAD..refs/heads/{branch}")).await,
            commits_behind: count_commits(format!("refs/heads/{branch}..HEAD")).await,
            worktree_existed,
            other_panes: Vec::new(),
        }
    }

    /// Formats the lines for standard error.
    pub fn format_note(&self) -> String {
        let Self { commits_ahead, commits_behind, .. } = self;
        let branch = escape_line(&self.branch);
        let worktree = if self.worktree_existed { " and its worktree" } else { "" };
        let mut note = format!(
            "reusing the existing branch {branch}{worktree}: {commits_ahead} ahead of HEAD, \
             {commits_behind} behind\n"
        );
        for pane in &self.other_panes {
            note += &format!("pane {pane} is using the same worktree\n");
        }
        note
    }
}
