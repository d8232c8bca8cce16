//! The shells that witty starts, with existing startup and history files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use witty_testing::Sandbox;

use super::run_script;
use crate::support::{assert_contains, query_shell};

fn generate_lines(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn keeps_history_files_unchanged_in_panel() {
    let history = generate_lines(20_000);
    let names = [".bash_history", ".history", "exported_history"];
    for exports_histfile in [false, true] {
        let mut witty = Sandbox::new();
        let files = names.map(|name| witty.write_file(name, &history));
        if exports_histfile {
            witty = witty.with_env("HISTFILE", &files[2]);
        }
        for command in ["true", "HISTFILESIZE=5; history -w; true", "exit"] {
            witty.ok(&["panel", "shell", "x", command, "--timeout", "60"]);
        }
        for file in files {
            assert!(fs::read_to_string(&file).unwrap() == history, "{file:?} has changed");
        }
    }
}

#[test]
fn returns_only_output_of_long_panel_command() {
    let witty = Sandbox::new();
    let run_command = |command: &str| {
        let arguments = ["panel", "shell", "x", "-", "--timeout", "60"];
        witty.run_with_input(&arguments, command.as_bytes())
    };
    let document = "é '\\\t$x\r\n\x03\n".repeat(22_000);
    let result = run_command(&format!(
        "set -a; cat >copy <<'END'\n{document}END\nkept=1; ls copy; (exit 9)"
    ));
    assert!(result.stdout == "copy\n", "got {} bytes of output", result.stdout.len());
    assert_eq!((result.exit_code, &*result.stderr), (9, ""));
    assert!(fs::read_to_string(witty.get_path("copy")).unwrap() == document);
    assert_eq!(run_command("echo $kept").stdout, "1\n");
}

#[test]
fn emits_prompt_marks_without_triggering_debug_trap() {
    for options in ["", "set -o functrace -o nounset"] {
        let witty = Sandbox::new();
        let bashrc = r#"
            PS1='$ '; unset HISTFILE
            PROMPT_COMMAND='printf "\e]2;idle\a"'
            trap 'printf "\e]2;%.5s\a" "$BASH_COMMAND"' DEBUG
        "#;
        witty.write_file(".bashrc", format!("{options}{bashrc}"));
        let pane = witty.create_shell_tab();
        assert_eq!(witty.run_json(&["pane", "info", "-p", &pane])["title"], "idle");
    }
}

#[test]
fn runs_debug_trap_only_for_user_commands() {
    let witty = Sandbox::new();
    witty.write_file(".bashrc", "PS1='$ '; trap 'echo \"$BASH_COMMAND\" >>~/traced' DEBUG");
    let pane = witty.create_shell_tab();
    witty.send_keys(&pane, "true{Enter}exit{Enter}");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert_eq!(fs::read_to_string(witty.get_path("traced")).unwrap(), "true\nexit\n");
}

#[test]
fn reads_bashrc_when_integration_file_is_missing() {
    let witty = Sandbox::new();
    let history = generate_lines(20_000);
    let file = witty.write_file(".bash_history", &history);
    witty.write_file(".bashrc", "PS1='$ '; HISTSIZE=-1");
    run_script(&witty, "witty list; rm $(find .local -name bashrc)");
    let pane = witty.ok(&["tab", "create"]);
    assert_eq!(query_shell(&witty, &pane, "echo $HISTSIZE"), "-1");
    assert!(fs::read_to_string(file).unwrap() == history);
}

#[test]
fn falls_back_to_account_shell_when_shell_is_missing() {
    let witty = Sandbox::new().with_env("SHELL", "/missing/fish");
    let account_shell = run_script(&witty, "getent passwd $UID | cut -d: -f7");
    assert_eq!(witty.run(&["run", "echo $SHELL", "--wait"]).stdout, account_shell);
    for arguments in [&["tab", "create"][..], &["tab", "create", "--keep-shell", "--cmd", "true"]] {
        let pane = witty.ok(arguments);
        witty.send_keys(&pane, "printenv SHELL{Enter}");
        witty.wait(&pane, &format!("{}$", account_shell.trim()));
    }
    assert_contains(&witty.get_screen_text("2"), r#"SHELL="/missing/fish" is not executable"#);
    assert_contains(&witty.error(&["tab", "create", "--env", "SHELL=/missing/zsh"]), "cannot run");
}

#[test]
fn sets_utf8_locale_only_when_caller_has_none() {
    let witty = Sandbox::new();
    let script =
        "unset LANG; witty run --wait 'locale charmap'; LC_ALL=C witty run --wait 'echo x$LANG'";
    assert_eq!(run_script(&witty, script), "UTF-8\nx\n");
}

#[test]
fn runs_pane_in_home_with_colon_or_invalid_utf8() {
    for name in [&b"a:b"[..], b"caf\xe9"] {
        let parent = Sandbox::new();
        let home = parent.get_path("").join(OsStr::from_bytes(name));
        fs::create_dir_all(home.join(".config/witty")).unwrap();
        fs::write(home.join(".config/witty/witty.toml"), "plugins.tmux.shim = true").unwrap();
        fs::write(home.join(".bashrc"), "PS1='$ '; FROM_BASHRC=read").unwrap();
        let witty = Sandbox::new().with_env("HOME", home).with_env("PATH", "/usr/bin:/bin");
        let pane = witty.ok(&["tab", "create"]);
        let command = "echo $FROM_BASHRC $(witty run --wait 'echo ran') \
            $(basename $(readlink $(type -p tmux))) $(ls $(cut -d: -f1 <<<$CLAUDE_CODE_PLUGIN_DIRS))";
        assert_eq!(query_shell(&witty, &pane, command), "read ran witty hooks");
        witty.ok(&["server", "restart"]);
        assert_eq!(query_shell(&witty, &pane, "witty run --wait 'echo again'"), "again");
    }
}
