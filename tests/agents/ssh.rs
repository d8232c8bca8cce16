//! A real sshd on the loopback, whose user has the scratch home and none of witty's variables.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::thread;

use witty_testing::{ChildGuard, Sandbox};

use crate::sandbox::run_program;

/// Starts the server, and returns a command prefix that runs a program there, in `project`.
pub fn start_sshd(witty: &Sandbox) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let home = witty.get_path("").display().to_string();
    let path = run_program(witty, "printenv", &["PATH"]);
    let variables = include_str!("variables").replace('\n', " ");
    witty.write_file("ssh/passwd", format!("agent:*:1000:1000::{home}:/bin/sh\n"));
    witty.write_file("ssh/group", "agent:*:1000:\n");
    witty.write_file(
        "ssh/sshd_config",
        format!(
            "HostKey {home}/ssh/key\nAuthorizedKeysFile {home}/ssh/key.pub\nStrictModes no\n\
             SetEnv {variables} LANG=C.UTF-8 TMPDIR={home}/tmp PATH={path}"
        ),
    );
    witty.write_file(
        "ssh/config",
        format!(
            "HostName 127.0.0.1\nPort {port}\nUser agent\nIdentityFile {home}/ssh/key\n\
             IdentitiesOnly yes\nUserKnownHostsFile {home}/ssh/known_hosts\n\
             StrictHostKeyChecking accept-new\nLogLevel ERROR\n"
        ),
    );
    run_program(witty, "ssh-keygen", &["-qt", "ed25519", "-N", "", "-f", "ssh/key"]);

    let mut sshd = witty.prepare_program(concat!(env!("CARGO_MANIFEST_DIR"), "/sshd"));
    sshd.arg(&home).stderr(Stdio::null());
    thread::spawn(move || {
        let mut sessions = Vec::new();
        for stream in listener.incoming().flatten() {
            let clone_stream = || OwnedFd::from(stream.try_clone().unwrap());
            let session = sshd.stdin(clone_stream()).stdout(clone_stream()).spawn();
            sessions.push(ChildGuard(session.unwrap()));
        }
    });
    format!("ssh -F {home}/ssh/config -t remote cd project '&&'")
}
