//! Key bindings in a viewer.

use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane, wait_until};

#[test]
fn binds_and_unbinds_keys_from_config() {
    let outer_sandbox = Sandbox::new();
    let witty = Sandbox::new();
    witty.write_config(
        r#"[keys]
        "Ctrl+B" = "prefix"
        "prefix %" = "split vertical"
        f5 = "run 'pwd > where'"
        "prefix Z" = "tab close"
        "alt+x" = "no-such-command"
        "alt+1" = "none""#,
    );
    witty.write_file("deep/file", "");
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x20", "attach");
    outer_sandbox.wait(&viewer, r"Ctrl\+B d detaches");
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, "cd ~/deep; echo moved; cat -v{Enter}");
    outer_sandbox.wait(&viewer, "^moved");
    outer_sandbox.send_keys(&viewer, "{F5}{Alt-1}{Ctrl-b}{Ctrl-b}{Enter}");
    outer_sandbox.wait(&viewer, r"^\^\[1\^B");
    wait_until("the command has run", || witty.get_path("deep/where").exists().then_some(()));
    outer_sandbox.send_keys(&viewer, "{Alt-x}");
    outer_sandbox.wait(&viewer, "error: .*no-such-command");
    outer_sandbox.send_keys(&viewer, "{Ctrl-b}%");
    outer_sandbox.wait(&viewer, r"│\$");
    outer_sandbox.send_keys(&viewer, "{Ctrl-b}{Shift-Right}{Ctrl-b}z");
    outer_sandbox.wait(&viewer, "zoomed");
    outer_sandbox.send_keys(&viewer, "{Ctrl-b}zstty size{Enter}");
    outer_sandbox.wait(&viewer, "│19 5[34]");
}

#[test]
fn reports_invalid_binding_with_line_number() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    for (line, expected_error) in [
        (r#""ctrl+banana" = "copy""#, "invalid key"),
        (r#"a = "copy""#, "being typed"),
        (r#"f1 = "run 'x""#, "quote"),
    ] {
        witty.write_config(&format!("[keys]\nf2 = 'copy'\n{line}"));
        let error = witty.error(&["reload"]);
        assert_contains(&error, "line 3");
        assert_contains(&error, expected_error);
    }
}

#[test]
fn creates_and_switches_sessions_by_key() {
    let outer_sandbox = Sandbox::new();
    let witty = Sandbox::new();
    witty.ok(&["session", "create", "first"]);
    witty.ok(&["session", "create", "second"]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x20", "attach");
    outer_sandbox.wait(&viewer, "second · ");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\})");
    outer_sandbox.wait(&viewer, "first · ");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}s");
    outer_sandbox.wait(&viewer, "palette: sessions");
    outer_sandbox.send_keys(&viewer, "snd{Enter}");
    outer_sandbox.wait(&viewer, "second · ");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}N");
    outer_sandbox.wait(&viewer, r"witty-\w+ · ");
}

#[test]
fn jumps_between_prompts_and_loads_rc_file_in_each_shell() {
    require_programs!("zsh", "fish");
    for shell in ["bash", "zsh", "fish"] {
        let outer_sandbox = Sandbox::new();
        let witty = Sandbox::new();
        let zshrc = witty.write_file("zsh/.zshrc", "PROMPT='own%# '");
        witty
            .write_file(".bashrc", r"PROMPT_COMMAND='PS1=own${PIPESTATUS[-1]}${#PIPESTATUS[@]}\ '");
        witty.write_file(".config/fish/config.fish", "function fish_prompt; echo 'own> '; end");
        let witty = witty
            .with_env("SHELL", witty_testing::find_program(shell).unwrap())
            .with_env("ZDOTDIR", zshrc.parent().unwrap());
        let pane = witty.ok(&["tab", "create", "--size", "60x9"]);
        witty.wait(&pane, "^own");
        for command in ["seq 101 130; true | false", "seq 201 230"] {
            witty.ok(&[
                "send-keys",
                "-p",
                &pane,
                &format!("{command}{{Enter}}"),
                "--wait-for",
                r"^\d30$",
            ]);
            witty.ok(&["wait", "-p", &pane, "--stable", "200"]);
        }
        let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "60x10", "attach");
        outer_sandbox.wait(&viewer, "^230");
        let second_prompt = if shell == "bash" { "^own12 seq 201" } else { "seq 201" };
        for (key, expected) in
            [('k', second_prompt), ('k', "seq 101"), ('j', second_prompt), ('j', "^230")]
        {
            outer_sandbox.send_keys(&viewer, &format!(r"{{Ctrl-\}}{key}"));
            outer_sandbox.wait(&viewer, expected);
        }
    }
}
