//! Reading a pane's screen and scrollback, and waiting for output.
//!
//! ```no_run
//! # async fn example(pane: u32) -> witty_sdk::Result<()> {
//! use witty_sdk::screen::{self, Pattern, SearchResult, SearchStart};
//!
//! let search = screen::find(pane, &Pattern::Text("test result".into()), &SearchStart::Screen)?;
//! if let SearchResult::Line(line) = search.wait_for_match().await {
//!     witty_sdk::log::info(line);
//! }
//! # Ok(()) }
//! ```

use std::time::Duration;

use crate::bindings::witty::plugin::screen as host;
pub use crate::bindings::witty::plugin::screen::{
    Bookmark as ReadCursor, Delta, Format, Found as SearchResult, Osc, Pattern,
    Piece as OutputEvent, Start as SearchStart, Text, read, read_since,
    recent_oscs as list_recent_oscs,
};
use crate::output::ResultFormats;
use crate::{Call, Exit, PaneId, Result, task};

/// Counters of a pane's input from all sources. They wrap around on overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputCounters {
    /// Characters typed or pasted since the last Enter, Ctrl+C or Ctrl+U, minus those erased.
    pub pending_char_count: u32,
    /// Presses of Enter.
    pub enter_count: u32,
    /// Presses of Escape or Ctrl+C.
    pub interrupt_count: u32,
}

/// A snapshot of a pane's state, without its screen text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PaneStatus {
    /// Changes with every input and output. OSC sequences up to this revision have been delivered.
    pub revision: u64,
    /// The time since the last output, in milliseconds.
    pub idle_ms: u64,
    /// The title that the program set, or an empty string.
    pub title: String,
    /// The cursor's line, without trailing blanks.
    pub line: String,
    /// The cursor's column and row, or `None` if the cursor is hidden.
    pub cursor: Option<(u16, u16)>,
    /// The number of scrollback lines. A wrapped line counts once.
    pub history: u64,
    /// True if the program has enabled bracketed paste.
    pub bracketed_paste: bool,
    /// The input counters.
    pub input_counters: InputCounters,
}

/// Returns the current status of `pane`.
pub fn get_status(pane: PaneId) -> Result<PaneStatus> {
    let status = host::glance_at(pane)?;
    Ok(PaneStatus {
        revision: status.moment,
        idle_ms: status.quiet,
        title: status.title,
        line: status.line,
        cursor: status.cursor,
        history: status.history,
        bracketed_paste: status.bracketed_paste,
        input_counters: InputCounters {
            pending_char_count: status.typing.unsent,
            enter_count: status.typing.enters,
            interrupt_count: status.typing.interrupts,
        },
    })
}

/// Like [`read`], but streams the text, and omits the last `skip_rows` rows. The first row is never
/// omitted. [`read`] fails for text over half of the plugin's memory limit.
pub fn stream_rows(
    pane: PaneId,
    rows: Option<u32>,
    skip_rows: u32,
    format: Format,
) -> Result<TextStream> {
    host::stream_rows(pane, rows, skip_rows, format).map(TextStream)
}

/// Like [`read_since`], but streams at most the last `max_lines` lines. [`Delta::text`] is empty.
pub fn stream_since(
    pane: PaneId,
    since: Option<ReadCursor>,
    max_lines: Option<u32>,
    keep_styles: bool,
) -> Result<(TextStream, Delta)> {
    let (stream, delta) = host::stream_since(pane, since, max_lines, keep_styles)?;
    Ok((TextStream(stream), delta))
}

/// A snapshot of text of any length, which is read in chunks. Later output does not change it.
#[derive(Debug)]
pub struct TextStream(host::TextStream);

impl TextStream {
    /// Waits for the next chunk, which may be empty or end within a line. Call repeatedly until
    /// [`TextStream::is_finished`].
    pub async fn read_chunk(&self) -> Result<String> {
        task::poll_host(|token| self.0.poll(token)).await
    }

    /// Returns whether the last chunk has been read.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Returns the number of newlines in the chunks that have been read.
    pub fn get_line_count(&self) -> u32 {
        self.0.line_count()
    }

    /// Returns the result of [`read`] with an empty `text`. It is complete after the last chunk.
    pub fn get_summary(&self) -> Text {
        self.0.summary()
    }

    /// Forwards the text to the invoker of `call`, as plain output and as `field` of the structured
    /// result. `edit_last_chunk` transforms the last chunk, which holds the visible rows.
    ///
    /// Returns the value for the result: the text if it fit in one chunk, or an empty string if it
    /// was streamed.
    pub async fn relay(
        &self,
        call: &Call,
        field: &str,
        edit_last_chunk: impl FnOnce(String) -> String,
    ) -> Result<String> {
        let write_chunk = async |chunk: String| -> Result<()> {
            if call.formats.contains(ResultFormats::STRUCTURED) {
                call.append_field(field, &chunk).await?;
            }
            if call.formats.contains(ResultFormats::PLAIN) {
                call.emit_text(chunk).await?;
            }
            Ok(())
        };
        let mut is_streamed = false;
        let last_chunk = loop {
            let chunk = self.read_chunk().await?;
            if self.is_finished() {
                break edit_last_chunk(chunk);
            }
            if !chunk.is_empty() {
                is_streamed = true;
                write_chunk(chunk).await?;
            }
        };
        if !is_streamed {
            return Ok(last_chunk);
        }
        write_chunk(last_chunk).await?;
        Ok(String::new())
    }
}

/// Searches for a line that matches `pattern`, from `start` and then in all later output. Wrapped
/// lines are joined, and unterminated lines can match.
pub fn find(pane: PaneId, pattern: &Pattern, start: &SearchStart) -> Result<Search> {
    host::find(pane, pattern, start).map(Search)
}

/// A search in progress.
#[derive(Debug)]
pub struct Search(host::Search);

impl Search {
    /// Waits until the scrollback has been searched, after which [`Search::wait_for_match`] waits
    /// only for new output. Call this before starting a timeout.
    pub async fn wait_for_history(&self) -> Result<()> {
        task::await_pending(self.0.history_searched()).await
    }

    /// Waits until a line matches, or the pane's program exits.
    pub async fn wait_for_match(self) -> SearchResult {
        task::poll_host(|token| self.0.poll(token)).await
    }
}

/// Subscribes to the output of `pane`. The first event is its shell's last OSC 133 mark, if any.
pub fn follow_output(pane: PaneId) -> Result<OutputFollower> {
    host::follow(pane).map(OutputFollower)
}

/// A subscription to a pane's output, which does not depend on the scrollback size.
#[derive(Debug)]
pub struct OutputFollower(host::Tail);

impl OutputFollower {
    /// Waits for the next output event. Also returns how many events were dropped before it,
    /// because the reader lagged or one line exceeded the scrollback.
    pub async fn next(&self) -> (OutputEvent, u64) {
        task::poll_host(|token| self.0.poll(token)).await
    }
}

/// Subscribes to the OSC sequences with these `numbers`, from every pane. Colour, hyperlink and
/// clipboard sequences are never delivered.
pub fn subscribe(numbers: &[u32]) -> Result<OscSubscription> {
    host::subscribe(numbers).map(OscSubscription)
}

/// An ordered subscription to OSC sequences.
#[derive(Debug)]
pub struct OscSubscription(host::Oscs);

impl OscSubscription {
    /// Waits for the next sequence.
    pub async fn next(&self) -> Osc {
        task::poll_host(|token| self.0.poll(token)).await
    }

    /// Returns the next sequence if one is queued. A pending [`Self::next`] keeps waiting.
    pub fn try_next(&self) -> Option<Osc> {
        self.0.take()
    }
}

/// Renders the screen of `pane` as a PNG, as the window would draw it.
pub async fn render_png(pane: PaneId) -> Result<Vec<u8>> {
    let pending_image = host::draw(pane)?;
    task::poll_host(|token| pending_image.poll(token)).await
}

/// Waits until `pane` has produced no output for `period`.
pub async fn wait_until_idle(pane: PaneId, period: Duration) -> Result<()> {
    task::await_pending(host::quiet(pane, period.as_millis().try_into().unwrap_or(u32::MAX))?).await
}

/// Waits until the revision of `pane` differs from `revision`.
pub async fn wait_for_change(pane: PaneId, revision: u64) -> Result<()> {
    task::await_pending(host::changed(pane, revision)?).await
}

/// Waits until the program in `pane` has exited and all of its output is readable.
pub async fn wait_for_exit(pane: PaneId) -> Result<Exit> {
    let pending_exit = host::await_exit(pane)?;
    Ok(task::poll_host(|token| pending_exit.poll(token)).await)
}
