//! The `commands` interface: receives and answers calls to a plugin's commands.

use wasmtime::Result;
use wasmtime::component::Resource;
use witty_package::Capability::Commands;

use super::invocation::remove_fields;
use super::wit::commands::{Host, HostCall};
use super::wit::results::{Forms, Output, Reply};
use super::wit::types::Error;
use crate::client::Caller;
use crate::error::{ApiError, ErrorKind};
use crate::instance::{HostError, HostResult, InstanceState, PendingUnit};
use crate::plugin::call::{self, Call, CallEvent, CallOutcome};

/// The maximum number of streamed fields in one result.
const MAX_STREAMED_FIELDS: usize = 8;

impl Host for InstanceState {
    fn next(&mut self, token: u32) -> HostResult<Option<Resource<Call>>> {
        self.require_capability(Commands)?;
        while let Some(mut call) = self.plugin.mailbox.poll_queue(token, &self.plugin.calls) {
            if call.deadline.as_ref().is_some_and(|deadline| deadline.is_expired()) {
                continue;
            }
            if call.is_long_running {
                call.deadline = None;
            }
            return Ok(Some(self.push_resource(call)?));
        }
        Ok(None)
    }
}

impl InstanceState {
    fn send_item(
        &mut self,
        call: &Resource<Call>,
        item: CallEvent,
    ) -> Result<Resource<PendingUnit>> {
        let call = self.table.get_mut(call)?;
        // Once output has started, backpressure from the reader replaces the reply timeout.
        call.deadline = None;
        let item_sender = call.item_sender.clone();
        self.push_send_future(
            item_sender,
            item.count_bytes(),
            item,
            "the invoker cancelled the call",
        )
    }
}

/// Removes from `reply` the fields that `call` has already streamed.
fn remove_streamed_fields(call: &Call, mut reply: call::Reply) -> CallOutcome {
    if !call.streamed_fields.is_empty() {
        let filtered_json =
            remove_fields(reply.value.as_deref().unwrap_or("{}"), &call.streamed_fields);
        reply.value = Some(filtered_json.map_err(|error| {
            let message = format!("the result of `{}` is not a JSON object: {error}", call.command);
            ApiError::new(ErrorKind::Failed, message)
        })?);
    }
    Ok(reply)
}

impl HostCall for InstanceState {
    fn command(&mut self, call: Resource<Call>) -> Result<String> {
        Ok(self.table.get(&call)?.command.clone())
    }

    fn arguments(&mut self, call: Resource<Call>) -> Result<String> {
        Ok(self.table.get(&call)?.arguments.clone())
    }

    fn caller(&mut self, call: Resource<Call>) -> Result<Resource<Caller>> {
        self.push_resource(self.table.get(&call)?.caller.clone())
    }

    fn forms(&mut self, call: Resource<Call>) -> Result<Forms> {
        Ok(self.table.get(&call)?.forms.into())
    }

    fn emit(&mut self, call: Resource<Call>, output: Output) -> Result<Resource<PendingUnit>> {
        self.send_item(&call, CallEvent::Output(output.into()))
    }

    fn append(
        &mut self,
        call: Resource<Call>,
        field: String,
        text: String,
    ) -> HostResult<Resource<PendingUnit>> {
        let streamed_fields = &mut self.table.get_mut(&call)?.streamed_fields;
        if !streamed_fields.contains(&field) {
            if streamed_fields.len() == MAX_STREAMED_FIELDS {
                let message = format!(
                    "cannot stream field {field:?}: expected at most {MAX_STREAMED_FIELDS} fields"
                );
                return Err(HostError::new(ErrorKind::Limit, message));
            }
            streamed_fields.push(field.clone());
        }
        let quoted_json = serde_json::to_string(&text)?;
        let json = quoted_json[1..quoted_json.len() - 1].to_owned();
        Ok(self.send_item(&call, CallEvent::FieldChunk { field, json })?)
    }

    fn cancelled(&mut self, call: Resource<Call>) -> Result<Resource<PendingUnit>> {
        self.push_closed_future(self.table.get(&call)?.item_sender.clone())
    }

    fn finish(&mut self, call: Resource<Call>, outcome: Result<Reply, Error>) -> Result<()> {
        let call = self.table.delete(call)?;
        let outcome = match outcome {
            Ok(reply) => remove_streamed_fields(&call, reply.into()),
            Err(error) => Err(error.into()),
        };
        if call.outcome_sender.try_send(outcome).is_err() {
            tracing::debug!("`{}` finished after it timed out or was cancelled", call.command);
        }
        Ok(())
    }

    fn drop(&mut self, call: Resource<Call>) -> Result<()> {
        self.delete_resource(call)
    }
}
