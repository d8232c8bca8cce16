//! The hierarchy of sessions, tabs and panes, and the user's focus.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use witty_term::Size;

use super::geometry::Axis;
use super::popup::Popup;
use super::session::Session;
use super::split::Layout;
use super::tab::Tab;
use crate::error::{Error, Result};
use crate::events::{EventBus, PaneEvent};
use crate::id::{PaneId, SessionId, TabId};
use crate::pane::Pane;
use crate::pane::metadata::ScopedName;
use crate::viewers::Viewers;

/// The number of closed panes that remain available for reads and waits.
const MAX_CLOSED_PANES: usize = 32;

/// Every session, tab, pane and viewer. An id read from the tree is valid while it stays locked.
#[derive(Default)]
pub struct Tree {
    sessions: BTreeMap<SessionId, Session>,
    tabs: HashMap<TabId, Tab>,
    pub(super) panes: HashMap<PaneId, (Arc<Pane>, TabId)>,
    pub(crate) closed_panes: VecDeque<Arc<Pane>>,
    pub(super) focused_session: Option<SessionId>,
    /// The attached viewers. Operations that also affect the layout are methods of the tree.
    pub viewers: Viewers,
    pub(crate) events: Arc<EventBus>,
    /// The last pane that was reported as focused.
    last_focused_pane: Option<PaneId>,
    /// The panes that were last reported as visible.
    pub(super) visible_panes: Vec<PaneId>,
    /// The last allocated id. Tabs, viewers and surfaces share this counter.
    last_id: u32,
}

impl std::ops::Index<SessionId> for Tree {
    type Output = Session;

    fn index(&self, id: SessionId) -> &Session {
        &self.sessions[&id]
    }
}

impl std::ops::Index<TabId> for Tree {
    type Output = Tab;

    fn index(&self, id: TabId) -> &Tab {
        &self.tabs[&id]
    }
}

impl std::ops::Index<PaneId> for Tree {
    type Output = Arc<Pane>;

    fn index(&self, id: PaneId) -> &Arc<Pane> {
        &self.panes[&id].0
    }
}

impl Tree {
    /// Returns the sessions, oldest first.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values()
    }

    /// Returns the session with `id`.
    pub fn get_session(&self, id: SessionId) -> Result<&Session> {
        self.sessions.get(&id).ok_or(Error::SessionNotFound(id))
    }

    /// Returns the open panes, in arbitrary order.
    pub fn panes(&self) -> impl Iterator<Item = &Arc<Pane>> {
        self.panes.values().map(|(pane, _)| pane)
    }

    /// Returns the open or recently closed pane with `id`.
    pub fn get_pane(&self, id: PaneId) -> Result<&Arc<Pane>> {
        let open_pane = self.panes.get(&id).map(|(pane, _)| pane);
        open_pane
            .or_else(|| self.closed_panes.iter().find(|pane| pane.id() == id))
            .ok_or_else(|| Error::PaneNotFound(id.to_string()))
    }

    /// Returns the tab that contains the open pane `id`.
    pub fn get_pane_tab(&self, id: PaneId) -> Result<&Tab> {
        self.get_pane(id)?;
        self.panes.get(&id).map(|(_, tab)| &self[*tab]).ok_or(Error::PaneClosed(id))
    }

    /// Returns the tab `offset` positions to the right of `tab` in its session, wrapping around.
    pub fn get_tab_at_offset(&self, tab: &Tab, offset: isize) -> &Tab {
        let tabs = &self[tab.session].tabs;
        let index =
            tabs.iter().position(|id| *id == tab.id).expect("a session lists each of its tabs");
        &self[tabs[(index as isize + offset).rem_euclid(tabs.len() as isize) as usize]]
    }

    /// Returns the name of `tab`, else the title of its focused pane.
    pub fn get_tab_title(&self, tab: &Tab) -> String {
        tab.name.clone().unwrap_or_else(|| self[tab.focused_pane].get_title())
    }

    /// Returns the session that has the user's focus.
    pub fn get_focused_session(&self) -> Option<&Session> {
        self.focused_session.map(|id| &self[id])
    }

    /// Moves the user's focus and the active viewer to `pane`.
    pub fn focus_pane(&mut self, pane: PaneId) -> Result<()> {
        self.select_pane(pane)?;
        self.focus_tab(self.get_pane_tab(pane)?.id);
        Ok(())
    }

    /// Makes `pane` the focused pane of its tab.
    pub fn select_pane(&mut self, pane: PaneId) -> Result<()> {
        let tab = self.get_pane_tab(pane)?.id;
        let previous_pane = std::mem::replace(&mut self.get_tab_mut(tab).focused_pane, pane);
        if previous_pane != pane && self[tab].is_zoomed {
            self.set_zoomed(pane, false)?;
        }
        Ok(())
    }

    /// Makes `pane`'s tab the active tab of its session, and focuses it if the session is focused.
    pub fn select_tab(&mut self, pane: PaneId) -> Result<()> {
        let &Tab { id, session, .. } = self.get_pane_tab(pane)?;
        if self.focused_session == Some(session) {
            self.focus_tab(id);
        } else {
            self.get_session_mut(session).active_tab = id;
        }
        Ok(())
    }

    /// Returns the open pane with `name`, else the most recently closed one.
    pub(crate) fn find_pane_by_name(&self, name: &ScopedName) -> Option<&Arc<Pane>> {
        self.find_open_pane_by_name(name).or_else(|| {
            self.closed_panes.iter().rfind(|pane| pane.lock_metadata().name.as_ref() == Some(name))
        })
    }

    pub(crate) fn find_open_pane_by_name(&self, name: &ScopedName) -> Option<&Arc<Pane>> {
        self.panes().find(|pane| pane.lock_metadata().name.as_ref() == Some(name))
    }

    /// Fails if an open pane other than `excluded_pane` has `name`.
    pub(crate) fn check_name_available(
        &self,
        name: Option<&ScopedName>,
        excluded_pane: PaneId,
    ) -> Result<()> {
        if let Some(name) = name
            && let Some(named_pane) = self.find_open_pane_by_name(name)
            && named_pane.id() != excluded_pane
        {
            return Err(Error::NameInUse(name.name.clone(), named_pane.id()));
        }
        Ok(())
    }

    /// Replaces the pane that has the same id as `pane`, and hangs up the replaced pane's PTY.
    pub(crate) fn replace_pane(&mut self, pane: Arc<Pane>) -> Result<()> {
        let tab = self.get_pane_tab(pane.id())?.id;
        if let Some((replaced_pane, _)) = self.panes.insert(pane.id(), (pane, tab)) {
            replaced_pane.hang_up();
        }
        self.update_geometry(tab);
        Ok(())
    }

    /// Closes pane `id` and hangs up its PTY. Removes its tab and session if they become empty.
    pub fn close_pane(&mut self, id: PaneId) -> Result<()> {
        self.get_pane(id)?;
        let (pane, tab) = self.panes.remove(&id).ok_or(Error::PaneClosed(id))?;
        pane.hang_up();
        self.events.emit_pane_event(id, PaneEvent::Closed);
        if self.closed_panes.len() == MAX_CLOSED_PANES {
            self.closed_panes.pop_front();
        }
        self.closed_panes.push_back(pane);
        self.remove_from_tab(id, tab);
        Ok(())
    }

    /// Closes every pane of the tab that contains `pane`.
    pub fn close_pane_tab(&mut self, pane: PaneId) -> Result<()> {
        for (pane, _) in self.get_pane_tab(pane)?.get_pane_rects().to_vec() {
            self.close_pane(pane)?;
        }
        Ok(())
    }

    /// Emits [`PaneEvent::Focused`] if the focused pane has changed since the last call.
    pub(crate) fn emit_focus_event(&mut self) {
        let focused_pane =
            self.get_focused_session().map(|session| self[session.active_tab].focused_pane);
        let previous_pane = std::mem::replace(&mut self.last_focused_pane, focused_pane);
        if let Some(pane) = focused_pane
            && previous_pane != focused_pane
        {
            self.events.emit_pane_event(pane, PaneEvent::Focused);
        }
    }

    pub(crate) fn add_session(
        &mut self,
        id: SessionId,
        name: String,
        directory: PathBuf,
        pane: Arc<Pane>,
    ) {
        let active_tab = self.create_tab(id, pane);
        self.sessions.insert(
            id,
            Session {
                id,
                name,
                directory,
                created_at: SystemTime::now(),
                tabs: vec![active_tab],
                active_tab,
                history_rows: None,
            },
        );
        self.focused_session.get_or_insert(id);
    }

    pub(crate) fn add_tab(&mut self, session: SessionId, pane: Arc<Pane>) -> TabId {
        let tab = self.create_tab(session, pane);
        self.get_session_mut(session).tabs.push(tab);
        tab
    }

    /// Appends `tab`, whose layout holds exactly `panes`, to its session. If the session does not
    /// exist, calls `create_session`, which must return a session without tabs.
    pub(crate) fn restore_tab(
        &mut self,
        tab: Tab,
        panes: Vec<Arc<Pane>>,
        is_active: bool,
        create_session: impl FnOnce() -> Session,
    ) {
        let id = tab.id;
        let session = self.sessions.entry(tab.session).or_insert_with(create_session);
        session.tabs.push(id);
        if is_active {
            session.active_tab = id;
        }
        self.focused_session.get_or_insert(tab.session);
        self.tabs.insert(id, tab);
        for pane in panes {
            self.events.emit_pane_event(pane.id(), PaneEvent::Opened);
            self.panes.insert(pane.id(), (pane, id));
        }
        self.update_geometry(id);
    }

    /// Focuses `session`, if it is given and exists.
    pub(crate) fn restore_focus(&mut self, session: Option<SessionId>) {
        if session.is_some_and(|session| self.sessions.contains_key(&session)) {
            self.focused_session = session;
        }
    }

    pub(crate) fn add_popup(
        &mut self,
        session: SessionId,
        popup: Popup,
        pane: Arc<Pane>,
    ) -> Result<()> {
        let active_tab = &self[self.get_session(session)?.active_tab];
        let underlying_pane = active_tab
            .popup
            .map_or(active_tab.focused_pane, |(_, underlying_pane)| underlying_pane);
        let mut tabs = self[session].tabs.iter().map(|&tab| &self[tab]);
        let replaced_pane = tabs.find(|tab| tab.popup.is_some()).map(|tab| tab.focused_pane);
        let size = self.viewers.get_default_tab_size();
        let id = self.add_tab(session, pane);
        let tab = self.get_tab_mut(id);
        tab.popup = Some((popup, underlying_pane));
        tab.size = size;
        self.update_geometry(id);
        replaced_pane.map_or(Ok(()), |replaced_pane| self.close_pane(replaced_pane))
    }

    /// Returns the tab under `tab`, if `tab` is a popup.
    pub fn get_underlying_tab(&self, tab: &Tab) -> Option<&Tab> {
        let (_, underlying_pane) = tab.popup?;
        let (_, id) = self.panes.get(&underlying_pane)?;
        self.tabs
            .get(id)
            .filter(|other_tab| other_tab.session == tab.session && other_tab.popup.is_none())
    }

    /// Returns the size of the new pane that splitting `target` would create.
    pub(crate) fn compute_split_size(
        &self,
        target: PaneId,
        axis: Axis,
        ratio: f32,
    ) -> Result<Size> {
        if !(ratio > 0.0 && ratio < 1.0) {
            return Err(Error::InvalidRatio(ratio));
        }
        let available_size = self
            .get_pane_tab(target)?
            .get_pane_rect(target)
            .expect("a tab's geometry contains each of its panes")
            .size;
        if !axis.can_split(available_size) {
            return Err(Error::PaneTooSmall(target, available_size));
        }
        let mut trial_layout = Layout::Pane(target);
        trial_layout.split_pane(target, target, axis, ratio);
        let (_, new_rect) = trial_layout.compute_geometry(available_size).panes[1];
        Ok(new_rect.size.clamp_to_limits())
    }

    /// Inserts `pane` next to `target`. [`Tree::compute_split_size`] must have accepted the split.
    pub(crate) fn insert_split(&mut self, target: PaneId, axis: Axis, ratio: f32, pane: Arc<Pane>) {
        let tab = self.panes[&target].1;
        self.get_tab_mut(tab).popup = None;
        self.get_tab_mut(tab).layout.split_pane(target, pane.id(), axis, ratio);
        self.panes.insert(pane.id(), (pane, tab));
        self.update_geometry(tab);
    }

    fn create_tab(&mut self, session: SessionId, pane: Arc<Pane>) -> TabId {
        let id = TabId(self.allocate_id());
        let tab = Tab::new(id, session, Layout::Pane(pane.id()), pane.id(), pane.get_size());
        self.tabs.insert(id, tab);
        self.panes.insert(pane.id(), (pane, id));
        id
    }

    pub(super) fn remove_tab(&mut self, id: TabId) {
        let tab = self.tabs.remove(&id).expect("the tab id was read under the same lock");
        let session = tab.session;
        let underlying_tab = self.get_underlying_tab(&tab).map(|tab| tab.id);
        let Session { tabs, active_tab, .. } = self.get_session_mut(session);
        let index =
            tabs.iter().position(|tab| *tab == id).expect("a session lists each of its tabs");
        tabs.remove(index);
        let successor_tab = underlying_tab.or(tabs.get(index.saturating_sub(1)).copied());
        match successor_tab {
            Some(successor_tab) if *active_tab == id => *active_tab = successor_tab,
            Some(_) => {}
            None => {
                self.sessions.remove(&session);
                if self.focused_session == Some(session) {
                    self.focused_session = self.sessions.keys().next_back().copied();
                }
            }
        }
        self.viewers.replace_tab(id, successor_tab);
        self.resize_tabs_to_viewers();
    }

    /// Recomputes the geometry of tab `id`, and resizes its panes.
    pub(super) fn update_geometry(&mut self, id: TabId) {
        let tab = self.get_tab_mut(id);
        tab.geometry = tab.layout.compute_geometry_in(tab.get_content_rect());
        let tab = &self[id];
        for &(pane, rect) in tab.get_pane_rects() {
            let size = if tab.is_zoomed && pane == tab.focused_pane {
                tab.get_content_rect().size
            } else {
                rect.size.clamp_to_limits()
            };
            self[pane].resize_terminal(size);
        }
    }

    pub(crate) fn allocate_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn get_tab_mut(&mut self, id: TabId) -> &mut Tab {
        self.tabs.get_mut(&id).expect("the tab id was read under the same lock")
    }

    pub(crate) fn get_session_mut(&mut self, id: SessionId) -> &mut Session {
        self.sessions.get_mut(&id).expect("the session id was read under the same lock")
    }
}
