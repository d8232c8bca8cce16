//! Items that the macro expansions refer to. They are not part of the public API.

mod declaration;
mod dispatch;

pub use serde;

pub use self::declaration::{Declaration, Parameter, ParameterEntry};
pub use self::dispatch::{Arguments, Handler, ParameterGroup, box_reply, serve_commands};
pub use crate::task::wake;
