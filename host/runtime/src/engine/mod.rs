//! The wasmtime engine: compilation, the cache of compiled code, and epoch interruption.

mod cache;
mod compile_queue;
mod compiler;
mod epoch;

pub use compile_queue::{CompileQueue, Ticket};
pub use compiler::{COMPILE_MODE, Compiler, compile_stdin, create_engine};
pub use epoch::EpochTicker;
