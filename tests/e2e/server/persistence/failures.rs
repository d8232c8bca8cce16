//! Failures of background work are reported, and the work resumes.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use witty_testing::Sandbox;

use super::{wait_for_no_problem, wait_for_problem};
use crate::support::{
    assert_contains, attach_in_outer_pane, can_use_namespaces, is_running, run_checked,
    run_in_namespaces, wait_until,
};

const MOUNT_COMMAND: &str = "mkdir -p disk && mount -t tmpfs -o size=1m tmpfs disk";
const SAVE_ERROR: &str = "sessions are not being saved";

/// A detached server whose state directory, log included, is on a small file system.
struct SmallDisk {
    witty: Sandbox,
    /// The file system's root, as reached from outside the server's mount namespace.
    root: PathBuf,
}

impl SmallDisk {
    fn start_server(mount_command: &str) -> Option<Self> {
        let witty = Sandbox::new();
        let disk = witty.get_path("disk");
        let witty = witty.with_env("XDG_STATE_HOME", &disk);
        if !can_use_namespaces(&witty, MOUNT_COMMAND) {
            return None;
        }
        assert_eq!(run_in_namespaces(&witty, mount_command, &["plugin", "list"]).exit_code, 0);
        let root = format!("/proc/{}/root{}", witty.get_server_pid(), disk.display()).into();
        Some(Self { witty, root })
    }

    /// Fills the file system by extending the log, so that the log's last page is full too.
    fn fill_space(&self) {
        let mut log = fs::File::options().append(true).open(self.get_log_path()).unwrap();
        log.write_all(&vec![b'\n'; 2 << 20]).unwrap_err();
    }

    fn free_space(&self) {
        fs::write(self.get_log_path(), "").unwrap();
    }

    fn get_log_path(&self) -> PathBuf {
        self.root.join("witty/server.log")
    }

    fn wait_for_saved_text(&self, pane: &str, text: &str) {
        let path = self.root.join(format!("witty/saved/pane-{pane}.txt"));
        wait_until(text, || {
            fs::read_to_string(&path).ok().filter(|contents| contents.contains(text))
        });
    }
}

/// Waits until the server's main thread sleeps for longer than its first delays between retries.
fn wait_for_backoff(pid: u32) {
    let read_switch_count = || {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status.lines().find(|line| line.starts_with("voluntary_ctxt_switches")).unwrap().to_owned()
    };
    wait_until("the retries back off", || {
        let previous_count = read_switch_count();
        std::thread::sleep(Duration::from_millis(3500));
        (read_switch_count() == previous_count).then_some(())
    });
}

#[test]
fn backs_off_saving_and_reports_the_current_cause() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let saved_directory = witty.write_file(".local/state/witty/saved", "");
    witty.tab("exec cat");
    wait_for_problem(&witty, "File exists");
    wait_for_backoff(witty.get_server_pid());

    let replacement = witty.get_path("replacement");
    fs::create_dir_all(replacement.join("sessions.json")).unwrap();
    let flags = rustix::fs::RenameFlags::EXCHANGE;
    rustix::fs::renameat_with(
        rustix::fs::CWD,
        &replacement,
        rustix::fs::CWD,
        &saved_directory,
        flags,
    )
    .unwrap();
    wait_for_problem(&witty, "Is a directory");
    fs::remove_dir(saved_directory.join("sessions.json")).unwrap();
    wait_for_no_problem(&witty);
}

#[test]
fn reports_a_full_disk_and_resumes_saving_without_another_change() {
    let Some(disk) = SmallDisk::start_server(MOUNT_COMMAND) else { return };
    let witty = &disk.witty;
    let pane = witty.create_shell_tab();
    disk.wait_for_saved_text(&pane, "$");
    disk.fill_space();
    witty.send_keys(&pane, "echo unsaved $((6*7)){Enter}");
    wait_for_problem(witty, SAVE_ERROR);
    wait_for_problem(witty, "No space left on device");
    assert_contains(&witty.error(&["server", "stop"]), "cannot save the sessions");
    witty.ok(&["plugin", "reload", "workspace"]);
    witty.ok(&["list"]);

    let outer_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(&outer_sandbox, witty, "200x20", "attach");
    outer_sandbox.wait(&viewer, SAVE_ERROR);
    outer_sandbox.wait(&viewer, "unsaved 42");
    witty.ok(&["wait", "-p", &pane, "--stable", "2500"]);
    disk.free_space();
    disk.wait_for_saved_text(&pane, "unsaved 42");
    wait_for_no_problem(witty);
    wait_until("the tab bar shows no warning", || {
        (!outer_sandbox.get_screen_text(&viewer).contains(SAVE_ERROR)).then_some(())
    });
}

#[test]
fn terminates_programs_on_forced_stop_with_full_disk() {
    let Some(disk) = SmallDisk::start_server(MOUNT_COMMAND) else { return };
    let witty = &disk.witty;
    let pane = witty.tab("trap '' HUP; echo $$; read -r; echo unsaved; exec sleep 600");
    let pid = witty.wait(&pane, r"^\d+");
    disk.wait_for_saved_text(&pane, &pid);
    disk.fill_space();
    witty.send_keys(&pane, "{Enter}");
    witty.wait(&pane, "unsaved");
    witty.ok(&["server", "stop", "--force"]);
    assert!(!is_running(pid));
}

#[test]
fn restarts_on_a_full_disk() {
    let Some(disk) = SmallDisk::start_server(MOUNT_COMMAND) else { return };
    let witty = &disk.witty;
    let pane = witty.create_shell_tab();
    disk.wait_for_saved_text(&pane, "$");
    disk.fill_space();
    witty.ok(&["server", "restart"]);
    witty.send_keys(&pane, "witty tab create{Enter}");
    witty.wait(&pane, "^2$");
    wait_for_problem(witty, SAVE_ERROR);
}

#[test]
fn writes_plugins_pane_files_after_space_is_freed() {
    let setup = format!("{MOUNT_COMMAND} && ! cat /dev/zero >disk/ballast");
    let Some(disk) = SmallDisk::start_server(&setup) else { return };
    wait_for_problem(&disk.witty, "cannot write plugin files for new panes");
    fs::remove_file(disk.root.join("ballast")).unwrap();
    disk.witty.create_shell_tab();
    assert!(disk.root.join("witty/files/prompts/bashrc").exists());
    wait_for_no_problem(&disk.witty);
}

#[test]
fn reports_and_restarts_a_failed_file_watcher() {
    require_programs!("nsenter");
    let set_limit = |count| format!("echo {count} >/proc/sys/user/max_inotify_instances");
    let witty = Sandbox::new();
    if !can_use_namespaces(&witty, &set_limit(0)) {
        return;
    }
    assert_eq!(run_in_namespaces(&witty, &set_limit(0), &["list"]).exit_code, 0);
    wait_for_problem(&witty, "watching the configuration failed");
    wait_for_backoff(witty.get_server_pid());
    let mut nsenter = witty.prepare_program("nsenter");
    nsenter.args([
        "--user",
        "--preserve-credentials",
        "--target",
        &witty.get_server_pid().to_string(),
    ]);
    run_checked(nsenter.args(["sh", "-c", &set_limit(8)]));
    wait_for_no_problem(&witty);
}
