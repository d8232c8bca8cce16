//! Reading the environment variables that the manifest lists.
//!
//! ```no_run
//! # fn example(call: &witty_sdk::Call) -> witty_sdk::Result<()> {
//! let editor: Option<String> = witty_sdk::variables::get(&call.caller, "EDITOR")?;
//! # Ok(()) }
//! ```

pub use crate::bindings::witty::plugin::variables::{get, get_from_process};
