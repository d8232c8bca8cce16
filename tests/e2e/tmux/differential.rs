//! Differential tests: each script must print the same output with real tmux and with witty.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use witty_testing::{Sandbox, find_program, find_witty, wait_for_output};

/// Runs `script` with `program` as `tmux`, and returns its normalized output.
fn run_script(program: PathBuf, script: &str) -> String {
    let home = Sandbox::new();
    home.write_config("[plugins.tmux]\nshim = true\n");
    let bin = home.get_path("bin");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(program, bin.join("tmux")).unwrap();

    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e/tmux/scripts");
    let mut bash = home.prepare_program("timeout");
    bash.args(["100", "bash", "-c", &format!("trap stop_servers EXIT; {script}; echo finished")]);
    bash.env("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()));
    // Real tmux creates its sockets in this directory.
    bash.env("TMUX_TMPDIR", home.get_path(""));
    bash.env("BASH_ENV", scripts.join("prelude.sh")).env("SCRIPTS", scripts);
    let output = wait_for_output(bash.spawn().unwrap());
    assert!(
        output.stdout.ends_with("finished\n") && output.stderr.is_empty(),
        "{}{}",
        output.stdout,
        output.stderr
    );
    normalize_ids(&output.stdout.replace(home.get_path("").to_str().unwrap(), "~"))
}

/// Renumbers pane, window and session ids in order of first appearance.
fn normalize_ids(text: &str) -> String {
    let mut id_numbers = HashMap::new();
    let renumber_id = |id: &Captures| {
        let next_number = id_numbers.len();
        format!("{}<{}>", &id[1], id_numbers.entry(id[0].to_owned()).or_insert(next_number))
    };
    Regex::new(r"([%@$])\d+").unwrap().replace_all(text, renumber_id).into()
}

fn assert_same_output(script: &str) {
    let expected = run_script(find_program("tmux").unwrap(), script);
    let actual = run_script(find_witty(), script);
    let mut command = "";
    let differences = expected.lines().zip(actual.lines()).filter_map(|(expected, actual)| {
        if expected.starts_with("> ") {
            command = expected;
        }
        (expected != actual).then(|| format!("{command}\n   tmux: {expected}\n  witty: {actual}\n"))
    });
    assert!(expected == actual, "{}", String::from_iter(differences.take(12)));
}

macro_rules! differential_tests {
    ($($name:ident: $script:literal,)*) => {
        $(#[test]
        fn $name() {
            require_programs!("tmux");
            assert_same_output($script);
        })*
    };
}

differential_tests! {
    matches_tmux_for_sessions_windows_and_targets: ". $SCRIPTS/targets.sh",
    matches_tmux_for_formats: ". $SCRIPTS/formats.sh",
    matches_tmux_for_options_and_dead_panes: ". $SCRIPTS/options.sh",
    matches_tmux_for_splits_and_layouts: ". $SCRIPTS/layouts.sh",
    matches_tmux_for_keys_captures_buffers_and_channels: ". $SCRIPTS/input.sh",
    matches_tmux_for_agent_control_from_pane: "run_in_pane agent_control.sh",
    matches_tmux_for_agent_team_in_splits: "run_in_pane team.sh",
    matches_tmux_for_agent_team_on_private_server: ". $SCRIPTS/swarm.sh",
}

#[test]
fn matches_tmux_with_libtmux() {
    require_programs!("tmux", "client-python");
    assert_same_output("client-python $SCRIPTS/with_libtmux.py");
}
