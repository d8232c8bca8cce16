//! Replays recorded output of real programs. `tests/recordings/README.md` describes the files.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use witty_term::{Terminal, TextFormat};

use crate::oracle;

#[test]
fn replays_recordings_against_snapshots_and_oracle() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/recordings");
    let paths = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path());
    let recordings: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "raw")).collect();
    assert!(!recordings.is_empty());

    for path in recordings {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let (name, size) = stem.split_once('.').unwrap();
        let checkpoints = fs::read_to_string(directory.join(format!("{name}.moments"))).unwrap();
        println!("{name}");
        let transcript = replay_recording(&fs::read(&path).unwrap(), size, &checkpoints);
        insta::with_settings!(
            { snapshot_path => &directory, prepend_module_to_snapshot => false, omit_expression => true },
            { insta::assert_snapshot!(name, transcript) }
        );
    }
}

/// Returns the screen at each checkpoint, with the replies since the previous one.
fn replay_recording(output: &[u8], size: &str, checkpoints: &str) -> String {
    let mut terminal = Terminal::new(size.parse().unwrap(), Default::default());
    let mut transcript = String::new();
    let mut fed_len = 0;
    for checkpoint in checkpoints.lines() {
        let (offset, label) = checkpoint.split_once(' ').unwrap();
        let offset = offset.parse().unwrap();
        terminal.feed(&output[fed_len..offset]);
        fed_len = offset;
        println!("  {label}");
        oracle::assert_screen_matches_oracle(&terminal, &output[..fed_len]);
        _ = writeln!(transcript, "=== {label}\n{}", describe_terminal(&mut terminal));
    }
    assert_eq!(fed_len, output.len(), "the last moment is the end");
    transcript
}

fn describe_terminal(terminal: &mut Terminal) -> String {
    let replies = String::from_utf8(terminal.take_replies()).unwrap();
    let replies = replies.replace(env!("CARGO_PKG_VERSION"), "VERSION");
    format!(
        "replies: {}\ntitle: {}\nscreen: {}\ncursor: {}\n---\n{}\n",
        if replies.is_empty() {
            "none".into()
        } else {
            replies.replace('\x1b', "␛").replace('\x07', "␇")
        },
        terminal.title().unwrap_or("none"),
        if terminal.is_alternate() { "alternate" } else { "main" },
        terminal.get_cursor().map_or("hidden".into(), |cursor| format!("{:?}", cursor.position)),
        terminal.read_text(None, TextFormat::default()).text.trim_end(),
    )
}
