//! The Linux-specific code: `/proc`, pidfds, abstract sockets and other system calls.

pub mod attributes;
pub mod files;
pub mod job;
pub mod limits;
pub mod machine;
pub mod memory;
pub mod process_exit;
pub mod process_info;
pub mod process_state;
pub mod recovery_socket;
pub mod signals;
pub mod socket;
pub mod spawn_helper;
pub mod stop_signals;
