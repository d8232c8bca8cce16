//! Image attachments in a prompt. An agent receives an image as a pasted path.

use std::time::Duration;

use witty_sdk::input::InputEvent;
use witty_sdk::text::decode_os_string;
use witty_sdk::{Caller, Error, PaneId, Result, clock, screen};

use super::guarded_keys::{
    InputState, Refusal, read_input_state, send_guarded, wait_for_input_state,
};
use crate::agent::Attachments;
use crate::tracker::with_tracker;

const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// The timeout for the input box to show a pasted image.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the quoted absolute path to paste for the image at `path`, resolved for `caller`.
pub fn quote_path(caller: &Caller, path: &str) -> Result<String> {
    let create_error =
        |expected: &str| Error::invalid(format!("invalid image {path:?}: {expected}"));
    let extension = path.rsplit_once('.').map_or_default(|(_, extension)| extension.to_lowercase());
    if !IMAGE_EXTENSIONS.contains(&&*extension) {
        return Err(create_error(&format!(
            "expected the extension {}",
            IMAGE_EXTENSIONS.join(", ")
        )));
    }
    let absolute_path = String::from_utf8(decode_os_string(&caller.resolve(path))).ok();
    let absolute_path = absolute_path.filter(|path| !path.contains(char::is_control));
    let absolute_path = absolute_path
        .ok_or_else(|| create_error("expected a UTF-8 path with no control character"))?;
    Ok(format!("'{}'", absolute_path.replace('\'', r"'\''")))
}

/// Calls `access` with the attachments of the agent in `pane`, if there is an agent.
fn with_attachments<T>(pane: PaneId, access: impl FnOnce(&mut Attachments) -> T) -> Option<T> {
    with_tracker(|tracker| Some(access(&mut tracker.agents.get_mut(&pane)?.runtime.attachments)))
}

/// Records that the input box of `pane` has no image that `agent send` pasted.
pub fn reset_attachments(pane: PaneId) {
    with_attachments(pane, std::mem::take);
}

/// Returns whether the input box of `pane` contains only images that `agent send` pasted, in which
/// case `agent send` may erase them.
pub fn has_only_attachments(pane: PaneId) -> Result<bool> {
    let input_counters = screen::get_status(pane)?.input_counters;
    Ok(with_attachments(pane, |attachments| attachments.input_counters).flatten()
        == Some(input_counters))
}

/// Pastes each of `quoted_paths` and waits until the input box shows it. Skips an image that is
/// still in the box from a refused attempt.
pub async fn attach_images(
    caller: &Caller,
    pane: PaneId,
    quoted_paths: &[String],
) -> Result<Result<(), Refusal>> {
    let state = read_input_state(pane)?;
    // If input is blocked, a dialog may be hiding the input box, so `image_count` is unreliable.
    let expected_count = with_attachments(pane, |attachments| attachments.image_count).unwrap_or(0);
    if state.blocker.is_none() && state.image_count < expected_count {
        reset_attachments(pane);
    }
    let mut attached_paths =
        with_attachments(pane, |attachments| attachments.paths.clone()).unwrap_or_default();
    for path in quoted_paths {
        if let Some(index) = attached_paths.iter().position(|attached_path| attached_path == path) {
            attached_paths.swap_remove(index);
            continue;
        }
        let had_only_attachments = has_only_attachments(pane)?;
        let events = [InputEvent::Paste(path.clone())];
        let state_before_paste =
            match send_guarded(caller, pane, &events, InputState::find_paste_blocker).await? {
                Ok(sent_input) => sent_input.state,
                Err(refusal) => return Ok(Err(refusal)),
            };
        let input_counters = (had_only_attachments || state_before_paste.image_count == 0)
            .then_some(screen::get_status(pane)?.input_counters);
        with_attachments(pane, |attachments| attachments.input_counters = input_counters);
        let is_attached = |state: &InputState| state.image_count > state_before_paste.image_count;
        let attachment = wait_for_input_state(pane, is_attached);
        if clock::timeout(LOAD_TIMEOUT, attachment).await.transpose()?.is_none() {
            return Ok(Err(Refusal::Image));
        }
        with_attachments(pane, |attachments| {
            attachments.paths.push(path.clone());
            attachments.image_count = state_before_paste.image_count + 1;
        });
    }
    Ok(Ok(()))
}
