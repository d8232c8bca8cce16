//! Finds the data that removing a worktree would lose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use witty_sdk::{Caller, Result};

use super::git::run_git;

/// The maximum number of paths that an error lists per category.
const MAX_LISTED_PATHS: usize = 10;
/// The maximum number of path arguments in one git command.
const BATCH_SIZE: usize = 200;
/// Directory names that always identify a cache.
const CACHE_NAMES: [&str; 2] = ["node_modules", "__pycache__"];
/// The entries of a Python virtual environment. `python -m venv .` creates them beside sources.
const VIRTUAL_ENVIRONMENT_ENTRIES: &[&str] = &[
    "bin",
    "lib",
    "lib64",
    "include",
    "share",
    "etc",
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
    "pyvenv.cfg",
];
/// Each marker file, a pattern that its text must match, and the sibling entries that it marks as a
/// cache (`""` is all). `pyvenv.cfg` is first, so that a `CACHEDIR.TAG` beside it is excluded.
const CACHE_MARKERS: [(&str, &str, &[&str]); 2] = [
    ("pyvenv.cfg", "^home *=", VIRTUAL_ENVIRONMENT_ENTRIES),
    ("CACHEDIR.TAG", "^Signature: 8a477f597d28d172789f06886806bc55", &[""]),
];
const GITLINK_MODE: &str = "160000";

/// A worktree that is to be removed.
pub struct RemovalCheck<'a> {
    pub caller: &'a Caller,
    pub path: &'a str,
    /// The repository's main checkout, unless the repository is bare.
    pub main_checkout: Option<&'a str>,
}

impl RemovalCheck<'_> {
    /// Describes each category of data that exists only in the worktree, with its paths.
    pub async fn describe_data_loss(&self) -> Result<Vec<String>> {
        let status = "status --porcelain -z -unormal --no-renames --ignored=matching";
        let status = self.list_entries(&Vec::from_iter(status.split(' '))).await?;
        let (ignored_roots, uncommitted_paths): (Vec<_>, Vec<_>) =
            status.iter().partition(|entry| entry.starts_with("!!"));
        let [ignored_roots, uncommitted_paths] =
            [ignored_roots, uncommitted_paths].map(|entries| {
                BTreeSet::from_iter(entries.into_iter().filter_map(|entry| entry.get(3..)))
            });
        let hidden_edits = self.remove_copies(self.list_hidden_edits().await?).await;
        let ignored_paths = self.remove_copies(self.list_ignored(&ignored_roots).await?).await;
        let uncommitted_paths = Vec::from_iter(uncommitted_paths.into_iter().map(String::from));

        let categories = [
            ("changes that are not committed", uncommitted_paths),
            ("changes that skip-worktree or assume-unchanged hides", hidden_edits),
            ("ignored files or repositories", ignored_paths),
        ];
        let mut losses = Vec::new();
        for (category, paths) in categories.iter().filter(|(_, paths)| !paths.is_empty()) {
            let (listed_paths, omitted_paths) = paths.split_at(paths.len().min(MAX_LISTED_PATHS));
            let suffix = if omitted_paths.is_empty() { "" } else { ", and more" };
            losses.push(format!("{category} ({}{suffix})", listed_paths.join(", ")));
        }
        if self.run_git(&["for-each-ref", "--count=1", "--contains", "HEAD"]).await?.is_empty() {
            losses.push("commits that are on no branch".into());
        }
        let submodules = self.run_git(&["submodule", "status"]).await?;
        if submodules.lines().any(|line| !line.starts_with('-')) {
            losses.push("a submodule, whose commits may have no other copy".into());
        }
        Ok(losses)
    }

    async fn run_git(&self, arguments: &[&str]) -> Result<String> {
        run_git(self.caller, self.path, arguments).await
    }

    /// Runs a git command that prints NUL-terminated entries.
    async fn list_entries(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run_git(arguments).await?.split_terminator('\0').map(String::from).collect())
    }

    /// Lists the files that differ from the index, but that `git status` does not examine.
    async fn list_hidden_edits(&self) -> Result<Vec<String>> {
        let index = self.run_git(&["ls-files", "-z", "-v", "--stage"]).await?;
        let mut by_directory = BTreeMap::<&Path, Vec<_>>::new();
        for (fields, file) in index.split('\0').filter_map(|entry| entry.split_once('\t')) {
            // `S` is skip-worktree, and a lower-case tag is assume-unchanged.
            if let ["S" | "s" | "h", mode, object_id, _] = Vec::from_iter(fields.split(' '))[..]
                && mode != GITLINK_MODE
                && let Some(directory) = Path::new(file).parent()
            {
                by_directory.entry(directory).or_default().push((file, object_id));
            }
        }

        // A sparse checkout omits whole directories, so each is tested once.
        let mut directory_exists = BTreeMap::new();
        let mut edits = Vec::new();
        'directories: for (directory, files) in by_directory {
            for ancestor in Vec::from_iter(directory.ancestors()).into_iter().rev() {
                if !directory_exists.contains_key(ancestor) {
                    let absolute_path = format!("{}/{}", self.path, ancestor.display());
                    let is_present =
                        run_git(self.caller, &absolute_path, &["version"]).await.is_ok();
                    directory_exists.insert(ancestor, is_present);
                }
                if !directory_exists[ancestor] {
                    continue 'directories;
                }
            }
            for batch in files.chunks(BATCH_SIZE) {
                if self.matches_index(batch).await {
                    continue;
                }
                for entry @ &(file, _) in batch {
                    // Comparing a file with itself fails only if it is missing.
                    if self.are_identical(file, file).await && !self.matches_index(&[*entry]).await
                    {
                        edits.push(file.to_owned());
                    }
                }
            }
        }
        Ok(edits)
    }

    /// Returns whether each file in `entries` hashes to the object id that it is paired with.
    async fn matches_index(&self, entries: &[(&str, &str)]) -> bool {
        let (files, expected): (Vec<_>, Vec<_>) = entries.iter().copied().unzip();
        let object_ids = self.run_git(&[&["hash-object", "--"], &files[..]].concat()).await;
        object_ids.is_ok_and(|object_ids| object_ids.lines().eq(expected))
    }

    /// Lists the files and repositories at or below `ignored_roots` that are not in a cache.
    async fn list_ignored(&self, ignored_roots: &BTreeSet<&str>) -> Result<Vec<String>> {
        let mut exclusions = Vec::from_iter(CACHE_NAMES.iter().flat_map(|name| {
            [format!(":(exclude,glob)**/{name}"), format!(":(exclude,glob)**/{name}/**")]
        }));
        for (name, pattern, entries) in CACHE_MARKERS {
            for marker in self.list_untracked(&format!(":(glob)*/**/{name}"), &exclusions).await? {
                let Some(directory) = marker.strip_suffix(name) else { continue };
                let [marker_pathspec, pathspec] =
                    [&marker, directory].map(|path| format!(":(literal){path}"));
                let grep_arguments =
                    ["grep", "--no-index", "-q", "-e", pattern, "--", &marker_pathspec];
                // A directory with a tracked file is not a cache, whatever it contains.
                if self.run_git(&grep_arguments).await.is_ok()
                    && self.run_git(&["ls-files", "--", &pathspec]).await?.is_empty()
                {
                    exclusions.extend(
                        entries.iter().map(|entry| format!(":(exclude,literal){directory}{entry}")),
                    );
                }
            }
        }

        let mut by_root = BTreeMap::<_, Vec<_>>::new();
        for path in self.list_untracked(".", &exclusions).await? {
            let parents = path.match_indices('/').map(|(index, _)| &path[..=index]);
            let root =
                parents.chain([&*path]).find_map(|parent| ignored_roots.get(parent).copied());
            if let Some(root) = root {
                by_root.entry(root).or_default().push(path);
            }
        }
        let mut ignored_paths = Vec::new();
        for (root, paths) in by_root {
            // One comparison covers a directory that was copied whole.
            if paths.len() == 1 || !self.is_copy(root).await {
                ignored_paths.extend(paths);
            }
        }
        Ok(ignored_paths)
    }

    /// Lists the untracked files, ignored or not. A repository is one entry that ends with `/`.
    async fn list_untracked(&self, pathspec: &str, exclusions: &[String]) -> Result<Vec<String>> {
        let mut arguments = vec!["ls-files", "-z", "--others", "--", pathspec];
        arguments.extend(exclusions.iter().map(String::as_str));
        self.list_entries(&arguments).await
    }

    /// Returns the entries of `paths` that are not copies, up to `MAX_LISTED_PATHS + 1`.
    async fn remove_copies(&self, paths: Vec<String>) -> Vec<String> {
        let mut unique_paths = Vec::new();
        for path in paths {
            if unique_paths.len() <= MAX_LISTED_PATHS && !self.is_copy(&path).await {
                unique_paths.push(path);
            }
        }
        unique_paths
    }

    /// Returns whether the main checkout has the same contents at `relative_path`.
    async fn is_copy(&self, relative_path: &str) -> bool {
        let Some(main_checkout) = self.main_checkout else { return false };
        let relative_path = relative_path.trim_end_matches('/');
        let original_path = format!("{main_checkout}/{relative_path}");
        if !self.are_identical(&original_path, relative_path).await {
            return false;
        }
        // A symbolic link in the main checkout may lead to the worktree's own directory.
        let parent = original_path.rsplit_once('/').map_or(main_checkout, |(parent, _)| parent);
        let repository_root = run_git(self.caller, parent, &["rev-parse", "--show-toplevel"]).await;
        repository_root
            .is_ok_and(|repository_root| !Path::new(&repository_root).starts_with(self.path))
    }

    /// Returns whether `first_path` and `second_path` both exist and have the same contents.
    async fn are_identical(&self, first_path: &str, second_path: &str) -> bool {
        // An absolute path, unlike `-`, never stands for standard input.
        let [first_path, second_path] =
            [first_path, second_path].map(|path| Path::new(self.path).join(path));
        let [first_path, second_path] =
            [&first_path, &second_path].map(|path| path.to_string_lossy());
        let arguments = [
            "diff",
            "--no-index",
            "--quiet",
            "--no-ext-diff",
            "--no-textconv",
            &first_path,
            &second_path,
        ];
        self.run_git(&arguments).await.is_ok()
    }
}
