//! `--worktree` and `--remove-worktree`, with the options of git 2.34.
//!
//! `WITTY_TEST_GIT` names a git to use instead of the one on PATH.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use witty_testing::{Sandbox, wait_for_output};

use crate::support::{assert_contains, write_executable};

const REPOSITORY: &str = "my repo";
const AGENT_ARGUMENTS: [&str; 3] = ["--", "-c", "witty agent report --state idle; cat"];
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// A git wrapper that rejects every option that has not been verified against git 2.34.1.
const GIT_WRAPPER: &str = r#"#!/bin/sh
for argument; do
    case "$1 $argument" in
    *" --") break ;;
    "worktree --porcelain" | "worktree -b" | "worktree --force" | "rev-list --count") ;;
    "rev-parse --path-format=absolute" | "rev-parse --git-common-dir" | "rev-parse --show-toplevel" | "rev-parse --show-prefix") ;;
    "for-each-ref --format=%(refname)" | "for-each-ref --count=1" | "for-each-ref --contains") ;;
    "status --porcelain" | "status -z" | "status -unormal" | "status --no-renames" | "status --ignored=matching") ;;
    "ls-files -z" | "ls-files -v" | "ls-files --stage" | "ls-files --others") ;;
    "diff --no-index" | "diff --quiet" | "diff --no-ext-diff" | "diff --no-textconv") ;;
    "grep --no-index" | "grep -q" | "grep -e") ;;
    "$1 -"*) echo "error: unknown option $argument" >&2; exit 129 ;;
    esac
done
PATH=${PATH#*:} exec "@GIT@" "$@"
"#;

struct Repository {
    witty: Sandbox,
    git: String,
    /// The value of PATH for witty, which begins with the directory of [`GIT_WRAPPER`].
    search_path: String,
}

impl Repository {
    fn new() -> Self {
        let witty = Sandbox::new();
        let git = std::env::var("WITTY_TEST_GIT").unwrap_or("git".into());
        write_executable(&witty, "old-git/git", &GIT_WRAPPER.replace("@GIT@", &git));
        let inherited_path =
            wait_for_output(witty.prepare_program("printenv").arg("PATH").spawn().unwrap()).stdout;
        let search_path =
            format!("{}:{}", witty.get_path("old-git").display(), inherited_path.trim_end());
        witty.write_file(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
        for file in ["src/file", "settings.ini", "docs/guide/index.md"] {
            witty.write_file(&format!("{REPOSITORY}/{file}"), "committed\n");
        }
        let ignore_patterns = ".env\nbuild/\ndata\nvendor/\nnode_modules\n__pycache__/\ntarget/\n";
        witty.write_file(&format!("{REPOSITORY}/.gitignore"), ignore_patterns);
        for name in ["linked", ".local"] {
            fs::create_dir_all(witty.get_path(name)).unwrap();
        }
        symlink(witty.get_path("linked"), witty.get_path(".local/share")).unwrap();
        let repository = Self { witty, git, search_path };
        for line in ["init", "add .", "commit -m first", "branch old"] {
            repository.run_git(REPOSITORY, line);
        }
        repository
    }

    #[track_caller]
    fn run_git(&self, directory: impl AsRef<Path>, line: &str) -> String {
        let mut git = self.witty.prepare_program(&self.git);
        let output = wait_for_output(
            git.arg("-C").arg(directory.as_ref()).args(line.split(' ')).spawn().unwrap(),
        );
        assert_eq!(output.exit_code, 0, "{output:?}");
        output.stdout
    }

    /// Runs witty with the wrapper as its git, and returns its standard output and error.
    #[track_caller]
    fn run_witty(&self, arguments: &[&str], expected_code: i32) -> (String, String) {
        let mut witty = self.witty.prepare_command(arguments);
        let output = wait_for_output(witty.env("PATH", &self.search_path).spawn().unwrap());
        assert_eq!(output.exit_code, expected_code, "{output:?}");
        (output.stdout, output.stderr)
    }

    #[track_caller]
    fn run_start(&self, options: &[&str], branch: &str) -> (String, String) {
        let start_command = ["agent", "start", "sh", "--cwd", "my repo/src", "--worktree", branch];
        self.run_witty(&[options, &start_command, &AGENT_ARGUMENTS].concat(), 0)
    }

    #[track_caller]
    fn start_with_json(&self, branch: &str) -> Value {
        serde_json::from_str(&self.run_start(&["--json"], branch).0).unwrap()
    }

    /// Returns the agent's pane and worktree.
    #[track_caller]
    fn start_agent(&self, branch: &str) -> (String, PathBuf) {
        let result = self.start_with_json(branch);
        (result["pane"].to_string(), result["worktree"].as_str().unwrap().into())
    }

    #[track_caller]
    fn remove_worktree(&self, pane: &str, options: &[&str], expected_code: i32) -> String {
        let stop_command = ["agent", "stop", "--remove-worktree", "-p", pane];
        self.run_witty(&[&stop_command[..], options].concat(), expected_code).1
    }

    #[track_caller]
    fn assert_refused(&self, pane: &str, expected: &str) {
        assert_contains(&self.remove_worktree(pane, &[], 1), expected);
        assert!(self.witty.run_json(&["pane", "info", "-p", pane])["exit_code"].is_null());
    }

    fn write_file(&self, directory: &Path, file: &str, text: &str) -> PathBuf {
        self.witty.write_file(directory.join(file).to_str().unwrap(), text)
    }
}

#[test]
fn creates_worktree_and_removes_it_only_when_unused() {
    require_programs!("git");
    let repository = Repository::new();
    let witty = &repository.witty;
    let (first_pane, path) = repository.start_agent("fix/one");
    assert!(path.starts_with(witty.get_path("linked/witty/worktrees")));
    let directory = path.join("src").display().to_string();
    assert_eq!(witty.run_json(&["pane", "info", "-p", &first_pane])["cwd"], directory);
    let (second_pane, second_path) = repository.start_agent("fix/one");
    assert_eq!(second_path, path);
    repository.assert_refused(&first_pane, "is using the worktree");
    witty.ok(&["agent", "stop", "-p", &second_pane]);

    let other_pane = witty.ok(&["tab", "create", "--cwd", &directory]);
    assert_contains(
        &repository.remove_worktree(&first_pane, &["--force"], 1),
        "is using the worktree",
    );
    witty.ok(&["pane", "close", "-p", &other_pane]);

    // Simulates a pane in which the user has started another program after the agent.
    let other_program_pane = witty.ok(&["tab", "create", "--", "cat"]);
    witty.ok(&["pane", "set", "worktree", "elsewhere", "-p", &other_program_pane]);
    assert_contains(
        &witty.error(&["agent", "stop", "-p", &other_program_pane]),
        "not running an agent",
    );

    repository.run_git(&path, "worktree lock .");
    assert_contains(
        &repository.remove_worktree(&first_pane, &["--force"], 1),
        "the worktree is locked",
    );
    repository.run_git(&path, "worktree unlock .");
    repository.remove_worktree(&first_pane, &[], 0);
    assert!(!path.exists());
    assert_contains(&repository.run_git(REPOSITORY, "branch"), "fix/one");
}

#[test]
fn replaces_deleted_or_switched_worktree_and_rejects_invalid_arguments() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, worktree_path) = repository.start_agent("old");
    assert_contains(&repository.run_git(REPOSITORY, "worktree list"), "[old]");
    fs::remove_dir_all(&worktree_path).unwrap();
    assert_eq!(repository.start_agent("old").1, worktree_path);
    repository.run_git(&worktree_path, "checkout -b other");
    assert_ne!(repository.start_agent("old").1, worktree_path);

    let witty = &repository.witty;
    witty.run(&["agent", "start", "/absent", "--cwd", REPOSITORY, "--worktree", "unused"]);
    assert!(!repository.run_git(REPOSITORY, "worktree list").contains("unused"));
    for (branch, directory, cause) in [
        ("a..b", REPOSITORY, "invalid branch name"),
        ("--force", REPOSITORY, "invalid branch name"),
        ("new", ".", "not a git"),
    ] {
        let arguments = ["agent", "start", "sh", "--cwd", directory, "--worktree", branch];
        assert_contains(&witty.error(&arguments), cause);
    }
    assert_contains(&witty.error(&["agent", "stop", "--force", "-p", &pane]), "--remove-worktree");
}

#[test]
fn reports_reused_branch_and_shared_worktree() {
    require_programs!("git");
    let repository = Repository::new();
    assert_eq!(repository.run_start(&[], "new").1, "");
    assert_eq!(repository.start_with_json("newer").get("reused"), None);

    repository.run_git(REPOSITORY, "commit --allow-empty -m second");
    let first_result = repository.start_with_json("old");
    let mut expected = json!({
        "branch": "old", "commits_ahead": 0, "commits_behind": 1,
        "worktree_existed": false, "other_panes": [],
    });
    assert_eq!(first_result["reused"], expected);
    (expected["worktree_existed"], expected["other_panes"]) =
        (json!(true), json!([first_result["pane"]]));
    assert_eq!(repository.start_with_json("old")["reused"], expected);
    let note = repository.run_start(&[], "old").1;
    assert_contains(&note, "existing branch old and its worktree: 0 ahead of HEAD, 1 behind");
    assert_contains(&note, &format!("pane {} is using the same worktree", first_result["pane"]));
}

#[test]
fn refuses_to_delete_unique_files_and_lists_them() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, path) = repository.start_agent("work");
    repository.write_file(Path::new(REPOSITORY), ".env", "original");
    for (files, expected) in [
        (&["new"][..], "not committed (new)"),
        (&[".env"], "repositories (.env)"),
        (&["api/.env", "build/a.o"], "repositories (api/.env, build/a.o)"),
        (&["data/results.db"], "repositories (data/results.db)"),
        // Neither cache marker file has the contents that identify a cache directory.
        (&["data/CACHEDIR.TAG", "data/pyvenv.cfg"], "(data/CACHEDIR.TAG, data/pyvenv.cfg)"),
        (&["src/.gitignore", "src/.env"], "(src/.env, src/.gitignore)"),
    ] {
        let files =
            Vec::from_iter(files.iter().map(|file| repository.write_file(&path, file, "*")));
        repository.assert_refused(&pane, expected);
        for file in &files {
            fs::remove_file(file).unwrap();
        }
    }

    // A directory with a tracked file is not a cache.
    repository.write_file(&path, "src/.gitignore", "*");
    repository.write_file(&path, "src/CACHEDIR.TAG", CACHE_TAG);
    repository.assert_refused(&pane, "src/CACHEDIR.TAG");

    // A symbolic link from the main checkout to `data` does not count as a copy.
    repository.write_file(&path, "data/results.db", "unique");
    symlink(path.join("data"), repository.witty.get_path("my repo/data")).unwrap();
    repository.run_git(&path, "init vendor/library");
    repository.assert_refused(&pane, "data/results.db");
    repository.assert_refused(&pane, "vendor/library/");

    for index in 0..12 {
        repository.write_file(&path, &format!("build/{index}.o"), "");
    }
    repository.assert_refused(&pane, ", and more); pass --force to delete this data");
    repository.write_file(&path, "new", "");
    repository.remove_worktree(&pane, &["--force"], 0);
    assert!(!path.exists());
}

#[test]
fn refuses_to_delete_edits_that_status_does_not_show() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, path) = repository.start_agent("work");
    repository.run_git(&path, "update-index --skip-worktree settings.ini");
    repository.run_git(&path, "update-index --assume-unchanged src/file");
    let files =
        ["settings.ini", "src/file"].map(|file| repository.write_file(&path, file, "edited"));
    assert_eq!(repository.run_git(&path, "status --porcelain"), "");
    repository.assert_refused(&pane, "assume-unchanged hides (settings.ini, src/file)");

    // A sparse checkout omits files and directories, and that is not an edit.
    for file in &files {
        fs::write(file, "committed\n").unwrap();
    }
    repository.run_git(&path, "update-index --skip-worktree docs/guide/index.md");
    fs::remove_dir_all(path.join("docs")).unwrap();
    fs::remove_file(&files[0]).unwrap();
    repository.remove_worktree(&pane, &[], 0);
}

#[test]
fn refuses_to_delete_submodule_or_detached_commit() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, path) = repository.start_agent("nested");
    repository.run_git(&path, "-c protocol.file.allow=always submodule add ./ sub");
    repository.run_git(&path, "checkout --detach");
    repository.run_git(&path, "commit -m sub");
    repository.assert_refused(&pane, "contains commits that are on no branch; a submodule");
    repository.remove_worktree(&pane, &["--force"], 0);
    assert!(!path.exists());
}

#[test]
fn removes_caches_and_unchanged_copies() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, path) = repository.start_agent("work");
    for (file, text) in [
        ("node_modules/a/index.js", ""),
        ("src/node_modules/b/index.js", ""),
        ("src/__pycache__/a.pyc", ""),
        ("target/CACHEDIR.TAG", CACHE_TAG),
        ("target/debug/program", ""),
        ("build/[cache]/CACHEDIR.TAG", CACHE_TAG),
        ("build/[cache]/entry", ""),
        (".venv/.gitignore", "*"),
        (".venv/pyvenv.cfg", "home = /usr/bin\n"),
        (".venv/bin/activate", ""),
    ] {
        repository.write_file(&path, file, text);
    }
    for file in [".env", "data/a.csv", "data/b.csv", "vendor/a.php", "vendor/b.php"] {
        repository.write_file(&path, file, file);
        repository.write_file(Path::new(REPOSITORY), file, file);
    }
    repository.write_file(Path::new(REPOSITORY), "data/c.csv", "only in the main checkout");

    let file = repository.write_file(&path, "build/report.txt", "");
    repository.assert_refused(&pane, "repositories (build/report.txt);");
    fs::remove_file(file).unwrap();
    repository.remove_worktree(&pane, &[], 0);
    assert!(!path.exists());
}

#[test]
fn refuses_to_delete_source_files_beside_a_virtual_environment() {
    require_programs!("git");
    let repository = Repository::new();
    let (pane, path) = repository.start_agent("work");
    repository.write_file(&path, "tool/.gitignore", "*");
    repository.write_file(&path, "tool/pyvenv.cfg", "home = /usr/bin\n");
    for file in ["tool/bin/activate", "tool/lib/a.py", "tool/library/b.py", "tool/main.py"] {
        repository.write_file(&path, file, "");
    }
    let expected = "repositories (tool/library/b.py, tool/main.py);";
    repository.assert_refused(&pane, expected);
    repository.write_file(&path, "tool/CACHEDIR.TAG", CACHE_TAG);
    repository.assert_refused(&pane, expected);
}
