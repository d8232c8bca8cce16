//! The attached viewers, and the overlays, notifications and colors that belong to each.
//!
//! This module refers to tabs and panes only by id. The operations that also change the layout are
//! in `layout::viewer_sync`.

mod colors;
pub mod inbox;

use std::cell::Cell;
use std::sync::{Arc, Weak};

use witty_protocol::Alert;
use witty_term::{Clipboard, ColorOverrides, Size};

use self::colors::ViewerColors;
use self::inbox::ViewerInbox;
use crate::broadcast::Subscription;
use crate::error::{Error, Result};
use crate::id::{PaneId, TabId, ViewerId};
use crate::surface::{Surface, SurfaceEvent};

pub(crate) struct Viewer {
    id: ViewerId,
    /// `None` once the viewer's session has been removed.
    pub tab: Option<TabId>,
    /// The size that is available for a tab.
    pub area: Size,
    /// True for a read-only viewer, which never resizes a tab or moves the user's focus.
    pub is_passive: bool,
    /// True if the viewer has keyboard focus, in which case its panes count as visible.
    pub is_focused: bool,
    /// The colors that override the theme's.
    pub colors: Arc<ColorOverrides>,
    overlay: Option<Arc<Surface>>,
    inbox: Cell<ViewerInbox>,
}

/// The attached viewers. The *active* viewer is the most recently used non-passive viewer.
#[derive(Default)]
pub struct Viewers {
    /// The viewers in order of use, with the most recently used last.
    viewers: Vec<Viewer>,
    pub(crate) colors: ViewerColors,
    /// The surfaces that wait for a dedicated viewer to attach, by id.
    pending_surfaces: Vec<(u32, Weak<Surface>)>,
}

impl Viewers {
    /// Opens a surface as the overlay of the active viewer, and closes any previous overlay.
    pub fn open_overlay(
        &mut self,
        title: String,
    ) -> Result<(Arc<Surface>, Subscription<SurfaceEvent>)> {
        let viewer = self.get_active_viewer_mut().ok_or(Error::NoViewer)?;
        let (surface, events) = Surface::new(title, Surface::compute_overlay_size(viewer.area));
        if let Some(previous_overlay) = viewer.overlay.replace(surface.clone()) {
            previous_overlay.close();
        }
        Ok((surface, events))
    }

    /// Returns the open overlay of viewer `id`.
    pub fn get_overlay(&self, id: ViewerId) -> Option<Arc<Surface>> {
        self.get(id)?.overlay.clone().filter(|overlay| !overlay.is_closed())
    }

    /// Removes and returns the registered surface with `surface_id`, unless it has been dropped.
    pub fn claim_surface(&mut self, surface_id: u32) -> Option<Arc<Surface>> {
        let index = self.pending_surfaces.iter().position(|(id, _)| *id == surface_id)?;
        let (_, surface) = self.pending_surfaces.remove(index);
        surface.upgrade()
    }

    /// Shows `text` in the tab bar of every viewer.
    pub fn broadcast_notice(&mut self, text: &str) {
        for viewer in &mut self.viewers {
            viewer.inbox.get_mut().notice = Some(text.to_owned());
        }
    }

    /// Queues `alert` for the active viewer. Returns `alert` if there is no such viewer.
    pub fn send_alert(&mut self, alert: Alert) -> Option<Alert> {
        let Some(viewer) = self.get_active_viewer_mut() else { return Some(alert) };
        viewer.inbox.get_mut().push_alert(alert);
        None
    }

    /// Removes and returns the requests for viewer `id`. Takes `&self`, so no viewer is notified.
    pub fn take_inbox(&self, id: ViewerId) -> ViewerInbox {
        self.get(id).map_or_default(|viewer| viewer.inbox.take())
    }

    /// Records whether viewer `id` has keyboard focus.
    pub fn set_viewer_focused(&mut self, id: ViewerId, is_focused: bool) {
        if let Some(viewer) = self.get_mut(id) {
            viewer.is_focused = is_focused;
        }
    }

    /// Records the `colors` with which viewer `id` overrides the theme's.
    pub fn set_viewer_colors(&mut self, id: ViewerId, colors: Arc<ColorOverrides>) {
        let Some(viewer) = self.get_mut(id) else { return };
        viewer.colors = colors.clone();
        if !viewer.is_passive {
            self.set_fallback_colors(colors);
        }
    }

    /// Sets the colors of the sessions that no viewer shows.
    pub fn set_fallback_colors(&mut self, colors: Arc<ColorOverrides>) {
        self.colors.set_fallback(colors);
    }

    /// Adds viewer `id` as the least recently used viewer.
    pub(crate) fn insert(
        &mut self,
        id: ViewerId,
        tab: Option<TabId>,
        area: Size,
        is_passive: bool,
        colors: Arc<ColorOverrides>,
    ) {
        let inbox = Cell::default();
        let viewer =
            Viewer { id, tab, area, is_passive, is_focused: true, colors, overlay: None, inbox };
        self.viewers.insert(0, viewer);
    }

    /// Removes viewer `id` and closes its overlay.
    pub(crate) fn remove(&mut self, id: ViewerId) {
        if let Some(overlay) = self.get_overlay(id) {
            overlay.close();
        }
        self.viewers.retain(|viewer| viewer.id != id);
    }

    /// Marks viewer `id` as most recently used, and makes its colors the fallback.
    pub(crate) fn mark_used(&mut self, id: ViewerId) {
        self.viewers.sort_by_key(|viewer| viewer.id == id);
        if let Some(viewer) = self.get(id) {
            self.set_fallback_colors(viewer.colors.clone());
        }
    }

    /// Returns whether viewer `id` is the most recently used viewer, and shows `tab`.
    pub(crate) fn is_last_used(&self, id: ViewerId, tab: Option<TabId>) -> bool {
        self.viewers.last().is_some_and(|viewer| viewer.id == id && viewer.tab == tab)
    }

    pub(crate) fn add_pending_surface(&mut self, surface_id: u32, surface: &Arc<Surface>) {
        self.pending_surfaces.retain(|(_, surface)| surface.strong_count() > 0);
        self.pending_surfaces.push((surface_id, Arc::downgrade(surface)));
    }

    /// Queues `text` for the active viewer's `clipboard`.
    pub(crate) fn set_clipboard(&mut self, clipboard: Clipboard, text: String) {
        if let Some(viewer) = self.get_active_viewer_mut() {
            viewer.inbox.get_mut().set_clipboard(clipboard, text);
        }
    }

    /// Queues a scroll of `pane` in each viewer that shows `tab`. Returns the number of viewers.
    pub(crate) fn request_scroll(&mut self, tab: TabId, pane: PaneId, page_count: i32) -> usize {
        let mut viewer_count = 0;
        for viewer in self.viewers.iter_mut().filter(|viewer| viewer.tab == Some(tab)) {
            viewer.inbox.get_mut().push_scroll_request(pane, page_count);
            viewer_count += 1;
        }
        viewer_count
    }

    /// Switches every viewer that shows `removed_tab` to `successor_tab`.
    pub(crate) fn replace_tab(&mut self, removed_tab: TabId, successor_tab: Option<TabId>) {
        for viewer in self.viewers.iter_mut().filter(|viewer| viewer.tab == Some(removed_tab)) {
            viewer.tab = successor_tab;
        }
    }

    /// Returns whether an interactive viewer shows `tab`, and so determines its size.
    pub(crate) fn is_sizing_tab(&self, tab: TabId) -> bool {
        self.iter_interactive().any(|viewer| viewer.tab == Some(tab))
    }

    /// Returns the size for a tab that no viewer shows yet: that of the active viewer, if any.
    pub(crate) fn get_default_tab_size(&self) -> Size {
        self.get_active_viewer().map_or_default(|viewer| viewer.area)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Viewer> {
        self.viewers.iter()
    }

    /// Returns the viewers that are not passive, the most recently used last.
    pub(crate) fn iter_interactive(&self) -> impl Iterator<Item = &Viewer> {
        self.iter().filter(|viewer| !viewer.is_passive)
    }

    pub(crate) fn get(&self, id: ViewerId) -> Option<&Viewer> {
        self.iter().find(|viewer| viewer.id == id)
    }

    pub(crate) fn get_mut(&mut self, id: ViewerId) -> Option<&mut Viewer> {
        self.viewers.iter_mut().find(|viewer| viewer.id == id)
    }

    pub(crate) fn get_active_viewer(&self) -> Option<&Viewer> {
        self.iter_interactive().last()
    }

    pub(crate) fn get_active_viewer_mut(&mut self) -> Option<&mut Viewer> {
        self.viewers.iter_mut().rfind(|viewer| !viewer.is_passive)
    }
}
