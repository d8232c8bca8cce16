//! The `arrange` interface: changes the layout, pane metadata and focus.

use wasmtime::component::Resource;
use witty_mux::{self as mux, PaneId, SessionId, Tree};
use witty_package::Capability::Arrange;

use super::wit::arrange::{Destination, Host, Linger, Part, Split};
use crate::client::Caller;
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState};
use crate::services::preferences::PreferencesError;

impl InstanceState {
    fn modify_layout<T>(
        &self,
        apply_change: impl FnOnce(&mut Tree) -> mux::Result<T>,
    ) -> HostResult<T> {
        Ok(self.require_mux(Arrange)?.update_tree(apply_change)?)
    }
}

fn to_invalid_error(error: PreferencesError) -> HostError {
    HostError::new(ErrorKind::Invalid, error)
}

impl Host for InstanceState {
    fn reload(&mut self) -> HostResult<()> {
        self.require_preferences(Arrange)?.reload().map_err(to_invalid_error)
    }

    fn themes(&mut self) -> HostResult<Vec<String>> {
        Ok(self.require_preferences(Arrange)?.list_themes())
    }

    fn set_theme(&mut self, name: String) -> HostResult<()> {
        self.require_preferences(Arrange)?.set_theme(&name).map_err(to_invalid_error)
    }

    fn stop_if_empty(&mut self) -> HostResult<bool> {
        let is_empty = self.require_mux(Arrange)?.lock_tree().panes().next().is_none();
        if is_empty {
            self.require_stop_signal()?.notify_one();
        }
        Ok(is_empty)
    }

    fn close(&mut self, pane: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.close_pane(PaneId(pane)))
    }

    fn focus(&mut self, caller: Resource<Caller>, pane: u32) -> HostResult<()> {
        let location =
            self.require_mux(Arrange)?.callers.locate_caller(&self.table.get(&caller)?.mux_caller);
        self.modify_layout(|tree| location.focus_pane(tree, PaneId(pane)))
    }

    fn select_pane(&mut self, pane: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.select_pane(PaneId(pane)))
    }

    fn select_tab(&mut self, pane: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.select_tab(PaneId(pane)))
    }

    fn lay_out(&mut self, pane: u32, layout_nodes: Vec<Part>) -> HostResult<()> {
        let layout_nodes =
            Vec::from_iter(layout_nodes.into_iter().map(|layout_node| match layout_node {
                Part::Pane(id) => mux::LayoutNode::Pane(PaneId(id)),
                Part::Split((axis, ratio)) => mux::LayoutNode::Split(axis.into(), ratio),
            }));
        self.modify_layout(|tree| tree.set_layout(PaneId(pane), &layout_nodes))
    }

    fn set_linger(&mut self, pane: u32, keep_open: Linger) -> HostResult<()> {
        self.require_mux(Arrange)?.get_pane(PaneId(pane))?.set_keep_open(keep_open.into());
        Ok(())
    }

    fn get_linger(&mut self, pane: u32) -> HostResult<Linger> {
        Ok(match self.require_mux(Arrange)?.get_pane(PaneId(pane))?.keep_open() {
            mux::KeepOpen::Never => Linger::Never,
            mux::KeepOpen::OnFailure => Linger::OnFailure,
            mux::KeepOpen::Always => Linger::Always,
        })
    }

    fn move_pane(&mut self, pane: u32, destination: Destination) -> HostResult<()> {
        let destination = match destination {
            Destination::Tab(session) => mux::MoveDestination::Tab(SessionId(session)),
            Destination::Split(Split { target, axis, ratio }) => {
                mux::MoveDestination::Split(PaneId(target), axis.into(), ratio)
            }
        };
        self.modify_layout(|tree| tree.move_pane(PaneId(pane), destination))
    }

    fn swap(&mut self, pane: u32, other_pane: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.swap_panes(PaneId(pane), PaneId(other_pane)))
    }

    fn resize(&mut self, pane: u32, cols: Option<u16>, rows: Option<u16>) -> HostResult<()> {
        self.modify_layout(|tree| tree.resize_pane(PaneId(pane), cols, rows))
    }

    fn zoom(&mut self, pane: u32, is_zoomed: bool) -> HostResult<()> {
        self.modify_layout(|tree| tree.set_zoomed(PaneId(pane), is_zoomed))
    }

    fn rotate(&mut self, pane: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.rotate_panes(PaneId(pane)))
    }

    fn move_tab(&mut self, pane: u32, index: u32) -> HostResult<()> {
        self.modify_layout(|tree| tree.move_tab(PaneId(pane), index as usize))
    }

    fn scroll(&mut self, pane: u32, page_count: i32) -> HostResult<u32> {
        Ok(self.modify_layout(|tree| tree.scroll_pane(PaneId(pane), page_count))? as u32)
    }

    fn rename_pane(
        &mut self,
        caller: Resource<Caller>,
        pane: u32,
        name: Option<String>,
    ) -> HostResult<()> {
        Ok(self.require_mux(Arrange)?.callers.rename_pane(
            &self.table.get(&caller)?.mux_caller,
            PaneId(pane),
            name,
        )?)
    }

    fn rename_tab(&mut self, pane: u32, name: Option<String>) -> HostResult<()> {
        self.modify_layout(|tree| tree.rename_tab(PaneId(pane), name))
    }

    fn rename_session(&mut self, session: u32, name: String) -> HostResult<()> {
        self.modify_layout(|tree| tree.rename_session(SessionId(session), name))
    }

    fn set_meta(&mut self, pane: u32, key: String, value: Option<String>) -> HostResult<()> {
        self.modify_layout(|tree| {
            tree.get_pane(PaneId(pane))?.lock_metadata().set_entry(key, value)
        })
    }
}
