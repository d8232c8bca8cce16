//! Earlier conversations for every test home. The agents write them once, in a separate home.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use witty_testing::{Sandbox, wait_for_output};

use crate::sandbox::{Release, create_new_home};

/// The files and directories that hold conversations, or that an agent needs in order to find them.
const HISTORY_PATHS: [&str; 7] = [
    ".claude/projects",
    ".codex/sessions",
    ".gemini/projects.json",
    ".gemini/tmp",
    ".local/share/opencode/opencode.db",
    ".pi/agent/sessions",
    "project/.aider.chat.history.md",
];

const CLAUDE_COMMAND: &str = "claude -p earlier";
const CODEX_COMMAND: &str = "codex exec --skip-git-repo-check earlier";
const OPENCODE_COMMAND: &str = "opencode run earlier";
/// Moves the write-ahead log into the database, since its checksums would not survive an edit.
const CHECKPOINT_COMMAND: &str = "python3 -c \"import sqlite3; \
    sqlite3.connect('../.local/share/opencode/opencode.db').execute('pragma wal_checkpoint(truncate)')\"";

struct History {
    /// The last path component of the home in which the history was recorded.
    home_name: String,
    /// Each file's path within that home, and its contents.
    files: Vec<(String, Vec<u8>)>,
}

/// Copies the conversations of `release` into the home of `witty`, and rewrites the home's name.
pub fn add_history(witty: &Sandbox, release: Release) {
    static HISTORIES: [OnceLock<History>; 3] = [const { OnceLock::new() }; 3];
    let History { home_name, files } =
        HISTORIES[release as usize].get_or_init(|| record_history(release));
    let target_name = get_home_name(witty);
    for (path, contents) in files {
        // The two names have the same length, so offsets within a database stay valid.
        let mut contents = contents.clone();
        for index in 0..contents.len() {
            if contents[index..].starts_with(home_name.as_bytes()) {
                contents[index..][..home_name.len()].copy_from_slice(target_name.as_bytes());
            }
        }
        witty.write_file(&path.replace(home_name, &target_name), contents);
    }
}

fn record_history(release: Release) -> History {
    let witty = create_new_home(release);
    let commands: &[&str] = match release {
        Release::Latest => &[
            CLAUDE_COMMAND,
            CLAUDE_COMMAND,
            CODEX_COMMAND,
            CODEX_COMMAND,
            OPENCODE_COMMAND,
            CHECKPOINT_COMMAND,
            "pi -p earlier",
            "gemini -p earlier",
            "aider --message earlier",
        ],
        Release::Opencode1 => &[OPENCODE_COMMAND, CHECKPOINT_COMMAND],
        Release::Legacy => &[CLAUDE_COMMAND, CLAUDE_COMMAND, CODEX_COMMAND, CODEX_COMMAND],
    };
    for command in commands {
        // The PID namespace terminates any daemon that the agent leaves running.
        let mut unshare = witty.prepare_program("unshare");
        unshare.args(["--pid", "--fork", "--mount-proc", "sh", "-c", &format!("{command}; exit")]);
        let output =
            wait_for_output(unshare.current_dir(witty.get_path("project")).spawn().unwrap());
        assert_eq!(output.exit_code, 0, "{command}: {output:?}");
    }
    let paths = HISTORY_PATHS.iter().flat_map(|path| list_files(&witty.get_path(path)));
    let files = paths.map(|path| {
        let relative_path = path.strip_prefix(witty.get_path("")).unwrap().display().to_string();
        (relative_path, fs::read(path).unwrap())
    });
    let files = Vec::from_iter(files);
    assert!(!files.is_empty(), "no agent wrote a conversation");
    History { home_name: get_home_name(&witty), files }
}

fn get_home_name(witty: &Sandbox) -> String {
    witty.get_path("").file_name().unwrap().display().to_string()
}

/// Returns every file at or below `path`.
pub fn list_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| list_files(&entry.path())).collect(),
        Err(_) => Vec::from_iter(path.is_file().then(|| path.to_owned())),
    }
}
