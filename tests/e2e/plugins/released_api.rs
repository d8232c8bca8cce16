//! Plugins that were built for an earlier API.

use wit_component::{IndexType, StringEncoding, dummy_module, embed_component_metadata};
use wit_parser::{ManglingAndAbi, Resolve};
use witty_testing::Sandbox;

use super::{build_package, format_minimal_manifest};
use crate::support::assert_contains;

/// Returns the error from installing a plugin that imports all of `wit` and traps in `wake`.
fn get_install_error(wit: &str) -> String {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("frozen.wit", wit).unwrap();
    let world = resolve.select_world(&[package], Some("plugin")).unwrap();
    let mut module = dummy_module(&resolve, world, ManglingAndAbi::Standard32, IndexType::I32);
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false).unwrap();
    let witty = Sandbox::new();
    build_package(&witty, &module, &format_minimal_manifest("frozen", 1));
    witty.error(&["plugin", "install", "packed.wasm", "--yes"])
}

#[test]
fn links_every_import_of_api_0_1_0() {
    let frozen_wit = include_str!("../../frozen/0.1.0.wit");
    assert_contains(&get_install_error(frozen_wit), "unreachable");
    assert_contains(
        &get_install_error(&frozen_wit.replace("heavy,", "heavy, dotted,")),
        "witty:plugin/spawn",
    );
}
