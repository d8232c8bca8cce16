//! The `agent start` command.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::protocol::Setup;
use witty_agent::{AgentRecord, State};
use witty_sdk::layout::{self, Scope};
use witty_sdk::spawn::{KeepOpen, Launch, Placement, Program};
use witty_sdk::{
    Call, Caller, PaneId, Result, SessionId, arrange, clock, command, params, screen, task,
};

use super::readiness::{Readiness, StartResult, wait_until_ready};
use super::send::{SendOptions, normalize_prompt, send_prompt};
use crate::adapter_rpc::run_setup_action;
use crate::detection::turn::expect_initial_turn;
use crate::outcome::WaitOutcome;
use crate::reply::{NO_INITIAL_TURN_MESSAGE, is_initial_turn_missing};
use crate::time::Deadline;
use crate::tracker::{self, ChangeReceiver, with_tracker};
use crate::user_shell;
use crate::worktree::{self, WORKTREE_KEY, Worktree};

/// The minimum interval between two checks of a pane that keeps printing.
const TURN_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[params]
pub struct TabOptions {
    /// A name for the tab and the pane, which -p accepts
    name: Option<String>,
    #[param(group)]
    scope: Scope,
    /// The working directory
    #[param(value_name = "DIR", os_string)]
    cwd: Option<String>,
    /// Run the agent in a git worktree of this branch, which is created if necessary
    #[param(value_name = "BRANCH")]
    worktree: Option<String>,
    /// Focus the new pane
    focus: bool,
}

/// Start an agent in a new tab, print its pane's id, and wait until it is ready.
///
/// With a prompt, in --prompt or in the agent's arguments, waits until that turn has started.
/// Exits with 2 if the agent first shows a dialog, such as whether to trust the directory.
#[command("agent start", effect = destroys, waits)]
pub async fn start(
    call: &Call,
    /// The kind of agent, or any program that reports its state
    #[param(positional)]
    kind: String,
    /// The first prompt, or `-` for standard input
    #[param(stdin, value_name = "TEXT")]
    prompt: Option<String>,
    #[param(group)] tab_options: TabOptions,
    /// Stop waiting after this many seconds, and exit with 3
    #[param(default = 60, value_name = "SECONDS")]
    timeout: f64,
    /// Arguments for the agent
    #[param(trailing, os_string)]
    args: Vec<String>,
) -> Result<StartResult> {
    let caller = tab_options.scope.get_caller(call)?;
    let timeout = clock::timeout_from_secs(timeout)?;
    let prompt = prompt.as_deref().map(normalize_prompt).transpose()?;
    // `Setup::Prepare` loads any newly saved rule file, and installs the kind's hooks.
    run_setup_action(Setup::Prepare, std::slice::from_ref(&kind)).await?;
    let mut argv = with_tracker(|tracker| tracker.kinds.get_command(&kind))?;
    let rules = with_tracker(|tracker| tracker.kinds.get_rules(&kind)).unwrap_or_default();
    let has_prompt_argument = rules.has_prompt_argument(&args);
    argv.extend(args);
    let shell_argv = user_shell::wrap_command(&caller, &argv, &rules.keep).await;
    // A startup file may attach to a tmux session that has other agents, and never run `argv`.
    let may_attach_to_tmux = shell_argv.is_some() && argv[0] != "tmux";
    let launch = tab_options.build_launch(&caller, shell_argv.unwrap_or(argv))?;
    let worktree = tab_options.open_worktree(&caller).await?;

    let changes = tracker::subscribe();
    let (pane, session) = spawn_tab(&caller, launch, worktree.as_ref()).await?;
    if has_prompt_argument {
        expect_initial_turn(pane);
    }
    if let Some(tab_name) = tab_options.name.as_ref().or(tab_options.worktree.as_ref()) {
        // Renaming fails if the agent has already exited, which `wait_for_startup` reports.
        _ = arrange::rename_tab(pane, Some(tab_name));
    }

    let deadline = Deadline::new(timeout);
    let mut readiness = wait_for_startup(pane, changes, timeout).await?;
    if let Some(prompt) = prompt {
        let is_in_tmux = with_tracker(|tracker| {
            tracker.refresh_agent(pane).is_some_and(|agent| agent.is_in_tmux)
        });
        if may_attach_to_tmux && is_in_tmux {
            let message = "the shell attached to tmux, so the pane may show a different agent";
            readiness = Readiness::new(WaitOutcome::NoTurn, message);
        }
        if readiness.outcome == WaitOutcome::Done {
            readiness = send_initial_prompt(call, pane, &prompt, deadline.get_remaining()).await;
        } else {
            readiness.message =
                format!("{} (the prompt was not sent)", readiness.message).trim().into();
        }
    }
    let worktree_path = worktree.as_ref().map(|worktree| &*worktree.path);
    let result = StartResult::new(pane, session, readiness, worktree_path);
    Ok(result.with_reused_branch(worktree.and_then(|worktree| worktree.reused_branch)))
}

impl TabOptions {
    fn build_launch(&self, caller: &Caller, argv: Vec<String>) -> Result<Launch> {
        let launch = Launch::new(caller, &Program::Argv(argv))?;
        launch.set_keep_open(KeepOpen::OnFailure);
        launch.set_focus(self.focus)?;
        if let Some(name) = &self.name {
            launch.set_name(name, false);
        }
        if let Some(directory) = &self.cwd {
            launch.set_directory(directory);
        }
        Ok(launch)
    }

    /// Opens the worktree for `--worktree`, in the repository of `--cwd`, the session or the
    /// caller.
    async fn open_worktree(&self, caller: &Caller) -> Result<Option<Worktree>> {
        let Some(branch) = &self.worktree else { return Ok(None) };
        let session =
            layout::sessions()?.into_iter().find(|session| Some(session.id) == caller.session());
        let session_directory = session.map(|session| session.directory);
        let directory = self.cwd.as_deref().or(session_directory.as_deref()).unwrap_or(".");
        worktree::open_worktree(caller, &caller.resolve(directory), branch).await.map(Some)
    }
}

/// Spawns `launch` in a new tab, and returns its pane and session. If that fails, a newly created
/// `worktree` is removed.
async fn spawn_tab(
    caller: &Caller,
    launch: Launch,
    worktree: Option<&Worktree>,
) -> Result<(PaneId, SessionId)> {
    if let Some(worktree) = worktree {
        launch.set_directory(&worktree.directory);
        launch.set_meta(WORKTREE_KEY, &worktree.path);
    }
    let spawn_result = launch.spawn_at(&Placement::Tab).await;
    if let Some(worktree) = worktree {
        match &spawn_result {
            Ok(spawned_pane) => worktree::record_assignment(spawned_pane.pane, &worktree.path)?,
            Err(_) if worktree.is_new => {
                _ = worktree::remove_worktree(caller, &worktree.path, false).await
            }
            Err(_) => {}
        }
    }
    spawn_result.map(|spawned_pane| (spawned_pane.pane, spawned_pane.session))
}

/// Waits until the agent in `pane` is ready, has started on a prompt argument, or has exited.
async fn wait_for_startup(
    pane: PaneId,
    mut changes: ChangeReceiver,
    timeout: Duration,
) -> Result<Readiness> {
    let state_change = changes.wait_for_state(pane, |state| state != State::Working);
    let ready_future = task::race(state_change, wait_for_initial_turn(pane));
    let exit_future =
        async { Ok(format!("with code {}", screen::wait_for_exit(pane).await?.code)) };
    let readiness = wait_until_ready(pane, ready_future, exit_future, timeout).await?;
    if readiness.outcome == WaitOutcome::Done && is_initial_turn_missing(pane).await? {
        return Ok(Readiness::new(WaitOutcome::NoTurn, NO_INITIAL_TURN_MESSAGE));
    }
    Ok(readiness)
}

/// Waits until the agent in `pane` has started on a prompt argument. Never returns if it has none.
async fn wait_for_initial_turn(pane: PaneId) -> Result<Rc<AgentRecord>> {
    loop {
        let revision = screen::get_status(pane)?.revision;
        let record = with_tracker(|tracker| {
            let agent = tracker.refresh_agent(pane)?;
            (agent.is_in_turn && agent.turns.has_initial_prompt).then(|| agent.record.clone())
        });
        if let Some(record) = record {
            return Ok(record.into());
        }
        screen::wait_for_change(pane, revision).await?;
        clock::sleep(TURN_CHECK_INTERVAL).await;
    }
}

/// Sends `prompt`. A refusal or an error has the outcome `NoTurn`, so that the pane is still
/// printed.
async fn send_initial_prompt(
    call: &Call,
    pane: PaneId,
    prompt: &str,
    timeout: Duration,
) -> Readiness {
    match send_prompt(call, pane, prompt, &SendOptions::for_queued_prompt(timeout)).await {
        Ok(result) => Readiness::new(result.outcome.unwrap_or(WaitOutcome::NoTurn), result.message),
        Err(error) => Readiness::new(WaitOutcome::NoTurn, error.message),
    }
}
