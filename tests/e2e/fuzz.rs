//! Seeded mutations of the inputs of witty's parsers. `WITTY_FUZZ_CASES` multiplies the case count.

use std::io::Write;
use std::net::Shutdown;

use fastrand::Rng;
use serde_json::{Value, json};
use witty_protocol::{
    AdminRequest, AttachRequest, ClientEnvironment, CommandLine, FromClient, FromViewer, Handshake,
    Hello, Service, Version, read_message,
};
use witty_term::{Key, KeyEvent, Modifiers, MouseAction, MouseButton, MouseEvent, Point, Size};
use witty_testing::Sandbox;

use crate::support::{
    assert_no_crash, connect_to_server, start_memory_limited_server, try_command,
};

const FUZZ_TOKENS: &str =
    "{ } #{ , : . \\ \\x - + = \" [ * é İ 🦀 \u{301} \n 0 -1 65535 4294967295";
const SAVED_SESSIONS: &str = include_str!("fixtures/saved-1.json");
const DISCARD_INPUT_SCRIPT: &str = "stty raw -echo; echo ready; cat >/dev/null";

/// Returns one RNG per case, seeded with the case number so that a failure can be reproduced.
fn generate_case_rngs(base_count: u64) -> impl Iterator<Item = Rng> {
    let multiplier =
        std::env::var("WITTY_FUZZ_CASES").map_or(1, |multiplier| multiplier.parse().unwrap());
    (0..base_count * multiplier).map(|seed| {
        println!("case {seed}");
        Rng::with_seed(seed)
    })
}

fn mutate_bytes(rng: &mut Rng, seed: &[u8]) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    let tokens = Vec::from_iter(FUZZ_TOKENS.split(' '));
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..5));
        let replacement = match rng.u8(..6) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(rng.usize(2..200)),
            2 | 3 => bytes[start..end].iter().map(|byte| byte ^ (1 << rng.u8(..8))).collect(),
            _ => rng.choice(&tokens).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

/// Returns a mutation of one of `seeds` that is valid UTF-8 and has no NUL byte.
fn mutate_argument(rng: &mut Rng, seeds: &[&str]) -> String {
    let seed = rng.choice(seeds).unwrap();
    String::from_utf8_lossy(&mutate_bytes(rng, seed.as_bytes())).replace('\0', "")
}

/// Returns a sandbox whose pane 1 discards its input, and whose `SHELL` executes no input.
fn create_inert_sandbox() -> Sandbox {
    let witty = Sandbox::new().with_env("SHELL", "/bin/cat");
    witty.write_config("[plugins.palette]\nenabled = false\n[plugins.dashboard]\nenabled = false");
    start_memory_limited_server(&witty);
    witty.wait(&witty.ok(&["tab", "create", "--", "sh", "-c", DISCARD_INPUT_SCRIPT]), "ready");
    witty
}

macro_rules! encode_messages {
    ($($message:expr),+ $(,)?) => {
        vec![$({
            let mut bytes = Vec::new();
            witty_protocol::encode_message(&$message, &mut bytes);
            bytes
        }),+]
    };
}

const SEND_KEYS_ARGUMENTS: [&str; 4] = ["send-keys", "-p", "1", "-"];

fn encode_message_sequences() -> [Vec<Vec<u8>>; 3] {
    let handshake = Handshake::Connect(Version::from_build());
    let size = Size { cols: 80, rows: 24 };
    let create_hello = |service| Hello { service, client_environment: None };
    let arguments = SEND_KEYS_ARGUMENTS.map(String::from).into();
    let line = CommandLine {
        program: "witty".into(),
        arguments,
        terminal_size: Some(size),
        required_plugin: None,
    };
    let origin = ClientEnvironment {
        directory: "/".into(),
        environment: vec![("A".into(), "b".into())],
        ..ClientEnvironment::from_process()
    };
    let create_mouse_event = |action, col| {
        let point = Point { col, row: 1 };
        FromViewer::Mouse(MouseEvent { action, position: point, modifiers: Modifiers::empty() })
    };
    [
        encode_messages![
            handshake,
            create_hello(Service::Admin(AdminRequest::GetLogs("cli".into())))
        ],
        encode_messages![
            handshake,
            Hello { service: Service::Command(line), client_environment: Some(origin) },
            FromClient::Stdin(b"a{Enter}".into()),
            FromClient::Stdin(Vec::new()),
        ],
        encode_messages![
            handshake,
            create_hello(Service::Viewer(AttachRequest {
                size,
                is_nested: true,
                ..AttachRequest::default()
            })),
            FromViewer::Resize(Size { cols: 200, rows: 130 }),
            FromViewer::Key(KeyEvent::new_press(Key::Function(5), Modifiers::CTRL)),
            create_mouse_event(MouseAction::Press(MouseButton::Left), 3),
            create_mouse_event(MouseAction::Move(Some(MouseButton::Left)), 150),
            create_mouse_event(MouseAction::Release(MouseButton::Left), 150),
            FromViewer::Text("é".into()),
            FromViewer::Paste("one\ntwo".into()),
            FromViewer::FrameDrawn,
        ],
    ]
}

/// Returns whether `messages` could stop, restart or reconfigure the server, or run a program.
fn has_side_effects(messages: &[Vec<u8>]) -> bool {
    matches!(read_message(&*messages[0]), Ok(Handshake::Restart(_)))
        || read_message(&*messages[1]).is_ok_and(|Hello { service, client_environment }| {
            match service {
                Service::Admin(admin) => {
                    matches!(admin, AdminRequest::Stop { .. } | AdminRequest::ChangePlugins(_))
                }
                Service::Command(line) => {
                    line.program != "witty" || line.arguments != SEND_KEYS_ARGUMENTS
                }
                Service::Viewer(attach) => !attach.argv.is_empty() || client_environment.is_some(),
            }
        })
}

#[test]
fn survives_mutated_socket_messages() {
    let witty = create_inert_sandbox();
    let sequences = encode_message_sequences();
    let pid = witty.get_server_pid();
    for mut rng in generate_case_rngs(500) {
        let mut messages = rng.choice(&sequences).unwrap().clone();
        let message = rng.choice(&mut messages).unwrap();
        // A correct length prefix preserves the framing, so the server parses the same messages as
        // `has_side_effects`.
        let body = mutate_bytes(&mut rng, &message[4..]);
        *message = [&(body.len() as u32).to_le_bytes(), &*body].concat();
        if has_side_effects(&messages) {
            continue;
        }
        let mut stream = connect_to_server(&witty);
        // The server may close the connection before reading everything, which resets it.
        _ = stream.write_all(&messages.concat()).and(stream.shutdown(Shutdown::Write));
        if let Err(error) = std::io::copy(&mut stream, &mut std::io::sink()) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "{messages:?}");
        }
    }
    assert_no_crash(&witty, pid);
}

#[test]
fn survives_mutated_key_sequences() {
    let witty = create_inert_sandbox();
    let pid = witty.get_server_pid();
    let mut mcp = witty.connect_mcp(&[]);
    let keys =
        ["a{Enter}{Ctrl-Shift-F12}", r"\x1b\e\{Up}${HOME}\x7", "{Alt-é}{Super-PgDn}{Ctrl--}"];
    for mut rng in generate_case_rngs(1000) {
        mcp.call_tool_text(
            "send_keys",
            json!({ "pane": 1, "text": mutate_argument(&mut rng, &keys) + "." }),
        );
    }
    assert_no_crash(&witty, pid);
}

#[test]
fn survives_mutated_tmux_keys_targets_and_formats() {
    let witty = create_inert_sandbox();
    let pid = witty.get_server_pid();
    let keys = ["C-M-S-Up", "^c", "F12", "0x41", "M-é", "BSpace", "KP5"];
    let targets = ["%1", "@1", "$1:0.0", "=1:^.+1", ":-1.-", "*:$", ":+2", "[0-9]?:"];
    let formats = [
        "#S:#I.#P ## #{pane_id} #{=-3:pane_current_path} #{=2:#{l:é日本}}",
        "#{?#{==:#{pane_width},80},a#,b,#{n:session_name}}#{b:pane_current_path}",
        "#{&&:#{m:*[a-c]?,abc},#{||:#{m/r:^(a|b)+$,ab},#{<=:1,2}}}",
    ];
    for mut rng in generate_case_rngs(100) {
        // The mutated word is the last argument, so a `;` in it cannot start another command.
        for (command, word) in [
            ("send-keys -t %1 --", mutate_argument(&mut rng, &keys)),
            ("display-message -p -F #D -t", mutate_argument(&mut rng, &targets)),
            ("display-message -p --", mutate_argument(&mut rng, &formats).replace("#(", "(")),
        ] {
            let words = ["tmux"].into_iter().chain(command.split(' ')).chain([&*word]);
            _ = try_command(&witty, &Vec::from_iter(words));
        }
    }
    assert_no_crash(&witty, pid);
}

#[test]
fn survives_mutated_key_bindings() {
    let witty = create_inert_sandbox();
    let pid = witty.get_server_pid();
    let keys = ["ctrl+shift+g", "prefix %", "alt+f12", "prefix shift+left", "ctrl++"];
    let commands = ["prefix", "none", "font larger", r#"popup 'a b' "c\"d" e\ f"#, "pane wider"];
    for mut rng in generate_case_rngs(150) {
        let (key, command) = if rng.bool() {
            (mutate_argument(&mut rng, &keys), "none".into())
        } else {
            ("ctrl+g".into(), mutate_argument(&mut rng, &commands))
        };
        witty.write_config(&format!("[keys]\n{} = {}", json!(key), json!(command)));
        _ = try_command(&witty, &["reload"]);
    }
    witty.write_config("");
    assert_no_crash(&witty, pid);
}

/// Replaces one value in `value`, at any depth, with an extreme value of the same type.
fn insert_extreme_value(rng: &mut Rng, value: &mut Value) {
    let numbers = [0, 1, 2, 2001, 65_535, u64::from(u32::MAX) - 1, u32::MAX.into(), u64::MAX];
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let field = rng.choice(fields.values_mut()).unwrap();
            insert_extreme_value(rng, field);
        }
        Value::Array(items) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            match rng.u8(..12) {
                0 => drop(items.remove(index)),
                1 => items.push(items[index].clone()),
                _ => insert_extreme_value(rng, &mut items[index]),
            }
        }
        Value::String(word) => *word = mutate_argument(rng, &[word, ""]),
        Value::Bool(flag) => *flag ^= true,
        _ if value.is_f64() => *value = json!(rng.choice([0.0, 1.0, -1.0, 1e-30, 1e300])),
        _ => *value = json!(rng.choice(numbers)),
    }
}

fn mutate_json(rng: &mut Rng, seed: &str) -> Vec<u8> {
    if rng.u8(..5) == 0 {
        return mutate_bytes(rng, seed.as_bytes());
    }
    let mut value = serde_json::from_str(seed).unwrap();
    insert_extreme_value(rng, &mut value);
    value.to_string().into()
}

#[test]
fn survives_mutated_manifests() {
    let witty = create_inert_sandbox();
    let pid = witty.get_server_pid();
    witty.write_file("empty.wasm", b"\0asm\x01\0\0\0");
    let build_arguments = ["plugin", "build", ".", "--wasm", "empty.wasm", "-o", "built.wasm"];
    let toml = include_str!("../../plugins/mcp/plugin.toml");
    witty.write_file("plugin.toml", toml);
    witty.ok(&build_arguments);
    let package = std::fs::read(witty.get_path("built.wasm")).unwrap();
    let package = String::from_utf8_lossy(&package);
    let (_, embedded_manifest) = package.rsplit_once("witty-manifest").unwrap();
    for mut rng in generate_case_rngs(60) {
        witty.write_file("plugin.toml", mutate_bytes(&mut rng, toml.as_bytes()));
        _ = try_command(&witty, &build_arguments);
        let section = [b"\x0ewitty-manifest", &*mutate_json(&mut rng, embedded_manifest)].concat();
        let length = [0, 7, 14].map(|shift| (section.len() >> shift) as u8 | 0x80);
        witty.write_file(
            "own.wasm",
            [&b"\0asm\x0d\0\x01\0\0"[..], &length, &[0], &section].concat(),
        );
        // Without confirmation on stdin, the manifest is parsed and printed but not installed.
        try_command(&witty, &["plugin", "install", "own.wasm"]).unwrap_err();
    }
    assert_no_crash(&witty, pid);
}

fn check_startup_with_saved_state(saved_state: &[u8]) {
    println!("{:.2000}", String::from_utf8_lossy(saved_state));
    let witty = Sandbox::new().with_env("SHELL", "/bin/cat");
    witty.write_file(".local/state/witty/saved/sessions.json", saved_state);
    let pid = start_memory_limited_server(&witty);
    try_command(&witty, &["list"]).unwrap();
    assert_ne!(
        try_command(&witty, &["tab", "create"]).unwrap(),
        "0\n",
        "the pane id overflowed to 0"
    );
    assert_no_crash(&witty, pid);
}

#[test]
fn survives_mutated_saved_state() {
    for mut rng in generate_case_rngs(15) {
        check_startup_with_saved_state(&mutate_json(&mut rng, SAVED_SESSIONS));
    }
}

#[test]
fn survives_saved_state_with_deep_layout() {
    let split_json = r#"{ "split": ["side-by-side", 0.25] }, "#;
    let pane = r#"{ "pane": 7 }, "#;
    for levels in [[split_json, pane].concat().repeat(100_000), split_json.repeat(100_000)] {
        check_startup_with_saved_state(
            SAVED_SESSIONS.replace(split_json, &(levels + split_json)).as_bytes(),
        );
    }
}

#[test]
fn survives_saved_state_with_extreme_sizes() {
    for size in [r#"0, "rows": 0"#, r#"65535, "rows": 65535"#] {
        check_startup_with_saved_state(
            SAVED_SESSIONS.replace(r#"101, "rows": 30"#, size).as_bytes(),
        );
    }
}

#[test]
fn survives_saved_state_with_maximum_ids() {
    for id in [u32::MAX - 1, u32::MAX] {
        let pane =
            SAVED_SESSIONS.replace(": 9", &format!(": {id}")).replace("9\"", &format!("{id}\""));
        check_startup_with_saved_state(pane.as_bytes());
        check_startup_with_saved_state(
            SAVED_SESSIONS.replace(": 3,", &format!(": {id},")).as_bytes(),
        );
    }
}
