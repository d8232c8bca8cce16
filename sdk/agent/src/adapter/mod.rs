//! The adapter framework, which receives hooks, reads transcripts and responds to `agents`.
//!
//! A plugin named `agent-KIND` implements [`Adapter`] for a type `T`, and declares
//! `plugin!(start: adapter::run::<T>)`.
//!
//! ```no_run
//! use witty_agent::adapter::{self, Adapter, Clues};
//! use witty_agent::protocol::{Setup, Told};
//! use witty_agent::{Ending, State};
//! use witty_sdk::{PaneId, Result};
//!
//! struct Bot;
//!
//! impl Adapter for Bot {
//!     const KIND: &str = "bot";
//!     const RULES: &str = ""; // Usually `include_str!("../rules.toml")`.
//!
//!     type Reader = ();
//!
//!     fn hook(payload: &[u8], _hints: &mut Clues) -> Result<Option<Told>> {
//!         Ok(match payload {
//!             b"start" => Some(Told::is(State::Working)),
//!             b"stop" => Some(Told::ended(Ending::Done)),
//!             _ => None,
//!         })
//!     }
//!
//!     async fn transcripts(_pane: PaneId, hints: &Clues) -> Vec<String> {
//!         Vec::from_iter(hints.transcript.clone())
//!     }
//!
//!     async fn setup(_action: Setup) -> Vec<Result<String, String>> {
//!         Vec::new()
//!     }
//! }
//!
//! witty_sdk::plugin!(start: adapter::run::<Bot>);
//! ```

mod conversation;
mod diagnostics;
mod hook;
mod hook_file;
mod processes;
mod registry;
mod requests;
pub mod setup;
mod summary;
mod transcript;

use serde::{Deserialize, Serialize};
use witty_sdk::{PaneId, Result, task, topics};

use self::registry::Conversations;
pub use self::requests::serve_requests;
pub use self::summary::{Ledger, Request, milliseconds};
use crate::protocol::{RULES_TOPIC_PREFIX, RuleFile, Setup, Told};

/// The behaviour that is specific to one kind of agent.
pub trait Adapter: 'static {
    /// The name of the agent's program.
    const KIND: &str;
    /// The detection rules, in the TOML format of a user's rule file.
    const RULES: &str;
    /// The maximum length of one agent's process chain, as when a launcher starts the real program.
    const PROCESSES: usize = 1;
    /// If true, [`Adapter::setup`] installs the hooks whenever the agent starts. For an agent that
    /// cannot load hooks through an environment variable.
    const INSTALLS_ITSELF: bool = false;
    /// If true, the hooks are removed while no pane needs them, unless `agent install` added them.
    /// For an agent that also displays its hooks outside witty.
    const REMOVES_UNUSED_HOOKS: bool = false;
    /// If true, the id that the agent announces with OSC 7577 becomes [`Clues::conversation`], and
    /// an agent that has announced one needs no hooks.
    const USES_ANNOUNCED_ID: bool = false;
    /// The adapter's keys under `[plugins.agent-KIND]`, apart from `install`. With `Some`, any
    /// other key is an error. With `None`, the adapter validates the table itself.
    const SETTING_KEYS: Option<&[&str]> = None;
    /// The cause that `agent doctor` reports when a running agent's conversation is unknown.
    const UNKNOWN_CONVERSATION_HINT: &str = "no hook has reported the conversation id. \
        Restart the agent if it started before witty's hooks were installed";

    /// The parser for one transcript.
    type Reader: Reader;

    /// Parses a `payload` that a hook of the pane's own agent sent to `witty agent-KIND`. Updates
    /// `hints`, and returns the reported state, if any.
    fn hook(payload: &[u8], hints: &mut Clues) -> Result<Option<Told>>;

    /// Parses a hook payload that holds the whole conversation, subagents included, for an agent
    /// with no transcript. The result replaces the previous one and is never written to disk, so
    /// the hook should send it after every turn.
    fn ledger(_payload: &[u8]) -> Result<Option<Ledger>> {
        Ok(None)
    }

    /// Returns the agent's original arguments if the hook payload has them, for an agent that
    /// overwrites its command line. A resume keeps the arguments that the rules allow.
    fn parse_arguments(_payload: &[u8]) -> Option<Vec<String>> {
        None
    }

    /// Returns the paths of the transcripts for `pane`: the main one, then those of subagents.
    /// Return only files that `hints` identify: never guess by time or by directory.
    fn transcripts(pane: PaneId, hints: &Clues) -> impl Future<Output = Vec<String>>;

    /// Returns the transcripts that process `pid` has open for writing, main transcript first. The
    /// result takes precedence over [`Adapter::transcripts`]. Returns an empty list if the current
    /// conversation has no transcript yet, and `None` if the open files identify no conversation.
    fn find_open_transcripts(_pid: u32) -> impl Future<Output = Option<Vec<String>>> {
        async { None }
    }

    /// Installs, uninstalls or checks the hooks. Returns a status or error message for each step.
    fn setup(action: Setup) -> impl Future<Output = Vec<Result<String, String>>>;
}

/// A line-by-line transcript parser.
pub trait Reader: Default + 'static {
    /// Applies `line` to `summary`. Returns `None` for an unrecognized line, which is skipped.
    fn read(&mut self, line: &[u8], summary: &mut Ledger) -> Option<()>;
}

/// The parser for an agent with no transcript.
impl Reader for () {
    fn read(&mut self, _: &[u8], _: &mut Ledger) -> Option<()> {
        None
    }
}

/// Conversation details that hooks have reported. They survive a reload of the adapter.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Clues {
    /// The agent's own id for the conversation.
    pub conversation: Option<String>,
    /// The path of the main transcript.
    pub transcript: Option<String>,
    /// The model in use.
    pub model: Option<String>,
    /// The size of the model's context window, in tokens.
    pub context_max: Option<u64>,
    /// The id of a finished turn, for an agent that reports the end before its transcript records
    /// it. Queries wait up to 2 seconds for [`Ledger::finished_turn`] to match.
    pub finished: Option<String>,
}

/// Runs the adapter `A`. Returns only on error.
pub async fn run<A: Adapter>() -> Result<()> {
    let rules = RuleFile { toml: A::RULES.into(), path: None, has_transcripts: true };
    let _rules = topics::retain(&format!("{RULES_TOPIC_PREFIX}{}", A::KIND), rules)?;
    let conversations = Conversations::<A>::restore().await?;
    setup::check_settings::<A>()?;
    task::spawn_required(hook::serve_hooks(conversations.clone()));
    task::spawn_required(conversations.clone().track_presence());
    task::spawn(conversations.clone().remove_leftover_hooks());
    serve_requests(&format!("agent-{}", A::KIND), move |request| {
        conversations.clone().handle_request(request)
    })
    .await
}
