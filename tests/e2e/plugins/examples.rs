//! The plugins in `examples/`, built and run as their documentation describes.

use std::fs;

use serde_json::json;
use witty_testing::{Sandbox, wait_for_output};

use crate::support::{assert_contains, attach_in_outer_pane, wait_until};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn keeps_notes_across_reload_and_deletes_them_on_pane_close() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    witty.install(format!("{REPOSITORY}/examples/notes"));
    let first_pane = witty.create_shell_tab();
    let second_pane = witty.create_shell_tab();
    // Byte 16 is inside a multi-byte character.
    let long_note = "fix the login: é is refused";
    witty.ok(&["note", "set", "-p", &first_pane, long_note]);
    witty.ok(&["note", "set", "-p", &second_pane, "docs"]);
    assert_eq!(
        witty.ok(&["note", "list"]),
        format!("{first_pane}\t{long_note}\n{second_pane}\tdocs")
    );

    witty.ok(&["plugin", "reload", "notes"]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "120x24", "attach");
    outer_sandbox.wait(&viewer, "fix the login:.*docs");

    witty.send_keys(&second_pane, "exit{Enter}");
    let expected = json!([{ "pane": first_pane.parse::<u32>().unwrap(), "text": long_note }]);
    wait_until("the closed pane's note is deleted", || {
        (witty.run_json(&["note", "list"]) == expected).then_some(())
    });
    witty.ok(&["note", "set", "-p", &first_pane]);
    assert_eq!(witty.run_json(&["note", "list"]), json!([]));
}

#[test]
fn finds_wrapped_and_scrolled_urls_with_python_plugin() {
    require_programs!("componentize-py");
    let witty = Sandbox::new();
    // Build from a copy, because Python writes bytecode next to the source.
    for file in ["app.py", "plugin.toml", "world.wit"] {
        witty.write_file(file, fs::read(format!("{REPOSITORY}/examples/links/{file}")).unwrap());
    }
    let mut componentize = witty.prepare_program("componentize-py");
    componentize.args(["-d", &format!("{REPOSITORY}/wit"), "-d", "world.wit"]);
    componentize.args(["-w", "example:links/links", "componentize", "app", "-o", "component.wasm"]);
    let build_output = wait_for_output(componentize.spawn().unwrap());
    assert_eq!(build_output.exit_code, 0, "{}", build_output.stderr);
    witty.ok(&["plugin", "build", ".", "--wasm", "component.wasm", "-o", "links.wasm"]);
    witty.ok(&["plugin", "install", "--yes", "links.wasm"]);

    let scrolled_url = "http://[::1]:8080/a_(b)";
    let wrapped_url = format!("https://example.com/login?code={}", "x".repeat(200));
    let pane = witty.tab(&format!(
        "echo '(see {scrolled_url})'; seq 200; echo '{wrapped_url}, {wrapped_url}.'"
    ));
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert_eq!(witty.ok(&["links", "-p", &pane]), format!("{scrolled_url}\n{wrapped_url}"));

    assert_contains(&witty.error(&["links", "-p", "999"]), "999");
    assert_contains(&witty.error(&["links", "-p", &pane, "--rows", "0"]), "from 1 to");
    assert_eq!(witty.run_json(&["links", "-p", &pane, "--rows", "50"]), json!([wrapped_url]));
}
