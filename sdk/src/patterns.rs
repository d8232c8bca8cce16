//! Regular expressions, which the host evaluates to keep plugins small. No capability is needed.
//!
//! ```no_run
//! # fn example() -> witty_sdk::Result<()> {
//! use witty_sdk::patterns::Regex;
//!
//! let groups = Regex::new(r"port (\d+)")?.find("listening on port 8080")?.unwrap();
//! assert_eq!(groups[1].as_deref(), Some("8080"));
//! # Ok(()) }
//! ```

pub use crate::bindings::witty::plugin::patterns::Regex;
