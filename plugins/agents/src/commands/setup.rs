//! The `agent install`, `agent uninstall` and `agent doctor` commands.

use serde::Serialize;
use witty_agent::protocol::{Diagnostic, Setup};
use witty_sdk::schema::{HasSchema, Schema};
use witty_sdk::text::escape_text;
use witty_sdk::{Call, Error, Report, Result, command, params};

use crate::adapter_rpc::run_setup_action;
use crate::tracker::with_tracker;

#[params]
pub struct KindSelection {
    /// The kinds of agent; by default, all
    #[param(positional, value_name = "KIND")]
    kinds: Vec<String>,
}

#[derive(Serialize)]
pub struct DiagnosticList(Vec<Diagnostic>);

impl HasSchema for DiagnosticList {
    const SCHEMA: Schema = Vec::<Diagnostic>::SCHEMA;
}

impl Report for DiagnosticList {
    fn text(self) -> String {
        let format_line = |diagnostic: &Diagnostic| {
            let status = match (diagnostic.ok, diagnostic.unverified) {
                (true, _) => "ok",
                (false, true) => "unverified",
                (false, false) => "problem",
            };
            format!("{status:10} {:9} {}\n", diagnostic.agent, diagnostic.text)
        };
        escape_text(&String::from_iter(self.0.iter().map(format_line)), false)
    }

    fn format_note(&self) -> String {
        let first_problem = self.0.iter().find(|diagnostic| diagnostic.is_problem());
        first_problem.map_or_default(|diagnostic| format!("error: {}\n", diagnostic.text))
    }

    fn get_exit_code(&self) -> u8 {
        self.0.iter().any(Diagnostic::is_problem).into()
    }
}

impl KindSelection {
    async fn run_action(self, action: Setup) -> Result<DiagnosticList> {
        let diagnostics = run_setup_action(action, &self.kinds).await?;
        with_tracker(|tracker| {
            let known_kinds = tracker.kinds.list_kinds();
            let is_known = |kind: &&String| {
                known_kinds.contains(&kind[..])
                    || diagnostics.iter().any(|diagnostic| diagnostic.agent == **kind)
            };
            match self.kinds.iter().find(|kind| !is_known(kind)) {
                Some(kind) => Err(Error::invalid(format!(
                    "unknown agent kind {kind:?}: expected one of: {}",
                    Vec::from_iter(known_kinds).join(", ")
                ))),
                None => Ok(DiagnosticList(diagnostics)),
            }
        })
    }
}

/// Add witty's hooks to the settings of each configured agent.
///
/// Current versions do not need this: see `witty agent doctor`. Other settings and hooks are kept.
#[command("agent install", waits, human)]
pub async fn install(_: &Call, #[param(group)] selection: KindSelection) -> Result<DiagnosticList> {
    selection.run_action(Setup::Install).await
}

/// Remove witty's hooks from the agents' settings, and do not add them again automatically.
#[command("agent uninstall", waits, human)]
pub async fn uninstall(
    _: &Call,
    #[param(group)] selection: KindSelection,
) -> Result<DiagnosticList> {
    selection.run_action(Setup::Uninstall).await
}

/// Report how each kind of agent is tracked, and any problems with its setup.
#[command("agent doctor", effect = reads, waits, human)]
pub async fn run_doctor(
    _: &Call,
    #[param(group)] selection: KindSelection,
) -> Result<DiagnosticList> {
    selection.run_action(Setup::Check).await
}
