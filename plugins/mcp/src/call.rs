//! Starts the command that implements a tool.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::{FutureExt, LocalBoxFuture, Shared};
use witty_sdk::invoke::{self, Effect, FileUse, Kind, Parameter};
use witty_sdk::json::{self, Map, Value};
use witty_sdk::output::ResultFormats;
use witty_sdk::{Caller, Error, ErrorKind};

use crate::aliases;
use crate::catalog::Tool;
use crate::output_buffer::{ClientBudget, PartialOutput, ResultFormat, ToolResult, collect_output};
use crate::rpc::RpcError;

/// A running or finished tool call. Dropping the last clone cancels it.
#[derive(Clone)]
pub struct ToolCall {
    pub outcome: Shared<LocalBoxFuture<'static, Rc<ToolResult>>>,
    pub partial_output: Rc<RefCell<PartialOutput>>,
}

/// Starts the command of `tool`. A result over `max_bytes` is paginated.
pub async fn start_tool_call(
    caller: &Caller,
    tool: Rc<Tool>,
    mut arguments: Map<String, Value>,
    budget: &Rc<ClientBudget>,
    max_bytes: usize,
) -> Result<ToolCall, RpcError> {
    arguments.retain(|_, value| !value.is_null());
    let session =
        arguments.remove("session").map(normalize_integer).map(json::from_value).transpose();
    let session = session.map_err(|error| {
        RpcError::from_invalid_params(format!(
            "invalid `session`: expected an integer session id ({:.96})",
            error.to_string()
        ))
    })?;
    let result_format = ResultFormat {
        has_json_text: aliases::has_json_text(&tool.name, arguments.contains_key("since")),
        max_bytes,
    };
    let command = aliases::adapt_arguments(&tool, &mut arguments).await?;
    let arguments = Value::Object(convert_arguments(&tool, arguments)?).to_string();
    let is_read = tool.command.effect == Effect::Reads && !tool.command.waits;
    let permit = if is_read { Some(budget.read_permits.acquire_arc().await) } else { None };
    let invoke_command =
        |caller: &Caller| invoke::run(caller, command, &arguments, ResultFormats::all());
    let invocation = match session {
        Some(session) => caller.in_session(session).and_then(|caller| invoke_command(&caller)),
        None => invoke_command(caller),
    };
    if let Err(Error { kind: ErrorKind::Invalid, message }) = &invocation {
        return Err(RpcError::from_invalid_params(tool.replace_option_names(message)));
    }
    let partial_output = Rc::new(RefCell::new(PartialOutput::new(budget.clone())));
    let shared_output = partial_output.clone();
    let outcome = async move {
        let _permit = permit;
        Rc::new(match invocation {
            Ok(invocation) => {
                collect_output(&tool, invocation, &shared_output, result_format).await
            }
            Err(error) => error.into(),
        })
    };
    Ok(ToolCall { outcome: outcome.boxed_local().shared(), partial_output })
}

pub fn into_array(value: Value) -> Vec<Value> {
    if let Value::Array(values) = value { values } else { vec![value] }
}

/// Converts a float such as 1.0 to an integer, because JSON Schema treats it as one.
fn normalize_integer(value: Value) -> Value {
    let integer =
        value.as_f64().filter(|number| value.is_f64() && *number == f64::from(*number as u32));
    integer.map_or(value, |number| (number as u32).into())
}

/// Renames `arguments` to the command's parameter names, and converts numeric ids to strings.
fn convert_arguments(
    tool: &Tool,
    arguments: Map<String, Value>,
) -> Result<Map<String, Value>, RpcError> {
    let as_text = |value: Value| {
        if value.is_number() { normalize_integer(value).to_string().into() } else { value }
    };
    let convert_argument = |(name, value): (String, Value)| {
        let rename_pair = tool.renames.iter().find(|(tool_name, _)| *tool_name == name);
        let name = rename_pair.map_or(name, |(_, parameter_name)| (*parameter_name).to_owned());
        let value = match tool.command.parameters.iter().find(|parameter| parameter.name == name) {
            Some(Parameter { file: Some(FileUse::Write), .. }) => {
                return Err(RpcError::from_invalid_params(format!(
                    "unsupported argument `{name}`: the file is returned in the result"
                )));
            }
            Some(Parameter { kind: Kind::Text, many: true, .. }) => {
                into_array(value).into_iter().map(as_text).collect()
            }
            Some(Parameter { kind: Kind::Text, .. }) => as_text(value),
            _ => normalize_integer(value),
        };
        Ok((name, value))
    };
    arguments.into_iter().map(convert_argument).collect()
}
