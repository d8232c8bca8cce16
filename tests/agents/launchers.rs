//! An agent with its own configuration directory, started from a shell through a launcher.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{Agent, create_sandbox};

/// Copies `config_files` to a directory that only the shell names in `variable`, and checks that
/// replies and usage come from the transcripts there.
pub fn run_behind_launchers(kind: &str, variable: &str, config_files: &[&str]) {
    let witty = create_sandbox();
    for file in config_files {
        let name = Path::new(file).file_name().unwrap().display();
        witty.write_file(&format!("account/{name}"), fs::read(witty.get_path(file)).unwrap());
    }
    let wrapper = witty.write_file(
        &format!("wrappers/{kind}"),
        format!("#!/bin/sh\n{variable}=~/account {kind}\n:\n"),
    );
    fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
    for command in [
        format!("{variable}=~/account {kind}"),
        format!("~/wrappers/{kind}"),
        format!("script -qc ~/wrappers/{kind} /dev/null"),
    ] {
        let agent = Agent { witty: &witty, pane: witty.create_shell_tab() };
        let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &agent.pane]);
        witty.send_keys(&agent.pane, &format!("cd project; {command}{{Enter}}"));
        watch.wait_for_value(|record| record["state"] == "idle");
        let turn = agent.run_turn("hello", "done");
        assert_eq!(turn["output"], "Mock reply to: hello", "{command}");
        assert_eq!(turn["tokens"]["input"], 1000, "{command}");
        let transcript = agent.get_record()["usage"]["transcript_path"].take();
        assert!(transcript.as_str().unwrap().contains("/account/"), "{command}: {transcript}");
        agent.run_command("stop", &[]);
    }
}
