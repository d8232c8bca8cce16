//! The data that resumes an agent after a crash or a server stop.

pub mod announcement;
pub mod conversation;
pub mod launch;
mod signature;
