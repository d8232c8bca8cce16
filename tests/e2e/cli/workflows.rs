//! Workflows from the manuals of Attyx and amux, run as shell scripts.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use witty_testing::{CommandOutput, Sandbox, wait_for_output};

use crate::support::{assert_contains, is_running, wait_until};

/// A sandbox that runs bash scripts in which `$W` is a symbolic link to the executable.
struct UserShell {
    witty: Sandbox,
}

impl UserShell {
    fn new(link_name: &str) -> Self {
        let witty = Sandbox::new();
        let link = witty.get_path(link_name);
        std::os::unix::fs::symlink(witty_testing::find_witty(), &link).unwrap();
        Self { witty: witty.with_env("W", link) }
    }

    fn run_script(&self, script: &str) -> CommandOutput {
        wait_for_output(self.witty.prepare_program("bash").args(["-ec", script]).spawn().unwrap())
    }

    #[track_caller]
    fn run_ok(&self, script: &str) -> String {
        let result = self.run_script(script);
        assert_eq!(result.exit_code, 0, "{script}: {result:#?}");
        result.stdout.trim_end_matches('\n').to_owned()
    }

    /// Returns the tab-separated field at `index` of each line that `script` prints.
    #[track_caller]
    fn get_column(&self, script: &str, index: usize) -> Vec<String> {
        self.run_ok(script)
            .lines()
            .map(|line| line.split('\t').nth(index).unwrap().into())
            .collect()
    }

    /// Opens pane `id` with `script`, and waits for its shell's prompt.
    #[track_caller]
    fn open_shell_pane(&self, script: &str, id: &str) {
        assert_eq!(self.run_ok(script), id);
        self.witty.wait(id, r"^\$ $");
    }

    /// Returns the pane id of the panel `name`, and whether the panel is busy.
    fn get_panel(&self, name: &str) -> (String, bool) {
        let panels = self.witty.run_json(&["panel", "list"]);
        let panel = panels.as_array().unwrap().iter().find(|panel| panel["name"] == name).unwrap();
        (panel["pane"].to_string(), panel["busy"] == true)
    }

    /// Starts `command` in the panel `name`, and returns the first line that matches
    /// `ready_pattern`.
    #[track_caller]
    fn start_in_panel(&self, name: &str, command: &str, ready_pattern: &str) -> String {
        assert_eq!(self.run_ok(&format!("$W panel shell {name} true --timeout 60")), "");
        let result = self.run_script(&format!("$W panel shell {name} '{command}' --timeout 0.5"));
        assert_eq!(result.exit_code, 3, "{result:#?}");
        assert_contains(&result.stderr, "panel read");
        self.witty.wait(&self.get_panel(name).0, ready_pattern)
    }
}

#[test]
fn lists_and_closes_calling_pane() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W session create myapp", "1");
    shell.open_shell_pane("$W split v", "2");
    shell.run_ok("$W session create server");
    let keys = "$W list splits >splits; $W list >tree; echo seen{Enter}";
    shell.run_ok(&format!("$W send-keys -p 2 '{keys}' --wait-for '^seen'"));
    assert_eq!(shell.get_column("cat splits", 0), ["1", "2"]);
    assert_eq!(shell.get_column("cat splits", 2), ["", "*"]);
    let tree = "Session 1 \"myapp\" *\n1\t*\n  1\t\n  2\t*\nSession 2 \"server\"\n1\t\n  3\t";
    assert_eq!(shell.run_ok("cut -f1,3 tree"), tree);
    assert_eq!(shell.get_column("$W list splits", 3), ["80x24"]);

    shell.run_ok("$W send-keys -p 2 '$W split close{Enter}'");
    shell.witty.run(&["wait", "-p", "2", "--exit"]);
    assert_eq!(shell.get_column("$W list panes --all", 0), ["1", "3"]);
}

#[test]
fn prints_ids_of_new_panes() {
    require_programs!("python3");
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W tab create", "1");
    assert_eq!(shell.run_ok("$W tab create --cmd cat"), "2");
    shell.open_shell_pane("$W split v", "3");
    assert_eq!(shell.run_ok("$W split v --cmd python3"), "4");
    shell.witty.wait("4", "^>>>");
    shell.run_ok(r#"$W send-keys -p 4 "print('hello'){Enter}""#);
    shell.witty.wait("4", "^hello$");
    assert_contains(&shell.run_ok("$W get-text -p 4"), "\nhello");
    assert_eq!(shell.run_ok("$W split close -p 4; $W split close -p 3; $W tab create"), "5");
}

#[test]
fn returns_output_and_exit_code_with_wait() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W tab create", "1");
    for command in ["tab create --cmd", "split v --cmd", "run"] {
        let result =
            shell.run_script(&format!("$W {command} 'echo built; exit 7' --wait && echo passed"));
        assert_eq!((result.exit_code, &*result.stdout), (7, "built\n"), "{command}");
    }
    assert_eq!(shell.run_ok("$W run 'echo tested' --wait && echo passed"), "tested\npassed");
    assert_eq!(shell.run_script("$W tab create --wait").exit_code, 1);
    assert_eq!(shell.get_column("$W list panes", 0), ["1"]);
}

#[test]
fn creates_renames_and_kills_sessions() {
    let shell = UserShell::new("witty");
    let project = shell.witty.write_file("Projects/myapp/file", "").parent().unwrap().to_owned();
    assert_eq!(shell.run_ok("$W session create"), "1");
    assert_eq!(shell.run_ok("$W session create ~/Projects/myapp"), "2");
    assert_eq!(shell.run_ok("$W session create ~/Projects/myapp 'dev server'"), "3");
    assert_eq!(shell.run_ok("$W session create ~/Projects/myapp -b build"), "4");
    assert_eq!(shell.run_ok("$W session create ~/Projects/myapp -b"), "5");
    assert_eq!(
        shell.get_column("$W session list", 1)[1..],
        ["myapp", "dev server", "build", "myapp"]
    );
    assert_eq!(shell.get_column("$W session list", 2), ["", "", "*", "", ""]);
    assert_eq!(shell.run_ok("$W -s 5 run pwd --wait"), project.to_str().unwrap());

    shell.run_ok("$W session switch 2; $W session rename 'new two'; $W session rename 1 'new one'");
    shell.run_ok("$W session kill 3");
    let expected = "1\tnew one\t\n2\tnew two\t*\n4\tbuild\t\n5\tmyapp\t";
    assert_eq!(shell.run_ok("$W session list | cut -f1-3"), expected);
}

#[test]
fn targets_session_flag_instead_of_active_session() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W session create", "1");
    shell.open_shell_pane("$W session create", "2");
    assert_eq!(shell.run_ok("$W -s 1 split v --cmd cat; $W --session 1 tab create"), "3\n4");
    shell.run_ok("$W -s 1 send-keys hello -p 3; $W -s 1 send-keys -p 3 ' there{Enter}'");
    shell.witty.wait("3", "^hello there$");
    assert_contains(&shell.run_ok("$W -s 1 get-text -p 3"), "hello there");
    assert_eq!(shell.get_column("$W -s 1 list", 0), ["1", "  1", "  3", "2", "  4"]);
    shell.run_ok("$W -s 1 split close -p 3");
    assert_eq!(shell.get_column("$W -s 1 list panes", 0), ["1", "4"]);
    assert_eq!(shell.run_ok("$W tab create; $W list panes | cut -f1"), "5\n2\n5");
}

#[test]
fn keeps_focus_when_target_is_explicit() {
    let shell = UserShell::new("witty");
    shell.run_ok("$W tab create; $W tab create; $W split v -p 2; $W tab create");
    let get_tab = || shell.witty.run_json(&["list", "tabs"])[1].clone();
    shell.run_ok("$W split zoom -p 3");
    assert_eq!(get_tab()["zoomed"], true);
    assert_eq!(get_tab()["pane"], 3);
    shell.run_ok("$W split zoom -p 3");
    assert_eq!(get_tab()["zoomed"], false);
    shell.run_ok("$W split rotate -p 3; $W tab rename 2 'build logs'");
    assert_eq!(get_tab()["title"], "build logs");
    assert_eq!(shell.get_column("$W list panes", 0), ["1", "3", "2", "4"]);
    shell.run_ok("$W split close -p 3; $W tab close 3");
    assert_eq!(shell.run_ok("$W list panes | cut -f1,3"), "1\t*\n2\t");
    shell.run_ok("$W tab close 2");
    assert_eq!(shell.run_ok("$W list panes | cut -f1,3"), "1\t*");
}

#[test]
fn changes_default_target_with_focus() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W tab create", "1");
    shell.open_shell_pane("$W split v", "2");
    let script = r#"$W focus right; $W send-keys 'echo away{Enter}' --wait-for '^away'
        $W get-text >there; $W focus left; $W list splits >back; echo returned"#;
    shell.witty.write_file("script", script);
    shell.run_ok("$W send-keys 'sh script{Enter}' --wait-for '^returned'");
    assert_contains(&shell.run_ok("cat there"), "$ echo away\naway");
    assert_contains(&shell.witty.get_screen_text("2"), "$ echo away\naway");
    assert_eq!(shell.get_column("cat back", 2), ["*", ""]);
}

#[test]
fn encodes_named_keys() {
    let shell = UserShell::new("witty");
    let letters: String = ('a'..='z').map(|letter| format!("{{Ctrl-{letter}}}")).collect();
    let controls: String = ('\x01'..='\x1a').collect();
    let keys = [
        ("{Enter}{Return}{CR}{eNTER}{Tab}{Space}", "\r\r\r\r\t "),
        ("{Escape}{Esc}{Backspace}{BS}", "\x1b\x1b\x7f\x7f"),
        ("{Delete}{Del}{Insert}{Ins}", "\x1b[3~\x1b[3~\x1b[2~\x1b[2~"),
        ("{Up}{Down}{Left}{Right}{Home}{End}", "\x1b[A\x1b[B\x1b[D\x1b[C\x1b[H\x1b[F"),
        ("{PgUp}{PgDn}{PageUp}{PageDown}", "\x1b[5~\x1b[6~\x1b[5~\x1b[6~"),
        ("{F1}{F2}{F3}{F4}{F5}{F6}", "\x1bOP\x1bOQ\x1bOR\x1bOS\x1b[15~\x1b[17~"),
        ("{F7}{F8}{F9}{F10}{F11}{F12}", "\x1b[18~\x1b[19~\x1b[20~\x1b[21~\x1b[23~\x1b[24~"),
        (&letters, &controls),
        ("{Ctrl-Right}{Alt-a}{Shift-Tab}{Super-Up}", "\x1b[1;5C\x1ba\x1b[Z\x1b[1;9A"),
        ("{Ctrl-Shift-p}{Shift-F5}{Ctrl-Delete}", "\x1b[112;6u\x1b[15;2~\x1b[3;5~"),
        (r"\r\t\x41\e", "\r\tA\x1b"),
    ];
    shell.run_ok("$W run 'stty raw -echo; echo ready; sed -un /^$/q\\;w\\ typed'");
    shell.witty.wait("1", "ready");
    for (keys, _) in keys {
        shell.run_ok(&format!("$W send-keys '{keys}'"));
    }
    shell.run_ok(r"$W send-keys '\n\n'; $W wait -p 1 --exit");
    assert_eq!(shell.run_ok("cat typed"), keys.map(|(_, bytes)| bytes).concat());
}

#[test]
fn sends_editing_and_job_control_keys_to_shell() {
    let shell = UserShell::new("witty");
    shell.run_ok("touch plum-one plum-two");
    shell.open_shell_pane("$W tab create", "1");
    let send_and_wait = |keys: &str, pattern: &str| {
        shell.run_ok(&format!("$W send-keys '{keys}' --wait-for '{pattern}'"))
    };
    assert_contains(&send_and_wait("ls -la{Enter}", "plum-two"), "rw");
    assert_eq!(send_and_wait("echo n=$((++n)){Enter}", "^n="), "n=1");
    assert_eq!(send_and_wait("{Up}{Enter}", "^n="), "n=2");
    assert_contains(&send_and_wait("cat plum-{Tab}{Tab}", "plum-two"), "plum-one");
    send_and_wait("{Ctrl-u}sh -c \"echo up; exec cat\"{Enter}", "^up");
    assert_contains(&send_and_wait("{Ctrl-z}", "Stopped"), "exec cat");
    for (key, code) in [("{Ctrl-c}", "code=130"), ("{Ctrl-d}", "code=0")] {
        send_and_wait("sh -c \"echo up; exec cat\"{Enter}", "^up");
        send_and_wait(key, r"^\$ $");
        assert_eq!(send_and_wait("echo code=$?{Enter}", "^code="), code);
    }
}

const MENU_SCRIPT: &str = r#"
import curses
def choose(screen):
    index, query = 0, ""
    while True:
        items = [item for item in ["red", "green", "blue", "search query"] if query in item]
        screen.addstr(0, 0, f"{len(items)} left")
        key = screen.getkey()
        if key == "\n": return items[index]
        if key == "KEY_DOWN": index += 1
        elif key.isdigit(): index = int(key) - 1
        else: query += key
print("chose", curses.wrapper(choose))
"#;

#[test]
fn selects_curses_menu_items_with_keys() {
    require_programs!("python3");
    let shell = UserShell::new("witty");
    shell.witty.write_file("menu.py", MENU_SCRIPT);
    for (first_keys, expected_count, second_keys, choice) in [
        ("3", "4 left", "{Enter}", "blue"),
        ("{Down}{Down}", "4 left", "{Enter}", "blue"),
        ("{Down}", "4 left", "{Down}{Down}{Enter}", "search query"),
        ("search query", "1 left", "{Enter}", "search query"),
    ] {
        let id = shell.witty.tab("python3 menu.py");
        shell.witty.wait(&id, "4 left");
        shell.run_ok(&format!(
            "$W send-keys -p {id} '{first_keys}'; $W wait -p {id} --text '{expected_count}'"
        ));
        shell.run_ok(&format!("$W send-keys -p {id} '{second_keys}'; $W wait -p {id} --exit"));
        assert_contains(&shell.run_ok(&format!("$W get-text -p {id}")), &format!("chose {choice}"));
    }
}

#[test]
fn edits_file_in_vim_with_keys() {
    require_programs!("vim");
    let shell = UserShell::new("witty");
    shell.run_ok("$W run 'vim -u NONE -i NONE note'; $W wait -p 1 --text note");
    shell.run_ok("$W send-keys -p 1 'ihello world{Escape}:wq{Enter}'; $W wait -p 1 --exit");
    assert_eq!(shell.run_ok("cat note"), "hello world");
}

fn format_numbers(range: std::ops::RangeInclusive<u32>) -> String {
    range.map(|number| number.to_string()).collect::<Vec<_>>().join("\n")
}

#[test]
fn reads_history_by_row_count() {
    let shell = UserShell::new("witty");
    shell.run_ok("$W run 'seq 699; printf 700; cat'; $W wait -p 1 --text 700");
    assert_eq!(shell.run_ok("$W get-text"), format_numbers(677..=700));
    assert_eq!(shell.run_ok("$W get-text -n 100"), format_numbers(601..=700));
    assert_eq!(shell.run_ok("$W get-text -p 1 --lines 500"), format_numbers(201..=700));
    assert_eq!(shell.run_ok("$W -s 1 get-text -p 1 -n 1000"), format_numbers(1..=700));
}

#[test]
fn reads_only_new_output_since_cursor() {
    let shell = UserShell::new("witty");
    shell.run_ok("$W run 'stty -echo; echo first; while read -r line; do eval \"$line\"; done'");
    shell.witty.wait("1", "first");
    assert_eq!(shell.run_ok("$W get-text -p 1 --since 2>cur"), "first");
    assert_eq!(shell.run_ok("$W get-text -p 1 --since '' 2>cur"), "first");
    shell.run_ok(r"grep -Ex 'cursor: g[0-9]+\.l[0-9]+' cur");
    let poll_script = r#"cur=$(cut -d' ' -f2 <cur); $W get-text -p 1 --since "$cur" 2>cur"#;
    // Once the unterminated line `end_marker` is visible, the lines before it are complete.
    let print_lines = |command: &str, end_marker: &str| {
        shell.run_ok(&format!("$W send-keys '{command}; printf {end_marker}{{Enter}}'"));
        shell.witty.wait("1", end_marker);
    };
    assert_eq!(shell.run_ok(poll_script), "");
    print_lines("seq 2", "a-");
    assert_eq!(shell.run_ok(poll_script), "1\n2");
    assert_eq!(shell.run_ok(poll_script), "");

    let mut cursor = shell.run_ok("cut -d' ' -f2 cur");
    let mut read_new_output = || {
        let output = shell.run_ok(&format!("$W get-text -p 1 --since {cursor} --json"));
        let result: Value = serde_json::from_str(&output).unwrap();
        cursor = result["cursor"].as_str().unwrap().into();
        ["text", "rows", "truncated", "reset"].map(|field| result[field].clone())
    };
    print_lines("echo more", "b-");
    assert_eq!(read_new_output(), [json!("a-more\n"), json!(1), json!(false), json!(false)]);
    print_lines("seq 30000", "c-");
    assert_eq!(read_new_output()[2..], [true, false]);
    print_lines("clear; echo fresh", "d-");
    assert_eq!(read_new_output(), [json!("fresh\n"), json!(1), json!(false), json!(true)]);
}

#[test]
fn checks_and_restarts_server_in_panel() {
    let shell = UserShell::new("witty");
    shell
        .witty
        .write_file("serve", "echo \"pid $$ on ${1:-3000}\"; echo healthy >health; exec cat");
    let result = shell.run_script("$W panel shell server 'sh serve'");
    assert_eq!(result.exit_code, 3, "{result:#?}");
    assert_contains(&result.stderr, "still running");
    shell.witty.wait(&shell.get_panel("server").0, "on 3000");
    assert_contains(&shell.run_ok("$W panel read server"), "server ~ $ sh serve\npid ");

    let rejected_output = shell.run_script("$W panel shell server 'cat health' --timeout 0.2");
    assert_eq!((rejected_output.exit_code, &*rejected_output.stdout), (1, ""));
    assert_contains(&rejected_output.stderr, "another panel");
    assert!(!shell.run_ok("$W panel read server").contains("health"));
    assert_eq!(shell.run_ok("$W panel shell check 'cat health' --timeout 60"), "healthy");

    shell.run_ok("$W panel send-keys server C-c");
    let banner = shell.start_in_panel("server", "sh serve 4000", "on 4000");
    let pid = banner.split(' ').nth(1).unwrap();
    assert!(is_running(pid));
    shell.run_ok("$W panel kill server");
    wait_until("the program has exited", || (!is_running(pid)).then_some(()));
    assert_eq!(shell.get_column("$W panel list", 0), ["check"]);
    assert_eq!(shell.run_script("$W panel read server").exit_code, 1);
}

#[test]
fn reports_panel_as_busy_during_shell_builtin() {
    let shell = UserShell::new("witty");
    shell.run_ok("$W panel shell check true --timeout 60");
    assert!(!shell.get_panel("check").1);
    shell.start_in_panel("check", "echo ask$((1 + 1)); read answer", "ask2");
    assert!(shell.get_panel("check").1, "expected the panel to be busy during a shell builtin");
}

#[test]
fn runs_panels_concurrently() {
    let shell = UserShell::new("witty");
    for name in ["api", "web", "worker"] {
        shell.start_in_panel(name, "sh -c \"echo up; exec cat\"", "^up");
    }
    assert_eq!(shell.run_ok("$W panel list | cut -f1,2"), "api\tbusy\nweb\tbusy\nworker\tbusy");
}

#[test]
fn runs_repl_in_panel() {
    require_programs!("python3");
    let shell = UserShell::new("witty");
    shell.start_in_panel("repl", "python3", "^>>>");
    shell.run_ok("$W panel send-keys repl 'import json' Enter");
    shell.run_ok(r#"$W panel send-keys repl "print(json.dumps({'a': 1}))" Enter"#);
    let (pane, _) = shell.get_panel("repl");
    shell.witty.wait(&pane, r#"^\{"a""#);
    shell.witty.wait(&pane, "^>>> $");
    assert_contains(&shell.run_ok("$W panel read repl"), "\n{\"a\": 1}\n");
    shell.run_ok("$W panel send-keys repl C-d");
    assert_eq!(shell.run_ok("$W panel shell repl 'echo back' --timeout 60"), "back");
    assert_eq!(shell.get_panel("repl"), (pane, false));
}

#[test]
fn reads_panel_history_after_command() {
    let shell = UserShell::new("witty");
    let log = shell.run_ok("$W panel shell build 'seq 200 2>&1 | tee build.log' --timeout 60");
    assert_eq!(log, format_numbers(1..=200));
    assert_eq!(shell.run_ok("cat build.log"), log);
    let screen = shell.run_ok("$W panel read build");
    assert!(screen.contains("\n200") && !screen.contains("\n100\n"), "{screen}");
    assert_contains(&shell.run_ok("$W panel read build --full"), &log);
}

#[test]
fn keeps_shell_state_and_name_of_panel() {
    let shell = UserShell::new("witty");
    shell.run_ok("mkdir myapp; $W panel send-keys work 'kept=yes; cd myapp'");
    let (pane, _) = shell.get_panel("work");
    shell.witty.wait(&pane, r"^work ~ \$ kept=yes; cd myapp$");
    shell.run_ok("$W panel send-keys work Enter");
    shell.witty.wait(&pane, r"^work ~/myapp \$ $");
    let result = shell.run_script("$W panel shell work 'echo $kept; false' --timeout 60");
    assert_eq!((result.exit_code, &*result.stdout), (1, "yes\n"));
    shell.witty.wait(&pane, r"^work \[exit 1\] ~/myapp \$ $");
    assert_contains(&shell.run_ok("$W panel shell work history --timeout 60"), "cd myapp");

    let styled_script =
        r#"$W panel shell work 'printf "\e]2;other\a\e[31mred\e[0m\n"' --timeout 60"#;
    assert_eq!(shell.run_ok(styled_script), "red");
    assert_eq!(shell.get_column("$W panel list", 0), ["work"]);
    assert_eq!(shell.get_column("$W list tabs", 1), ["work"]);
}

#[test]
fn prints_screen_after_idle_period_with_wait_stable() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W tab create", "1");
    let cases = [("--wait-stable", 300), ("--wait-stable 500", 500), ("-p 1 --wait-stable", 300)];
    for (index, (options, idle_ms)) in cases.into_iter().enumerate() {
        // A loaded machine can delay the shell's response beyond the idle period, so the printed
        // screen is checked only for earlier output.
        let earlier_output = shell.witty.get_screen_text("1");
        let start_time = Instant::now();
        let screen = shell.run_ok(&format!("$W send-keys {options} 'echo got {index}{{Enter}}'"));
        let elapsed_time = start_time.elapsed();
        assert!(
            elapsed_time >= Duration::from_millis(idle_ms),
            "{options} returned after {elapsed_time:?}"
        );
        assert_contains(&screen, &earlier_output);
        shell.witty.wait("1", &format!("^got {index}$"));
        shell.witty.wait("1", r"^\$ $");
    }
}

#[test]
fn includes_delayed_response_in_screen_with_wait_stable() {
    let shell = UserShell::new("witty");
    shell.open_shell_pane("$W tab create", "1");
    let screen = shell.run_ok("$W send-keys --wait-stable 3000 'sleep 0.5; echo delayed{Enter}'");
    assert_contains(&screen, "\ndelayed\n$");
}

#[test]
fn runs_commands_through_attyx_link() {
    let shell = UserShell::new("attyx");
    shell.open_shell_pane("$W session create myapp", "1");
    shell.open_shell_pane("$W split v", "2");
    let keys = "$W list splits >splits; echo listed{Enter}";
    shell.run_ok(&format!("$W send-keys -p 2 '{keys}' --wait-for '^listed'"));
    assert_eq!(shell.get_column("cat splits", 0), ["1", "2"]);
    assert_contains(&shell.run_ok("$W get-text -p 2"), "\nlisted");
    assert_eq!(shell.run_script("$W run 'exit 7' --wait").exit_code, 7);
    assert_eq!(shell.run_ok("$W panel shell build 'echo built' --timeout 60"), "built");
}
