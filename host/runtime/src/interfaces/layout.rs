//! The `layout` interface: queries sessions, tabs, panes and their processes.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use futures_util::FutureExt;
use wasmtime::component::Resource;
use witty_mux::{self as mux, PaneId, TabId, Tree};
use witty_package::Capability::{Layout, Spawn};
use witty_sys::{encode_os_string, paths};

use super::wit::layout::{
    Change, Details, Direction, Event, Host, HostEvents, HostProcessHandle, Pane, Process, Server,
    Session, Tab,
};
use super::wit::types::Exit;
use crate::client::Caller;
use crate::instance::{HostResult, InstanceState, PendingUnit, SubscriptionHandle};
use crate::memory::MemoryReservation;

/// The memory reserved per file descriptor, which limits the descriptors that one plugin can hold.
const DESCRIPTOR_COST_BYTES: usize = 128 << 10;

pub struct ProcessHandle {
    process: Arc<witty_sys::ProcessHandle>,
    reservation: Arc<MemoryReservation>,
}

pub type PaneEventSubscription = SubscriptionHandle<(PaneId, mux::PaneEvent)>;

impl Host for InstanceState {
    fn this_server(&mut self) -> HostResult<Server> {
        let server_paths = &self.require_mux(Layout)?.paths;
        let default_path = paths::get_default_socket_path()?;
        let [socket, default_socket, executable] =
            [&server_paths.socket, &default_path, &server_paths.helper].map(encode_os_string);
        Ok(Server { pid: std::process::id(), socket, default_socket, executable })
    }

    fn sessions(&mut self) -> HostResult<Vec<Session>> {
        let tree = self.require_mux(Layout)?.lock_tree();
        let sessions = tree.sessions().map(|session| Session {
            id: session.id.0,
            name: session.name.clone(),
            directory: encode_os_string(&session.directory),
            created: session.created_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
                as u64,
            viewers: tree.count_viewers(session.id) as u32,
            active: session.active_tab.0,
            tabs: session.tabs.iter().map(|&id| convert_tab(&tree, id)).collect(),
        });
        Ok(sessions.collect())
    }

    fn describe(&mut self, id: u32) -> HostResult<Details> {
        let tree = self.require_mux(Layout)?.lock_tree();
        let target = tree.get_pane(PaneId(id))?;
        let tab = tree.get_pane_tab(PaneId(id)).ok();
        let get_tab_number = |tab: &mux::Tab| {
            (1..)
                .zip(&tree[tab.session].tabs)
                .find(|(_, id)| **id == tab.id)
                .map(|(number, _)| number)
        };
        let mut metadata = target.lock_metadata().clone();
        Ok(Details {
            pane: convert_pane(target),
            place: tab.and_then(|tab| Some((tab.session.0, get_tab_number(tab)?))),
            tab: tab.map(|tab| (tab.focused_pane.0, tree.get_tab_title(tab))),
            origin: tab
                .and_then(|tab| tab.get_pane_rect(target.id()))
                .map(|rect| (rect.origin.col, rect.origin.row)),
            pid: target.pid(),
            holder: metadata.get_active_lease().map(|lease| lease.holder.clone()),
            name: metadata.name.map(|name| (name.scope, name.name)),
            owner: metadata.owner,
            meta: metadata.entries.into_iter().collect(),
        })
    }

    fn neighbor(&mut self, pane: u32, direction: Direction) -> HostResult<Option<u32>> {
        let direction = match direction {
            Direction::Left => mux::Direction::Left,
            Direction::Right => mux::Direction::Right,
            Direction::Up => mux::Direction::Up,
            Direction::Down => mux::Direction::Down,
        };
        Ok(self
            .require_mux(Layout)?
            .lock_tree()
            .get_pane_tab(PaneId(pane))?
            .find_adjacent_pane(PaneId(pane), direction)
            .map(|pane| pane.0))
    }

    fn identity(&mut self, caller: Resource<Caller>) -> HostResult<String> {
        Ok(self
            .require_mux(Layout)?
            .callers
            .get_caller_identity(&self.table.get(&caller)?.mux_caller)?)
    }

    fn scope(&mut self, caller: Resource<Caller>) -> HostResult<String> {
        Ok(self.require_mux(Layout)?.callers.get_caller_scope(&self.table.get(&caller)?.mux_caller))
    }

    fn watch(&mut self) -> HostResult<Resource<PaneEventSubscription>> {
        let subscription = self.require_mux(Layout)?.events.pane_events.subscribe(|_| true);
        Ok(self.push_subscription(subscription)?)
    }

    fn foreground(&mut self, pane: u32) -> HostResult<Option<Process>> {
        let pane = self.require_mux(Layout)?.get_pane(PaneId(pane))?;
        Ok(pane.read_foreground_process().map(Into::into))
    }

    fn job(&mut self, pane: u32) -> HostResult<Vec<Process>> {
        let pane = self.require_mux(Layout)?.get_pane(PaneId(pane))?;
        Ok(pane.list_foreground_processes().into_iter().map(Into::into).collect())
    }

    fn get_terminal_job(&mut self, pid: u32) -> HostResult<Vec<Process>> {
        self.require_capability(Layout)?;
        // `pid` may be outside every pane, which `layout` does not cover.
        self.require_capability(Spawn)?;
        Ok(witty_sys::list_terminal_job(pid).into_iter().map(Into::into).collect())
    }

    fn ancestry(&mut self, caller: Resource<Caller>) -> HostResult<Vec<Process>> {
        let ancestors = self
            .require_mux(Layout)?
            .callers
            .list_caller_ancestors(&self.table.get(&caller)?.mux_caller);
        Ok(ancestors.into_iter().map(Into::into).collect())
    }

    fn await_process(&mut self, pid: u32) -> HostResult<Resource<PendingUnit>> {
        self.require_capability(Layout)?;
        let exit_future = self
            .reserve_memory(DESCRIPTOR_COST_BYTES)?
            .hold_during(witty_sys::wait_for_process_exit(pid)?);
        Ok(self.push_future(exit_future.map(Ok))?)
    }

    fn is_watched(&mut self, pane: u32) -> HostResult<bool> {
        Ok(self.require_mux(Layout)?.lock_tree().is_pane_visible(PaneId(pane)))
    }

    fn current_pane(&mut self, caller: Resource<Caller>) -> HostResult<Option<u32>> {
        Ok(self
            .require_mux(Layout)?
            .callers
            .get_current_pane(&self.table.get(&caller)?.mux_caller)?
            .map(|pane| pane.0))
    }

    fn find_pane(
        &mut self,
        caller: Resource<Caller>,
        reference: Option<String>,
    ) -> HostResult<u32> {
        Ok(self
            .require_mux(Layout)?
            .callers
            .find_pane(&self.table.get(&caller)?.mux_caller, reference.as_deref())?
            .0)
    }
}

impl HostProcessHandle for InstanceState {
    fn open(&mut self, pid: u32) -> HostResult<Resource<ProcessHandle>> {
        self.require_capability(Layout)?;
        let reservation = Arc::new(self.reserve_memory(DESCRIPTOR_COST_BYTES)?);
        Ok(self.push_resource(ProcessHandle {
            process: witty_sys::ProcessHandle::open(pid)?.into(),
            reservation,
        })?)
    }

    fn await_exit(
        &mut self,
        handle: Resource<ProcessHandle>,
    ) -> wasmtime::Result<Resource<PendingUnit>> {
        let ProcessHandle { process, reservation } = self.table.get(&handle)?;
        let process = process.clone();
        let reservation = reservation.clone();
        self.push_future(async move {
            process.wait_for_exit().await;
            drop(reservation);
            Ok(())
        })
    }

    fn get_exit(&mut self, handle: Resource<ProcessHandle>) -> wasmtime::Result<Option<Exit>> {
        Ok(self.table.get(&handle)?.process.get_exit_status().map(Into::into))
    }

    fn drop(&mut self, handle: Resource<ProcessHandle>) -> wasmtime::Result<()> {
        self.delete_resource(handle)
    }
}

impl HostEvents for InstanceState {
    fn poll(
        &mut self,
        events: Resource<PaneEventSubscription>,
        token: u32,
    ) -> wasmtime::Result<Option<Event>> {
        self.poll_subscription(&events, token, |(pane, change), missed_count| {
            let change = match change {
                mux::PaneEvent::Opened => Change::Opened,
                mux::PaneEvent::Exited => Change::Exited,
                mux::PaneEvent::Closed => Change::Closed,
                mux::PaneEvent::Focused => Change::Focused,
                mux::PaneEvent::BecameVisible => Change::Seen,
                mux::PaneEvent::TitleChanged => Change::Titled,
                mux::PaneEvent::ForegroundChanged => Change::Foreground,
                mux::PaneEvent::Bell => Change::Bell,
            };
            Event { pane: pane.0, change, missed: missed_count }
        })
    }

    fn drop(&mut self, events: Resource<PaneEventSubscription>) -> wasmtime::Result<()> {
        self.delete_resource(events)
    }
}

impl From<witty_sys::Process> for Process {
    fn from(process: witty_sys::Process) -> Self {
        Self {
            is_shell: process.is_interactive_shell(),
            directory: process.read_directory().map(encode_os_string),
            pid: process.pid,
            name: process.name,
            argv: process.argv,
        }
    }
}

fn convert_tab(tree: &Tree, id: TabId) -> Tab {
    let tab = &tree[id];
    let panes = tab.get_pane_rects().iter().map(|&(id, _)| convert_pane(&tree[id])).collect();
    Tab {
        id: id.0,
        title: tree.get_tab_title(tab),
        size: tab.size.into(),
        zoomed: tab.is_zoomed,
        focus: tab.focused_pane.0,
        panes,
    }
}

fn convert_pane(pane: &mux::Pane) -> Pane {
    Pane {
        id: pane.id().0,
        title: pane.get_title(),
        size: pane.get_size().into(),
        exit: pane.get_exit_status().map(Into::into),
    }
}
