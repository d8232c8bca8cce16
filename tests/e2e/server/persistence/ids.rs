//! Ids and saved files are on disk before anything depends on them.

use std::fs;

use witty_testing::{Sandbox, wait_for_output};

/// Returns the successful writes, syncs and renames of `script` and its server, in order of
/// completion.
fn trace_script(witty: &Sandbox, script: &str) -> Vec<String> {
    let mut strace = witty.prepare_program("strace");
    strace.args(["-f", "--seccomp-bpf", "-y", "-z", "-o", "trace"]);
    strace.args(["-e", "trace=write,pwrite64,fsync,fdatasync,/^rename"]);
    // With a 100 ms delay, an `fdatasync` that the server does not await completes after the reply.
    strace.args(["-e", "inject=fdatasync:delay_enter=100000"]);
    let script = format!(r#"{script}; "$0" server stop --force"#);
    strace.args(["sh", "-c", &script]).arg(witty_testing::find_witty());
    let result = wait_for_output(strace.spawn().unwrap());
    assert_eq!(result.exit_code, 0, "{result:#?}");
    fs::read_to_string(witty.get_path("trace")).unwrap().lines().map(String::from).collect()
}

/// Returns the index of each line of `trace` that contains both `call` and `argument`.
fn find_calls(trace: &[String], call: &str, argument: &str) -> Vec<usize> {
    (0..trace.len()).filter(|&i| trace[i].contains(call) && trace[i].contains(argument)).collect()
}

#[test]
fn syncs_one_block_of_ids_before_the_first_reply() {
    require_programs!("strace");
    let witty = Sandbox::new();
    let trace = trace_script(&witty, r#"for i in 1 2 3; do "$0" tab create >>replies; done"#);
    let writes = find_calls(&trace, "pwrite64(", "/ids.json>");
    let syncs = find_calls(&trace, "fdatasync(", "/ids.json>");
    let directory_syncs = find_calls(&trace, "fsync(", "/state/witty>");
    let replies = find_calls(&trace, "write(1<", "/replies>");
    assert_eq!([syncs.len(), replies.len()], [1, 3]);
    assert!([writes[0], syncs[0], directory_syncs[0], replies[0]].is_sorted());
}

#[test]
fn syncs_the_directory_after_replacing_a_file() {
    require_programs!("strace");
    let witty = Sandbox::new();
    let trace = trace_script(&witty, r#""$0" tab create; "$0" mcp token"#);
    for directory in ["saved", "stores"] {
        let renames = find_calls(&trace, "rename", &format!("/witty/{directory}/"));
        let syncs = find_calls(&trace, "fsync(", &format!("/witty/{directory}>"));
        assert!(!renames.is_empty() && renames.last() < syncs.last(), "{directory}");
    }
}

#[test]
fn never_repeats_ids_whose_later_writes_were_lost() {
    let witty = Sandbox::new();
    witty.write_config("[sessions]\nrestore = false");
    let create_session = || {
        let new_session = witty.run_json(&["session", "create"]);
        ["pane", "session"].map(|key| new_session[key].as_u64().unwrap())
    };
    create_session();
    let path = witty.get_path(".local/state/witty/ids.json");
    let synced_contents = fs::read(&path).unwrap();
    let [last_pane, last_session] = create_session();
    witty.ok(&["server", "stop", "--force"]);
    fs::write(path, synced_contents).unwrap();
    let [pane, session] = create_session();
    assert!(pane > last_pane && session > last_session, "{pane} {session}");
}

#[test]
fn continues_without_a_gap_across_blocks_stops_and_restarts() {
    let witty = Sandbox::new();
    let run_pane = || witty.run_json(&["run", "--wait", "--", "true"])["pane"].take();
    for expected in 1..=102 {
        assert_eq!(run_pane(), expected);
    }
    witty.ok(&["server", "restart"]);
    assert_eq!(run_pane(), 103);
    witty.ok(&["server", "stop"]);
    assert_eq!(run_pane(), 104);
}
