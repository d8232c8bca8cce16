//! Generates MCP tool definitions from the command registry.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use witty_sdk::Result;
use witty_sdk::invoke::{self, Command, Effect, FileUse, Kind, Parameter};
use witty_sdk::json::{self, Map, Value, json};

use crate::aliases::{
    self, ALIASES, HELP_REPLACEMENTS, HIDDEN_PARAMETERS, REDUNDANT_COMMANDS, SESSIONLESS_PREFIXES,
};
use crate::continuations;

/// The key under which a non-object result is wrapped in an object.
pub const WRAPPER_KEY: &str = "result";

pub struct Catalog {
    pub revision: u64,
    tools: Vec<Rc<Tool>>,
    definitions: OnceCell<Vec<Value>>,
}

pub struct Tool {
    pub name: String,
    pub command: Command,
    /// The `(tool argument, command parameter)` pairs whose names differ.
    pub renames: &'static [(&'static str, &'static str)],
    /// True if the command's result is not an object, and is wrapped under [`WRAPPER_KEY`].
    pub is_wrapped: bool,
    /// True if the result holds the exit code of a program.
    pub runs_program: bool,
}

thread_local!(static CACHED_CATALOG: RefCell<Option<Rc<Catalog>>> = const { RefCell::new(None) });

pub fn get_catalog() -> Result<Rc<Catalog>> {
    let revision = invoke::get_revision()?;
    if let Some(catalog) =
        CACHED_CATALOG.with_borrow(Clone::clone).filter(|catalog| catalog.revision == revision)
    {
        return Ok(catalog);
    }
    let is_exposed = |command: &Command| {
        command.is_for_models() && !REDUNDANT_COMMANDS.contains(&&*command.name)
    };
    let mut tools: Vec<_> =
        invoke::list()?.into_iter().filter(is_exposed).map(Tool::new).map(Rc::new).collect();
    // If two commands map to the same tool name, the one that is listed in `ALIASES` is kept.
    tools.sort_by_cached_key(|tool| {
        (tool.name.clone(), ALIASES.iter().all(|(_, command, _)| *command != tool.command.name))
    });
    tools.dedup_by(|tool, previous_tool| tool.name == previous_tool.name);
    tools.retain(|tool| tool.name != continuations::CONTINUE_TOOL_NAME);
    let catalog = Rc::new(Catalog { revision, tools, definitions: OnceCell::new() });
    CACHED_CATALOG.set(Some(catalog.clone()));
    Ok(catalog)
}

pub fn find_tool(name: &str) -> Result<Option<Rc<Tool>>> {
    Ok(get_catalog()?.tools.iter().find(|tool| tool.name == name).cloned())
}

impl Catalog {
    pub fn get_definitions(&self) -> &[Value] {
        self.definitions.get_or_init(|| {
            self.tools
                .iter()
                .map(|tool| tool.build_definition())
                .chain([continuations::build_continue_definition()])
                .collect()
        })
    }
}

impl Tool {
    fn new(command: Command) -> Self {
        let (name, renames) = match ALIASES.iter().find(|(_, name, _)| *name == command.name) {
            Some(&(name, _, renames)) => (name.to_owned(), renames),
            None => (command.name.replace([' ', '-'], "_"), &[][..]),
        };
        let result: Value = json::from_str(&command.result_schema).unwrap_or_default();
        let runs_program =
            ["exit_code", "timed_out"].iter().all(|key| result["properties"].get(key).is_some());
        Self { name, renames, is_wrapped: result["type"] != "object", runs_program, command }
    }

    fn build_definition(&self) -> Value {
        let Command { help, effect, .. } = &self.command;
        let mut tool = json!({
            "name": self.name,
            "description": self.convert_help(help),
            "inputSchema": self.build_input_schema(),
            "outputSchema": self.build_output_schema(),
            "annotations": { "readOnlyHint": *effect == Effect::Reads, "destructiveHint": *effect == Effect::Destroys },
        });
        aliases::extend_tool_schema(&mut tool);
        tool
    }

    /// Converts command-line help to a one-paragraph tool description.
    fn convert_help(&self, help: &str) -> String {
        let paragraph = help.split_whitespace().collect::<Vec<_>>().join(" ");
        self.replace_option_names(
            &HELP_REPLACEMENTS
                .iter()
                .fold(paragraph, |text, (phrase, replacement)| text.replace(phrase, replacement)),
        )
    }

    /// Replaces each `--some-option` or `some_option` in `text` with the tool's argument name.
    pub fn replace_option_names(&self, text: &str) -> String {
        let mut names: Vec<_> =
            self.command.parameters.iter().map(|parameter| &parameter.name).collect();
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let replaced_text = names.into_iter().fold(format!(" {text}"), |text, name| {
            let argument_name = format!("`{}`", self.get_argument_name(name));
            text.replace(&format!("`{name}`"), &argument_name)
                .replace(&format!(" --{}", name.replace('_', "-")), &format!(" {argument_name}"))
        });
        replaced_text[1..].into()
    }

    fn get_argument_name<'a>(&self, parameter: &'a str) -> &'a str {
        self.renames
            .iter()
            .find(|(_, parameter_name)| *parameter_name == parameter)
            .map_or(parameter, |(argument, _)| argument)
    }

    fn build_input_schema(&self) -> Value {
        let is_listed = |parameter: &&Parameter| {
            parameter.required
                || !HIDDEN_PARAMETERS.contains(&&*parameter.name)
                    && parameter.file != Some(FileUse::Write)
        };
        let mut properties = Map::new();
        let mut required_names = Vec::new();
        for parameter in self.command.parameters.iter().filter(is_listed) {
            let name = self.get_argument_name(&parameter.name);
            if parameter.required {
                required_names.push(name);
            }
            properties.insert(name.into(), self.build_property_schema(parameter));
        }
        if !SESSIONLESS_PREFIXES.iter().any(|prefix| self.command.name.starts_with(prefix)) {
            properties.insert("session".into(), json!({ "type": "integer" }));
        }
        let mut schema = json!({ "type": "object", "properties": properties });
        if !required_names.is_empty() {
            schema["required"] = required_names.into();
        }
        schema
    }

    fn build_property_schema(&self, parameter: &Parameter) -> Value {
        // Names are accepted too, but some models do not support union types.
        let is_id = parameter.value_name.as_deref() == Some("ID")
            || ["session_id", "tab"].contains(&self.get_argument_name(&parameter.name));
        let kind = match parameter.kind {
            Kind::Flag => "boolean",
            Kind::Number => "number",
            Kind::Text if !is_id => "string",
            Kind::Text | Kind::Integer => "integer",
        };
        let mut schema = json!({ "type": kind });
        if !parameter.choices.is_empty() {
            schema["enum"] = json!(parameter.choices);
        }
        if parameter.many {
            schema = json!({ "type": "array", "items": schema });
        }
        if let Some(default) =
            parameter.default.as_deref().and_then(|json| json::from_str(json).ok())
        {
            schema["default"] = default;
        }
        // `pane` is documented once, in the server instructions.
        if parameter.name != "pane" && !parameter.help.is_empty() {
            schema["description"] = self.convert_help(&parameter.help).into();
        }
        schema
    }

    /// Builds a schema with no required property, because a partial result may omit any of them.
    fn build_output_schema(&self) -> Value {
        let mut result = json::from_str(&self.command.result_schema).unwrap_or_default();
        strip_schema(&mut result);
        let properties = if self.is_wrapped {
            json!({ WRAPPER_KEY: result })
        } else {
            result["properties"].take()
        };
        let mut schema = json!({ "type": "object" });
        if properties.is_object() {
            schema["properties"] = properties;
        }
        schema
    }
}

/// Removes everything except property names and types from a result schema.
fn strip_schema(schema: &mut Value) {
    let Value::Object(members) = schema else { return };
    members.retain(|key, _| !["description", "not", "required"].contains(&&**key));
    for (key, member) in members {
        match (&**key, member) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(strip_schema)
            }
            ("anyOf", Value::Array(alternatives)) => alternatives.iter_mut().for_each(strip_schema),
            ("items" | "additionalProperties", inner) => strip_schema(inner),
            _ => {}
        }
    }
}
