//! An adapter's diagnostics for `agent doctor`. None is `ok` until a conversation has been read.

use std::cell::Cell;

use witty_sdk::PaneId;

use super::Adapter;
use crate::protocol::Diagnostic;

thread_local! {
    /// The last pane whose conversation this instance of the adapter has read.
    static OBSERVED_PANE: Cell<Option<PaneId>> = const { Cell::new(None) };
}

pub fn record_observation(pane: PaneId) {
    OBSERVED_PANE.set(Some(pane));
}

/// Combines the `results` of [`Adapter::setup`] with the `pane_diagnostics` of running agents.
pub fn collect_diagnostics<A: Adapter>(
    results: Vec<Result<String, String>>,
    pane_diagnostics: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let observed_pane = OBSERVED_PANE.get();
    let mut diagnostics = Vec::from_iter(results.into_iter().map(|result| match result {
        Ok(text) if observed_pane.is_none() => Diagnostic::new_unverified(A::KIND, text),
        result => Diagnostic::new(A::KIND, result),
    }));
    if let Some(pane) = observed_pane {
        let message = format!("read the conversation in pane {pane}");
        diagnostics.push(Diagnostic::new(A::KIND, Ok(message)));
    }
    diagnostics.extend(pane_diagnostics);
    diagnostics
}
