//! The content of a viewer: a session's panes, or a single plugin surface.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::sync::watch;
use witty_mux::{Caller, Mux, PaneId, Rect, Result, Surface};
use witty_protocol::{AttachRequest, Frame, FromViewer, ToViewer};
use witty_term::{Point, Size};

use crate::bindings::Bindings;
use crate::drawing::draw_surface_frame;
use crate::geometry::get_overlay_rect;
use crate::input::route_to_surface;
use crate::settings::{ShortcutLookup, ViewerSettings};
use crate::view::View;

pub enum ViewerContent {
    Panes(Box<View>),
    /// The surface is `None` if it was closed before the viewer attached.
    Surface(Option<Arc<Surface>>, Size),
}

pub struct ComposedFrame {
    pub frame: Frame,
    /// Receivers that are notified when the next frame may differ. Each was subscribed before its
    /// source was read, so that no change is missed.
    pub change_receivers: Vec<watch::Receiver<()>>,
    /// The bell count of each visible pane.
    pub bell_counts: HashMap<PaneId, u64>,
    /// Messages to send to the viewer with the frame.
    pub messages: Vec<ToViewer>,
    pub font_zoom_steps: i8,
}

impl ViewerContent {
    pub async fn open(
        mux: Arc<Mux>,
        find_shortcut: ShortcutLookup,
        caller: Caller,
        request: AttachRequest,
    ) -> Result<Self> {
        if let Some(surface_id) = request.surface {
            let surface = mux.update_tree(|tree| tree.viewers.claim_surface(surface_id));
            return Ok(Self::Surface(surface, request.size.clamp_to_limits()));
        }
        let view = View::attach(mux, find_shortcut, caller, request).await?;
        Ok(Self::Panes(Box::new(view)))
    }

    /// Handles one message from the viewer. Returns `Break` if the viewer must detach.
    pub async fn handle_input(
        &mut self,
        input: FromViewer,
        bindings: &Bindings,
    ) -> ControlFlow<()> {
        match self {
            Self::Panes(view) => {
                let overlay = view.mux.lock_tree().viewers.get_overlay(view.id);
                let rect = get_overlay_rect(view.pane_area);
                if let Some(input) = route_to_surface(overlay.as_deref(), rect, bindings, input) {
                    return view.handle_input(input).await;
                }
            }
            Self::Surface(surface, size) => {
                let rect = Rect { origin: Point::default(), size: *size };
                let unhandled_input = route_to_surface(surface.as_deref(), rect, bindings, input);
                if let Some(FromViewer::Resize(new_size)) = unhandled_input {
                    *size = new_size.clamp_to_limits();
                }
            }
        }
        ControlFlow::Continue(())
    }

    pub fn has_no_transient_state(&self) -> bool {
        matches!(self, Self::Panes(view) if view.has_no_transient_state())
    }

    /// Composes the next frame. Returns `None` if the session or surface has ended.
    pub fn compose_frame(&mut self, settings: &ViewerSettings) -> Option<ComposedFrame> {
        match self {
            Self::Panes(view) => compose_panes(view, settings),
            Self::Surface(surface, size) => compose_surface(surface.as_ref()?, *size),
        }
    }
}

impl Drop for ViewerContent {
    fn drop(&mut self) {
        if let Self::Surface(Some(surface), _) = self {
            surface.close();
        }
    }
}

fn compose_panes(view: &mut View, settings: &ViewerSettings) -> Option<ComposedFrame> {
    let mut change_receivers = vec![view.mux.watch_changes()];
    view.bindings = settings.bindings.clone();
    let mut scene = view.build_scene(settings.warning.as_deref())?;
    change_receivers.extend(scene.iter_panes().map(|pane| pane.watch_changes()));
    if let Some(overlay) = &scene.overlay {
        change_receivers.push(overlay.watch_changes());
        if overlay.is_closed() {
            scene.overlay = None;
        }
    }
    view.report_focus();
    let bell_counts = scene.iter_panes().map(|pane| (pane.id(), pane.bell_count())).collect();

    let mut messages = Vec::new();
    if view.reported_session != Some(scene.session) {
        view.reported_session = Some(scene.session);
        messages.push(ToViewer::SessionChanged(scene.session.0));
    }
    messages.append(&mut view.pending_messages);
    Some(ComposedFrame {
        frame: view.compose_frame(&scene),
        change_receivers,
        bell_counts,
        messages,
        font_zoom_steps: view.font_zoom_steps,
    })
}

fn compose_surface(surface: &Surface, size: Size) -> Option<ComposedFrame> {
    let change_receivers = vec![surface.watch_changes()];
    if surface.is_closed() {
        return None;
    }
    Some(ComposedFrame {
        frame: draw_surface_frame(surface, size),
        change_receivers,
        bell_counts: HashMap::new(),
        messages: Vec::new(),
        font_zoom_steps: 0,
    })
}
