//! `--remote`, against a real sshd on loopback.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use witty_testing::{ChildGuard, Sandbox, find_program, find_witty, wait_for_output};

use crate::agents::capture::install_fullscreen_agent;
use crate::support::{
    Desktop, assert_contains, attach_in_outer_pane, is_running, query_shell, run_checked,
    wait_until,
};

/// A simulated remote host: a separate home directory behind an sshd on a loopback port.
struct RemoteHost {
    witty: Sandbox,
    /// The open connections, or `None` while the simulated network is down.
    connections: Arc<Mutex<Option<Vec<SshConnection>>>>,
}

/// A TCP connection and the sshd process that serves it.
type SshConnection = (TcpStream, ChildGuard);

impl RemoteHost {
    /// Returns the host, and a `PATH` whose `ssh` connects to it and reads no user configuration.
    fn new() -> (Self, String) {
        let remote_sandbox = Sandbox::new();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let home = remote_sandbox.get_path("").display().to_string();
        run_checked(
            remote_sandbox
                .prepare_program("ssh-keygen")
                .args(["-qt", "ed25519", "-N", "", "-f", "key"]),
        );
        remote_sandbox.write_file(
            ".bashrc",
            "PS1='$ '; [[ $BASH_EXECUTION_STRING != *relay ]] || echo noise from a start-up file",
        );
        let cache = run_checked(remote_sandbox.prepare_program("printenv").arg("XDG_CACHE_HOME"));
        remote_sandbox.write_file(
            "sshd_config",
            format!(
                "HostKey {home}/key\nAuthorizedKeysFile {home}/key.pub\nStrictModes no\nPermitUserRC no\nAcceptEnv *\n\
                 SetEnv HOME={home} SHELL=/bin/bash PATH=/usr/bin:/bin XDG_CACHE_HOME={cache}"
            ),
        );
        remote_sandbox.write_file(
            "ssh_config",
            format!(
                "HostName 127.0.0.1\nPort {}\nIdentityFile {home}/key\nIdentitiesOnly yes\nLogLevel ERROR\n\
                 UserKnownHostsFile {home}/known\nStrictHostKeyChecking accept-new\nForwardAgent yes\nSendEnv LANG LC_*",
                listener.local_addr().unwrap().port()
            ),
        );
        let ssh_executable = find_program("ssh").unwrap();
        let ssh = remote_sandbox.write_file(
            "client/ssh",
            format!("#!/bin/sh\nexec {} -F {home}/ssh_config \"$@\"", ssh_executable.display()),
        );
        fs::set_permissions(ssh, fs::Permissions::from_mode(0o700)).unwrap();
        fs::create_dir_all(remote_sandbox.get_path(".local/bin")).unwrap();
        symlink(find_witty(), remote_sandbox.get_path(".local/bin/witty")).unwrap();

        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let mut sshd = remote_sandbox.prepare_program("/usr/sbin/sshd");
        sshd.args(["-i", "-e", "-f", "sshd_config"]).stderr(Stdio::null());
        let shared_connections = connections.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let clone_fd = || OwnedFd::from(connection.try_clone().unwrap());
                if let Some(connections) = &mut *shared_connections.lock().unwrap() {
                    let sshd =
                        ChildGuard(sshd.stdin(clone_fd()).stdout(clone_fd()).spawn().unwrap());
                    connections.push((connection, sshd));
                }
            }
        });
        (
            Self { witty: remote_sandbox, connections },
            format!("{home}/client:{}", env::var("PATH").unwrap()),
        )
    }

    fn disconnect_network(&self) {
        let connections = self.connections.lock().unwrap().take();
        for (connection, _sshd) in connections.into_iter().flatten() {
            _ = connection.shutdown(Shutdown::Both);
        }
    }

    fn restore_network(&self) {
        *self.connections.lock().unwrap() = Some(Vec::new());
    }
}

impl Drop for RemoteHost {
    fn drop(&mut self) {
        self.disconnect_network();
    }
}

#[test]
fn runs_commands_remotely_without_local_environment() {
    require_programs!("ssh", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let local_sandbox = Sandbox::new().with_env("PATH", path).with_env("SECRET", "local");
    let add_remote_flag = |words: &[&'static str]| [&["--remote", "far"], words].concat();
    let result = local_sandbox.run(&add_remote_flag(&[
        "run",
        "pwd; echo $SECRET; seq 300000; exit 7",
        "--wait",
    ]));
    let lines = Vec::from_iter(result.stdout.lines());
    assert_eq!((result.exit_code, lines.len()), (7, 300_002), "{}", result.stderr);
    assert_eq!(lines[..2], [remote_host.witty.get_path("").to_str().unwrap(), ""]);

    let pane = remote_host.witty.tab("cat");
    assert_eq!(
        local_sandbox
            .run_with_input(&add_remote_flag(&["send-keys", "-p", "2", "-"]), b"from stdin")
            .exit_code,
        0
    );
    remote_host.witty.wait(&pane, "from stdin");
    local_sandbox.ok(&["--json", "--remote=far", "screenshot", "-p", &pane, "-o", "shot.png"]);
    assert!(
        local_sandbox.get_path("shot.png").exists()
            && !remote_host.witty.get_path("shot.png").exists()
    );
    assert_contains(&local_sandbox.ok(&add_remote_flag(&["plugin", "list"])), "workspace");
    assert_contains(
        &local_sandbox.ok(&add_remote_flag(&["server", "restart"])),
        &remote_host.witty.get_server_pid().to_string(),
    );
    assert_contains(
        &local_sandbox.error(&add_remote_flag(&["tmux", "-L", "other", "new-session", "-d"])),
        "--remote",
    );
    assert_contains(&local_sandbox.error(&["server", "status"]), "no server");

    fs::remove_file(remote_host.witty.get_path(".local/bin/witty")).unwrap();
    assert_contains(&local_sandbox.error(&add_remote_flag(&["list"])), "not installed on far");
    remote_host.disconnect_network();
    assert_contains(&local_sandbox.error(&add_remote_flag(&["list"])), "could not log in to far");
}

#[test]
fn copies_image_from_client_for_agent_send() {
    require_programs!("ssh", "/usr/sbin/sshd", "python3");
    let (remote_host, path) = RemoteHost::new();
    let local_sandbox = Sandbox::new().with_env("PATH", path);
    let pane = remote_host.witty.ok(&[
        "agent",
        "start",
        &install_fullscreen_agent(&remote_host.witty, "claude"),
    ]);
    let contents = Vec::from_iter((0..=255).cycle().take(1_000_003));
    local_sandbox.write_file("shot.png", &contents);
    let create_arguments =
        |path| ["--remote", "far", "agent", "send", "-p", &pane, "--capture", "--image", path];
    let result = local_sandbox
        .run_with_input(&[&create_arguments("shot.png")[..], &["-"]].concat(), b"describe");
    assert_eq!(result.stdout, "reply to [Image #1] describe\nline 0\n", "{result:?}");
    let copy_path = fs::read_to_string(remote_host.witty.get_path("images")).unwrap();
    assert!(copy_path.starts_with(remote_host.witty.get_path("").to_str().unwrap()), "{copy_path}");
    assert!(fs::read(copy_path.trim_end()).unwrap() == contents);

    remote_host.witty.write_file("only-there.png", "");
    assert_contains(
        &local_sandbox.error(&[&create_arguments("only-there.png")[..], &["x"]].concat()),
        "only-there.png",
    );
}

#[test]
fn reconnects_attach_after_connection_loss() {
    require_programs!("ssh", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let outer_sandbox = Sandbox::new().with_env("PATH", path);
    let local_sandbox = Sandbox::new();
    let viewer =
        attach_in_outer_pane(&outer_sandbox, &local_sandbox, "90x20", "--remote far attach");
    outer_sandbox.wait(&viewer, r"^\$");
    remote_host.disconnect_network();
    outer_sandbox.wait(&viewer, "Reconnecting to far");
    outer_sandbox.send_keys(&viewer, "touch unwanted{Enter}");
    outer_sandbox.ok(&["pane", "resize", "-p", &viewer, "--size", "70x15"]);
    remote_host.witty.ok(&["session", "create", "other"]);
    remote_host.witty.send_keys("1", "echo meanwhile{Enter}");
    remote_host.restore_network();
    outer_sandbox.wait(&viewer, "^meanwhile");
    outer_sandbox.send_keys(&viewer, "stty size{Enter}");
    outer_sandbox.wait(&viewer, "^14 70");
    assert!(!remote_host.witty.get_path("unwanted").exists());

    remote_host.disconnect_network();
    outer_sandbox.wait(&viewer, "Reconnecting to far");
    outer_sandbox.send_keys(&viewer, "{Ctrl-c}");
    outer_sandbox.wait(&viewer, "^returned 1");
}

#[test]
fn reconnects_window_after_connection_loss() {
    require_programs!("ssh", "/usr/sbin/sshd", "Xvfb", "xdotool");
    let (remote_host, path) = RemoteHost::new();
    let mut desktop = Desktop::new();
    desktop.witty = std::mem::take(&mut desktop.witty).with_env("PATH", path);
    let window = desktop.open_window(&["--remote", "far", "-e", "bash"]);
    window.wait_for_title("bash");
    remote_host.disconnect_network();
    window.wait_for_title("reconnecting");
    remote_host.restore_network();
    window.wait_for_title("bash");
    window.type_line("echo there $((6*7))");
    remote_host.witty.wait("1", "^there 42");
    assert_eq!(remote_host.witty.run_json(&["server", "status"])["panes"], 1);
}

#[test]
fn starts_remote_pane_with_login_environment() {
    require_programs!("ssh", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let local_sandbox = Sandbox::new()
        .with_env("PATH", path)
        .with_env("LC_PAPER", "C")
        .with_env("LC_CTYPE", "xx_XX");
    remote_host.witty.ok(&["list"]);
    let command = "echo $FROM_PROFILE $LC_PAPER $(locale charmap; umask) ${SSH_CONNECTION%% *}";
    let run_remotely = || local_sandbox.run(&["--remote", "far", "run", command, "--wait"]);

    // This profile prints, starts a job that keeps its stdout open, and replaces the shell.
    let profile =
        "echo noise; exec 3<~/fifo; cat <&3 & umask 027; export FROM_PROFILE=first; exec sh";
    run_checked(remote_host.witty.prepare_program("mkfifo").arg("fifo"));
    remote_host.witty.write_file(".profile", profile);
    let fifo = fs::File::options()
        .read(true)
        .write(true)
        .open(remote_host.witty.get_path("fifo"))
        .unwrap();
    let result = run_remotely();
    drop(fifo);
    assert_eq!(result.stdout, "first C UTF-8 0027 127.0.0.1\n", "{}", result.stderr);

    remote_host.witty.write_file(".profile", "umask 022; export FROM_PROFILE=second");
    assert_eq!(run_remotely().stdout, "second C UTF-8 0022 127.0.0.1\n");

    remote_host.witty.write_file(".profile", "exit 1");
    assert_contains(&run_remotely().stdout, "C UTF-8");
    assert_contains(&remote_host.witty.ok(&["server", "status"]), "the profile exited");

    remote_host.witty.ok(&["server", "stop", "--force"]);
    assert_contains(&run_remotely().stderr, "the profile exited");
}

#[test]
fn runs_profile_only_to_start_server_or_program() {
    require_programs!("ssh", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let local_sandbox = Sandbox::new().with_env("PATH", path);
    remote_host.witty.write_file(".profile", "echo >>~/logins; export FROM_PROFILE=yes");
    let run_remotely =
        |arguments: &[&str]| local_sandbox.ok(&[&["--remote", "far"], arguments].concat());
    let count_logins =
        || fs::read_to_string(remote_host.witty.get_path("logins")).unwrap().lines().count();

    assert_eq!(run_remotely(&["run", "echo $FROM_PROFILE", "--wait"]), "yes");
    run_remotely(&["list"]);
    run_remotely(&["server", "status"]);
    assert_eq!(count_logins(), 1);
    for _ in 0..2 {
        let arguments = ["panel", "shell", "build", "echo $FROM_PROFILE", "--timeout", "60"];
        assert_eq!(run_remotely(&arguments), "yes");
        assert_eq!(count_logins(), 2);
    }
}

#[test]
fn kills_profile_and_its_jobs_on_timeout() {
    require_programs!("ssh", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let local_sandbox = Sandbox::new().with_env("PATH", path);
    remote_host.witty.ok(&["list"]);
    remote_host
        .witty
        .write_file(".profile", "sleep 120 & echo $! >~/job; while echo -n .; do sleep 2; done");
    assert_eq!(local_sandbox.ok(&["--remote", "far", "run", "echo started", "--wait"]), "started");
    assert_contains(&remote_host.witty.ok(&["server", "status"]), "the profile timed out");
    let job_pid = fs::read_to_string(remote_host.witty.get_path("job")).unwrap();
    wait_until("the profile's job has exited", || (!is_running(job_pid.trim())).then_some(()));
}

/// Starts an ssh-agent in `sandbox` with one key whose comment is `name`. Returns the process and
/// its socket path.
fn start_ssh_agent(sandbox: &Sandbox, name: &str) -> (ChildGuard, String) {
    let socket = sandbox.get_path(&format!("{name}.socket")).display().to_string();
    let agent =
        ChildGuard(sandbox.prepare_program("ssh-agent").args(["-Da", &socket]).spawn().unwrap());
    let mut keygen = sandbox.prepare_program("ssh-keygen");
    run_checked(keygen.args(["-qt", "ed25519", "-N", "", "-C", name, "-f", name]));
    wait_until("`ssh-add` succeeds", || {
        let mut ssh_add = sandbox.prepare_program("ssh-add");
        ssh_add.arg(name).env("SSH_AUTH_SOCK", &socket);
        (wait_for_output(ssh_add.spawn().unwrap()).exit_code == 0).then_some(())
    });
    (agent, socket)
}

const KEY_COMMENT_COMMAND: &str = "ssh-add -L | cut -d' ' -f3";

#[test]
fn uses_newest_live_ssh_agent_in_existing_pane() {
    require_programs!("ssh", "ssh-agent", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let outer_sandbox = Sandbox::new().with_env("PATH", path);
    let agents = ["first", "second"].map(|name| start_ssh_agent(&outer_sandbox, name));
    let attach_with_agent = |index: usize| {
        let socket = &agents[index].1;
        let viewer =
            outer_sandbox.tab(&format!("SSH_AUTH_SOCK={socket} witty --remote far attach"));
        outer_sandbox.wait(&viewer, r"^\$");
        viewer
    };
    let wait_for_agent = |name: &str| {
        wait_until("the pane uses the expected ssh-agent", || {
            (query_shell(&remote_host.witty, "1", KEY_COMMENT_COMMAND) == name).then_some(())
        });
    };

    let first_viewer = attach_with_agent(0);
    wait_for_agent("first");
    let second_viewer = attach_with_agent(1);
    wait_for_agent("second");
    outer_sandbox.send_keys(&second_viewer, r"{Ctrl-\}d");
    wait_for_agent("first");
    outer_sandbox.send_keys(&first_viewer, r"{Ctrl-\}d");
    outer_sandbox.ok(&["wait", "-p", &first_viewer, "--exit"]);
    remote_host.witty.ok(&["server", "restart"]);
    attach_with_agent(1);
    wait_for_agent("second");
}

#[test]
fn keeps_forwarded_ssh_agent_when_profile_sets_another() {
    require_programs!("ssh", "ssh-agent", "/usr/sbin/sshd");
    let (remote_host, path) = RemoteHost::new();
    let outer_sandbox = Sandbox::new().with_env("PATH", path);
    let (_forwarded_agent, forwarded_socket) = start_ssh_agent(&outer_sandbox, "forwarded");
    let (_profile_agent, profile_socket) = start_ssh_agent(&remote_host.witty, "profile");
    let attach_command = format!("SSH_AUTH_SOCK={forwarded_socket} witty --remote far attach");
    outer_sandbox.wait(&outer_sandbox.tab(&attach_command), r"^\$");

    remote_host.witty.write_file(".profile", format!("export SSH_AUTH_SOCK={profile_socket}"));
    outer_sandbox.wait(&outer_sandbox.tab(&attach_command), r"^\$");
    assert_eq!(
        outer_sandbox.ok(&["--remote", "far", "run", KEY_COMMENT_COMMAND, "--wait"]),
        "profile"
    );
    assert_eq!(query_shell(&remote_host.witty, "1", KEY_COMMENT_COMMAND), "forwarded");
}

#[test]
fn uses_ssh_agent_of_viewer_in_ssh_login() {
    require_programs!("ssh-agent");
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let agents = ["first", "second", "private"].map(|name| start_ssh_agent(&outer_sandbox, name));
    let home = inner_sandbox.get_path("").display().to_string();
    let run_in_login = |index: usize, arguments: &str| {
        let socket = &agents[index].1;
        let variables = format!("HOME={home} SSH_CONNECTION=login SSH_AUTH_SOCK={socket}");
        outer_sandbox.tab(&format!("unset WITTY_SOCKET; {variables} witty {arguments}"))
    };
    for (index, name) in ["first", "second"].into_iter().enumerate() {
        outer_sandbox.wait(&run_in_login(index, "attach"), r"^\$");
        assert_eq!(query_shell(&inner_sandbox, "1", KEY_COMMENT_COMMAND), name);
    }
    // `run` keeps its caller's ssh-agent, which no viewer uses. Pane 1 does not switch to it.
    outer_sandbox.wait(&run_in_login(2, "run --wait 'ssh-add -L'"), "private$");
    assert_eq!(query_shell(&inner_sandbox, "1", KEY_COMMENT_COMMAND), "second");
}
