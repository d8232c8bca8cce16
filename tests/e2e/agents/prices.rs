//! Estimates for recorded conversations, with their models, tiers and token counts replaced.
//! The expected costs are computed from the prices of models.dev.

use std::fs;
use std::path::Path;

use witty_testing::Sandbox;

use super::mock_agent::{MockAgent, get_recordings_directory};
use crate::support::{assert_contains, wait_until};

fn copy_with_replacements(
    witty: &Sandbox,
    source: &Path,
    prefix: &str,
    replacements: &[(&str, &str)],
) {
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy_with_replacements(witty, &entry.path(), &format!("{name}/"), replacements);
        } else {
            let text = fs::read_to_string(entry.path()).unwrap();
            witty.write_file(
                &name,
                replacements.iter().fold(text, |text, (from, to)| text.replace(from, to)),
            );
        }
    }
}

/// Replays the conversation of `kind`, and asserts its cost in millionths of a dollar.
#[track_caller]
fn assert_cost(kind: &str, replacements: &[(&str, &str)], expected: f64) {
    let witty = Sandbox::new();
    let directory = get_recordings_directory().join(format!("agents/{kind}/conversation"));
    copy_with_replacements(&witty, &directory.join("home"), "", replacements);
    let agent = MockAgent::new(&witty, kind);
    let hooks = fs::read_to_string(directory.join("hooks.jsonl")).unwrap();
    for hook in hooks.lines() {
        agent.run_hook(hook);
    }
    // `agent read` waits until the adapter has read the transcript.
    witty.ok(&["agent", "read", "-p", &agent.pane]);
    let usage = agent.get_record()["usage"].take();
    let cost = usage["cost_usd"].as_f64().unwrap_or_else(|| panic!("no cost in {usage}"));
    assert!((cost * 1e6 - expected).abs() < 0.01, "expected {expected} millionths: {usage}");
}

const CLAUDE_MODEL_REPLACEMENT: (&str, &str) = ("claude-opus-5-6", "claude-opus-5-5");
const CLAUDE_FAST_MODE: (&str, &str) = (r#""speed":"standard""#, r#""speed":"fast""#);
const CLAUDE_STANDARD_COST: f64 = 12_000.0 * 4.0 + 551.0 * 20.0 + 3600.0 * 0.2 + 2400.0 * 5.0;

#[test]
fn applies_claude_fast_mode() {
    assert_cost(
        "claude",
        &[CLAUDE_MODEL_REPLACEMENT, CLAUDE_FAST_MODE],
        CLAUDE_STANDARD_COST * 2.0,
    );
}

#[test]
fn multiplies_claude_fast_mode_and_region_factors() {
    let region = (r#""inference_geo":"""#, r#""inference_geo":"us""#);
    assert_cost(
        "claude",
        &[CLAUDE_MODEL_REPLACEMENT, CLAUDE_FAST_MODE, region],
        CLAUDE_STANDARD_COST * 2.0 * 1.1,
    );
}

#[test]
fn estimates_gemini_flash_cost() {
    let expected = 10_400.0 * 1.5 + 650.0 * 7.5 + 2600.0 * 0.15;
    assert_cost("gemini", &[("gemini-2.5-pro", "gemini-3.5-flash")], expected);
}

/// The recorded model and its replacement. The recording has ten requests, each with 1,300 input
/// tokens of which 300 were cached, and 50 output tokens.
const CODEX_MODEL_REPLACEMENT: (&str, &str) = ("mock-model", "gpt-5.6-sol");
const CODEX_REQUEST_COST: f64 = 1000.0 * 5.0 + 300.0 * 0.5 + 50.0 * 30.0;

#[test]
fn applies_codex_service_tier_until_settings_change() {
    // The second turn has two requests. The third turn's settings have no tier.
    let second_turn = r#"{"timestamp":"2027-01-02T07:04:24.837Z","ordinal":16,"#;
    let settings = r#"{"timestamp":"2027-01-02T07:04:24.837Z","type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"service_tier":"priority"}}}"#;
    let replacements =
        [CODEX_MODEL_REPLACEMENT, (second_turn, &*format!("{settings}\n{second_turn}"))];
    assert_cost("codex", &replacements, CODEX_REQUEST_COST * (8.0 + 2.0 * 2.0));
}

#[test]
fn applies_long_context_price_only_to_requests_over_threshold() {
    let first_request = r#"resp_b85bc6d6baaa48dc","model":"gpt-5.6-sol","usage":{"input_tokens":"#;
    for (prompt_size, first_cost) in [
        (272_000, 271_700.0 * 5.0 + 300.0 * 0.5 + 50.0 * 30.0),
        (272_001, 271_701.0 * 10.0 + 300.0 * 1.0 + 50.0 * 45.0),
    ] {
        let [old_text, new_text] = [1300, prompt_size].map(|size| format!("{first_request}{size}"));
        let expected = first_cost + 9.0 * CODEX_REQUEST_COST;
        assert_cost("codex", &[CODEX_MODEL_REPLACEMENT, (&*old_text, &*new_text)], expected);
    }
}

#[test]
fn rejects_threshold_that_is_not_a_multiple_of_the_step() {
    let witty = Sandbox::new();
    let prices = "[prices.model]\ninput = 1\noutput = 1\nabove.1001 = { input = 2, output = 2 }";
    witty.write_file(".config/witty/agents/bot.toml", prices);
    let report = wait_until("the rule file is rejected", || {
        Some(witty.run(&["agent", "doctor"]).stdout).filter(|report| report.contains("1001"))
    });
    assert_contains(&report, "expected a multiple of 4000");
}
