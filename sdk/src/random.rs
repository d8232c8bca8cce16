//! Cryptographically secure random bytes. No capability is needed.
//!
//! ```no_run
//! let secret: Vec<u8> = witty_sdk::random::bytes(16);
//! ```

pub use crate::bindings::witty::plugin::random::bytes;
