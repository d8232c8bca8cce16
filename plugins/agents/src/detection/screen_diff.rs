//! Finds the lines that a pane has printed since a snapshot, even if its program redraws them.

use witty_sdk::screen::{self, Delta, Format, ReadCursor};
use witty_sdk::{PaneId, Result};

use super::tmux;

/// The maximum number of bytes that are read from the end of a turn's output.
const MAX_CAPTURE_BYTES: usize = 4 << 20;
/// The maximum number of trailing lines that are searched for the snapshot's lines.
const MAX_SEARCHED_LINE_COUNT: usize = 20_000;

/// The lines of a screen above its cursor.
pub struct ScreenSnapshot {
    text: String,
    /// The position of the first line. `None` on the alternate screen, which has no scrollback.
    first_line: Option<ReadCursor>,
}

/// The lines above the cursor, from the top of a [`ScreenSnapshot`] or of the alternate screen.
pub struct ScreenDiff {
    pub text: String,
    /// The byte offset in `text` of the first line that the snapshot did not have.
    new_offset: usize,
    pub is_alternate: bool,
    /// True if some of the new lines may no longer be readable.
    pub is_truncated: bool,
}

impl ScreenSnapshot {
    pub fn from_pane(pane: PaneId) -> Result<Self> {
        if let Some(text) = read_alternate_screen(pane)? {
            return Ok(Self { text, first_line: None });
        }
        let Delta { text, next: next_cursor, .. } = screen::read_since(pane, None, false)?;
        let line = next_cursor.line.saturating_sub(text.lines().count() as u64);
        Ok(Self { text, first_line: Some(ReadCursor { line, ..next_cursor }) })
    }

    /// Returns a snapshot at the same position for which every line on the screen is new.
    pub fn without_text(self) -> Self {
        Self { text: String::new(), ..self }
    }

    pub async fn compute_diff(&self, pane: PaneId) -> Result<ScreenDiff> {
        if let Some(text) = read_alternate_screen(pane)? {
            let new_offset = find_overlap_end(&self.text, &text, false);
            let is_truncated = new_offset.is_none();
            return Ok(ScreenDiff {
                text,
                new_offset: new_offset.unwrap_or(0),
                is_alternate: true,
                is_truncated,
            });
        }
        let (text, delta) = read_last_lines(pane, self.first_line).await?;
        let new_offset = if text.starts_with(&self.text) {
            self.text.len()
        } else {
            let is_aligned = self.first_line.is_some() && !delta.reset && !delta.truncated;
            find_overlap_end(&self.text, &text, is_aligned).unwrap_or(0)
        };
        let is_truncated = delta.truncated && new_offset == 0;
        Ok(ScreenDiff { text, new_offset, is_alternate: false, is_truncated })
    }
}

impl ScreenDiff {
    pub fn get_new_lines(&self) -> &str {
        &self.text[self.new_offset..]
    }
}

/// Returns the rows above the cursor, or all rows if the cursor is hidden. Returns `None` on the
/// primary screen.
fn read_alternate_screen(pane: PaneId) -> Result<Option<String>> {
    let screen::Text { text, alternate: is_alternate, .. } =
        screen::read(pane, None, Format::empty())?;
    let row_count = screen::get_status(pane)?.cursor.map_or(usize::MAX, |(_, row)| row.into());
    // A cursor in the first row does not mark an input box.
    let row_count = if row_count == 0 { usize::MAX } else { row_count };
    let text = String::from_iter(text.split_inclusive('\n').take(row_count));
    let cropped_text =
        tmux::get_active_pane(pane).map(|active_pane| active_pane.crop_screen(&text));
    Ok(is_alternate.then(|| cropped_text.unwrap_or(text)))
}

/// Returns the last [`MAX_CAPTURE_BYTES`] of the lines since `cursor`, and the read's metadata.
async fn read_last_lines(pane: PaneId, cursor: Option<ReadCursor>) -> Result<(String, Delta)> {
    let (stream, mut delta) = screen::stream_since(pane, cursor, None, false)?;
    let mut text = String::new();
    while !stream.is_finished() {
        text += &stream.read_chunk().await?;
        if text.len() > MAX_CAPTURE_BYTES {
            text.drain(..text.ceil_char_boundary(text.len() - MAX_CAPTURE_BYTES));
            delta.truncated = true;
        }
    }
    Ok((text, delta))
}

/// Returns the byte offset in `new_text` after the longest run of lines shared with `old_text`.
///
/// Length is counted in letters and digits, so that borders do not match each other. The common
/// suffix is excluded: it is the input box, which stays in place while the conversation scrolls.
/// If `is_aligned`, both texts start at the same pane line, so a run has the same index in each.
fn find_overlap_end(old_text: &str, new_text: &str, is_aligned: bool) -> Option<usize> {
    let [mut before_lines, mut after_lines] =
        [old_text, new_text].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut has_common_suffix = false;
    for lines in [&mut before_lines, &mut after_lines] {
        while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    }
    while after_lines.pop_if(|line| before_lines.last() == Some(line)).is_some() {
        before_lines.pop();
        has_common_suffix = true;
    }
    if after_lines.is_empty() && has_common_suffix {
        return Some(new_text.len());
    }
    let weights = Vec::from_iter(
        before_lines
            .iter()
            .map(|line| line.chars().filter(|character| character.is_alphanumeric()).count()),
    );
    if is_aligned {
        after_lines.truncate(before_lines.len());
    }
    let skipped_count = after_lines.len().saturating_sub(MAX_SEARCHED_LINE_COUNT);
    let mut offset: usize = after_lines.drain(..skipped_count).map(str::len).sum();
    // The weight of the common run that ends at each line of `old_text`, at that line's index + 1.
    let mut run_weights = vec![0; before_lines.len() + 1];
    let mut best_weight = 0;
    let mut best_offset = None;
    for (after_index, line) in (skipped_count..).zip(after_lines) {
        offset += line.len();
        for (index, old_line) in before_lines.iter().enumerate().rev() {
            let is_common = *old_line == line && (!is_aligned || index == after_index);
            let weight = if is_common { run_weights[index] + weights[index] } else { 0 };
            run_weights[index + 1] = weight;
            if weight > best_weight {
                best_weight = weight;
                best_offset = Some(offset);
            }
        }
    }
    best_offset
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_new_lines_after_scrolling_and_redrawing() {
        for (old_text, new_text, expected) in [
            ("a\nb\n──\nhint\n", "a\nb\nnew\n──\nhint\n", Some("new\n──\nhint\n")),
            ("a\nb\nc\n\nhint\n", "pinned\nc\n\nnew\nhint\n", Some("\nnew\nhint\n")),
            ("a\nb\n──\nhint\n", "x\ny\n──\nhint\n", None),
            ("a\nb\n", "a\nb\n", Some("")),
            ("", "new\n", None),
        ] {
            let new_lines =
                find_overlap_end(old_text, new_text, false).map(|offset| &new_text[offset..]);
            assert_eq!(new_lines, expected, "{old_text:?} to {new_text:?}");
        }
        assert_eq!(find_overlap_end("a\nhint\n1\n", "a\na\nhint\n2\n", true), Some(2));
    }
}
