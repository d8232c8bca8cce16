//! Dispatch of each call to the `async fn` that implements its command.

use std::pin::Pin;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::ParameterEntry;
use crate::bindings::witty::plugin::commands as host;
use crate::output::{Reply, build_reply};
use crate::schema::{HasSchema, Schema};
use crate::{Call, Error, Report, Result, task};

/// The arguments of a call, which the host has checked against the declaration.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// Removes and deserializes the argument `name`. An absent one is false, empty or `None`.
    pub fn take<T: HasSchema + DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let value = self.0.remove(name).unwrap_or(match T::SCHEMA {
            Schema::Boolean => Value::Bool(false),
            Schema::List(_) => Value::Array(Vec::new()),
            _ => Value::Null,
        });
        // The host has checked the type, so deserialization fails only for a number out of range.
        T::deserialize(value)
            .map_err(|error| Error::invalid(format!("argument `{name}` is out of range: {error}")))
    }
}

/// A parameter group, implemented by `#[params]`.
pub trait ParameterGroup: Sized {
    const ENTRIES: &'static [ParameterEntry];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self>;
}

type ReplyFuture<'a> = Pin<Box<dyn Future<Output = Result<Reply>> + 'a>>;

/// A command's name and its type-erased function.
pub struct Handler {
    pub name: &'static str,
    pub run: fn(&Call, Arguments) -> ReplyFuture,
}

/// Erases the type of a command's `future`, whose result is serialized as `call` requests.
pub fn box_reply<'a>(
    call: &'a Call,
    future: impl Future<Output = Result<impl Report>> + 'a,
) -> ReplyFuture<'a> {
    Box::pin(async { build_reply(future.await?, call.formats) })
}

/// Accepts calls, and runs each in its own task.
pub async fn serve_commands(handlers: &'static [Handler]) -> Result<()> {
    loop {
        let handle = task::poll_host(|token| host::next(token).transpose()).await?;
        let call = Call { caller: handle.caller(), formats: handle.forms(), handle };
        task::spawn(async move {
            let cancellation = call.handle.cancelled();
            let reply = dispatch_call(handlers, &call);
            if let Some(result) = task::run_until_cancelled(cancellation, reply).await {
                host::Call::finish(call.handle, result.as_ref());
            }
        });
    }
}

async fn dispatch_call(handlers: &[Handler], call: &Call) -> Result<Reply> {
    let name = call.handle.command();
    let Some(handler) = handlers.iter().find(|handler| handler.name == name) else {
        return Err(Error::failed(format!(
            "command `{name}` is not listed in `plugin!(commands: […])`"
        )));
    };
    let arguments = Arguments(serde_json::from_str(&call.handle.arguments())?);
    (handler.run)(call, arguments).await
}
