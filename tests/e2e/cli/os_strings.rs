//! Paths and arguments are byte strings, and human-readable output is escaped.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Output;

use serde_json::{Value, json};
use witty_testing::Sandbox;

use crate::support::{assert_contains, capture_bytes, wait_until};

const LATIN1_NAME: &[u8] = b"caf\xe9";

fn run_bytes(witty: &Sandbox, arguments: &[&[u8]]) -> Output {
    let arguments = arguments.iter().map(|argument| OsStr::from_bytes(argument));
    capture_bytes(witty.prepare_command(&[]).args(arguments))
}

#[track_caller]
fn read_stdout(witty: &Sandbox, arguments: &[&[u8]]) -> Vec<u8> {
    let output = run_bytes(witty, arguments);
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

fn create_latin1_directory(witty: &Sandbox) -> Vec<u8> {
    let path = witty.get_path("").join(OsStr::from_bytes(LATIN1_NAME));
    std::fs::create_dir(&path).unwrap();
    path.as_os_str().as_bytes().to_vec()
}

fn decode_base64(witty: &Sandbox, value: &Value) -> Vec<u8> {
    witty.write_file("encoded", value.as_str().unwrap());
    capture_bytes(witty.prepare_program("base64").args(["-d", "encoded"])).stdout
}

#[test]
fn passes_directories_arguments_and_variables_as_bytes() {
    let witty = Sandbox::new();
    let directory = create_latin1_directory(&witty);
    let run_program =
        |arguments: &[&[u8]]| read_stdout(&witty, &[&[&b"run"[..], b"--wait"], arguments].concat());
    assert_eq!(run_program(&[b"--cwd", LATIN1_NAME, b"printf %s $PWD"]), directory);
    assert_eq!(run_program(&[b"--", b"printf", b"%s", LATIN1_NAME]), LATIN1_NAME);
    assert_eq!(run_program(&[b"printf %s caf\xe9"]), LATIN1_NAME);
    assert_eq!(run_program(&[b"--env", b"NAME=caf\xe9", b"printf %s $NAME"]), LATIN1_NAME);
    // A code point that witty uses internally to represent a byte is passed unchanged.
    let escape = "\u{10fee9}".as_bytes();
    assert_eq!(run_program(&[b"--", b"printf", b"%s", escape]), escape);
}

#[test]
fn encodes_non_utf8_json_fields_as_lossy_string_and_base64() {
    let witty = Sandbox::new();
    let directory = create_latin1_directory(&witty);
    let lossy_directory = String::from_utf8_lossy(&directory);
    read_stdout(&witty, &[b"session", b"create", &directory]);
    for command in [&["list"][..], &["session", "list"], &["list", "panes"]] {
        let row = witty.run_json(command)[0].take();
        assert_eq!(row["cwd"], *lossy_directory, "{command:?}");
        assert_eq!(decode_base64(&witty, &row["cwd_base64"]), directory);
    }

    read_stdout(&witty, &[b"run", b"--", b"sh", b"-c", b"read _", LATIN1_NAME]);
    let info = witty.run_json(&["pane", "info", "-p", "2"]);
    assert_eq!(info["foreground"][3], "caf\u{fffd}");
    assert_eq!(decode_base64(&witty, &info["foreground_base64"][3]), LATIN1_NAME);
    assert_eq!(info.get("cwd_base64"), None);
}

#[test]
fn accepts_non_utf8_keys_file_names_and_tmux_arguments() {
    let witty = Sandbox::new();
    let directory = create_latin1_directory(&witty);
    let pane = witty.tab("head -1 | od -An -tx1; cat");
    read_stdout(&witty, &[b"send-keys", b"-p", pane.as_bytes(), b"caf\xe9{Enter}"]);
    witty.wait(&pane, "63 61 66 e9 0a");

    read_stdout(&witty, &[b"screenshot", b"-p", pane.as_bytes(), b"-o", b"caf\xe9/a.png"]);
    assert!(std::path::Path::new(OsStr::from_bytes(&directory)).join("a.png").is_file());

    let format = b"#{pane_current_path}";
    let stdout = read_stdout(&witty, &[b"tmux", b"new-window", b"-c", &directory, b"-PF", format]);
    assert_eq!(stdout.trim_ascii_end(), directory);
}

#[test]
fn rejects_non_utf8_text_parameter() {
    let witty = Sandbox::new();
    let output = run_bytes(&witty, &[b"tab", b"create", b"--name", LATIN1_NAME]);
    assert_contains(
        str::from_utf8(&output.stderr).unwrap(),
        r#"invalid `name` "caf\xE9": expected UTF-8"#,
    );
    assert_eq!(witty.run_json(&["list"]), json!([]));
}

#[track_caller]
fn assert_escaped(text: &str) {
    assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text:?}");
    assert_contains(text, r"\u{202e}");
}

#[test]
fn escapes_control_characters_in_errors() {
    let witty = Sandbox::new();
    let name = "a\x1b[2J\u{9b}\u{202e}z";
    for arguments in [
        &["run", "--cwd", name, "true"][..],
        &["run", "--", name],
        &["plugin", "install", name],
        &["plugin", name],
        &["tmux", name],
        &[name],
    ] {
        let output = witty.run(arguments);
        assert_eq!(output.exit_code, 1, "{arguments:?}");
        assert_escaped(&output.stderr);
    }
}

#[test]
fn escapes_control_characters_in_listings() {
    let witty = Sandbox::new();
    let directory = "a\u{9b}\u{202e}z";
    std::fs::create_dir(witty.get_path(directory)).unwrap();
    witty.ok(&["session", "create", &format!("./{directory}")]);
    witty.ok(&["pane", "rename", "a\u{202e}z"]);
    witty.ok(&["pane", "set", "key", directory]);
    for command in ["pane info", "list", "list tabs", "list panes", "session list"] {
        assert_escaped(&witty.ok(&Vec::from_iter(command.split(' '))));
    }
    assert_eq!(
        witty.ok(&["pane", "get", "key"]),
        directory,
        "expected the unescaped value on a pipe"
    );
}

#[test]
fn escapes_result_printed_to_terminal() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    witty.ok(&["pane", "set", "-p", &pane, "key", "\x1b]2;changed\x07"]);
    witty.send_keys(&pane, "witty pane get key{Enter}");
    let screen_text = wait_until("the value is printed", || {
        Some(witty.get_screen_text(&pane)).filter(|screen| screen.matches("$").count() > 1)
    });
    assert_contains(&screen_text, r"\u{1b}]2;changed\u{7}");
}

#[test]
fn keeps_escape_code_points_in_pane_text() {
    let witty = Sandbox::new();
    let text = "a\u{10fe9b}b";
    let pane = witty.tab(&format!("echo {text}; cat"));
    witty.wait(&pane, "b$");
    assert_eq!(witty.ok(&["tmux", "capture-pane", "-p", "-t", &format!("%{pane}")]), text);
}
