//! Persistence across shutdowns, full disks, restarts and shared home directories.

mod base_directories;
mod byte_paths;
mod failures;
mod hung_mounts;
mod ids;
mod machines;
mod queued_input;
mod shutdown;

use witty_testing::Sandbox;

use crate::support::wait_until;

/// Returns the `problem` of `server status`, or an empty string.
fn get_problem(witty: &Sandbox) -> String {
    witty.run_json(&["server", "status"])["problem"].as_str().unwrap_or_default().to_owned()
}

fn wait_for_problem(witty: &Sandbox, text: &str) {
    wait_until(text, || get_problem(witty).contains(text).then_some(()));
}

fn wait_for_no_problem(witty: &Sandbox) {
    wait_until("no problem is reported", || get_problem(witty).is_empty().then_some(()));
}
