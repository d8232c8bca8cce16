//! Reading the sessions and history that a server has saved.

use std::fs;
use std::path::Path;

use witty_testing::Sandbox;

use super::timeout::wait_until;

/// The directory of the saved state, relative to the home directory.
pub const SAVED_DIRECTORY: &str = ".local/state/witty/saved";

fn read_matching_files(witty: &Sandbox, is_included: fn(&Path) -> bool) -> String {
    let files = fs::read_dir(witty.get_path(SAVED_DIRECTORY)).into_iter().flatten().flatten();
    let files = files.map(|file| file.path()).filter(|file| is_included(file));
    files.filter_map(|file| fs::read_to_string(file).ok()).collect()
}

/// Returns the concatenated files that the next server would load. Temporary files, which have no
/// extension, are excluded.
pub fn read_saved_state(witty: &Sandbox) -> String {
    read_matching_files(witty, |file| file.extension().is_some())
}

/// Returns all saved files concatenated, including temporary ones.
pub fn read_all_saved_files(witty: &Sandbox) -> String {
    read_matching_files(witty, |_| true)
}

pub fn wait_until_saved(witty: &Sandbox, text: &str) {
    wait_until(&format!("{text:?} is saved"), || {
        read_saved_state(witty).contains(text).then_some(())
    });
}
