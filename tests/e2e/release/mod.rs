//! Compatibility with the released version. `tests/fixtures/generate.py` recorded the fixtures.

mod compatibility;
mod handover;
mod interface;
mod stored;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};

use witty_testing::Sandbox;

use crate::support::write_executable;

/// The value of HOME when the fixtures were recorded.
const FIXTURE_HOME: &str = "/home/user";

fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/0.1.0").join(relative_path)
}

fn read_fixture(relative_path: &str) -> String {
    fs::read_to_string(get_fixture_path(relative_path)).unwrap()
}

/// Replaces [`FIXTURE_HOME`] in `text` with the home of `witty`.
fn relocate_home(witty: &Sandbox, text: &str) -> String {
    text.replace(FIXTURE_HOME, witty.get_path("").to_str().unwrap())
}

/// Installs the scripted agent as `~/bin/claude`, and returns that path.
pub fn install_agent(witty: &Sandbox) -> String {
    write_executable(witty, "bin/claude", include_str!("../../fixtures/claude"))
}
