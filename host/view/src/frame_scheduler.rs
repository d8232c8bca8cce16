//! Decides when a viewer gets a frame: after a change, at a bounded rate, and one at a time.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use witty_mux::PaneId;
use witty_protocol::{Appearance, Frame, FromViewer, ToViewer};

use crate::content::ViewerContent;
use crate::settings::ViewerSettings;

/// The minimum time between frames during continuous output.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// The number of frames after input that skip `FRAME_INTERVAL`, as an echo may take several writes.
const UNTHROTTLED_FRAME_COUNT: u8 = 3;
const FONT_ZOOM_FACTOR: f32 = 1.1;

pub struct FrameScheduler {
    content: ViewerContent,
    settings: watch::Receiver<ViewerSettings>,
    output_sender: mpsc::Sender<ToViewer>,
    last_frame: Frame,
    last_frame_time: Instant,
    last_appearance: Option<Appearance>,
    /// The viewer's own font family and size, which replace the configured ones.
    font_override: Option<(Option<String>, f32)>,
    bell_counts: HashMap<PaneId, u64>,
    /// Receivers that are notified when the next frame may differ.
    change_receivers: Vec<watch::Receiver<()>>,
    is_stale: bool,
    /// True if the viewer has not yet acknowledged `last_frame`.
    is_awaiting_draw: bool,
    unthrottled_frame_count: u8,
}

impl FrameScheduler {
    pub fn new(
        content: ViewerContent,
        settings: watch::Receiver<ViewerSettings>,
        font_override: Option<(Option<String>, f32)>,
        output_sender: mpsc::Sender<ToViewer>,
    ) -> Self {
        Self {
            content,
            settings,
            output_sender,
            last_frame: Frame::default(),
            last_frame_time: Instant::now(),
            last_appearance: None,
            font_override,
            bell_counts: HashMap::new(),
            change_receivers: Vec::new(),
            is_stale: true,
            is_awaiting_draw: false,
            unthrottled_frame_count: UNTHROTTLED_FRAME_COUNT,
        }
    }

    /// Handles input and sends frames until the viewer exits. Returns the message to show on exit.
    pub async fn run_event_loop(
        mut self,
        mut input_receiver: mpsc::Receiver<FromViewer>,
    ) -> &'static str {
        loop {
            let mut next_frame_time = self.last_frame_time;
            if self.unthrottled_frame_count == 0 {
                next_frame_time += FRAME_INTERVAL;
            }
            let can_send_frame = self.is_stale && !self.is_awaiting_draw;
            if can_send_frame && next_frame_time <= Instant::now() {
                if self.send_frame().await.is_break() {
                    return "the session has ended";
                }
                continue;
            }
            tokio::select! {
                Some(input) = input_receiver.recv() => {
                    if self.handle_input(input).await.is_break() {
                        return "detached; the panes are still running";
                    }
                }
                () = wait_for_any_change(&mut self.change_receivers), if !self.is_stale => {
                    self.is_stale = true;
                }
                Ok(()) = self.settings.changed(), if !self.is_stale => self.is_stale = true,
                () = sleep_until(next_frame_time), if can_send_frame => {}
            }
        }
    }

    /// Handles one message from the viewer. Returns `Break` if the viewer must detach.
    async fn handle_input(&mut self, input: FromViewer) -> ControlFlow<()> {
        if input == FromViewer::FrameDrawn {
            self.is_awaiting_draw = false;
            return ControlFlow::Continue(());
        }
        let bindings = self.settings.borrow().bindings.clone();
        let is_plain_key =
            matches!(input, FromViewer::Key(_)) && self.content.has_no_transient_state();
        self.content.handle_input(input, &bindings).await?;
        // After a plain key, composing a frame would only delay the frame that contains its echo.
        if !is_plain_key || !self.content.has_no_transient_state() {
            self.is_stale = true;
        }
        self.unthrottled_frame_count = UNTHROTTLED_FRAME_COUNT;
        ControlFlow::Continue(())
    }

    /// Composes a frame and sends its changes. Returns `Break` if the session or surface has ended.
    async fn send_frame(&mut self) -> ControlFlow<()> {
        let settings = self.settings.borrow_and_update().clone();
        let Some(composed_frame) = self.content.compose_frame(&settings) else {
            return ControlFlow::Break(());
        };
        self.change_receivers = composed_frame.change_receivers;
        self.is_stale = false;

        self.send_appearance(settings.appearance, composed_frame.font_zoom_steps).await;
        if has_new_bell(&self.bell_counts, &composed_frame.bell_counts) {
            _ = self.output_sender.try_send(ToViewer::Bell);
        }
        self.bell_counts = composed_frame.bell_counts;
        for message in composed_frame.messages {
            _ = self.output_sender.try_send(message);
        }

        self.last_frame_time = Instant::now();
        self.unthrottled_frame_count = self.unthrottled_frame_count.saturating_sub(1);
        if let Some(update) = self.last_frame.compute_update(&composed_frame.frame) {
            self.last_frame = composed_frame.frame;
            self.is_awaiting_draw = true;
            _ = self.output_sender.send(ToViewer::Frame(update)).await;
        }
        ControlFlow::Continue(())
    }

    /// Applies the viewer's font and zoom to `appearance`, and sends the result if it has changed.
    async fn send_appearance(&mut self, mut appearance: Appearance, font_zoom_steps: i8) {
        if let Some((font_family, font_size)) = self.font_override.clone() {
            appearance.font_family = font_family;
            appearance.font_size = font_size;
        }
        appearance.font_size *= FONT_ZOOM_FACTOR.powi(font_zoom_steps.into());
        if self.last_appearance.as_ref() != Some(&appearance) {
            self.last_appearance = Some(appearance.clone());
            _ = self.output_sender.send(ToViewer::Appearance(appearance)).await;
        }
    }
}

/// Returns whether the bell count has increased for a pane that is in both maps.
fn has_new_bell(previous_counts: &HashMap<PaneId, u64>, counts: &HashMap<PaneId, u64>) -> bool {
    counts.iter().any(|(pane, count)| {
        previous_counts.get(pane).is_some_and(|previous_count| previous_count < count)
    })
}

async fn wait_for_any_change(change_receivers: &mut [watch::Receiver<()>]) {
    _ = select_all(change_receivers.iter_mut().map(|receiver| Box::pin(receiver.changed()))).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignores_bells_from_before_pane_became_visible() {
        let previous_counts = HashMap::from([(PaneId(1), 2)]);
        for (pane, count, expected) in [(1, 2, false), (1, 3, true), (2, 9, false)] {
            let counts = HashMap::from([(PaneId(pane), count)]);
            assert_eq!(has_new_bell(&previous_counts, &counts), expected, "{counts:?}");
        }
    }
}
