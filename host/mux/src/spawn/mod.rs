//! Creation of panes: name reuse, the program's environment, its start, and its placement.

mod environment;
pub mod id_allocator;
mod login;
pub mod placement;
pub mod ssh_agent;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::RwLock;
use witty_sys::Pty;
use witty_term::Terminal;

use self::id_allocator::IdAllocator;
use self::placement::Placement;
use self::ssh_agent::SshAgents;
use crate::caller::Caller;
use crate::caller::resolver::CallerResolver;
use crate::directory::find_enterable_ancestor;
use crate::environment::shell::{ShellRule, replace_missing_shell};
use crate::error::{Error, Result};
use crate::events::PaneEvent;
use crate::id::{PaneId, SessionId};
use crate::layout::shared_tree::SharedTree;
use crate::layout::tree::Tree;
use crate::pane::capture::Capture;
use crate::pane::input::connection::PtyConnection;
use crate::pane::io_task::{IoContext, IoFuture, run_io_task};
use crate::pane::metadata::PaneMetadata;
use crate::pane::spawn_options::{KeepOpen, Program, SpawnOptions, StartHook};
use crate::pane::{Pane, RespawnState};
use crate::paths::ServerPaths;
use crate::problems::Problems;
use crate::settings::SharedSettings;

/// A pane that was spawned or reused. Its program may have exited already.
pub struct SpawnResult {
    /// The id of the spawned or reused pane.
    pub pane: PaneId,
    /// The session that contains the pane.
    pub session: SessionId,
    /// True if the pane was already running, so no program was started.
    pub is_reused: bool,
}

/// Starts programs on behalf of callers, in panes or without a terminal.
pub struct Spawner {
    pub(crate) tree: Arc<SharedTree>,
    pub(crate) callers: Arc<CallerResolver>,
    pub(crate) settings: Arc<SharedSettings>,
    pub(crate) paths: Arc<ServerPaths>,
    pub(crate) problems: Arc<Problems>,
    pub(crate) ssh_agents: Arc<SshAgents>,
    pub(crate) io_context: Arc<IoContext>,
    /// The runtime of the PTY thread.
    pub(crate) reactor: Handle,
    pub(crate) id_allocator: Mutex<IdAllocator>,
    /// Read-locked by each spawn in progress, so that a write lock waits for all of them.
    pub(crate) spawn_lock: RwLock<()>,
    /// Held while a named pane is spawned.
    pub(crate) naming_lock: Mutex<()>,
    pub(crate) is_stopping: AtomicBool,
}

impl Spawner {
    /// Starts a program in a pane at `placement`. A failure leaves the layout unchanged. The spawn
    /// proceeds even if the returned future is dropped.
    pub fn spawn_pane(
        self: &Arc<Self>,
        caller: Caller,
        options: SpawnOptions,
        placement: Placement,
    ) -> impl Future<Output = Result<SpawnResult>> + use<> {
        let spawner = self.clone();
        let task = self.reactor.spawn_blocking(move || {
            let result = spawner.find_or_spawn(&caller, options, placement);
            if let Err(error) = &result {
                tracing::debug!("cannot create a pane: {error}");
            }
            result
        });
        async { task.await.unwrap_or_else(|panic| Err(Error::Pty(io::Error::other(panic)))) }
    }

    /// Waits until the pane in `caller`'s `WITTY_PANE` is in the tree. A pane's program can connect
    /// before its spawn has completed.
    pub async fn wait_for_caller_pane(&self, caller: &Caller) {
        if self.callers.has_unknown_pane(caller) {
            drop(self.spawn_lock.write().await);
        }
    }

    /// Rejects new spawns, waits for those in progress, and releases the reserved ids.
    pub(crate) async fn stop_spawning(&self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        drop(self.spawn_lock.write().await);
        self.id_allocator.lock().release_reserved_ids();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }

    fn find_or_spawn(
        &self,
        caller: &Caller,
        options: SpawnOptions,
        mut placement: Placement,
    ) -> Result<SpawnResult> {
        let spawn_guard = self.spawn_lock.blocking_read();
        if self.is_stopping() {
            return Err(Error::Stopping);
        }
        let metadata = self.build_metadata(caller, &options)?;
        // Serialize spawns with a name, so that concurrent callers do not create duplicate panes.
        let naming_guard = metadata.name.as_ref().map(|_| self.naming_lock.lock());

        let named_pane = metadata
            .name
            .as_ref()
            .and_then(|name| self.tree.lock().find_open_pane_by_name(name).cloned());
        if let Some(pane) = &named_pane
            && let Some(name) = &metadata.name
        {
            if !options.should_reuse {
                return Err(Error::NameInUse(name.name.clone(), pane.id()));
            }
            if pane.get_exit_status().is_none() {
                return self.reuse_pane(caller, pane.id(), options.should_focus);
            }
        }
        if caller.is_login_pending() {
            // A slow login profile must delay neither shutdown nor other spawns.
            drop((naming_guard, spawn_guard));
            self.load_login(caller);
            return self.find_or_spawn(caller, options, placement);
        }
        if let Some(pane) = named_pane {
            placement = Placement::Replace(pane.id());
        }
        self.start_program(caller, options, placement, metadata)
    }

    fn build_metadata(&self, caller: &Caller, options: &SpawnOptions) -> Result<PaneMetadata> {
        let mut metadata = PaneMetadata::default();
        if let Some(name) = &options.name {
            metadata.name = Some(self.callers.build_scoped_name(caller, name.clone())?);
        }
        if options.is_owned {
            metadata.owner = self.callers.get_caller_identity(caller).ok();
        }
        for (key, value) in &options.metadata {
            metadata.set_entry(key.clone(), Some(value.clone()))?;
        }
        Ok(metadata)
    }

    fn reuse_pane(&self, caller: &Caller, pane: PaneId, should_focus: bool) -> Result<SpawnResult> {
        let location = self.callers.locate_caller(caller);
        self.tree.update(|tree| {
            if should_focus {
                location.focus_pane(tree, pane)?;
            }
            Ok(SpawnResult { pane, session: tree.get_pane_tab(pane)?.session, is_reused: true })
        })
    }

    fn start_program(
        &self,
        caller: &Caller,
        mut options: SpawnOptions,
        placement: Placement,
        metadata: PaneMetadata,
    ) -> Result<SpawnResult> {
        let size = placement.compute_initial_size(&self.tree.lock(), options.size)?;
        let replaced_pane = match placement {
            Placement::Replace(id) => Some(self.tree.get_pane(id)?),
            _ => None,
        };
        if let Some(pane) = &replaced_pane {
            inherit_options(&mut options, pane);
        }
        options.is_transient |= matches!(placement, Placement::Popup(_));
        let directory = self.resolve_start_directory(caller, options.directory.as_deref())?;
        let current_pane = self.callers.get_current_pane(caller)?;
        let location = self.callers.locate_caller(caller);

        let id = match &replaced_pane {
            Some(pane) => pane.id(),
            None => self.id_allocator.lock().allocate_pane_id()?,
        };
        if let Some(StartHook(callback)) = options.start_hook.take() {
            callback(id, &options.program)?;
        }
        let terminal = Terminal::new(size, self.settings.get_terminal_settings(None));
        let focusing_location = options.should_focus.then_some(location);
        let respawn_state = match replaced_pane {
            Some(pane) => pane.get_respawn_state(),
            None => metadata.into(),
        };
        let (pane, io_task) =
            self.start_pane(id, caller, options, directory.clone(), terminal, respawn_state)?;

        let result = self.insert_pane(|tree, new_session| {
            let session = caller
                .session()
                .or_else(|| Some(tree.get_pane_tab(current_pane?).ok()?.session))
                .or_else(|| Some(tree.get_focused_session()?.id));
            if !placement.try_insert_pane(tree, pane.clone(), session)? {
                let Some(new_session) = new_session else { return Ok(None) };
                let name = placement.get_session_name(&directory);
                tree.add_session(new_session, name, directory.clone(), pane.clone());
            }
            tree.events.emit_pane_event(id, PaneEvent::Opened);
            let session = tree.get_pane_tab(id)?.session;
            pane.apply_settings(self.settings.get_terminal_settings(tree[session].history_rows));
            if let Some(location) = focusing_location {
                location.focus_pane(tree, id)?;
            }
            Ok(Some(SpawnResult { pane: id, session, is_reused: false }))
        });
        if result.is_err() {
            pane.hang_up();
        }
        self.reactor.spawn(io_task);
        result
    }

    /// Calls `try_insert` with the tree locked. If that returns `None` to request a new session,
    /// calls it again with a session id, whose allocation may write to disk and so must not happen
    /// under the tree's lock.
    fn insert_pane(
        &self,
        try_insert: impl Fn(&mut Tree, Option<SessionId>) -> Result<Option<SpawnResult>>,
    ) -> Result<SpawnResult> {
        // Held across both attempts, so that sessions are created in id order and no id is skipped.
        let mut id_allocator = self.id_allocator.lock();
        let mut new_session = None;
        loop {
            if let Some(result) = self.tree.update(|tree| try_insert(tree, new_session))? {
                return Ok(result);
            }
            new_session = Some(id_allocator.allocate_session_id()?);
        }
    }

    /// Starts a program. Returns its pane, and the I/O task to spawn once the pane is in a tab.
    pub(crate) fn start_pane(
        &self,
        id: PaneId,
        caller: &Caller,
        mut options: SpawnOptions,
        directory: PathBuf,
        mut terminal: Terminal,
        respawn_state: RespawnState,
    ) -> Result<(Arc<Pane>, IoFuture)> {
        let mut environment =
            self.build_pane_environment(id, caller, &directory, &options.variables)?;
        // A missing shell is an error if `options` sets `SHELL` explicitly.
        if !options.variables.contains_key("SHELL")
            && let Some(notice) = replace_missing_shell(&mut environment)
            && !matches!(options.program, Program::Argv(_))
        {
            terminal.feed(notice.as_bytes());
        }
        let mut argv = options.program.build_argv(&environment);
        if let Program::Shell | Program::Previous = options.program {
            let shell = Path::new(&argv[0]);
            let is_for_shell = |rule: &&ShellRule| shell.ends_with(&rule.name);
            let rule = self.settings.read().shell_rules.iter().find(is_for_shell).cloned();
            if let Some(rule) = rule {
                rule.apply_to_command(&mut argv, &mut environment);
            }
        }
        let _runtime_guard = self.reactor.enter();
        let pty = Pty::open(terminal.size().cols, terminal.size().rows).map_err(Error::Pty)?;
        let (capture, output_fds) = options
            .capture
            .take()
            .map(Capture::open_pipes)
            .transpose()
            .map_err(Error::Pty)?
            .unzip();
        let helper =
            witty_sys::build_helper_command(&self.paths.helper, &environment, caller.attributes());
        let child = pty.spawn_program(helper, &argv, &directory, output_fds).map_err(|source| {
            Error::SpawnFailed {
                program: argv.first().map_or_default(|name| name.display().to_string()),
                source,
            }
        })?;
        tracing::debug!(pane = id.0, pid = child.pid(), "started a program");
        let connection = Arc::new(PtyConnection::new(pty, id, capture));
        let spawn_options = SpawnOptions { directory: Some(directory), ..options };
        let pane = Pane::new(
            id,
            terminal,
            Some(connection.clone()),
            child.pid(),
            spawn_options,
            respawn_state,
        );
        let io_task = run_io_task(self.io_context.clone(), pane.clone(), connection, child);
        Ok((pane, Box::pin(io_task)))
    }
}

/// Sets the fields of `options` that a respawn inherits from `replaced_pane`.
fn inherit_options(options: &mut SpawnOptions, replaced_pane: &Pane) {
    let previous_options = &replaced_pane.spawn_options;
    options.is_transient |= previous_options.is_transient;
    if !matches!(options.program, Program::Previous) {
        return;
    }
    options.program = previous_options.program.clone();
    let overrides = std::mem::replace(&mut options.variables, previous_options.variables.clone());
    options.variables.extend(overrides);
    if options.directory.is_none() {
        options.directory = previous_options.directory.as_deref().map(find_enterable_ancestor);
    }
    if options.keep_open != KeepOpen::Always {
        options.keep_open = replaced_pane.keep_open();
    }
}
