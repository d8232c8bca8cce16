//! Determines the pane in which a caller runs, and resolves its pane references.

use std::path::PathBuf;
use std::sync::Arc;

use witty_sys::{Environment, Process};

use super::Caller;
use super::location::CallerLocation;
use crate::error::{Error, Result};
use crate::id::PaneId;
use crate::layout::shared_tree::SharedTree;
use crate::pane::metadata::ScopedName;
use crate::paths::ServerPaths;
use crate::settings::SharedSettings;

/// Resolves the pane references, pane names and leases that depend on a caller's location.
pub struct CallerResolver {
    pub(super) tree: Arc<SharedTree>,
    settings: Arc<SharedSettings>,
    paths: Arc<ServerPaths>,
}

impl CallerResolver {
    pub(crate) fn new(
        tree: Arc<SharedTree>,
        settings: Arc<SharedSettings>,
        paths: Arc<ServerPaths>,
    ) -> Self {
        Self { tree, settings, paths }
    }

    /// Returns the location of `caller`'s process. The result is cached in `caller`.
    pub fn locate_caller(&self, caller: &Caller) -> CallerLocation {
        *caller.context.location.get_or_init(|| self.compute_location(caller))
    }

    fn compute_location(&self, caller: &Caller) -> CallerLocation {
        let claimed_pane = self.get_claimed_pane(caller);
        let mut detached_pids = Vec::new();
        for pid in caller.pid().into_iter().flat_map(witty_sys::list_ancestors) {
            let Some(pane) = self.find_process_pane(pid) else {
                detached_pids.push(pid);
                continue;
            };
            if claimed_pane.is_some_and(|claimed_pane| claimed_pane != pane)
                || detached_pids.into_iter().any(|pid| self.is_shared_process(pid))
            {
                return CallerLocation::Ambiguous;
            }
            return CallerLocation::InPane(pane);
        }
        if claimed_pane.is_some() { CallerLocation::Ambiguous } else { CallerLocation::External }
    }

    /// Returns the pane whose root process is the session leader of `pid`.
    fn find_process_pane(&self, pid: u32) -> Option<PaneId> {
        let leader_pid = witty_sys::get_session_leader(pid)?;
        self.tree.lock().panes().find(|pane| pane.pid() == leader_pid).map(|pane| pane.id())
    }

    /// Returns `caller`'s process and its ancestors up to its pane's root process, nearest first.
    /// The list is empty for a caller that is not in a pane.
    pub fn list_caller_ancestors(&self, caller: &Caller) -> Vec<Process> {
        let CallerLocation::InPane(pane) = self.locate_caller(caller) else { return Vec::new() };
        let mut ancestors: Vec<_> =
            caller.context.pid.into_iter().flat_map(witty_sys::list_ancestors).collect();
        let root_pid = self.tree.get_pane(pane).map(|pane| pane.pid()).ok();
        if let Some(root_index) = ancestors.iter().position(|&pid| Some(pid) == root_pid) {
            ancestors.truncate(root_index + 1);
        }
        ancestors.into_iter().filter_map(witty_sys::read_process).collect()
    }

    /// Returns whether an argument of process `pid` is in the `shared_processes` setting.
    fn is_shared_process(&self, pid: u32) -> bool {
        let argv = witty_sys::read_process(pid).map_or_default(|process| process.argv);
        self.settings.read().shared_processes.iter().any(|argument| argv.contains(argument))
    }

    /// Returns the pane that `caller` last focused, else the pane that it runs in. For a caller
    /// outside a pane, returns the focused pane of its target session or of the focused session.
    pub fn get_current_pane(&self, caller: &Caller) -> Result<Option<PaneId>> {
        let location = self.locate_caller(caller);
        let tree = self.tree.lock();
        if let CallerLocation::InPane(own_pane) = location {
            let last_focused_pane = tree
                .get_pane(own_pane)
                .ok()
                .and_then(|own_pane| own_pane.lock_metadata().last_focused_pane);
            let is_in_target_session = |pane: &PaneId| {
                tree.get_pane_tab(*pane)
                    .is_ok_and(|tab| caller.session.is_none_or(|session| session == tab.session))
            };
            if let Some(pane) =
                last_focused_pane.into_iter().chain([own_pane]).find(is_in_target_session)
            {
                return Ok(Some(pane));
            }
        }
        let session = match caller.session {
            Some(session) => Some(tree.get_session(session)?),
            None => tree.get_focused_session(),
        };
        Ok(session.map(|session| tree[session.active_tab].focused_pane))
    }

    /// Resolves `reference`: a pane id, a name, `self`, or `None` for the current pane. Fails if
    /// the result depends on an ambiguous caller location.
    pub fn find_pane(&self, caller: &Caller, reference: Option<&str>) -> Result<PaneId> {
        match reference {
            None if self.locate_caller(caller) == CallerLocation::Ambiguous => {
                Err(Error::AmbiguousCaller)
            }
            None => self.get_current_pane(caller)?.ok_or(Error::NoPanes),
            Some("self") => match self.locate_caller(caller) {
                CallerLocation::InPane(pane) => Ok(pane),
                CallerLocation::External => Err(Error::NotInPane),
                CallerLocation::Ambiguous => Err(Error::AmbiguousCaller),
            },
            Some(reference) => match reference.parse() {
                Ok(id) => self.tree.lock().get_pane(PaneId(id)).map(|pane| pane.id()),
                Err(_) => {
                    let name =
                        ScopedName { scope: self.get_caller_scope(caller), name: reference.into() };
                    self.tree
                        .lock()
                        .find_pane_by_name(&name)
                        .map(|pane| pane.id())
                        .ok_or(Error::NameNotFound(name.name))
                }
            },
        }
    }

    /// Returns the initial environment and the working directory of `pid`, if it runs in a pane.
    pub fn read_process_context(&self, pid: u32) -> Option<(Environment, Option<PathBuf>)> {
        let caller = Caller::new(Some(pid), PathBuf::new(), Vec::new());
        if !matches!(self.locate_caller(&caller), CallerLocation::InPane(_)) {
            return None;
        }
        Some((witty_sys::read_environment(pid)?, witty_sys::read_working_directory(pid)))
    }

    /// Returns whether `caller`'s environment names a pane that is not in the tree.
    pub(crate) fn has_unknown_pane(&self, caller: &Caller) -> bool {
        self.get_claimed_pane(caller).is_some_and(|pane| self.tree.get_pane(pane).is_err())
    }

    /// Returns the `WITTY_PANE` of `caller`, if its `WITTY_SOCKET` is this server's.
    fn get_claimed_pane(&self, caller: &Caller) -> Option<PaneId> {
        caller.get_variable("WITTY_SOCKET").filter(|socket| *socket == self.paths.socket)?;
        caller.get_variable("WITTY_PANE")?.to_str()?.parse().ok().map(PaneId)
    }
}
