//! The `wait` command, and the wait conditions that `send-keys` shares.

use std::time::Duration;

use witty_sdk::output::Outcome;
use witty_sdk::screen::{self, Format, Pattern, Search, SearchResult, SearchStart};
use witty_sdk::{Call, Error, PaneId, Report, Result, clock, command, data, task};

use crate::incremental_read::parse_cursor;
use crate::target::Target;

/// The number of screen lines that are reported when a wait fails.
const LAST_OUTPUT_LINE_COUNT: usize = 20;

#[data]
#[derive(Default)]
pub struct WaitResult {
    pane: PaneId,
    /// The line that matched
    line: Option<String>,
    /// The program's exit code, if it exited during the wait
    exit_code: Option<u8>,
    timed_out: bool,
    /// The last lines of the screen, if the condition was not met
    last_output: Option<String>,
}

impl Report for WaitResult {
    fn text(self) -> String {
        self.line.map_or_default(|line| line + "\n")
    }

    fn format_note(&self) -> String {
        let Some(output) = &self.last_output else { return String::new() };
        let pane = self.pane;
        match self.exit_code {
            Some(code) => format!(
                "pane {pane} exited with code {code} before a match. Last output:\n{output}"
            ),
            None => format!(
                "timed out waiting for pane {pane}; increase --timeout to wait longer. Last output:\n{output}"
            ),
        }
    }

    fn get_exit_code(&self) -> u8 {
        match self {
            Self { timed_out: true, .. } => Outcome::TimedOut as u8,
            Self { last_output: Some(_), .. } => Outcome::Ended as u8,
            Self { exit_code, .. } => exit_code.unwrap_or_default(),
        }
    }
}

impl WaitResult {
    pub fn new(pane: PaneId) -> Self {
        Self { pane, ..Self::default() }
    }

    pub fn from_timeout(pane: PaneId) -> Result<Self> {
        Ok(Self { timed_out: true, last_output: Some(read_last_output(pane)?), ..Self::new(pane) })
    }
}

pub enum WaitCondition {
    Line(Search),
    Idle(Duration),
    Exit,
}

impl WaitCondition {
    pub async fn wait_in_pane(self, pane: PaneId, timeout: Duration) -> Result<WaitResult> {
        let result = WaitResult::new(pane);
        if let Self::Line(search) = &self {
            search.wait_for_history().await?;
        }
        let condition_met = async {
            Ok(match self {
                Self::Line(search) => match search.wait_for_match().await {
                    SearchResult::Line(line) => WaitResult { line: Some(line), ..result },
                    SearchResult::Exit(exit) => WaitResult {
                        exit_code: Some(exit.code),
                        last_output: Some(read_last_output(pane)?),
                        ..result
                    },
                },
                Self::Idle(duration) => {
                    // A program that has exited stays idle, so there is no need to wait longer.
                    let exit_future = async { screen::wait_for_exit(pane).await.map(drop) };
                    task::race(screen::wait_until_idle(pane, duration), exit_future)
                        .await
                        .map(|()| result)?
                }
                Self::Exit => WaitResult {
                    exit_code: Some(screen::wait_for_exit(pane).await?.code),
                    ..result
                },
            })
        };
        clock::timeout(timeout, condition_met)
            .await
            .unwrap_or_else(|| WaitResult::from_timeout(pane))
    }
}

fn read_last_output(pane: PaneId) -> Result<String> {
    let screen = screen::read(pane, None, Format::JOIN)?.text;
    let lines: Vec<_> = screen.trim_end().lines().collect();
    let first_index = lines.len().saturating_sub(LAST_OUTPUT_LINE_COUNT);
    Ok(lines[first_index..].iter().flat_map(|line| [line, "\n"]).collect())
}

/// Wait until a pane prints some text, becomes idle, or exits.
///
/// The screen and then new output are searched line by line, and the matching line is printed.
/// The exit code is 3 on timeout, and 4 if the pane's program exits first.
#[command("wait", effect = reads, waits)]
pub async fn wait_for_condition(
    call: &Call,
    #[param(group)] target: Target,
    /// Wait for a line that contains this text
    text: Option<String>,
    /// Wait for a line that matches this regular expression
    regex: Option<String>,
    /// Wait until there is no output for this many milliseconds
    #[param(value_name = "MS")]
    stable: Option<u32>,
    /// Wait for the pane's program to exit, and exit with its code
    exit: bool,
    /// Search from this `get-text` cursor instead of the screen
    #[param(value_name = "CURSOR")]
    since: Option<String>,
    /// The timeout in seconds
    #[param(default = 30, value_name = "SECONDS")]
    timeout: f64,
) -> Result<WaitResult> {
    if text.as_ref().is_some_and(|text| text.contains('\n')) {
        return Err(Error::invalid(format!(
            "invalid value {:?} for --text: expected a single line, without a newline",
            text.as_deref().unwrap_or_default().chars().take(64).collect::<String>()
        )));
    }
    let pane = target.find_pane(call)?;
    let timeout_duration = clock::timeout_from_secs(timeout)?;
    let search_start = parse_cursor(since.as_deref().unwrap_or_default())?
        .map_or(SearchStart::Screen, SearchStart::Since);
    let condition = match (text, regex, stable, exit) {
        (Some(text), None, None, false) => {
            WaitCondition::Line(screen::find(pane, &Pattern::Text(text), &search_start)?)
        }
        (None, Some(regex), None, false) => {
            WaitCondition::Line(screen::find(pane, &Pattern::Regex(regex), &search_start)?)
        }
        (None, None, Some(milliseconds), false) => {
            WaitCondition::Idle(Duration::from_millis(milliseconds.into()))
        }
        (None, None, None, true) => WaitCondition::Exit,
        _ => {
            return Err(Error::invalid(
                "invalid options: expected exactly one of --text, --regex, --stable and --exit",
            ));
        }
    };
    condition.wait_in_pane(pane, timeout_duration).await
}
