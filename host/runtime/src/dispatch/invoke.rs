//! Validates a command call from one plugin, and enqueues it for the provider.

use serde_json::{Map, Value};
use witty_package::{Command, FileAccess, Parameter};
use witty_sys::decode_os_string;

use super::Dispatcher;
use crate::client::Caller;
use crate::error::{ApiError, ErrorKind};
use crate::memory::MemoryReservation;
use crate::plugin::call::{Call, CallReceiver, ResultForms};
use crate::scheduler::ReplyDeadline;

impl Dispatcher {
    /// Calls the command `name` with the JSON object `arguments`. The call holds
    /// `invoker_reservation` until it completes. If files must first be uploaded from a remote
    /// client, a background task enqueues the call, and reports any error through the receiver.
    pub fn invoke_command(
        &self,
        caller: Caller,
        name: String,
        arguments: &str,
        forms: ResultForms,
        invoker_reservation: MemoryReservation,
    ) -> Result<CallReceiver, ApiError> {
        let registry = self.registry.get_snapshot();
        let Some((provider, command)) = registry.find_command(&name) else {
            let message = format!("no running plugin provides the command {name:?}");
            return Err(ApiError::new(ErrorKind::NotFound, message));
        };
        let arguments = parse_arguments(command, arguments)?;
        let upload_parameters = check_file_arguments(command, &arguments, &caller)?;
        let upload = match &caller.uploader {
            Some(uploader) if !upload_parameters.is_empty() => {
                Some((uploader.clone(), arguments.clone()))
            }
            _ => None,
        };
        let arguments = Value::Object(arguments).to_string();

        let provider_reservation = provider.reserve_call(arguments.len())?;
        let (receiver, item_sender, outcome_sender) = CallReceiver::new(provider.clone());
        let error_sender = outcome_sender.clone();
        self.compile_queue.prioritize_plugin(provider.name());
        let provider = provider.clone();
        let is_long_running = command.is_long_running;
        let enqueue_call = move |arguments| {
            let timeout_sender = outcome_sender.clone();
            let deadline = ReplyDeadline::new(format!("`{name}`"), move |message| {
                // This fails only if the call already has an outcome, or has been cancelled.
                _ = timeout_sender.try_send(Err(ApiError::new(ErrorKind::Limit, message)));
            });
            let client_id = caller.client_id;
            let call = Call {
                command: name,
                arguments,
                caller,
                forms,
                item_sender,
                outcome_sender,
                streamed_fields: Vec::new(),
                is_long_running,
                deadline: Some(provider.mailbox.add_deadline(deadline)),
                _reservations: [invoker_reservation, provider_reservation],
            };
            let result = provider.calls.push(client_id, call);
            result.map_err(|error| provider.create_queue_error(&error))
        };
        let Some((uploader, mut arguments)) = upload else {
            enqueue_call(arguments)?;
            return Ok(receiver);
        };
        let directory = self.upload_directory.clone();
        self.io_runtime.spawn(async move {
            let upload = uploader.copy_arguments(&mut arguments, &upload_parameters, &directory);
            let upload_result = tokio::select! {
                result = upload => result,
                () = error_sender.closed() => return,
            };
            let enqueue_result = match upload_result {
                Ok(()) => enqueue_call(Value::Object(arguments).to_string()),
                Err(error) => Err(ApiError::new(ErrorKind::Failed, error)),
            };
            if let Err(error) = enqueue_result {
                tracing::debug!("cannot enqueue a call with uploaded files: {error}");
                _ = error_sender.try_send(Err(error));
            }
        });
        Ok(receiver)
    }
}

/// Parses and validates the arguments in `json`, and applies the defaults of `command`.
fn parse_arguments(command: &Command, json: &str) -> Result<Map<String, Value>, ApiError> {
    let mut arguments = command
        .resolve_arguments(serde_json::from_str(json)?)
        .map_err(|error| ApiError::new(ErrorKind::Invalid, error))?;
    for parameter in &command.parameters {
        if let Some(value) = arguments.get_mut(&parameter.name) {
            decode_text_argument(parameter, value)?;
        }
    }
    Ok(arguments)
}

/// Rejects invalid UTF-8 in `value`, unless `parameter` accepts arbitrary bytes.
fn decode_text_argument(parameter: &Parameter, value: &mut Value) -> Result<(), ApiError> {
    if parameter.os_string || parameter.file.is_some() {
        return Ok(());
    }
    match value {
        Value::String(text) if !text.is_ascii() => {
            *text = decode_os_string(text).into_string().map_err(|bytes| {
                let message = format!("invalid `{}` {bytes:?}: expected UTF-8", parameter.name);
                ApiError::new(ErrorKind::Invalid, message)
            })?;
        }
        Value::Array(items) => {
            for item in items {
                decode_text_argument(parameter, item)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Checks that every local input file in `arguments` exists. Returns the names of the parameters
/// whose files must be uploaded from the remote `caller`.
fn check_file_arguments(
    command: &Command,
    arguments: &Map<String, Value>,
    caller: &Caller,
) -> Result<Vec<String>, ApiError> {
    let mut upload_parameters = Vec::new();
    for parameter in &command.parameters {
        let Some(access @ (FileAccess::Read | FileAccess::Upload)) = parameter.file else {
            continue;
        };
        let Some(value) = arguments.get(&parameter.name) else { continue };
        let paths = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for path in paths.iter().filter_map(Value::as_str) {
            if access == FileAccess::Upload && caller.uploader.is_some() {
                upload_parameters.push(parameter.name.clone());
            } else if !caller.mux_caller.resolve_path(decode_os_string(path).as_ref()).is_file() {
                let message = format!("invalid `{}`: no such file {path:?}", parameter.name);
                return Err(ApiError::new(ErrorKind::NotFound, message));
            }
        }
    }
    Ok(upload_parameters)
}
