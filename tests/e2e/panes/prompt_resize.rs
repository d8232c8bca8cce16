//! Resizing a pane at the prompt of a real shell.

use witty_testing::{Sandbox, find_program};

#[test]
fn keeps_one_prompt_and_all_output_on_resize() {
    require_programs!("zsh", "fish");
    for shell in ["zsh", "fish", "bash"] {
        let witty = Sandbox::new().with_env("SHELL", find_program(shell).unwrap());
        witty.write_file(".zshrc", r"setopt promptsubst; PROMPT=$'${(l:COLUMNS::=:)}\n$COLUMNS> '");
        witty.write_file(".bashrc", r"PS1='=\n> '");
        witty.write_file(
            ".config/fish/config.fish",
            "set fish_greeting; function fish_prompt; string repeat -n $COLUMNS =; echo \"$COLUMNS> \"; end",
        );
        witty.write_file(".local/share/fish/generated_completions/none", "");
        let pane = witty.ok(&["tab", "create", "--size", "60x20"]);
        witty.wait(&pane, "> ");
        witty.send_keys(&pane, "echo output{Enter}");
        witty.wait(&pane, "^output");
        witty.send_keys(&pane, &format!("echo {}", "x".repeat(40)));
        witty.wait(&pane, "x{40}");

        for cols in [50, 40, 20, 70] {
            witty.ok(&["pane", "resize", "-p", &pane, "--size", &format!("{cols}x20")]);
            if shell != "bash" {
                witty.wait(&pane, &format!("^{cols}> "));
            }
            witty.ok(&["wait", "-p", &pane, "--stable", "300"]);
            let text = witty.ok(&["get-text", "-p", &pane, "-n", "100", "--join"]);
            let (_, prompt) = text.split_once("\noutput\n").expect(&text);
            let expected = if shell == "bash" {
                "=>echo".to_owned()
            } else {
                format!("{}{cols}>echo", "=".repeat(cols))
            };
            let actual = prompt.replace([' ', '\n'], "");
            assert_eq!(actual, expected + &"x".repeat(40), "{shell} at {cols} columns:\n{text}");
        }
    }
}

#[test]
fn keeps_output_without_final_newline_when_narrowed() {
    require_programs!("zsh", "fish");
    let expected = Vec::from_iter((1000..1100).map(|number| number.to_string())).join(",");
    for shell in ["bash", "zsh", "fish"] {
        let witty = Sandbox::new().with_env("SHELL", find_program(shell).unwrap());
        witty.write_file(".bashrc", "PS1='> '");
        witty.write_file(".zshrc", "PROMPT='> '");
        witty.write_file(".config/fish/config.fish", "function fish_prompt; echo '> '; end");
        witty.write_file(".local/share/fish/generated_completions/none", "");
        let pane = witty.ok(&["tab", "create", "--size", "80x24"]);
        witty.wait(&pane, "^>");
        witty.send_keys(&pane, "seq -s, 1000 1099 | head -c 499{Enter}");
        witty.wait(&pane, "1099[^ ]");
        witty.ok(&["wait", "-p", &pane, "--stable", "300"]);

        for cols in [39, 100] {
            witty.ok(&["pane", "resize", "-p", &pane, "--size", &format!("{cols}x24")]);
            witty.ok(&["wait", "-p", &pane, "--stable", "300"]);
            let text = witty.ok(&["get-text", "-p", &pane, "-n", "100", "--join"]);
            assert!(text.contains(&expected), "{shell} at {cols} columns:\n{text}");
        }
    }
}
