//! The `invoke.invocation` resource: the results of a command call, as its invoker receives them.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::value::RawValue;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::wit::invoke::{HostInvocation, Progress, StreamItem};
use super::wit::results::Reply;
use crate::error::{ApiError, ErrorKind};
use crate::instance::InstanceState;
use crate::memory::MemoryReservation;
use crate::plugin::call::{CallEvent, CallReceiver};
use crate::scheduler::StreamQuota;

pub struct Invocation {
    receiver: CallReceiver,
    quota: StreamQuota,
    /// The streamed fields received so far, as escaped JSON, for an invoker that does not stream.
    assembled_fields: BTreeMap<String, String>,
    reservations: Vec<MemoryReservation>,
}

/// Returns `object_json` without the members that are named in `fields`.
pub fn remove_fields(object_json: &str, fields: &[String]) -> serde_json::Result<String> {
    let mut members: BTreeMap<String, &RawValue> = serde_json::from_str(object_json)?;
    members.retain(|name, _| !fields.contains(name));
    serde_json::to_string(&members)
}

/// Adds `fields`, whose values are already escaped, to a JSON object from [`remove_fields`].
fn insert_fields(mut object_json: String, fields: BTreeMap<String, String>) -> String {
    for (name, json) in fields {
        object_json.pop();
        let separator = if object_json == "{" { "" } else { "," };
        _ = write!(object_json, "{separator}{}:\"{json}\"}}", serde_json::Value::from(name));
    }
    object_json
}

impl Invocation {
    /// Wraps `receiver`. `reservation` covers the results that its channel buffers.
    pub fn new(receiver: CallReceiver, reservation: MemoryReservation) -> Self {
        Self {
            receiver,
            quota: StreamQuota::default(),
            assembled_fields: BTreeMap::new(),
            reservations: vec![reservation],
        }
    }
}

impl From<CallEvent> for StreamItem {
    fn from(event: CallEvent) -> Self {
        match event {
            CallEvent::Output(output) => Self::Progress(Progress::Output(output.into())),
            CallEvent::FieldChunk { field, json } => Self::FieldPart((field, json)),
            CallEvent::Finished(outcome) => {
                Self::Progress(Progress::Finished(outcome.map(Into::into).map_err(Into::into)))
            }
        }
    }
}

impl InstanceState {
    /// Buffers one chunk of a streamed field for [`HostInvocation::poll`].
    fn assemble_field(
        &mut self,
        handle: &Resource<Invocation>,
        field: String,
        json: &str,
    ) -> Result<Result<(), ApiError>> {
        let max_bytes = self.plugin.spec.limits.memory_bytes / 4;
        let reservation = self.reserve_memory(json.len());
        let invocation = self.table.get_mut(handle)?;
        let buffered_bytes: usize = invocation.assembled_fields.values().map(String::len).sum();
        if let Ok(reservation) = reservation
            && buffered_bytes + json.len() <= max_bytes
        {
            invocation.reservations.push(reservation);
            *invocation.assembled_fields.entry(field).or_default() += json;
            return Ok(Ok(()));
        }
        invocation.receiver.close();
        let message = format!(
            "the result is too large for the plugin `{}`, which can buffer at most {} MB",
            self.plugin.name(),
            max_bytes >> 20
        );
        Ok(Err(ApiError { kind: ErrorKind::Limit, message }))
    }
}

impl HostInvocation for InstanceState {
    fn poll(&mut self, handle: Resource<Invocation>, token: u32) -> Result<Option<Progress>> {
        while let Some(item) = self.poll_stream(Resource::new_borrow(handle.rep()), token)? {
            match item {
                StreamItem::FieldPart((field, json)) => {
                    if let Err(error) = self.assemble_field(&handle, field, &json)? {
                        return Ok(Some(Progress::Finished(Err(error.into()))));
                    }
                }
                StreamItem::Progress(Progress::Finished(Ok(reply))) => {
                    let fields = std::mem::take(&mut self.table.get_mut(&handle)?.assembled_fields);
                    let value = reply.value.map(|value| insert_fields(value, fields));
                    return Ok(Some(Progress::Finished(Ok(Reply { value, ..reply }))));
                }
                StreamItem::Progress(progress) => return Ok(Some(progress)),
            }
        }
        Ok(None)
    }

    fn poll_stream(
        &mut self,
        handle: Resource<Invocation>,
        token: u32,
    ) -> Result<Option<StreamItem>> {
        let Invocation { receiver, quota, .. } = self.table.get_mut(&handle)?;
        let mailbox = &self.plugin.mailbox;
        let event = mailbox.poll_stream(token, quota, CallEvent::count_bytes, |context| {
            receiver.poll_event(context)
        });
        Ok(event.map(Into::into))
    }

    fn drop(&mut self, handle: Resource<Invocation>) -> Result<()> {
        self.delete_resource(handle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_streamed_fields() {
        let fields =
            BTreeMap::from([("a".to_owned(), r"x\n".to_owned()), ("b".into(), "y".into())]);
        let replace_fields = |value| {
            let remaining_fields = remove_fields(value, &["a".into(), "b".into()]).unwrap();
            insert_fields(remaining_fields, fields.clone())
        };
        assert_eq!(replace_fields(r#" {"a": "", "c": [1]} "#), r#"{"c":[1],"a":"x\n","b":"y"}"#);
        assert_eq!(replace_fields("{ }"), r#"{"a":"x\n","b":"y"}"#);
        assert!(remove_fields("[]", &[]).is_err());
    }
}
