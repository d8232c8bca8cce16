//! Commands that read a pane's text or render it as an image.

use witty_sdk::output::{Output, PaneResult};
use witty_sdk::screen::{self, Format};
use witty_sdk::{Call, Error, PaneId, Report, Result, command, data};

use crate::incremental_read::{self, IncrementalRead};
use crate::target::Target;

#[data]
#[derive(Default)]
pub struct TextResult {
    pane: PaneId,
    text: String,
    /// The number of rows in `text`; with `since`, the number of lines
    rows: u32,
    /// True if a larger `lines` would read earlier rows; with `since`, if lines were missed
    truncated: bool,
    /// True if a full-screen program is using the alternate screen, which has no scrollback
    alternate_screen: bool,
    /// Dim text after the cursor, which the program suggests and was not typed
    suggestion: Option<String>,
    #[serde(flatten)]
    incremental_read: Option<IncrementalRead>,
    /// The stderr text that accompanies the plain output.
    #[serde(skip)]
    note: String,
}

/// Returns the text on a pane's screen, as `get-text` prints it.
pub fn read_screen(pane: PaneId) -> Result<String> {
    let screen = screen::read(pane, None, Format::empty())?;
    Ok(mark_suggestion(screen.text, screen.suggestion.as_ref()))
}

/// Replaces the suggested text, which follows the text before the cursor, with `[suggestion: …]`.
fn mark_suggestion(mut text: String, suggestion: Option<&(String, String)>) -> String {
    if let Some((text_before, suggested_text)) = suggestion
        && let Some(index) = text.rfind(&format!("{text_before}{suggested_text}"))
    {
        let start_index = index + text_before.len();
        text.replace_range(
            start_index..start_index + suggested_text.len(),
            &format!("[suggestion: {suggested_text}]"),
        );
    }
    text
}

impl TextResult {
    async fn read_rows(
        call: &Call,
        pane: PaneId,
        lines: Option<u32>,
        format: Format,
    ) -> Result<Self> {
        let stream = screen::stream_rows(pane, lines, 0, format)?;
        let suggestion_to_mark =
            stream.get_summary().suggestion.filter(|_| !format.contains(Format::ANSI));
        let text = stream
            .relay(call, "text", |chunk| mark_suggestion(chunk, suggestion_to_mark.as_ref()))
            .await?;
        let screen::Text { rows, more: has_more_rows, alternate: is_alternate, suggestion, .. } =
            stream.get_summary();
        let note = match lines {
            Some(_) if is_alternate => {
                "note: a full-screen program is using the alternate screen, which has no scrollback\n"
            }
            Some(_) if has_more_rows => {
                "note: truncated: there are earlier rows, which a larger -n reads\n"
            }
            _ => "",
        };
        let suggestion = suggestion.map(|(_, suggested_text)| suggested_text);
        Ok(Self {
            pane,
            text,
            rows,
            truncated: has_more_rows,
            alternate_screen: is_alternate,
            suggestion,
            incremental_read: None,
            note: note.into(),
        })
    }

    async fn read_since(
        call: &Call,
        pane: PaneId,
        cursor: &str,
        lines: Option<u32>,
        keeps_ansi: bool,
    ) -> Result<Self> {
        let (stream, is_truncated, increment) =
            incremental_read::open_stream(pane, cursor, lines, keeps_ansi)?;
        let text = stream.relay(call, "text", |chunk| chunk).await?;
        let mut note = format!("cursor: {}\n", increment.cursor);
        if increment.reset {
            note += "note: reset: the screen was cleared or switched, so lines may repeat\n";
        }
        if is_truncated {
            note += "note: truncated: some lines are missing; read more often, or raise -n or [scrollback] lines\n";
        }
        let rows = stream.get_line_count();
        let alternate_screen = stream.get_summary().alternate;
        Ok(Self {
            pane,
            text,
            rows,
            truncated: is_truncated,
            alternate_screen,
            suggestion: None,
            incremental_read: Some(increment),
            note,
        })
    }
}

impl Report for TextResult {
    fn text(self) -> String {
        self.text
    }

    fn format_note(&self) -> String {
        self.note.clone()
    }
}

/// Print the text on a pane's screen.
///
/// Dim text directly after the cursor is an autosuggestion, and is printed as `[suggestion: …]`.
///
/// With --since, each line completed after that cursor is printed exactly once, and the next cursor
/// goes to standard error. An empty cursor starts at the top of the screen.
#[command("get-text", effect = reads)]
pub async fn get_text(
    call: &Call,
    #[param(group)] target: Target,
    /// Print the last N rows, including scrollback; with --since, at most the last N lines
    #[param(short = 'n', value_name = "N")]
    lines: Option<u32>,
    /// Print only the lines added after this cursor
    #[param(implied = "", value_name = "CURSOR")]
    since: Option<String>,
    /// Print only a cursor for the current position
    cursor_only: bool,
    /// Join wrapped lines
    join: bool,
    /// Keep colours and styles as ANSI escapes
    ansi: bool,
) -> Result<TextResult> {
    if lines == Some(0) {
        return Err(Error::invalid("invalid value 0 for --lines: expected at least 1"));
    }
    let pane = target.find_pane(call)?;
    let mut format = Format::empty();
    format.set(Format::JOIN, join);
    format.set(Format::ANSI, ansi);
    match since {
        _ if cursor_only => {
            let cursor = since.as_deref().unwrap_or_default();
            let (_, _, increment) = incremental_read::open_stream(pane, cursor, Some(0), false)?;
            let text = format!("{}\n", increment.cursor);
            Ok(TextResult {
                pane,
                text,
                incremental_read: Some(increment),
                ..TextResult::default()
            })
        }
        Some(cursor) => TextResult::read_since(call, pane, &cursor, lines, ansi).await,
        None => TextResult::read_rows(call, pane, lines, format).await,
    }
}

/// Render a pane as a PNG image, as the window would. No display is required.
#[command("screenshot", effect = reads)]
pub async fn take_screenshot(
    call: &Call,
    #[param(group)] target: Target,
    /// The output file; by default, standard output
    #[param(short = 'o', file = "write", value_name = "FILE")]
    output: Option<String>,
) -> Result<PaneResult> {
    // The path is on the caller's machine, so the front-end writes the file.
    drop(output);
    let pane = target.find_pane(call)?;
    call.emit(&Output::Attachment(("image/png".into(), screen::render_png(pane).await?))).await?;
    Ok(PaneResult { pane })
}
