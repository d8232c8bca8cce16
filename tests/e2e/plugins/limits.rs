//! Limits on a plugin's requests to the host, each tested at its boundary and just above it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use witty_testing::{Sandbox, wait_for_output};

use super::{
    EMPTY_WAKE_BODY, build_component, build_package, create_sandbox_with_probe,
    format_minimal_manifest, install_probe,
};
use crate::support::{
    assert_contains, assert_limit, connect_tcp, connect_to_server, run_on_memory_limited_server,
    start_memory_limited_server, try_command, wait_until,
};

const MB: usize = 1 << 20;

/// Runs `test` on a memory-limited server with the probe installed, whose pane 1 reads no input.
fn run_with_probe(test: impl FnOnce(&Sandbox)) {
    run_on_memory_limited_server("", |witty| {
        // The time limit is not under test here, and a loaded machine must not reach it.
        install_probe(witty, "time-limit-ms = 60000\nhttp = '127.0.0.1:0'");
        witty.wait(&witty.tab("stty raw -echo; echo ready; sleep 600"), "ready");
        test(witty);
    });
}

fn probe_limit(witty: &Sandbox, limit: &str, size: usize) -> Result<String, String> {
    try_command(witty, &["probe", "limit", limit, &size.to_string()])
}

#[test]
fn rejects_requests_over_limits_without_stopping_plugin() {
    // The limit applies to the serialized entry, which has `"k":"",` around the value.
    let max_value_bytes = 4 * MB - 7;
    let limits = [
        ("requests", 4096, "4096 requests are waiting"),
        // The invocation from the command line counts as depth 1.
        ("depth", 8 - 1, "depth limit of 8"),
        ("items", 100_000, "at most 100000 items"),
        ("message", MB, "the message has 1048577 bytes: expected at most 1 MB"),
        ("backlog", 16_384, "dropped messages: 1"),
        ("megabytes", 16, "dropped messages: 1"),
        ("store", max_value_bytes, "at most 4 MB"),
        ("notes", max_value_bytes, "at most 4 MB"),
        ("read", 16 * MB, "the requested range has 16777217 bytes: expected at most 16 MB"),
        ("output", 16 * MB, "output exceeds the limit of 16 MB"),
        ("badge", 16, "at most 16 bytes"),
        ("text", MB, "the text to match has 1048577 bytes: expected at most 1 MB"),
    ];
    run_with_probe(|witty| {
        witty.write_file("readable/0", vec![0; 17 * MB]);
        for (limit, maximum, expected_error) in limits {
            assert_limit(maximum, expected_error, |size| probe_limit(witty, limit, size));
        }
        assert_contains(
            &probe_limit(witty, "alerts", 11).unwrap_err(),
            "11: limit of 10 notifications",
        );
    });
}

#[test]
fn limits_compiled_regex_and_queued_input_size() {
    // Each repetition in the pattern compiles to about 50 KB.
    let limits =
        [("regex", 75, 90, "4194304"), ("input", 64 * MB - 1024, 64 * MB + 1, "unread input")];
    run_with_probe(|witty| {
        for (limit, accepted_size, rejected_size, expected_error) in limits {
            assert_contains(&probe_limit(witty, limit, rejected_size).unwrap_err(), expected_error);
            probe_limit(witty, limit, accepted_size).unwrap();
        }
        assert_contains(&probe_limit(witty, "input", MB).unwrap_err(), "unread input");
    });
}

#[test]
fn limits_directory_entry_count() {
    run_with_probe(|witty| {
        // Hard links are much faster to create than files, but each file has a maximum link count.
        let files = [0, 1].map(|name| witty.write_file(&format!("readable/{name}"), ""));
        let create_link = |name: usize| {
            fs::hard_link(&files[name % 2], witty.get_path(&format!("readable/{name}"))).unwrap();
        };
        for index in 2..100_000 {
            create_link(index);
        }
        probe_limit(witty, "listing", 100_000).unwrap();
        create_link(100_000);
        assert_contains(
            &probe_limit(witty, "listing", 100_001).unwrap_err(),
            "exceeds the limit of 100000 entries",
        );
    });
}

#[test]
fn limits_saved_file_and_surface_write_size() {
    run_with_probe(|witty| {
        assert_limit(32 * MB, "at most 32 MB", |size| {
            try_command(witty, &["probe", "limit", "save", &size.to_string(), "--output", "out"])
        });
        assert_eq!(witty.get_path("out").metadata().unwrap().len(), 32 * MB as u64);

        assert_limit(MB, "expected at most 1 MB", |size| {
            let pane = witty.tab(&format!("witty probe limit surface {size}; echo code $?"));
            let code = witty.wait(&pane, r"^code \d");
            if code == "code 0" { Ok(code) } else { Err(witty.get_screen_text(&pane)) }
        });
    });
}

#[test]
fn limits_log_line_count_and_length() {
    run_with_probe(|witty| {
        let write_and_read_log = |limit, size| {
            probe_limit(witty, limit, size).unwrap();
            let log = witty.ok(&["plugin", "logs", "probe"]);
            Vec::from_iter(log.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned()))
        };
        for count in [1000, 1001] {
            let expected = Vec::from_iter((count - 999..=count).map(|number| number.to_string()));
            assert_eq!(write_and_read_log("lines", count), expected);
        }
        for length in [4096, 4097] {
            assert_eq!(write_and_read_log("line", length).last().unwrap().len(), 4096);
        }
    });
}

/// Returns the address of the probe's HTTP listener.
fn get_http_address(witty: &Sandbox) -> String {
    witty.ok(&["plugin", "logs", "probe"]).split("listening at ").last().unwrap().to_owned()
}

/// Sends a POST with `Content-Length: length`, and returns the status line and the connection.
fn send_post(address: &str, length: usize, body: &str) -> (String, TcpStream) {
    let mut stream = connect_tcp(address);
    let request = format!(
        "POST / HTTP/1.1\r\nHost: {address}\r\nContent-Length: {length}\r\n\
         Authorization: Bearer a-token-of-sixteen-bytes\r\n\r\n{body}"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let status = BufReader::new(&stream).lines().next().unwrap().unwrap();
    (status, stream)
}

#[test]
fn limits_http_body_size() {
    run_with_probe(|witty| {
        let address = get_http_address(witty);
        // The host closes the connection after the header, so sending a body would fail.
        assert_contains(&send_post(&address, 8 * MB + 1, "").0, "413");
        // This request must be last, because the probe stops listening once a client leaves a
        // response unread.
        assert_contains(&send_post(&address, 8 * MB, &"x".repeat(8 * MB)).0, "200");
    });
}

#[test]
fn limits_http_connection_count() {
    run_with_probe(|witty| {
        let address = get_http_address(witty);
        let connect = || send_post(&address, 0, "");
        let mut connections = Vec::from_iter((0..256).map(|_| connect()));
        for (status, _) in &connections {
            assert_contains(status, "200");
        }
        assert_contains(&connect().0, "503");
        connections.remove(0);
        wait_until("a new HTTP connection is accepted", || {
            connect().0.contains("200").then_some(())
        });
    });
}

#[test]
fn limits_socket_message_size() {
    run_with_probe(|witty| {
        // The write completes only if the server accepts the length, since it exceeds the socket
        // buffer.
        assert_limit(64 * MB, "Broken pipe", |length| {
            let mut stream = connect_to_server(witty);
            stream.write_all(&(length as u32).to_le_bytes()).unwrap();
            let result = stream.write_all(&vec![0xff; length]);
            result.map(|()| String::new()).map_err(|error| error.to_string())
        });
    });
}

#[test]
fn stops_plugin_over_handle_table_memory_or_stack_limit() {
    let witty = Sandbox::new();
    let pid = start_memory_limited_server(&witty);
    install_probe(&witty, "time-limit-ms = 60000");
    // The probe holds a few handles of its own.
    probe_limit(&witty, "handles", 65_536 - 16).unwrap();
    assert_contains(&probe_limit(&witty, "handles", 65_537).unwrap_err(), "limit of 65536 handles");

    let install_component = |wasm: Vec<u8>| {
        build_package(&witty, &wasm, &format_minimal_manifest("greedy", 1));
        try_command(&witty, &["plugin", "install", "packed.wasm", "--yes"])
    };
    assert_limit(1 << 20, "limit of 1048576 elements", |elements| {
        let table = format!("(core module $table (table {elements} funcref))");
        install_component(build_component(
            &(table + "(core instance (instantiate $table))"),
            EMPTY_WAKE_BODY,
        ))
    });
    assert_limit(512 * MB / (64 << 10), "memory limit of 512 MB", |pages| {
        let grow_instruction =
            format!("(drop (memory.grow (i32.sub (i32.const {pages}) (memory.size))))");
        install_component(build_component("", &grow_instruction))
    });
    // A call takes from 16 to 64 bytes of the stack.
    let install_recursive = |depth: usize| {
        let module = format!(
            "(core module $deep
                (func $down (param i32)
                    (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))
                (func $start (call $down (i32.const {depth})))
                (start $start))
            (core instance (instantiate $deep))"
        );
        install_component(build_component(&module, EMPTY_WAKE_BODY))
    };
    assert_contains(&install_recursive((512 << 10) / 16).unwrap_err(), "call stack exhausted");
    install_recursive((512 << 10) / 64).unwrap();
    assert_eq!(witty.get_server_pid(), pid);
}

#[test]
fn fails_call_over_time_or_host_memory_limit() {
    // A small pattern is charged between 4 and 68 KB.
    let limits = [
        (
            "time-limit-ms = 3000",
            "time",
            200,
            60_000,
            "CPU time exceeded the time limit of 3000 ms",
        ),
        (
            "reply-limit-ms = 3000",
            "reply",
            200,
            60_000,
            "did not respond to `probe limit` within 3000",
        ),
        (
            "memory-limit-mb = 68",
            "patterns",
            1000,
            20_000,
            "host memory would exceed the plugin's memory limit of 68 MB",
        ),
    ];
    for (setting, limit, accepted_size, rejected_size, expected_error) in limits {
        let witty = create_sandbox_with_probe(setting);
        probe_limit(&witty, limit, accepted_size).unwrap();
        assert_contains(&probe_limit(&witty, limit, rejected_size).unwrap_err(), expected_error);
    }
}

/// Starts installing a plugin that compiles slowly. Returns the client and the compiler's pid.
fn start_slow_compilation(witty: &Sandbox) -> (Child, Pid) {
    witty.ok(&["plugin", "list"]);
    let functions =
        "(func (drop (i32.div_u (i32.load (i32.const 0)) (i32.const 7))))".repeat(50_000);
    let slow_component =
        build_component(&format!("(core module (memory 1) {functions})"), EMPTY_WAKE_BODY);
    build_package(witty, &slow_component, &format_minimal_manifest("slow", 1));
    let task_directory = format!("/proc/{}/task", witty.get_server_pid());
    let installer = witty.spawn(&["plugin", "install", "packed.wasm", "--yes"]);
    let compiler = wait_until("a compiler process runs with its CPU and data limits", || {
        let read_children =
            |thread: fs::DirEntry| fs::read_to_string(thread.path().join("children")).ok();
        let pid = String::from_iter(
            fs::read_dir(&task_directory).ok()?.flatten().filter_map(read_children),
        );
        let limits = fs::read_to_string(format!("/proc/{}/limits", pid.trim())).ok()?;
        let limits = Vec::from_iter(limits.split_whitespace()).join(" ");
        if !limits.contains("cpu time 300 300") || !limits.contains("data size 4294967296") {
            return None;
        }
        Pid::from_raw(pid.trim().parse().ok()?)
    });
    (installer, compiler)
}

#[test]
fn kills_compiler_when_server_stops() {
    let witty = Sandbox::new();
    let (installer, compiler) = start_slow_compilation(&witty);
    // SIGSTOP prevents the compiler from exiting normally.
    kill_process(compiler, Signal::STOP).unwrap();
    witty.ok(&["server", "stop"]);
    let program = format!("/proc/{}/exe", compiler.as_raw_pid());
    wait_until("the compiler has exited", || fs::read_link(&program).err());
    assert_eq!(wait_for_output(installer).exit_code, 1);
}

#[test]
fn aborts_install_when_compiler_exceeds_limit() {
    let witty = Sandbox::new();
    let (installer, compiler) = start_slow_compilation(&witty);
    // Lower the CPU limit instead of waiting 300 seconds for it.
    prlimit(Some(compiler), Resource::Cpu, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
    assert_contains(
        &wait_for_output(installer).stderr,
        "the limits are 300 s and 4 GB; nothing was installed",
    );
}
