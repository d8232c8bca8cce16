//! `witty skill`. `tests/agents` checks that the real agents find what it installs.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::{env, fs};

use witty_testing::{Sandbox, wait_for_output};

use crate::support::assert_contains;

const CLAUDE_SKILL: &str = ".claude/skills/witty/SKILL.md";
const CODEX_SKILL: &str = ".codex/skills/witty/SKILL.md";
const OPENCODE_SKILL: &str = ".config/opencode/skills/witty/SKILL.md";

fn read_file(witty: &Sandbox, path: &str) -> String {
    fs::read_to_string(witty.get_path(path)).unwrap()
}

/// Runs `witty skill ARGUMENTS`, and returns its output lines with paths relative to the home.
#[track_caller]
fn run_skill_command(witty: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let home = format!("{}/", witty.get_path("").display());
    let output = witty.ok(&[&["skill"], arguments].concat()).replace(&home, "");
    output.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn installs_and_uninstalls_for_each_configured_agent() {
    let homes = ["claude", ".claude-work", ".codex", "config/opencode", "pi"];
    let mut witty = Sandbox::new();
    for (name, directory) in [
        ("CLAUDE_CONFIG_DIR", "claude"),
        ("XDG_CONFIG_HOME", "config"),
        ("PI_CODING_AGENT_DIR", "pi"),
    ] {
        let directory = witty.get_path(directory);
        witty = witty.with_env(name, directory);
    }
    for home in homes {
        witty.write_file(&format!("{home}/history.jsonl"), "");
    }
    witty.write_file(".claude-code-router/config.json", "{}");
    // `install = false` keeps the adapter's extension out of pi's directory.
    witty.write_file("config/witty/witty.toml", "[plugins.agent-pi]\ninstall = false");
    let files = [
        "claude claude/skills/witty/SKILL.md",
        "claude .claude-work/skills/witty/SKILL.md",
        "codex .codex/skills/witty/SKILL.md",
        "opencode config/opencode/skills/witty/SKILL.md",
        "opencode config/opencode/commands/witty.md",
        "pi pi/skills/witty/SKILL.md",
        "pi pi/prompts/witty.md",
    ];
    let format_expected = |change| files.map(|file| format!("{change} {file}"));

    assert_eq!(run_skill_command(&witty, &["install", "-g"]), format_expected("written"));
    assert_contains(&read_file(&witty, CODEX_SKILL), &witty.ok(&["skill", "show"])["---".len()..]);
    assert_eq!(run_skill_command(&witty, &["install"]), format_expected("unchanged"));
    assert_eq!(run_skill_command(&witty, &["uninstall"]), format_expected("removed"));
    for home in homes {
        assert_eq!(fs::read_dir(witty.get_path(home)).unwrap().count(), 1, "{home}");
    }
    assert_eq!(witty.ok(&["skill", "uninstall", "--all"]), "");
}

#[test]
fn requires_agents_flag_for_unconfigured_agent() {
    let witty = Sandbox::new();
    assert_contains(&witty.error(&["skill", "install"]), "--agents");
    assert_contains(
        &witty.error(&["skill", "install", "--agents", "codex,vim"]),
        "unknown agent \"vim\"",
    );
    assert_eq!(
        run_skill_command(&witty, &["install", "--agents", "codex,claude"]),
        [format!("written claude {CLAUDE_SKILL}"), format!("written codex {CODEX_SKILL}")]
    );
    assert_contains(&witty.ok(&["skill", "install", "-a"]), ".pi/agent/skills/witty/SKILL.md");
}

#[test]
fn reports_directory_outside_server_grants() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let mut install_command = witty.prepare_command(&["skill", "install", "--agents", "claude"]);
    let result = wait_for_output(
        install_command.env("CLAUDE_CONFIG_DIR", witty.get_path("other")).spawn().unwrap(),
    );
    assert_eq!((result.exit_code, &*result.stdout), (1, ""));
    assert_contains(&result.stderr, "started without CLAUDE_CONFIG_DIR");
}

#[test]
fn requires_force_for_foreign_or_edited_files() {
    let witty = Sandbox::new();
    run_skill_command(&witty, &["install", "--agents", "claude"]);
    let original_text = read_file(&witty, CLAUDE_SKILL);
    for (text, expected_error) in [
        ("Mine.\n".into(), "was not written by witty"),
        (format!("{original_text}Mine.\n"), "has been edited"),
        (original_text.replacen("---\n", "---\nallowed-tools: Bash\n", 1), "has been edited"),
    ] {
        for (action, expected_contents) in
            [("install", Some(original_text.clone())), ("uninstall", None)]
        {
            let path = witty.write_file(CLAUDE_SKILL, &text);
            assert_contains(&witty.error(&["skill", action]), expected_error);
            assert_eq!(read_file(&witty, CLAUDE_SKILL), text);
            run_skill_command(&witty, &[action, "--force"]);
            assert_eq!(fs::read_to_string(path).ok(), expected_contents);
        }
    }
    witty.write_file(CLAUDE_SKILL, "Mine.\n");
    assert_eq!(witty.run(&["skill", "install", "--all"]).exit_code, 1);
    assert_eq!(read_file(&witty, CODEX_SKILL), original_text);
}

#[test]
fn keeps_user_files_and_symlinks_on_uninstall() {
    let witty = Sandbox::new();
    let notes = witty.write_file(".codex/skills/witty/notes.md", "");
    witty.write_file(".claude/settings.json", "{}");
    fs::create_dir(witty.get_path("dotfiles")).unwrap();
    symlink(witty.get_path("dotfiles"), witty.get_path(".claude/skills")).unwrap();
    assert_eq!(run_skill_command(&witty, &["install"]).len(), 2);
    assert_eq!(run_skill_command(&witty, &["uninstall"]).len(), 2);
    assert!(notes.exists());
    assert_eq!(fs::read_dir(witty.get_path(".claude/skills")).unwrap().count(), 0);
}

#[test]
fn installs_opencode_copy_only_without_claude_copy() {
    let witty = Sandbox::new();
    for (action, agent, expected_copies) in [
        ("install", "claude", [true, false]),
        ("install", "opencode", [true, false]),
        ("uninstall", "claude", [false, true]),
        ("uninstall", "opencode", [false, false]),
        ("install", "opencode", [false, true]),
        ("uninstall", "opencode", [false, false]),
    ] {
        run_skill_command(&witty, &[action, "--agents", agent]);
        assert_eq!(
            [CLAUDE_SKILL, OPENCODE_SKILL].map(|path| witty.get_path(path).exists()),
            expected_copies,
            "{action} {agent}"
        );
    }
    let witty = witty.with_env("OPENCODE_DISABLE_CLAUDE_CODE", "1");
    run_skill_command(&witty, &["install", "--all"]);
    assert!(witty.get_path(OPENCODE_SKILL).exists());
}

#[test]
fn accepts_shared_directory_and_crlf_line_endings() {
    let witty = Sandbox::new();
    run_skill_command(&witty, &["install", "--agents", "claude,opencode"]);
    std::os::unix::fs::symlink(
        witty.get_path(".claude/skills"),
        witty.get_path(".config/opencode/skills"),
    )
    .unwrap();
    witty.write_file(CLAUDE_SKILL, read_file(&witty, CLAUDE_SKILL).replace('\n', "\r\n"));
    assert!(
        run_skill_command(&witty, &["install"]).iter().all(|line| line.starts_with("unchanged"))
    );
    assert!(witty.get_path(OPENCODE_SKILL).exists());
}

#[test]
fn lists_agent_commands_available_at_install() {
    let witty = Sandbox::new();
    run_skill_command(&witty, &["install", "--agents", "claude"]);
    let text_before = read_file(&witty, CLAUDE_SKILL);
    assert_contains(&text_before, "\n- `send-keys`: Send keys or text to a pane.\n");
    for excluded_text in
        ["- `dashboard`", "- `skill install`", "- `server stop`", "- `note set`", "allowed-tools"]
    {
        assert!(!text_before.contains(excluded_text), "{excluded_text}");
    }
    witty.install(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/notes"));
    assert_eq!(run_skill_command(&witty, &["install"]), [format!("written claude {CLAUDE_SKILL}")]);
    assert_contains(&read_file(&witty, CLAUDE_SKILL), "\n- `note set`");
}

/// The name and script of each mock program that the skill's examples run.
const MOCK_PROGRAMS: [(&str, &str); 3] = [
    ("make", r#"echo "made $1 in ${PWD##*/}""#),
    ("npm", "echo ready on 3000; exec cat"),
    ("claude", "python3 ~/mock_claude.py"),
];

#[test]
fn runs_examples_from_skill() {
    require_programs!("htop", "python3");
    let witty = Sandbox::new();
    for (name, script) in MOCK_PROGRAMS {
        let program = witty.write_file(&format!("bin/{name}"), format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", witty.get_path("bin").display(), env::var("PATH").unwrap());
    let witty = witty.with_env("PATH", path);
    witty.write_file("Projects/api/Makefile", "");
    witty.write_file("mock_claude.py", include_str!("../agents/mock_claude.py"));
    let user_pane = witty.create_shell_tab();

    let text = witty.ok(&["skill", "show"]);
    assert_contains(&text, "Allowing `witty` commands is equivalent to allowing a shell.");
    let blocks = text.split("```sh\n").skip(1).map(|section| section.split_once("```").unwrap().0);
    let script = String::from_iter(blocks) + "witty list panes --json >panes";
    let result = witty.run(&["run", "--wait", "--cwd", "Projects", "--", "bash", "-exc", &script]);
    assert_eq!(result.exit_code, 0, "{}{}", result.stdout, result.stderr);
    for output in [
        "made test",
        "ready on 3000",
        "\n42\n",
        "made  in api",
        "Did: Review the last commit",
        "Did: Run the tests",
        "Did: [Image #1]",
        "Do you want to proceed?",
    ] {
        assert_contains(&result.stdout, output);
    }
    // Only the user's pane and the script's pane remain, and the focus is unchanged.
    let panes: Vec<serde_json::Value> =
        serde_json::from_str(&read_file(&witty, "Projects/panes")).unwrap();
    assert_eq!(panes.len(), 2, "{panes:?}");
    assert_eq!(
        witty.run_json(&["pane", "info"]),
        witty.run_json(&["pane", "info", "-p", &user_pane])
    );
}
