//! witty in a home directory that has dotfiles and shell history, and no cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use witty_testing::{Sandbox, wait_for_output};

use crate::support::assert_contains;

/// The directories that witty may write to, relative to the home directory.
const WRITABLE_PATHS: [&str; 2] = [".local/state/witty", ".cache/witty"];

/// Returns the contents of each file below `directory`, apart from [`WRITABLE_PATHS`] in `home`.
fn read_files(home: &Path, directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if WRITABLE_PATHS.iter().any(|writable_path| path == home.join(writable_path)) {
            continue;
        }
        if path.is_dir() {
            files.extend(read_files(home, &path));
        } else {
            files.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    files
}

#[test]
fn runs_readme_script_without_changing_user_files() {
    require_programs!("python3", "make");
    let witty = Sandbox::new();
    let home = witty.get_path("");
    let executable_directory = witty_testing::find_witty().parent().unwrap().display().to_string();
    let path = format!("{executable_directory}:/usr/bin:/bin");
    let witty = witty.with_env("XDG_CACHE_HOME", "").with_env("PATH", path);
    witty.write_file(
        ".bashrc",
        "HISTSIZE=-1 HISTFILESIZE=-1\nshopt -s histappend\nPS1='\\u@\\h:\\w\\$ '\n",
    );
    witty.write_file(
        ".bash_history",
        String::from_iter((0..20_000).map(|line| format!("echo {line}\n"))),
    );
    witty.write_file(".inputrc", "set editing-mode vi\n");
    witty.write_file(".claude/settings.json", "{ \"theme\": \"dark\" }\r\n");
    witty.write_file(".codex/config.toml", "model = \"x\"\n");
    witty.write_file(".gemini/settings.json", "{}");
    witty.write_file(".pi/agent/settings.json", "{}");
    witty.write_file(".config/opencode/opencode.json", "{}");
    witty.write_file("Makefile", "test:\n\t@echo tested\n");
    let files_before = read_files(&home, &home);

    let blocks = include_str!("../../../README.md").split("```");
    let script = blocks
        .filter_map(|block| block.strip_prefix("sh\n"))
        .find(|block| block.contains("print(6*7)"));
    let script = format!("{}\nwitty panel shell build make --timeout 60", script.unwrap());
    let output =
        wait_for_output(witty.prepare_program("bash").args(["-ec", &script]).spawn().unwrap());
    assert_eq!(output.exit_code, 0, "{output:#?}");
    assert_contains(&output.stdout, "\n42\n");
    assert!(output.stdout.ends_with("tested\npassed\ntested\n"), "{output:#?}");
    witty.ok(&["server", "stop", "--force"]);

    let files_after = read_files(&home, &home);
    let changed_files =
        files_after.iter().filter(|(path, contents)| files_before.get(*path) != Some(contents));
    assert_eq!(Vec::from_iter(changed_files.map(|(path, _)| path)), Vec::<&PathBuf>::new());
    assert_eq!(files_after.len(), files_before.len());
}
