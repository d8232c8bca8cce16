//! Invoking other plugins' commands.
//!
//! ```no_run
//! # async fn example(call: &witty_sdk::Call) -> witty_sdk::Result<()> {
//! use witty_sdk::invoke;
//! use witty_sdk::json::{Value, json};
//!
//! let sessions: Vec<Value> = invoke::call(&call.caller, "session list", json!({})).await?;
//! # Ok(()) }
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::witty::plugin::invoke as host;
pub use crate::bindings::witty::plugin::invoke::{
    Command, Effect, FileUse, Kind, Parameter, Place as ParameterPosition, Progress, StreamItem,
    catalog as list_all, list, revision as get_revision,
};
use crate::output::ResultFormats;
use crate::{Caller, Result, task};

/// Starts the command `name` for `caller`, with a JSON object of `arguments`. Invocations can be
/// nested to a depth of 8.
pub fn run(
    caller: &Caller,
    name: &str,
    arguments: &str,
    formats: ResultFormats,
) -> Result<Invocation> {
    host::run(caller, name, arguments, formats).map(Invocation)
}

/// Runs a command to completion, and returns its structured result.
pub async fn call<T: DeserializeOwned>(
    caller: &Caller,
    name: &str,
    arguments: impl Serialize,
) -> Result<T> {
    let arguments = serde_json::to_string(&arguments)?;
    let invocation = run(caller, name, &arguments, ResultFormats::STRUCTURED)?;
    loop {
        if let Progress::Finished(reply) = invocation.next().await {
            return Ok(serde_json::from_str(reply?.value.as_deref().unwrap_or("null"))?);
        }
    }
}

/// Waits until the revision of the command list differs from `last_revision`.
pub async fn wait_for_revision_change(last_revision: u64) -> Result<()> {
    task::await_pending(host::revised(last_revision)?).await
}

impl Command {
    /// Returns whether models may call the command: a plugin provides it, and it is not `human`.
    pub fn is_for_models(&self) -> bool {
        self.plugin.is_some() && !self.human
    }
}

/// A running command, which is cancelled on drop.
#[derive(Debug)]
pub struct Invocation(host::Invocation);

impl Invocation {
    /// Waits for the command's next output or its final reply.
    pub async fn next(&self) -> Progress {
        task::poll_host(|token| self.0.poll(token)).await
    }

    /// Like [`Invocation::next`], but yields a large field of the structured result in chunks, and
    /// omits it from the reply. Do not mix the two methods on one invocation.
    pub async fn next_item(&self) -> StreamItem {
        task::poll_host(|token| self.0.poll_stream(token)).await
    }
}
