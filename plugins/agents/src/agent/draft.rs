//! Reads the unsubmitted contents of an agent's input box.

use witty_sdk::Result;
use witty_sdk::screen::{Format, InputCounters, PaneStatus};

use super::Agent;
use crate::detection::screen_sample::read_screen_text;

/// The input that has been entered for the next prompt.
pub struct Draft {
    /// True if the draft contains more than images.
    pub has_text: bool,
    /// The text, without images and line breaks.
    pub text: String,
    /// True if the draft was read from the input box, rather than inferred from input counters.
    pub is_visible: bool,
    pub image_count: usize,
}

/// The images that `agent send` has pasted into an input box and has not submitted.
#[derive(Default)]
pub struct Attachments {
    /// The quoted paths of the images that have appeared in the input box.
    pub paths: Vec<String>,
    /// The number of images in the input box after the last of `paths` appeared.
    pub image_count: usize,
    /// The input counters after the last paste. `None` if the input box has other input too.
    pub input_counters: Option<InputCounters>,
}

impl Agent {
    pub fn read_draft(&self, status: &PaneStatus) -> Result<Draft> {
        let prompt_rules = &self.runtime.rules.prompt;
        let pending_char_count = status.input_counters.pending_char_count;
        if let Some(content) = self.read_input_box(status)? {
            let (text, image_count) = prompt_rules.split_draft(&content);
            // A program that draws its own cursor shows the first letter of a dim hint undimmed.
            let hint_char_count = usize::from(pending_char_count == 0);
            let has_text = text.chars().count() > hint_char_count;
            return Ok(Draft { has_text, text, is_visible: true, image_count });
        }

        // The typed characters are assumed to be echoed at the end of the cursor's line.
        let typed_count = pending_char_count.saturating_sub(self.dialog_char_count) as usize;
        let echo_start = status.line.chars().count().checked_sub(typed_count);
        let echoed_text =
            echo_start.map(|start| String::from_iter(status.line.chars().skip(start)));
        let (text, image_count) =
            echoed_text.map_or_default(|echoed_text| prompt_rules.split_draft(&echoed_text));
        let has_text = typed_count > 0 && (image_count == 0 || !text.is_empty());
        Ok(Draft { has_text, text, is_visible: false, image_count })
    }

    /// Returns the content of the input box, or `None` if no `draft` pattern matches the screen.
    fn read_input_box(&self, status: &PaneStatus) -> Result<Option<String>> {
        let Some(pattern) = &self.runtime.rules.prompt.draft else { return Ok(None) };
        let pane = self.record.pane_id;
        let mut screen = read_screen_text(pane, Format::SOLID)?;
        // A line editor leaves a submitted line on the screen, and moves the cursor below it.
        let is_submitted = status.input_counters.pending_char_count == 0
            && status.cursor.is_some_and(|(_, row)| usize::from(row) >= screen.lines().count());
        let mut content = pattern.find_capture(&screen);
        if content.is_none() {
            screen = read_screen_text(pane, Format::SOLID | Format::JOIN)?;
            content = pattern.find_capture(&screen);
        }
        if is_submitted && content.as_ref().is_some_and(|content| screen.ends_with(content)) {
            return Ok(Some(String::new()));
        }
        Ok(content)
    }
}
