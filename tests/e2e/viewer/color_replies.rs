//! `attach` in a terminal whose replies to color queries are late or missing.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use witty_testing::{ChildGuard, Sandbox};

use crate::support::TimeoutReader;

/// Runs `command` on a new PTY, and returns it with the master side.
fn spawn_on_pty(mut command: Command) -> (ChildGuard, File) {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&master).unwrap();
    unlockpt(&master).unwrap();
    let path = ptsname(&master, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let open_slave = || open(&*path, flags, Mode::empty()).unwrap();
    command.stdin(open_slave()).stdout(open_slave()).stderr(open_slave());
    (ChildGuard(command.spawn().unwrap()), master.into())
}

/// Returns the output up to and including `suffix`.
fn read_until(master: &File, suffix: &str) -> String {
    let mut output = Vec::new();
    while !output.ends_with(suffix.as_bytes()) {
        let mut byte = [0];
        TimeoutReader(master).read_exact(&mut byte).expect(suffix);
        output.extend(byte);
    }
    String::from_utf8_lossy_owned(output)
}

#[test]
fn consumes_late_replies_that_fit_tty_buffer() {
    let witty = Sandbox::new();
    let pane = witty.tab(r"stty raw -echo; printf 'input:'; exec cat -v");
    let (_viewer, mut master) = spawn_on_pty(witty.prepare_command(&["attach"]));
    let queries = read_until(&master, "\x1b[c");
    let replies = queries.replace('?', "rgb:aaaa/bbbb/cccc").replace("\x1b[c", "\x1b[?62c");
    assert!(
        replies.len() < 4096,
        "{} bytes of replies exceed the 4096-byte TTY buffer",
        replies.len()
    );

    read_until(&master, "input:");
    master.write_all(format!("{replies}.").as_bytes()).unwrap();
    assert_eq!(witty.wait(&pane, r"\.$"), "input:.");
}

#[test]
fn sends_no_query_before_ssh_prompt() {
    let witty = Sandbox::new();
    let ssh = witty.write_file("bin/ssh", "#!/bin/sh\nprintf password: >&2; exit 255");
    fs::set_permissions(ssh, Permissions::from_mode(0o700)).unwrap();
    let mut command = witty.prepare_command(&["--remote", "mock", "attach"]);
    command.env("PATH", witty.get_path("bin"));
    let (_viewer, master) = spawn_on_pty(command);
    assert_eq!(read_until(&master, "password:"), "password:");
}
