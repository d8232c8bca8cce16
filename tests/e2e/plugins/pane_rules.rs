//! A third-party manifest's `restore-variables`.

use witty_testing::{Sandbox, find_witty, wait_for_output};

use super::{EMPTY_WAKE_BODY, build_component, build_package, format_minimal_manifest};
use crate::support::assert_contains;

#[test]
fn discloses_restore_rule_and_applies_it_once_granted() {
    let sandbox = Sandbox::new().with_env("TOOL_MODE", "own");
    let rules = "capabilities.spawn = true\npanes.restore-variables.IN_TOOL = ['TOOL_MODE=batch']";
    build_package(
        &sandbox,
        &build_component("", EMPTY_WAKE_BODY),
        &(format_minimal_manifest("tool", 1) + rules),
    );
    let run_in_tool = || {
        let script =
            r#"IN_TOOL=1 TOOL_MODE=batch "$0" run --wait 'echo $IN_TOOL $TOOL_MODE'; true"#;
        wait_for_output(
            sandbox.prepare_program("sh").args(["-c", script]).arg(find_witty()).spawn().unwrap(),
        )
        .stdout
    };

    let prompt = sandbox.error(&["plugin", "install", "packed.wasm"]);
    assert_contains(&prompt, "in every pane, revert IN_TOOL, TOOL_MODE");
    assert_eq!(run_in_tool(), "1 batch\n");
    sandbox.ok(&["plugin", "install", "packed.wasm", "--yes"]);
    assert_eq!(run_in_tool(), "own\n");
}
