//! Scripting panes without sleeps, races or lost output.

use serde_json::json;
use witty_testing::{ChildGuard, Sandbox, wait_for_output};

use crate::support::{
    assert_contains, attach_in_outer_pane, capture_bytes, run_checked, wait_until,
};

#[test]
fn reads_each_line_once_since_cursor_or_reports_truncation() {
    for scrollback_lines in [1_000_000, 100] {
        let witty = Sandbox::new();
        witty.write_config(&format!("[scrollback]\nlines = {scrollback_lines}"));
        let pane = witty
            .tab("read -s; for i in $(seq 0 199); do seq ${i}001 $((i+1))000; sleep 0.002; done");
        let mut cursor = witty.ok(&["get-text", "-p", &pane, "--cursor-only"]);
        let mut expected = 1;
        let mut gap_count = 0;
        witty.send_keys(&pane, "{Enter}");
        while expected <= 200_000 {
            let result = witty.run_json(&["get-text", "-p", &pane, "--since", &cursor]);
            let numbers = result["text"].as_str().unwrap().lines().filter(|line| !line.is_empty());
            for (index, number) in numbers.map(|line| line.parse::<u32>().unwrap()).enumerate() {
                if number != expected {
                    let is_reported_gap =
                        index == 0 && number > expected && result["truncated"] == true;
                    assert!(is_reported_gap, "expected line {expected}, got {number}");
                    gap_count += 1;
                }
                expected = number + 1;
            }
            cursor = result["cursor"].as_str().unwrap().to_owned();
        }
        assert_eq!(gap_count > 0, scrollback_lines == 100);
    }
}

#[test]
fn returns_output_bytes_and_exit_code_with_wait() {
    let witty = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bytes: Vec<u8> = (0..1_000_000).map(|_| rng.u8(..)).collect();
    bytes.extend(b"a line of a long log\n".repeat(2_400_000));
    witty.write_file("big", &bytes);
    let output = capture_bytes(&mut witty.prepare_command(&[
        "run",
        "--wait",
        "cat big; printf oops >&2; exit 7",
    ]));
    assert!(
        output.stdout == bytes,
        "stdout differs from the file; got {} bytes",
        output.stdout.len()
    );
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(7), &b"oops"[..]));
}

#[test]
fn returns_signal_exit_code_and_closes_pane_with_wait() {
    let witty = Sandbox::new();
    let killed_output = witty.run(&["run", "--wait", "--json", "echo out; sleep 600 & kill -9 $$"]);
    assert_eq!(killed_output.exit_code, 137);
    assert_contains(
        &killed_output.stdout,
        r#""exit_code":137,"timed_out":false,"stdout":"out\n","stderr":"""#,
    );
    assert_eq!(witty.get_screen_text("1"), "out");
    assert_eq!(witty.ok(&["list"]), "");
}

#[test]
fn closes_connections_of_killed_waiters() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    let fd_directory = format!("/proc/{}/fd", witty.get_server_pid());
    let count_fds = || std::fs::read_dir(&fd_directory).unwrap().count();
    let initial_fd_count = count_fds();
    let waiters = [(); 20].map(|()| {
        ChildGuard(witty.spawn(&["wait", "-p", &pane, "--text", "never", "--timeout", "600"]))
    });
    wait_until("all waiters have connected", || {
        (count_fds() >= initial_fd_count + 19).then_some(())
    });
    drop(waiters);
    wait_until("the waiters' connections have closed", || {
        (count_fds() <= initial_fd_count).then_some(())
    });
}

#[test]
fn keeps_program_running_when_caller_is_killed() {
    let witty = Sandbox::new();
    let caller = ChildGuard(witty.spawn(&[
        "run",
        "--wait",
        "--name",
        "job",
        "echo begun; read; seq 100000; cat",
    ]));
    wait_until("the program has started", || {
        (witty.run(&["wait", "-p", "job", "--text", "begun"]).exit_code == 0).then_some(())
    });
    drop(caller);
    witty.ok(&["send-keys", "-p", "job", "{Enter}", "--wait-for", "^100000$"]);
}

#[test]
fn delivers_large_paste_to_slow_reader() {
    let witty = Sandbox::new();
    let pane = witty.tab(
        "stty raw -echo; printf ready; dd bs=100 count=10000 iflag=fullblock status=none of=got",
    );
    witty.wait(&pane, "ready");
    let text: String = (0..125_000).map(|number| format!("{number:07} ")).collect();
    assert_eq!(
        witty
            .run_with_input(&["send-keys", "-p", &pane, "--paste", "-"], text.as_bytes())
            .exit_code,
        0
    );
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert!(std::fs::read_to_string(witty.get_path("got")).unwrap() == text);
}

#[test]
fn ignores_echo_and_old_text_with_wait_for() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let send_and_wait = |keys, regex, timeout| {
        witty.run(&["send-keys", "-p", &pane, keys, "--wait-for", regex, "--timeout", timeout])
    };
    assert_eq!(send_and_wait("echo done{Enter}", "done", "60").stdout, "done\n");
    witty.wait(&pane, r"^\$ $");
    assert_eq!(send_and_wait(": done{Enter}", "done", "0.3").exit_code, 3);
    assert_eq!(send_and_wait("{Up}{Enter}", "done", "0.3").exit_code, 3);
    assert_eq!(send_and_wait("echo done again{Enter}", "done", "60").stdout, "done again\n");
    assert_eq!(send_and_wait("exit 5{Enter}", "never", "60").exit_code, 4);
}

#[test]
fn creates_named_pane_once_and_respawns_it_with_reuse() {
    let witty = Sandbox::new();
    let reuse_arguments = ["run", "--name", "worker", "--reuse", "echo up; read; exit 3"];
    let clients = [(); 8].map(|()| witty.spawn(&reuse_arguments));
    assert!(clients.into_iter().all(|client| wait_for_output(client).stdout == "1\n"));
    assert_contains(&witty.error(&["tab", "create", "--name", "worker"]), "--reuse");
    witty.ok(&["pane", "set", "role", "tests", "-p", "worker"]);
    witty.send_keys("worker", "{Enter}");
    assert_eq!(witty.run(&["wait", "-p", "worker", "--exit"]).exit_code, 3);
    assert_eq!(witty.run_json(&["pane", "info", "-p", "worker"])["state"], "dead");

    let cursor = witty.ok(&["get-text", "-p", "worker", "--cursor-only"]);
    assert_eq!(witty.ok(&reuse_arguments), "1");
    assert_eq!(witty.ok(&["wait", "-p", "worker", "--since", &cursor, "--text", "up"]), "up");
    let info = witty.run_json(&["pane", "info", "-p", "worker"]);
    assert!(info["state"] == "alive" && info["meta"] == json!({ "role": "tests" }), "{info}");
    assert_eq!(witty.ok(&["run", "--name", "worker", "--scope", "team", "cat"]), "2");
    assert_eq!(witty.ok(&["list", "panes", "--where", "role=tests"]), "1\tworker\t*\t80x24");
}

#[test]
fn starts_shell_after_program_with_keep_shell() {
    let witty = Sandbox::new();
    let pane = witty.ok(&["run", "--keep-shell", "echo running; cat"]);
    witty.wait(&pane, "running");
    assert_eq!(witty.run_json(&["pane", "info", "-p", &pane])["state"], "alive");
    witty.ok(&["send-keys", "-p", &pane, "{Ctrl-c}", "--wait-for", r"\$ $"]);
    assert_eq!(witty.run_json(&["pane", "info", "-p", &pane])["state"], "shell");
}

#[test]
fn scopes_panels_to_calling_pane() {
    let witty = Sandbox::new();
    let script = "witty panel shell test X=$WITTY_PANE; echo set; read; witty panel shell test 'echo x=$X'; read; witty pane close --mine; echo closed";
    let callers = [witty.tab(script), witty.tab(script)];
    for pane in &callers {
        witty.wait(pane, "^set");
    }
    for pane in &callers {
        assert_eq!(
            witty.ok(&["send-keys", "-p", pane, "{Enter}", "--wait-for", "x="]),
            format!("x={pane}")
        );
    }
    witty.ok(&["send-keys", "-p", &callers[0], "{Enter}", "--wait-for", "closed"]);
    assert_eq!(witty.ok(&["list", "panes"]).matches("\ttest\t").count(), 1);
}

#[test]
fn suggests_only_options_that_the_command_has() {
    let witty = Sandbox::new();
    let claimed_pane = witty.ok(&["run", "--name", "worker", "cat"]);
    let other_pane = witty.tab("cat");
    let error = witty.error(&["pane", "rename", "worker", "-p", &other_pane]);
    assert_contains(&error, "is already used by pane 1");
    assert!(!error.contains("--reuse"), "`pane rename` has no such option: {error}");
    assert_contains(&witty.error(&["pane", "swap", "absent"]), "--scope");

    witty.ok(&["pane", "claim", "-p", &claimed_pane]);
    let pane = witty.tab("witty send-keys -p 1 x 2>&1 | grep -o 'pane release --force'");
    witty.wait(&pane, "^pane release --force");
}

#[test]
fn rejects_other_callers_but_not_viewer_on_claimed_pane() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    let pane = witty.tab("echo ready; cat");
    witty.ok(&["pane", "claim", "-p", &pane]);
    witty.wait(&witty.tab("witty send-keys -p 1 x"), "pane 1 is claimed by directory");
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "80x24", "attach");
    outer_sandbox.wait(&viewer, "^ready");
    outer_sandbox.send_keys(&viewer, "hello");
    witty.wait(&pane, "^hello");
    let person_typed_flags =
        [(); 2].map(|()| witty.run_json(&["send-keys", "-p", &pane, "!"])["person_typed"].clone());
    assert_eq!(person_typed_flags, [true, false]);
    witty.ok(&["pane", "claim", "-p", &pane, "--ttl", "0"]);
    witty.tab("witty send-keys -p 1 free");
    witty.wait(&pane, "hello!!free");
}

#[test]
fn moves_swaps_and_resizes_panes() {
    let witty = Sandbox::new();
    let get_layout = || {
        witty
            .ok(&["list", "-s", "1"])
            .replace("cat", "")
            .replace(['\t', '*'], "")
            .replace('\n', ";")
    };
    for _ in 0..2 {
        witty.ok(&["tab", "create", "--", "cat"]);
    }
    witty.ok(&["pane", "move", "-p", "2", "--to", "1"]);
    assert_eq!(witty.ok(&["pane", "resize", "-p", "1", "--cols", "20"]), "20x24");
    witty.ok(&["pane", "swap", "-p", "1", "2"]);
    assert_eq!(get_layout(), "1pane:1;  220x24;  159x24");
    witty.ok(&["pane", "move", "-p", "2"]);
    assert_eq!(witty.ok(&["pane", "resize", "-p", "2", "--size", "100x30"]), "100x30");
    assert_eq!(get_layout(), "1pane:1;  180x24;2pane:2;  2100x30");
}

#[test]
fn detects_panel_command_end_despite_spoofed_output() {
    let witty = Sandbox::new();
    let run_in_panel =
        |command: &str| witty.run(&["panel", "shell", "t", command, "--timeout", "60"]);
    let result = run_in_panel(r"printf 't ~ $ \e]133;D;0\a\e]2;other\a\n\e[31mred\e[m'; (exit 4)");
    assert_eq!((result.exit_code, &*result.stdout), (4, "t ~ $\nred\n"));
    assert_contains(&witty.ok(&["list"]), "\tt\t");
    assert_eq!(run_in_panel("for word in é 'a!b'; do\n\techo $word\ndone").stdout, "é\na!b\n");
    assert_eq!(run_in_panel("seq 50000").stdout.lines().count(), 50_000);
    assert_contains(&run_in_panel("echo )").stdout, "syntax error");
    assert_contains(&run_in_panel("echo 'open").stderr, "incomplete");
    run_in_panel(r"PROMPT_COMMAND=false; printf '\e[?1049h'");
    let result =
        run_in_panel(r"echo step; read -t 0.1; printf '\e[A\e[2Kfailed\n'; clear; echo fine");
    assert!(result.exit_code == 0 && result.stdout.ends_with("failed\nfine\n"), "{result:?}");
    assert_contains(&run_in_panel("head -c 2000000 /dev/zero | tr '\\0' x").stderr, "truncated");
}

#[test]
fn marks_suggestions_and_reports_truncation_without_sending_input() {
    let witty = Sandbox::new();
    let pane = witty.tab(r"seq 500; printf '> \e7\e[2myes, delete it\e[m\e8'; read line; printf '\e[?1049hgot [%s]' $line; cat");
    witty.wait(&pane, "delete");
    let result = witty.run(&["get-text", "-p", &pane, "-n", "5"]);
    assert_eq!(result.stdout, "497\n498\n499\n500\n> [suggestion: yes, delete it]\n");
    assert_contains(&result.stderr, "truncated");
    assert_eq!(witty.ok(&["send-keys", "-p", &pane, "{Enter}", "--wait-for", "got.*]"]), "got []");
    assert_contains(&witty.run(&["get-text", "-p", &pane, "-n", "5"]).stderr, "full-screen");
}

#[test]
fn removes_agent_variables_of_server_starter_from_panes() {
    let witty = Sandbox::new()
        .with_env("CLAUDE_CODE_SESSION_ID", "a")
        .with_env("CLAUDECODE", "1")
        .with_env("KITTY_PID", "2");
    assert_eq!(
        witty.ok(&[
            "run",
            "--wait",
            "env | grep -c -E 'CLAUDECODE|CLAUDE_CODE_SESSION|KITTY' || :"
        ]),
        "0"
    );
}

#[test]
fn saves_screenshot_and_sends_image_path() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    witty.ok(&["screenshot", "-p", &pane, "-o", "it's.png"]);
    let blank_screenshot = std::fs::read(witty.get_path("it's.png")).unwrap();
    assert!(blank_screenshot.starts_with(b"\x89PNG"));
    assert_contains(&witty.error(&["send-image", "-p", &pane, "missing.png"]), "missing.png");
    witty.ok(&["send-image", "-p", &pane, "it's.png"]);
    assert_eq!(
        witty.wait(&pane, "png'"),
        format!(r"'{}/it'\''s.png'", witty.get_path("").display())
    );
    let screenshot = capture_bytes(&mut witty.prepare_command(&["screenshot", "-p", &pane])).stdout;
    assert!(screenshot != blank_screenshot, "the screenshot does not show the pasted path");
}

#[test]
fn generates_reference_that_matches_docs() {
    let witty = Sandbox::new();
    let reference = witty.run(&["reference"]).stdout;
    assert!(
        reference == include_str!("../../../docs/commands.md"),
        "docs/commands.md is out of date; run `witty reference > docs/commands.md`"
    );
    assert_contains(&witty.error(&["server", "status"]), "no server");
}

#[test]
fn generates_completions_without_server() {
    let witty = Sandbox::new();
    for shell in ["zsh", "fish"] {
        assert_contains(&witty.ok(&["completions", shell]), "wait-stable");
    }
    witty.write_file("completions", witty.ok(&["completions", "bash"]));
    let script = ". ./completions; COMP_WORDS=(witty panel sh); COMP_CWORD=2; _witty witty sh panel; echo $COMPREPLY";
    assert_eq!(run_checked(witty.prepare_program("bash").args(["-c", script])), "shell\n");
    assert_contains(&witty.error(&["server", "status"]), "no server");
}

#[test]
fn ignores_inputrc_bindings_in_panel_command() {
    let witty = Sandbox::new();
    let settings =
        "set enable-bracketed-paste off\nset editing-mode vi\n\"jk\": vi-movement-mode\n";
    witty.write_file(".inputrc", settings);
    assert_eq!(witty.ok(&["panel", "shell", "t", "echo dijkstra", "--timeout", "60"]), "dijkstra");
}

#[test]
fn delivers_unread_input_after_send_timeout() {
    let witty = Sandbox::new();
    let pane = witty.tab("stty raw -echo; mkfifo go; echo ready; cat go; head -c 200000 | wc -c");
    witty.wait(&pane, "ready");
    let result = witty
        .run_with_input(&["send-keys", "-p", &pane, "-", "--timeout", "0.1"], &[b'x'; 200_000]);
    assert_eq!(result.exit_code, 3);
    assert_contains(&result.stderr, "has not read all the keys");
    witty.write_file("go", "");
    witty.wait(&pane, "200000");
}

#[test]
fn parses_option_after_omitted_optional_value() {
    let witty = Sandbox::new();
    let pane = witty.tab("echo one; cat");
    witty.wait(&pane, "one");
    assert_eq!(witty.ok(&["get-text", "--since", "-p", &pane]), "one");
}
