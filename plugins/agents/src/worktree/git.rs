//! Runs git. Every command must work with git 2.34, the version in Ubuntu 22.04.

use witty_sdk::text::encode_os_string;
use witty_sdk::{Caller, Error, Result, programs};

/// Runs git in `directory`, and returns its standard output without the final newline.
pub async fn run_git(caller: &Caller, directory: &str, arguments: &[&str]) -> Result<String> {
    let output = programs::run(caller, "git", arguments, Some(directory), &[]).await?;
    if output.exit.code != 0 {
        let stderr = encode_os_string(&output.stderr);
        return Err(Error::failed(format!(
            "git {} in {directory}: {}",
            arguments[0],
            stderr.trim_end()
        )));
    }
    Ok(encode_os_string(output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout)))
}

/// One entry of `git worktree list`.
pub struct WorktreeEntry {
    pub path: String,
    attributes: String,
}

impl WorktreeEntry {
    /// Returns the value of the attribute `name`, which is empty for a flag.
    pub fn get_attribute(&self, name: &str) -> Option<&str> {
        self.attributes.lines().find_map(|line| Some(line.strip_prefix(name)?.trim_start()))
    }
}

/// Lists the worktrees of the repository at `directory`, with the main worktree first.
pub async fn list_worktrees(caller: &Caller, directory: &str) -> Result<Vec<WorktreeEntry>> {
    // `-z` needs git 2.36. Without it a path is not quoted, and may contain newlines.
    let listing = run_git(caller, directory, &["worktree", "list", "--porcelain"]).await?;
    let parse_entry = |entry: &str| {
        let (path, attributes) =
            entry.split_at(entry.rfind("\nHEAD ").or_else(|| entry.rfind("\nbare"))?);
        Some(WorktreeEntry { path: path.into(), attributes: attributes.into() })
    };
    let entries = listing.strip_prefix("worktree ").unwrap_or_default().split("\n\nworktree ");
    Ok(entries.filter_map(parse_entry).collect())
}
