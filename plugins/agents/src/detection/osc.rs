//! Parsers for the state and usage reports in OSC 7501 and OSC 7337.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use witty_agent::protocol::Told;
use witty_agent::{Ending, State, Usage};

use crate::notes::ReportedUsageNote;
use crate::text::to_single_line;

pub const PROGRAM_STATUS_OSC: u32 = 7501;
pub const ATTYX_OSC: u32 = 7337;

pub struct OscReport<'a> {
    /// The application name in the report.
    pub name: Option<&'a str>,
    pub content: OscContent<'a>,
}

pub enum OscContent<'a> {
    /// An OSC 7501 report and its id. The empty id is the whole program; any other is a subtask.
    ProgramStatus(&'a str, Told),
    /// An OSC 7337 `agent-status` report.
    AgentStatus(Told),
    /// An OSC 7337 `agent-usage` report, as `key=value` fields.
    AgentUsage(&'a str),
}

pub fn parse_report(number: u32, payload: &str) -> Option<OscReport<'_>> {
    match (number, payload.split_once(';')) {
        (PROGRAM_STATUS_OSC, _) => parse_program_status(payload),
        (ATTYX_OSC, Some(("agent-status", fields))) => parse_agent_status(fields),
        (ATTYX_OSC, Some(("agent-usage", fields))) => {
            let name = fields.split(';').next().filter(|first_field| !first_field.contains('='));
            Some(OscReport { name, content: OscContent::AgentUsage(fields) })
        }
        _ => None,
    }
}

fn parse_program_status(payload: &str) -> Option<OscReport<'_>> {
    let get_field =
        |key| payload.split(':').find_map(|field| field.strip_prefix(key)?.strip_prefix('='));
    let report = match get_field("state")? {
        "idle" => Told::is(State::Idle),
        "working" => Told::is(State::Working),
        "blocked" => Told::is(State::Input),
        "done" => Told::ended(Ending::Done),
        "error" => Told::ended(Ending::Failed),
        "clear" => Told::is(State::None),
        _ => return None,
    };
    let decoded_message = get_field("msg")
        .and_then(|text| BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok());
    let kind = get_field("kind").filter(|_| report.state == State::Input).unwrap_or_default();
    let report =
        report.saying(decoded_message.as_deref().map_or(kind.into(), String::from_utf8_lossy));
    Some(OscReport {
        name: get_field("app"),
        content: OscContent::ProgramStatus(get_field("id").unwrap_or_default(), report),
    })
}

fn parse_agent_status(fields: &str) -> Option<OscReport<'_>> {
    let mut fields = fields.splitn(3, ';');
    let first_field = fields.next()?;
    // The older format has only the state field.
    let (name, state) =
        fields.next().map_or((None, first_field), |state| (Some(first_field), state));
    let state = match state {
        "idle" => State::Idle,
        "working" => State::Working,
        "input" => State::Input,
        "none" => State::None,
        _ => return None,
    };
    Some(OscReport {
        name,
        content: OscContent::AgentStatus(Told::is(state).saying(fields.next().unwrap_or_default())),
    })
}

/// The usage accumulated from OSC 7337. The `tx` field is ignored, because terminal output must
/// never choose a file to open.
#[derive(Default)]
pub struct ReportedUsage {
    pub usage: Usage,
    /// The previous `out` value. That counter restarts with each reply, so increments are summed.
    last_output_count: u64,
}

impl ReportedUsage {
    pub fn to_note(&self) -> ReportedUsageNote {
        ReportedUsageNote { usage: self.usage.clone(), last_output_count: self.last_output_count }
    }

    pub fn from_note(note: ReportedUsageNote) -> Self {
        Self { usage: note.usage, last_output_count: note.last_output_count }
    }

    pub fn merge_fields(&mut self, fields: &str) {
        let Self { usage, last_output_count } = self;
        for (key, value) in fields.split(';').filter_map(|field| field.split_once('=')) {
            match (key, value.parse::<u64>().ok()) {
                ("in", count @ Some(_)) => usage.tokens.input = count,
                ("out", Some(count)) => {
                    let increment = count.checked_sub(*last_output_count).unwrap_or(count);
                    *last_output_count = count;
                    usage.tokens.output =
                        Some(usage.tokens.output.unwrap_or(0).saturating_add(increment));
                }
                ("cr", count @ Some(_)) => usage.tokens.cache_read = count,
                ("cw", count @ Some(_)) => usage.tokens.cache_write = count,
                ("rsn", count @ Some(_)) => usage.tokens.reasoning = count,
                ("ctx", count @ Some(_)) => usage.context_used = count,
                ("ctxmax", count @ Some(_)) => usage.context_max = count,
                ("cost", _) => set_cost(usage, value, false),
                ("model", _) if !value.is_empty() => usage.model = Some(to_single_line(value)),
                _ => {}
            }
        }
    }
}

/// Sets the cost in `usage` if `dollars` parses as a finite, non-negative number.
pub fn set_cost(usage: &mut Usage, dollars: &str, is_estimate: bool) {
    if let Some(cost) = dollars.parse().ok().filter(|cost: &f64| cost.is_finite() && *cost >= 0.0) {
        usage.cost_usd = Some(cost);
        usage.cost_is_estimate = Some(is_estimate);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the application name, id and report of a status payload.
    fn parse_status(number: u32, payload: &str) -> Option<(Option<&str>, &str, Told)> {
        let OscReport { name, content } = parse_report(number, payload)?;
        match content {
            OscContent::ProgramStatus(id, report) => Some((name, id, report)),
            OscContent::AgentStatus(report) => Some((name, "", report)),
            OscContent::AgentUsage(_) => None,
        }
    }

    #[test]
    fn parses_status_reports() {
        let create_blocked_report = |message| Told::is(State::Input).saying(message);
        for (number, payload, expected) in [
            (
                7501,
                "state=done:app=bot:kind=auth",
                Some((Some("bot"), "", Told::ended(Ending::Done))),
            ),
            (
                7501,
                "id=a:state=blocked:kind=auth",
                Some((None, "a", create_blocked_report("auth"))),
            ),
            (
                7501,
                "state=blocked:kind=auth:msg=b29wcw==",
                Some((None, "", create_blocked_report("oops"))),
            ),
            (7501, "state=unknown", None),
            (7337, "agent-status;input", Some((None, "", create_blocked_report("")))),
            (
                7337,
                "agent-status;bot;input;a;b",
                Some((Some("bot"), "", create_blocked_report("a;b"))),
            ),
            (7337, "agent-status;bot;blocked", None),
        ] {
            assert_eq!(parse_status(number, payload), expected, "{payload}");
        }
    }

    #[test]
    fn sums_output_increments_and_ignores_invalid_fields() {
        let mut reported_usage = ReportedUsage::default();
        for fields in
            ["bot;in=5;out=900;cost=0.5", "out=1100;in=x;cost=-1", "out=50;cost=inf;tx=/a"]
        {
            reported_usage.merge_fields(fields);
        }
        let usage = reported_usage.usage;
        assert_eq!([usage.tokens.input, usage.tokens.output], [Some(5), Some(1150)]);
        assert_eq!(usage.cost_usd, Some(0.5));
        assert_eq!(usage.transcript_path, None);
    }
}
