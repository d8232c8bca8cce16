//! OSC 7577, the Program Resume Protocol, by which a program announces the command that resumes it.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use witty_sdk::screen::Osc;
use witty_sdk::{clock, layout, variables};

use super::signature::compute_mac;
use crate::text::is_typeable;

pub const RESUME_OSC: u32 = 7577;
/// The environment variable that holds the signing token. The manifest randomizes it per pane.
const TOKEN_VARIABLE: &str = "OSC7577_TOKEN";
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(60);
const MAX_PAYLOAD_BYTES: usize = 4096;
const KNOWN_KEYS: &[&str] = &["argv", "clear", "cwd", "mac", "need", "pid", "time"];

pub struct Announcement {
    /// The process that `command` resumes.
    pub pid: u32,
    pub unix_time_secs: u64,
    /// `None` for `clear=1` and for a malformed report. Both remove the previous command.
    pub command: Option<ResumeCommand>,
}

pub struct ResumeCommand {
    /// The program and its arguments. Never empty.
    pub argv: Vec<String>,
    pub directory: Option<String>,
}

/// Parses an OSC 7577 report. Returns `None` unless the report is signed with its pane's token and
/// its timestamp is within [`MAX_CLOCK_SKEW`] of the current time.
pub fn parse_announcement(osc: &Osc) -> Option<Announcement> {
    let (body, mac) = osc.payload.rsplit_once(":mac=")?;
    let first_pid = layout::describe_pane(osc.pane).ok()?.pid;
    let token = variables::get_from_process(osc.pane, first_pid, TOKEN_VARIABLE).ok()??;
    if compute_mac(body, &token) != mac {
        return None;
    }
    let fields = BTreeMap::from_iter(body.split(':').filter_map(|pair| pair.split_once('=')));
    let pid = fields.get("pid")?.parse().ok()?;
    let unix_time_secs = fields.get("time")?.parse().ok()?;
    let is_well_formed =
        fields.len() == body.split(':').count() && osc.payload.len() <= MAX_PAYLOAD_BYTES;
    let command = if is_well_formed { parse_command(&fields) } else { None };
    let is_recent = clock::now().as_secs().abs_diff(unix_time_secs) <= MAX_CLOCK_SKEW.as_secs();
    is_recent.then_some(Announcement { pid, unix_time_secs, command })
}

fn parse_command(fields: &BTreeMap<&str, &str>) -> Option<ResumeCommand> {
    let mut required_keys = fields.get("need").into_iter().flat_map(|keys| keys.split(','));
    if fields.contains_key("clear") || !required_keys.all(|key| KNOWN_KEYS.contains(&key)) {
        return None;
    }
    let argv: Vec<_> = fields.get("argv")?.split(',').map(decode_text).collect::<Option<_>>()?;
    let directory = match fields.get("cwd") {
        Some(encoded_path) => Some(decode_text(encoded_path).filter(|path| path.starts_with('/'))?),
        None => None,
    };
    let program = &argv[0];
    let is_bare_name = !program.is_empty() && !program.starts_with('-') && !program.contains('/');
    (is_bare_name || program.starts_with('/')).then_some(ResumeCommand { argv, directory })
}

fn decode_text(encoded_text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded_text.trim_end_matches('=')).ok()?;
    String::from_utf8(bytes).ok().filter(|text| is_typeable(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_only_typeable_command_with_known_keys() {
        for (program, extra_field, is_valid) in [
            ("editor", ("other", "1"), true),
            ("/bin/editor", ("need", "cwd,pid"), true),
            ("./editor", ("other", "1"), false),
            ("-editor", ("other", "1"), false),
            ("editor\n", ("other", "1"), false),
            ("editor", ("need", "other"), false),
            ("editor", ("clear", "1"), false),
            // `relative`, in base64.
            ("editor", ("cwd", "cmVsYXRpdmU"), false),
        ] {
            let argv = BASE64_STANDARD_NO_PAD.encode(program);
            let command = parse_command(&BTreeMap::from([("argv", &*argv), extra_field]));
            assert_eq!(command.is_some(), is_valid, "{program:?} {extra_field:?}");
        }
    }
}
