//! Times every command through the CLI, MCP and tmux, on a small server and a large server.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use witty_testing::McpClient;

use crate::report::{self, compute_geometric_mean, compute_median};
use crate::target::{BenchTarget, MultiplexerKind};

const CASES: &str = include_str!("all_commands.txt");
const RUN_COUNT: usize = 11;
const PANE_COUNTS: [usize; 2] = [10, 100];
const ROUTES: [&str; 3] = ["cli", "mcp", "tmux"];

/// A mock agent that runs one turn for each input line.
const AGENT_SCRIPT: &str = r"report() { printf '\033]7501;state=%s\a' $1; }
report idle; while read line; do report working; echo reply; report done; done";
/// A plugin that does nothing.
const EMPTY_PLUGIN_WAT: &str = r#"(component
    (core module $code
        (memory (export "memory") 1)
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 8)
        (func (export "wake") (param i32 i32)))
    (core instance $running (instantiate $code))
    (func (export "wake") (param "tokens" (list u32)) (canon lift (core func $running "wake")
        (memory (core memory $running "memory")) (realloc (core func $running "realloc")))))"#;
const RECORDINGS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/recordings/agents/codex/conversation/home/.codex/sessions/2027/01/02"
);

/// Returns the rest of each line of `case` that starts with `key`.
fn find_entries<'a>(case: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    case.lines().filter_map(move |line| line.trim_start().strip_prefix(key)?.strip_prefix(' '))
}

struct Server {
    target: BenchTarget,
    mcp: Option<McpClient>,
    /// The number of lines that each pane has printed, and of characters in `$TEXT`.
    line_count: usize,
    run_count: usize,
    last_output: String,
}

impl Server {
    fn new(kind: MultiplexerKind, pane_count: usize) -> Option<Self> {
        let target = BenchTarget::new(kind, 10_000)?;
        let line_count = pane_count * 100;
        let mut server =
            Self { target, mcp: None, line_count, run_count: 0, last_output: String::new() };
        server.target.sandbox.write_file(
            "fill.sh",
            format!(
                r"seq -f '%080g' {line_count}; stty raw -echo; printf $1'ready'; exec cat >/dev/null"
            ),
        );
        if kind == MultiplexerKind::Witty {
            server.populate_witty(pane_count);
        } else {
            server.populate_tmux(pane_count);
        }
        Some(server)
    }

    fn populate_witty(&mut self, pane_count: usize) {
        let witty = &self.target.sandbox;
        let recording = std::fs::read_dir(RECORDINGS).unwrap().next().unwrap().unwrap();
        witty.write_file(
            ".codex/sessions/rollout-1.jsonl",
            std::fs::read(recording.path()).unwrap(),
        );
        std::os::unix::fs::symlink("/bin/sh", witty.get_path("codex")).unwrap();
        witty.write_file(
            "codex.sh",
            format!("exec 9>>.codex/sessions/rollout-1.jsonl; {AGENT_SCRIPT}"),
        );
        witty.write_file("agent.sh", AGENT_SCRIPT);
        witty.write_file("tiny/plugin.toml", "name = 'tiny'\nversion = '1'");
        witty.write_file("code.wasm", wat::parse_str(EMPTY_PLUGIN_WAT).unwrap());
        let tab = "tab create --size 200x50 -- sh fill.sh";
        for line in [tab, tab, "split v -p 2 -- sh fill.sh", "agent start sh -- agent.sh"] {
            self.time_command(line);
        }
        self.target.run_ok(&["agent", "start", "./codex", "--", "-c", ". ./codex.sh"]);
        for _ in 5..pane_count {
            self.time_command(&format!(r"{tab} \033]7501;state=idle\a"));
        }
        for pane in (1..=3).chain(6..=pane_count) {
            self.time_command(&format!("wait -p {pane} --text ready"));
        }
        for key in 0..pane_count {
            self.time_command(&format!("pane set key{key} value -p 1"));
        }
        self.time_command("screenshot -p 1 -o image.png");
        self.mcp = Some(self.target.sandbox.connect_mcp(&[]));
    }

    fn populate_tmux(&mut self, pane_count: usize) {
        let initial_commands = ["new-session -d", "new-window -d", "split-window -dh -t %1"];
        for create_command in
            initial_commands.into_iter().chain(std::iter::repeat("new-window -d")).take(pane_count)
        {
            self.time_command(&format!("{create_command} sh fill.sh"));
        }
        for pane in 0..pane_count {
            crate::support::wait_until("tmux's pane has printed all lines", || {
                self.time_command(&format!("capture-pane -p -t %{pane}"));
                self.last_output.ends_with("ready").then_some(())
            });
        }
        for key in 0..pane_count {
            self.time_command(&format!("set-option -p -t %0 @key{key} value"));
        }
    }

    fn expand_variables(&self, line: &str) -> String {
        line.replace("$LINES", &self.line_count.to_string())
            .replace("$TEXT", &"x".repeat(self.line_count))
            .replace("$RUN", &self.run_count.to_string())
            .replace("$NEW", &self.last_output)
    }

    fn record_output(&mut self, output: &str) {
        if !output.trim().is_empty() {
            self.last_output = output.trim().into();
        }
    }

    /// Runs the command `line`, which must succeed, and returns the elapsed milliseconds.
    fn time_command(&mut self, line: &str) -> f64 {
        let words = self.expand_variables(line);
        let mut command = self.target.create_command(&Vec::from_iter(words.split(' ')));
        let mut output = None;
        let time = report::time_milliseconds(|| output = command.output().ok());
        let output = output.unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        self.record_output(&String::from_utf8_lossy(&output.stdout));
        time
    }

    /// Calls the tool in `line`, which must succeed, and returns the elapsed milliseconds.
    fn time_tool_call(&mut self, line: &str) -> f64 {
        let line = self.expand_variables(line);
        let (tool, arguments) = line.split_once(' ').unwrap();
        let mcp = self.mcp.as_mut().unwrap();
        let arguments = arguments.parse().unwrap();
        let mut text = String::new();
        let time = report::time_milliseconds(|| text = mcp.call_tool_text(tool, arguments));
        // An agent tool returns the pane id in a JSON object, whereas its command prints the id.
        let pane =
            text.parse::<Value>().ok().and_then(|value| Some(value.get("pane")?.to_string()));
        self.record_output(&pane.unwrap_or(text));
        time
    }

    fn sample_case(&mut self, case: &str, route: &str) -> Option<f64> {
        let line = find_entries(case, route).next()?;
        let [setup_key, teardown_key] =
            if route == "tmux" { ["tmux-before", "tmux-after"] } else { ["before", "after"] };
        self.run_count += 1;
        for line in find_entries(case, setup_key) {
            self.time_command(line);
        }
        let time = if route == "mcp" { self.time_tool_call(line) } else { self.time_command(line) };
        for line in find_entries(case, teardown_key) {
            self.time_command(line);
        }
        Some(time)
    }
}

/// Asserts that the cases cover exactly the registered commands and tools.
fn check_coverage(witty: &mut Server) {
    let reference = witty.target.run_ok(&["reference"]);
    let commands = BTreeSet::from_iter(find_entries(&reference, "##"));
    let timed_commands = find_entries(CASES, "cli").map(|line| {
        let is_prefix = |name: &&str| format!("{line} ").starts_with(&format!("{name} "));
        commands.iter().copied().rfind(is_prefix).unwrap_or(line)
    });
    let skipped_commands = find_entries(CASES, "skip").map(|line| {
        line.split_once(": ").expect("a `skip` line must have the form `skip COMMAND: REASON`").0
    });
    let listed_commands = BTreeSet::from_iter(timed_commands.chain(skipped_commands.clone()));
    let mismatches = Vec::from_iter(commands.symmetric_difference(&listed_commands));
    assert!(mismatches.is_empty(), "the registry and all_commands.txt differ in {mismatches:?}");

    let response = witty.mcp.as_mut().unwrap().call_method("tools/list", json!({}));
    for tool in response["result"]["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let is_timed = find_entries(CASES, "mcp").any(|line| line.split(' ').next() == Some(name));
        let is_skipped = skipped_commands.clone().any(|command| command.replace(' ', "_") == name);
        // `continue` is not a command: it resumes the call of another tool.
        assert!(
            is_timed || is_skipped || name == "continue",
            "all_commands.txt lacks the tool {name}"
        );
    }
}

/// Returns the median for each route and size, or `None` where `case` lacks the route.
fn measure_case(case: &str, servers: &mut [[Option<Server>; 2]; 2]) -> Vec<Option<f64>> {
    let mut combinations =
        Vec::from_iter(ROUTES.iter().flat_map(|&route| [(route, 0), (route, 1)]));
    let run_count =
        find_entries(case, "runs").next().map_or(RUN_COUNT, |run_count| run_count.parse().unwrap());
    let samples = report::sample_round_robin(&mut combinations, run_count, |&mut (route, size)| {
        servers[usize::from(route == "tmux")][size].as_mut()?.sample_case(case, route)
    });
    let compute_optional_median =
        |times| Option::<Vec<f64>>::from_iter(times).map(|times| compute_median(&times));
    samples.into_iter().map(compute_optional_median).collect()
}

pub fn run_benchmark() {
    let mut servers = [MultiplexerKind::Witty, MultiplexerKind::Tmux]
        .map(|kind| PANE_COUNTS.map(|pane_count| Server::new(kind, pane_count)));
    check_coverage(servers[0][0].as_mut().unwrap());
    let columns = ["CLI", "×10", "MCP", "×10", "tmux", "×10"];
    report::print_heading("One command, ms", &columns);
    let mut ratios = Vec::new();
    for case in CASES.split("\ncli ").skip(1) {
        let line = case.lines().next().unwrap();
        let times = measure_case(&format!("cli {case}"), &mut servers);
        let cells = times
            .iter()
            .map(|time| time.map_or(String::new(), |milliseconds| format!("{milliseconds:.2}")));
        println!("| `{line}` | {} |", Vec::from_iter(cells).join(" | "));
        ratios.extend((0..2).filter_map(|size| Some(times[size]? / times[4 + size]?)));
    }
    if !ratios.is_empty() {
        println!("\nCLI / tmux, geometric mean: {:.2}", compute_geometric_mean(&ratios));
    }
    println!("\nLeft out:\n");
    for line in find_entries(CASES, "skip") {
        println!("- {line}");
    }
}
