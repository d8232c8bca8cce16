//! The `agent explain` command.

use witty_agent::protocol::Told;
use witty_agent::{State, StateSource, cells};
use witty_sdk::text::escape_text;
use witty_sdk::{Call, PaneId, Report, Result, command, data, layout};

use super::Target;
use crate::agent::Agent;
use crate::detection::screen_sample::ScreenSample;
use crate::text::to_single_line;
use crate::tracker::with_tracker;

#[data]
pub struct EvidenceItem {
    /// The source of this evidence
    source: StateSource,
    /// The state that this evidence indicates, if any
    state: Option<State>,
    /// A description of the evidence
    detail: String,
}

#[data]
pub struct ExplainResult {
    /// The pane
    pane: PaneId,
    /// The kind of the agent in the pane, if any
    agent: Option<String>,
    /// The agent's state
    state: State,
    /// The source that determined the state
    source: StateSource,
    /// The reason for the state
    reason: String,
    /// True if the input box has unsubmitted text
    draft: bool,
    /// All evidence that was considered
    evidence: Vec<EvidenceItem>,
}

impl Report for ExplainResult {
    fn text(self) -> String {
        let Self { pane, agent, state, source, reason, draft, evidence } = self;
        let mut text = match agent {
            Some(agent) => format!(
                "pane {pane}: {agent} is {}, by {}: {reason}\n",
                cells::format_variant(state),
                cells::format_variant(source)
            ),
            None => format!("pane {pane}: no agent: {reason}\n"),
        };
        for EvidenceItem { source, state, detail } in evidence {
            text += &format!(
                "  {:8} {:8} {detail}\n",
                cells::format_variant(source),
                state.map_or(cells::UNKNOWN_VALUE.into(), cells::format_variant)
            );
        }
        escape_text(&text, false) + if draft { "  The input box has a draft.\n" } else { "" }
    }
}

/// Show the evidence for an agent's state.
#[command("agent explain", effect = reads, waits)]
pub async fn explain(call: &Call, #[param(group)] target: Target) -> Result<ExplainResult> {
    super::wait_for_adapters().await?;
    let pane = target.find_pane(call)?;
    let processes = layout::job(pane)?.into_iter().map(|process| EvidenceItem {
        source: StateSource::Process,
        state: None,
        detail: to_single_line(&format!("{} {}", process.pid, process.argv.join(" "))),
    });
    let mut evidence: Vec<_> = processes.collect();
    with_tracker(|tracker| {
        let Some(agent) = tracker.refresh_agent(pane) else {
            let kinds = Vec::from_iter(tracker.kinds.list_kinds()).join(", ");
            let reason = tracker.describe_crash(pane).unwrap_or_else(|| {
                format!("no state was reported, and the program matches no known kind: {kinds}")
            });
            return Ok(ExplainResult {
                pane,
                agent: None,
                state: State::None,
                source: StateSource::Process,
                reason,
                draft: false,
                evidence,
            });
        };
        let sample = ScreenSample::from_pane(pane, &agent.runtime.rules)?;
        evidence.extend(list_evidence(agent, &sample));
        Ok(ExplainResult {
            pane,
            agent: Some(agent.record.agent.clone()),
            state: agent.record.state,
            source: agent.record.source,
            reason: agent.runtime.reason.into(),
            draft: agent.record.state == State::Idle && agent.read_draft(&sample.status)?.has_text,
            evidence,
        })
    })
}

fn list_evidence(agent: &Agent, sample: &ScreenSample) -> Vec<EvidenceItem> {
    let create_item = |source, prefix: &str, report: &Told| {
        let outcome = report.outcome.map_or_default(cells::format_variant);
        EvidenceItem {
            source,
            state: Some(report.state),
            detail: to_single_line(&format!("{prefix} {outcome} {}", report.message)),
        }
    };
    let mut items = Vec::new();
    for (id, report) in &agent.detector.status_reports {
        items.push(create_item(StateSource::Osc7501, id, report));
    }
    if let Some(advisory_report) = &agent.detector.advisory_report {
        items.push(create_item(advisory_report.source, "", &advisory_report.report));
    }
    if let Some((rule_name, report)) = &sample.matched_rule {
        items.push(create_item(StateSource::Screen, &format!("rule `{rule_name}`"), report));
    } else {
        let detail = format!(
            "none of {} rules matches; the title is {:?}, and the cursor's line is {:?}",
            agent.runtime.rules.screen_rules.len(),
            sample.status.title.trim(),
            sample.status.line
        );
        items.push(EvidenceItem { source: StateSource::Screen, state: None, detail });
    }
    items
}
