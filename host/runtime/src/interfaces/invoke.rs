//! The `invoke` interface: lists and runs other plugins' commands.

use serde_json::Value;
use wasmtime::component::Resource;
use witty_package::Capability::{Commands, Invoke};

use super::invocation::Invocation;
use super::wit::invoke::{Command, Effect, FileUse, Host, Kind, Parameter, Place};
use super::wit::results::Forms;
use crate::client::Caller;
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState, PendingUnit};
use crate::plugin::call::ResultForms;
use crate::registry::SharedRegistry;

const MAX_INVOCATION_DEPTH: u8 = 8;
/// The estimated host memory of an invocation's buffered results.
const INVOCATION_COST_BYTES: usize = 64 << 10;

impl Host for InstanceState {
    fn list(&mut self) -> HostResult<Vec<Command>> {
        let is_allowed = |name: &str| self.plugin.has_capability_for(Invoke, name);
        Ok(list_commands(self.require_registry(Invoke)?, is_allowed))
    }

    fn catalog(&mut self) -> HostResult<Vec<Command>> {
        Ok(list_commands(self.require_registry(Commands)?, |_| true))
    }

    fn revision(&mut self) -> HostResult<u64> {
        Ok(self.require_registry(Invoke)?.get_snapshot().revision)
    }

    fn revised(&mut self, previous_revision: u64) -> HostResult<Resource<PendingUnit>> {
        let mut registry = self.require_registry(Invoke)?.subscribe();
        Ok(self.push_future(async move {
            // This cannot fail, because the instance keeps the sender alive.
            _ = registry.wait_for(|registry| registry.revision != previous_revision).await;
            Ok(())
        })?)
    }

    fn run(
        &mut self,
        caller: Resource<Caller>,
        name: String,
        arguments: String,
        forms: Forms,
    ) -> HostResult<Resource<Invocation>> {
        let dispatcher = self.require_dispatcher(&name)?;
        let mut caller = self.table.get(&caller)?.clone();
        // A key binding discards the result of its own command, but not of nested calls.
        let forms = if caller.is_key_binding { ResultForms::default() } else { forms.into() };
        caller.is_key_binding = false;
        caller.invocation_depth += 1;
        if caller.invocation_depth > MAX_INVOCATION_DEPTH {
            return Err(HostError::new(
                ErrorKind::Limit,
                format!(
                    "nested command invocations exceed the depth limit of {MAX_INVOCATION_DEPTH}"
                ),
            ));
        }
        let argument_reservation = self.reserve_memory(arguments.len())?;
        let result_reservation = self.reserve_memory(INVOCATION_COST_BYTES)?;
        let receiver =
            dispatcher.invoke_command(caller, name, &arguments, forms, argument_reservation)?;
        Ok(self.push_resource(Invocation::new(receiver, result_reservation))?)
    }
}

/// Returns the plugins' and native commands whose name satisfies `is_included`, sorted by name.
fn list_commands(registry: &SharedRegistry, is_included: impl Fn(&str) -> bool) -> Vec<Command> {
    let snapshot = registry.get_snapshot();
    let plugin_commands =
        snapshot.list_commands().map(|(plugin, command)| (Some(plugin.name()), command));
    let mut commands: Vec<_> = plugin_commands
        .chain(registry.native_commands.iter().map(|command| (None, command)))
        .filter(|(_, command)| is_included(&command.name))
        .map(|(plugin, command)| Command {
            key: snapshot.get_assigned_key(command),
            ..convert_command(command, plugin)
        })
        .collect();
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    commands
}

fn convert_command(command: &witty_package::Command, plugin: Option<&str>) -> Command {
    Command {
        name: command.name.clone(),
        aliases: command.aliases.clone(),
        help: command.help.clone(),
        parameters: command.parameters.iter().cloned().map(Into::into).collect(),
        result_schema: Value::Object(command.result_schema.clone()).to_string(),
        effect: match command.effect {
            witty_package::Effect::Reads => Effect::Reads,
            witty_package::Effect::Changes => Effect::Changes,
            witty_package::Effect::Destroys => Effect::Destroys,
        },
        waits: command.is_long_running,
        human: command.is_interactive,
        key: command.key,
        plugin: plugin.map(String::from),
    }
}

impl From<witty_package::Parameter> for Parameter {
    fn from(parameter: witty_package::Parameter) -> Self {
        Self {
            name: parameter.name,
            help: parameter.help,
            kind: match parameter.kind {
                witty_package::ParameterKind::Flag => Kind::Flag,
                witty_package::ParameterKind::Integer => Kind::Integer,
                witty_package::ParameterKind::Number => Kind::Number,
                witty_package::ParameterKind::Text => Kind::Text,
            },
            choices: parameter.choices,
            many: parameter.is_list,
            required: parameter.required,
            default: parameter.default.map(|value| value.to_string()),
            place: match parameter.position {
                witty_package::ParameterPosition::Named => Place::Named,
                witty_package::ParameterPosition::Positional => Place::Positional,
                witty_package::ParameterPosition::Trailing => Place::Trailing,
            },
            short: parameter.short,
            value_name: parameter.value_name,
            implied: parameter.implied.map(|value| value.to_string()),
            stdin: parameter.stdin,
            file: parameter.file.map(|file| match file {
                witty_package::FileAccess::Read | witty_package::FileAccess::Upload => {
                    FileUse::Read
                }
                witty_package::FileAccess::Write => FileUse::Write,
            }),
        }
    }
}
