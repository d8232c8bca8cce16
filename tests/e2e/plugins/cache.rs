//! The cache of compiled code.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use witty_testing::Sandbox;

use super::{
    EMPTY_WAKE_BODY, build_component, build_package, format_minimal_manifest, list_plugin_states,
};

/// Returns a sandbox with a private cache that holds one small plugin, and the cache directory.
fn create_sandbox_with_private_cache() -> (Sandbox, PathBuf) {
    let witty = Sandbox::new();
    let cache = witty.get_path("cache");
    let witty = witty.with_env("XDG_CACHE_HOME", &cache);
    let bundled_plugins =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins")).unwrap();
    let names = bundled_plugins
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name());
    let disable_settings =
        names.map(|name| format!("plugins.{}.enabled = false\n", name.display()));
    witty.write_config(&disable_settings.collect::<String>());
    build_package(
        &witty,
        &build_component("", EMPTY_WAKE_BODY),
        &format_minimal_manifest("tiny", 1),
    );
    witty.ok(&["plugin", "install", "packed.wasm", "--yes"]);
    witty.ok(&["server", "stop"]);
    (witty, cache.join("witty/compiled"))
}

fn get_only_entry(cache: &Path) -> PathBuf {
    let [entry] = fs::read_dir(cache).unwrap().collect::<Vec<_>>().try_into().unwrap();
    entry.unwrap().path()
}

#[test]
fn rebuilds_corrupt_entry() {
    let (witty, cache) = create_sandbox_with_private_cache();
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let entry = get_only_entry(&cache);
    let original_entry = fs::read(get_only_entry(&cache)).unwrap();
    let mut flipped_entry = original_entry.clone();
    flipped_entry[original_entry.len() / 2] ^= 1;
    for corrupt_entry in [&flipped_entry[..], &original_entry[..original_entry.len() / 2], b""] {
        fs::write(&entry, corrupt_entry).unwrap();
        assert_eq!(list_plugin_states(&witty, "tiny"), ["1 running"]);
        witty.ok(&["server", "stop"]);
        assert!(fs::read(&entry).unwrap() == original_entry);
    }
}

#[test]
fn ignores_world_writable_or_unwritable_cache() {
    let (witty, cache) = create_sandbox_with_private_cache();
    fs::set_permissions(&cache, Permissions::from_mode(0o777)).unwrap();
    assert_eq!(list_plugin_states(&witty, "tiny"), ["1 running"]);
    let maps = fs::read_to_string(format!("/proc/{}/maps", witty.get_server_pid())).unwrap();
    assert!(!maps.contains("witty/compiled"));

    witty.ok(&["server", "stop"]);
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "a file in the way, which not even root can write below").unwrap();
    assert_eq!(list_plugin_states(&witty, "tiny"), ["1 running"]);
}

#[test]
fn recompiles_changed_plugin() {
    let (witty, _) = create_sandbox_with_private_cache();
    build_package(&witty, &build_component("", "unreachable"), &format_minimal_manifest("tiny", 1));
    assert!(witty.error(&["plugin", "install", "packed.wasm", "--yes"]).contains("unreachable"));
}
