//! The stored formats, and their conversion from and to the live types.
//!
//! Only `saved_sessions` and `handover_state` define serialized names. No live type derives serde,
//! so renaming one cannot change a format.

mod handover_conversion;
pub mod handover_state;
pub mod recovery;
pub mod saved_sessions;
pub mod tree_conversion;
