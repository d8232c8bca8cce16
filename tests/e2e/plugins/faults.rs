//! A faulty plugin is stopped without affecting the server or other plugins.

use witty_testing::{Sandbox, wait_for_output};

use super::{
    EMPTY_WAKE_BODY, build_component, build_package, create_sandbox_with_probe,
    format_minimal_manifest, list_plugin_states, spawn_until_ready, wait_for_failure,
};
use crate::support::{assert_contains, wait_until};

#[test]
fn reports_each_fault_and_restarts_plugin() {
    let faults = [
        ("loop", "time-limit-ms = 500", "CPU time exceeded the time limit of 500 ms"),
        ("flood", "time-limit-ms = 500", "consecutive self-wakes exceeded the time limit"),
        ("panic", "", "faults.rs:"),
        ("recurse", "", "call stack exhausted"),
        ("allocate", "memory-limit-mb = 20", "memory limit of 20 MB"),
        ("handles", "", "limit of 65536 handles"),
    ];
    let witty = create_sandbox_with_probe("");
    let pane = witty.tab("cat");
    for (fault, settings, reason) in faults {
        witty.write_config(&format!("[plugins.probe]\n{settings}"));
        let (other_client, _) = spawn_until_ready(&witty, &["probe", "mark", &pane]);
        let faulting_client = witty.spawn(&["probe", "fault", fault]);
        witty.send_keys(&pane, &format!("during {fault}{{Enter}}"));
        witty.wait(&pane, &format!("during {fault}"));

        assert_contains(&wait_for_output(faulting_client).stderr, reason);
        assert_contains(&wait_for_failure(other_client), reason);
        assert_contains(&witty.ok(&["plugin", "logs", "probe"]), reason);
        assert_eq!(witty.run_json(&["probe", "try", "layout"]), 1);
    }
    assert_contains(&witty.ok(&["plugin", "logs", "probe"]), "deliberate probe panic");
}

#[test]
fn fails_only_call_over_host_memory_limit() {
    let witty = create_sandbox_with_probe("memory-limit-mb = 20");
    let (mut other_client, _) = spawn_until_ready(&witty, &["probe", "hang"]);
    assert_contains(
        &witty.error(&["probe", "fault", "watches"]),
        "host memory would exceed the plugin's memory limit of 20 MB",
    );
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 running"]);
    assert_eq!(other_client.0.try_wait().unwrap(), None);
}

#[test]
fn fails_only_call_over_reply_limit() {
    let witty = create_sandbox_with_probe("reply-limit-ms = 500");
    let (mut other_client, _) = spawn_until_ready(&witty, &["probe", "hang"]);
    // Six iterations exceed the limit of five faults that would disable a plugin.
    for _ in 0..6 {
        let error = witty.error(&["probe", "fault", "hang"]);
        assert_contains(&error, "did not respond to `probe fault` within 500 ms");
    }
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 running"]);
    assert_eq!(other_client.0.try_wait().unwrap(), None);
}

#[test]
fn blocks_only_callers_of_looping_plugin() {
    let witty = create_sandbox_with_probe("time-limit-ms = 600000");
    let blocked_client = witty.spawn(&["probe", "fault", "loop"]);
    let pane = witty.create_shell_tab();
    witty.send_keys(&pane, "echo $((6*7)){Enter}");
    witty.wait(&pane, "^42");
    let is_spinning = |thread: std::fs::DirEntry| {
        std::fs::read_to_string(thread.path().join("stat"))
            .is_ok_and(|stat| stat.contains("(probe) R"))
    };
    let task_directory = format!("/proc/{}/task", witty.get_server_pid());
    let has_spinning_thread =
        || std::fs::read_dir(&task_directory).unwrap().flatten().any(is_spinning);
    wait_until("the plugin is looping", || has_spinning_thread().then_some(()));
    witty.ok(&["plugin", "reload", "probe"]);
    assert_contains(&wait_for_output(blocked_client).stderr, "reloaded");
    wait_until("the plugin's thread has stopped", || (!has_spinning_thread()).then_some(()));
}

#[test]
fn disables_plugin_after_five_faults_until_reload() {
    let witty = create_sandbox_with_probe("");
    for _ in 0..5 {
        assert_contains(&witty.error(&["probe", "fault", "panic"]), "deliberate probe panic");
    }
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 disabled"]);
    assert_contains(
        &witty.ok(&["plugin", "list"]),
        "5 consecutive times; `witty plugin reload probe`",
    );
    assert_contains(&witty.error(&["probe", "try", "layout"]), "5 consecutive times");
    assert_eq!(witty.wait(&witty.tab("echo ${SET_BY_PROBE-unset}"), "."), "unset");
    witty.ok(&["plugin", "reload", "probe"]);
    assert_eq!(witty.run_json(&["probe", "try", "layout"]), 1);
}

#[test]
fn limits_invocation_depth() {
    assert_contains(
        &create_sandbox_with_probe("").error(&["probe", "fault", "nest"]),
        "depth limit of 8",
    );
}

#[test]
fn times_out_calls_that_plugin_never_accepts() {
    let witty = Sandbox::new();
    witty.write_config("[plugins.deaf]\nreply-limit-ms = 200");
    let commands =
        "capabilities.commands = true\n[[commands]]\nname = 'deaf'\nhelp = ''\nwaits = true";
    build_package(
        &witty,
        &build_component("", EMPTY_WAKE_BODY),
        &(format_minimal_manifest("deaf", 1) + commands),
    );
    witty.ok(&["plugin", "install", "packed.wasm", "--yes"]);
    assert_contains(&witty.error(&["deaf"]), "did not respond to `deaf` within 200 ms");
}

#[test]
fn rejects_sleep_through_wasi() {
    let sleeping_component = r#"(component
        (import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type (sub resource)))))
        (alias export $poll "pollable" (type $pollable))
        (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
            (alias outer 1 $pollable (type $outer))
            (export "pollable" (type $inner (eq $outer)))
            (export "subscribe-duration" (func (param "when" u64) (result (own $inner))))))
        (core func $sleep (canon lower (func $clock "subscribe-duration")))
        (core module $code
            (import "clock" "sleep" (func $sleep (param i64) (result i32)))
            (memory (export "memory") 1)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 8)
            (func (export "wake") (param i32 i32) (drop (call $sleep (i64.const -1)))))
        (core instance $running (instantiate $code (with "clock" (instance (export "sleep" (func $sleep))))))
        (func (export "wake") (param "tokens" (list u32)) (canon lift (core func $running "wake")
            (memory (core memory $running "memory")) (realloc (core func $running "realloc")))))"#;
    let witty = Sandbox::new();
    build_package(
        &witty,
        &wat::parse_str(sleeping_component).unwrap(),
        &format_minimal_manifest("sleeper", 1),
    );
    assert_contains(
        &witty.error(&["plugin", "install", "packed.wasm", "--yes"]),
        "a WASI sleep would block",
    );
}
