//! Shift+Enter starts a new line in an agent's prompt, and does not submit it.

use witty_testing::Sandbox;

use super::mock_agent::MockAgent;

#[test]
fn distinguishes_shift_enter_with_and_without_kitty_protocol() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    agent.run_script("stty -icrnl");
    agent.send_osc("7501;state=idle");
    agent.wait_for_state("idle");
    let assert_receives = |expected: &str| {
        witty.send_keys(&agent.pane, "{Shift-Enter}{Enter}");
        agent
            .run_script(&format!("timeout --foreground 30 head -c {} >~/received", expected.len()));
        assert_eq!(std::fs::read_to_string(witty.get_path("received")).unwrap(), expected);
    };
    // Agents interpret ESC CR, which is also Alt+Enter, as a newline.
    assert_receives("\x1b\r\r");
    agent.write_output("\x1b[?u\x1b[>1u\x1b[?uasked");
    witty.wait(&agent.pane, "asked");
    assert_receives("\x1b[?0u\x1b[?1u\x1b[13;2u\r");
}
