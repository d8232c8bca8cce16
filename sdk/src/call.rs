//! The context of one command invocation.

use crate::bindings::witty::plugin::commands as host;
use crate::output::{Output, Reply, ResultFormats, build_reply};
use crate::text::escape_text;
use crate::{Caller, Report, Result, task};

/// One invocation of a command. If the invoker disconnects, the command's future is dropped.
pub struct Call {
    /// The client or plugin on whose behalf the command runs.
    pub caller: Caller,
    /// The result formats that the invoker requested.
    pub formats: ResultFormats,
    pub(crate) handle: host::Call,
}

impl Call {
    /// Returns an owned handle to the caller, for work that outlives the borrow of the call.
    pub fn clone_caller(&self) -> Caller {
        self.handle.caller()
    }

    /// Sends one item of a streamed result. Waits while the invoker's buffer is full.
    pub async fn emit_item(&self, item: impl Report) -> Result<()> {
        let Reply { value, text, .. } = build_reply(item, self.formats)?;
        if let Some(value) = value {
            self.emit(&Output::Value(value)).await?;
        }
        if text.is_empty() { Ok(()) } else { self.emit_text(text).await }
    }

    /// Sends a chunk of plain output, escaped like a reply's text if the invoker is a terminal.
    pub(crate) async fn emit_text(&self, text: String) -> Result<()> {
        let text = if self.caller.terminal().is_some() { escape_text(&text, true) } else { text };
        self.emit(&Output::Text(text.into())).await
    }

    /// Sends part of the result. Waits while the invoker's buffer is full.
    pub async fn emit(&self, output: &Output) -> Result<()> {
        task::await_pending(self.handle.emit(output)).await
    }

    /// Appends `text` to the string `field` of the structured result, and waits while the invoker's
    /// buffer is full. The value of `field` in the returned result is then ignored. See also
    /// [`FieldWriter`](crate::output::FieldWriter).
    pub async fn append_field(&self, field: &str, text: &str) -> Result<()> {
        task::await_pending(self.handle.append(field, text)?).await
    }
}
