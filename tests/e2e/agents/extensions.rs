//! The files that witty adds to the directories of Gemini CLI, pi and opencode.

use std::path::Path;

use serde_json::json;
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use crate::support::wait_until;

const GEMINI_EXTENSION: &str = ".gemini/extensions/witty/gemini-extension.json";
const PI_EXTENSION: &str = ".pi/agent/extensions/witty.js";
const OPENCODE_LOADER: &str = ".config/opencode/plugins/witty/tui.js";

fn create_home() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_file(".gemini/settings.json", "{}");
    witty.write_file(".pi/agent/settings.json", "{}");
    witty
}

#[track_caller]
fn wait_for_existence(path: &Path, expected: bool) {
    let condition = format!("the existence of {} is {expected}", path.display());
    wait_until(&condition, || (path.exists() == expected).then_some(()));
}

#[test]
fn removes_extensions_of_earlier_release() {
    let witty = create_home();
    let extensions = [GEMINI_EXTENSION, PI_EXTENSION].map(|path| witty.write_file(path, "0.1.0"));
    let user_extension = witty.write_file(".pi/agent/extensions/own.js", "");
    witty.ok(&["agent", "doctor"]);
    for path in &extensions {
        wait_for_existence(path, false);
    }
    wait_for_existence(&witty.get_path(".gemini/extensions/witty"), false);
    assert!(user_extension.exists());
}

#[test]
fn keeps_pi_extension_only_while_pi_runs() {
    let witty = create_home();
    witty.create_shell_tab();
    let extension = witty.get_path(PI_EXTENSION);
    let agent = MockAgent::new(&witty, "pi");
    wait_for_existence(&extension, true);
    witty.ok(&["pane", "close", "-p", &agent.pane]);
    wait_for_existence(&extension, false);
}

#[test]
fn keeps_explicitly_installed_extensions_across_servers() {
    let witty = create_home();
    witty.ok(&["agent", "install", "gemini", "pi"]);
    witty.ok(&["server", "stop", "--force"]);
    let diagnostics = witty.ok(&["agent", "doctor", "gemini", "pi"]);
    assert_eq!(diagnostics.matches("has witty's hooks").count(), 2, "{diagnostics}");
    witty.ok(&["agent", "uninstall"]);
    assert!(!witty.get_path(PI_EXTENSION).exists());
    assert_eq!(std::fs::read_to_string(witty.get_path(".gemini/settings.json")).unwrap(), "{}");
}

#[test]
fn installs_opencode_loader_when_opencode_first_runs() {
    let witty = create_home();
    witty.ok(&["agent", "doctor"]);
    assert!(!witty.get_path(".config/opencode").exists());
    let _agent = MockAgent::new(&witty, "opencode");
    wait_for_existence(&witty.get_path(OPENCODE_LOADER), true);
    witty.ok(&["agent", "uninstall", "opencode"]);
    assert!(!witty.get_path(".config/opencode/plugins/witty").exists());
}

#[test]
fn finds_pi_transcript_from_announced_id_alone() {
    let witty = create_home();
    for (id, reply) in [("own", "own reply"), ("not_own", "another reply")] {
        let message = json!({ "role": "assistant", "content": [{ "text": reply }] });
        let entry = json!({
            "type": "message", "id": "1", "timestamp": "2027-01-02T06:59:19.209Z", "message": message,
        });
        witty
            .write_file(&format!(".pi/agent/sessions/--p--/2027_{id}.jsonl"), format!("{entry}\n"));
    }
    let agent = MockAgent::new(&witty, "pi");
    wait_for_existence(&witty.get_path(PI_EXTENSION), true);
    let send_announcement = |fields: &str| {
        agent.run_script(&format!(
            r#"body=pid=$$:time=$EPOCHSECONDS:{fields}
            mac=$(printf %s "$body:$OSC7577_TOKEN" | sha256sum | cut -c-64)
            printf '\e]7577;%s:mac=%s\e\\' "$body" "$mac""#
        ))
    };
    agent.show_screen("idle", true);
    agent.wait_for_state("idle");
    let mut watch = agent.watch_records();
    // `pi --session own`, in base64.
    send_announcement("argv=cGk=,LS1zZXNzaW9u,b3du");
    let record = watch.wait_for_value(|record| record["usage"]["transcript_path"].is_string());
    assert_eq!(record["usage"]["context_max"], 100_000);
    assert_eq!(witty.ok(&["agent", "read", "-p", &agent.pane]), "own reply");
    wait_for_existence(&witty.get_path(PI_EXTENSION), false);

    send_announcement("clear=1");
    watch.wait_for_value(|record| record["usage"]["transcript_path"].is_null());
    assert_eq!(witty.run(&["agent", "read", "-p", &agent.pane]).exit_code, 1);
}
