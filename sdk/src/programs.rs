//! Running the programs that the manifest grants, without a pane.
//!
//! ```no_run
//! # async fn example(call: &witty_sdk::Call) -> witty_sdk::Result<()> {
//! let output = witty_sdk::programs::run(&call.caller, "git", &["status"], None, b"").await?;
//! let is_repository = output.exit.code == 0;
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::programs as host;
pub use crate::bindings::witty::plugin::programs::Finished as ProgramOutput;
use crate::{Caller, Result, task};

/// Runs `program` in `directory`, which defaults to the working directory of `caller`. Dropping the
/// future kills the process.
pub async fn run(
    caller: &Caller,
    program: &str,
    arguments: &[&str],
    directory: Option<&str>,
    stdin: &[u8],
) -> Result<ProgramOutput> {
    let arguments: Vec<_> = arguments.iter().map(|&argument| argument.to_owned()).collect();
    let process = host::run(caller, program, &arguments, directory, stdin)?;
    task::poll_host(|token| process.poll(token)).await
}
