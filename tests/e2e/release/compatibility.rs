//! Detects changes to a command or tool that would break a script written for the release.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// The direction of the data that a schema describes, relative to the command.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

/// The breaking changes found so far, each as `path: description`.
#[derive(Default)]
pub struct BreakingChanges(pub Vec<String>);

impl BreakingChanges {
    pub fn require_condition(&mut self, condition: bool, path: &str, description: &str) {
        if !condition {
            self.0.push(format!("{path}: {description}"));
        }
    }

    /// Compares two command declarations from a manifest.
    pub fn compare_commands(
        &mut self,
        name: &str,
        released_command: &Value,
        current_command: &Value,
    ) {
        self.require_subset(
            name,
            "an alias",
            &released_command["aliases"],
            &current_command["aliases"],
        );
        let find_parameter = |command: &Value, parameter: &Value| {
            let mut parameters = get_items(&command["parameters"]).iter();
            parameters.find(|candidate| candidate["name"] == parameter["name"]).cloned()
        };
        for released_parameter in get_items(&released_command["parameters"]) {
            let path = format!("{name} {}", released_parameter["name"]);
            match find_parameter(current_command, released_parameter) {
                Some(current_parameter) => {
                    self.compare_parameters(&path, released_parameter, &current_parameter)
                }
                None => self.require_condition(false, &path, "removed"),
            }
        }
        for new_parameter in get_items(&current_command["parameters"])
            .iter()
            .filter(|new_parameter| new_parameter["required"] == true)
        {
            let old_parameter = find_parameter(released_command, new_parameter).unwrap_or_default();
            let path = format!("{name} {}", new_parameter["name"]);
            self.require_condition(old_parameter["required"] == true, &path, "newly required");
        }
        let list_positionals = |command: &Value| {
            let parameters = get_items(&command["parameters"]).iter();
            let positionals = parameters.filter(|parameter| parameter["place"] == "positional");
            Vec::from_iter(positionals.map(|parameter| parameter["name"].clone()))
        };
        let is_order_preserved =
            list_positionals(current_command).starts_with(&list_positionals(released_command));
        self.require_condition(is_order_preserved, name, "positional parameters moved");
        let key = "result-schema";
        self.compare_schemas(
            name,
            &released_command[key],
            &current_command[key],
            Direction::Output,
        );
    }

    /// Compares two entries of MCP's `tools/list`.
    pub fn compare_tools(&mut self, name: &str, released_tool: &Value, current_tool: &Value) {
        for (key, direction) in
            [("inputSchema", Direction::Input), ("outputSchema", Direction::Output)]
        {
            self.compare_schemas(
                &format!("{name} {key}"),
                &released_tool[key],
                &current_tool[key],
                direction,
            );
        }
    }

    /// Compares two results that have no schema. A `null` in `released_result` matches any type.
    pub fn compare_results(&mut self, path: &str, released_result: &Value, current_result: &Value) {
        let is_same_type =
            std::mem::discriminant(released_result) == std::mem::discriminant(current_result);
        self.require_condition(is_same_type || released_result.is_null(), path, "retyped");
        if let (Some(old_item), Some(new_item)) = (released_result.get(0), current_result.get(0)) {
            self.compare_results(&format!("{path}[]"), old_item, new_item);
        }
        self.compare_members(path, released_result, current_result, Self::compare_results);
    }

    /// Calls `compare` for each member of `released_object`, which `current_object` must have too.
    pub fn compare_members(
        &mut self,
        path: &str,
        released_object: &Value,
        current_object: &Value,
        compare: impl Fn(&mut Self, &str, &Value, &Value),
    ) {
        for (key, old_member) in released_object.as_object().into_iter().flatten() {
            let path = format!("{path}/{key}");
            match current_object.get(key) {
                Some(new_member) => compare(self, &path, old_member, new_member),
                None => self.require_condition(false, &path, "removed"),
            }
        }
    }

    fn compare_parameters(
        &mut self,
        path: &str,
        released_parameter: &Value,
        current_parameter: &Value,
    ) {
        for key in ["kind", "many", "place", "default", "implied"] {
            self.require_condition(
                released_parameter[key] == current_parameter[key],
                path,
                &format!("`{key}` changed"),
            );
        }
        for key in ["short", "stdin", "file"] {
            let was_unset = released_parameter[key].is_null() || released_parameter[key] == false;
            let is_kept = was_unset || released_parameter[key] == current_parameter[key];
            self.require_condition(is_kept, path, &format!("`{key}` changed"));
        }
        if !get_items(&current_parameter["choices"]).is_empty() {
            self.require_condition(
                !get_items(&released_parameter["choices"]).is_empty(),
                path,
                "newly restricted",
            );
            self.require_subset(
                path,
                "a choice",
                &released_parameter["choices"],
                &current_parameter["choices"],
            );
        }
    }

    fn compare_schemas(
        &mut self,
        path: &str,
        released_schema: &Value,
        current_schema: &Value,
        direction: Direction,
    ) {
        let old_types = list_types(released_schema);
        let new_types = list_types(current_schema);
        if old_types.is_empty() {
            return self.require_condition(
                direction == Direction::Output || new_types.is_empty(),
                path,
                "retyped",
            );
        }
        let old_schema = get_non_null_schema(released_schema);
        let new_schema = get_non_null_schema(current_schema);
        if direction == Direction::Input {
            self.require_condition(old_types.is_subset(&new_types), path, "retyped");
            let has_no_new_requirement =
                is_subset(&new_schema["required"], &old_schema["required"]);
            self.require_condition(has_no_new_requirement, path, "a property is newly required");
            self.require_condition(
                old_schema["default"] == new_schema["default"],
                path,
                "`default` changed",
            );
            for key in ["minimum", "maximum", "pattern"] {
                let is_kept = new_schema[key].is_null() || old_schema[key] == new_schema[key];
                self.require_condition(is_kept, path, &format!("`{key}` changed"));
            }
            self.require_condition(
                new_schema["enum"].is_null() || old_schema["enum"].is_array(),
                path,
                "newly restricted",
            );
        } else {
            let is_kept =
                old_schema["type"] == new_schema["type"] && new_types.is_subset(&old_types);
            self.require_condition(is_kept, path, "retyped");
            self.require_subset(
                path,
                "a required property",
                &old_schema["required"],
                &new_schema["required"],
            );
        }
        if new_schema["enum"].is_array() {
            self.require_subset(path, "a choice", &old_schema["enum"], &new_schema["enum"]);
        }
        let compare = |changes: &mut Self, path: &str, old_member: &Value, new_member: &Value| {
            changes.compare_schemas(path, old_member, new_member, direction);
        };
        self.compare_members(path, &old_schema["properties"], &new_schema["properties"], compare);
        for key in ["items", "additionalProperties"] {
            compare(self, &format!("{path}[]"), &old_schema[key], &new_schema[key]);
        }
    }

    fn require_subset(
        &mut self,
        path: &str,
        noun: &str,
        released_items: &Value,
        current_items: &Value,
    ) {
        self.require_condition(
            is_subset(released_items, current_items),
            path,
            &format!("{noun} was removed"),
        );
    }
}

fn get_items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn is_subset(subset: &Value, superset: &Value) -> bool {
    get_items(subset).iter().all(|item| get_items(superset).contains(item))
}

/// Returns the JSON types that `schema` allows. The empty set means any type.
fn list_types(schema: &Value) -> BTreeSet<&str> {
    let alternatives = get_items(&schema["anyOf"]).iter().flat_map(list_types);
    let types = get_items(&schema["type"]).iter().chain([&schema["type"]]);
    types.filter_map(Value::as_str).chain(alternatives).collect()
}

fn get_non_null_schema(schema: &Value) -> &Value {
    get_items(&schema["anyOf"]).iter().find(|case| case["type"] != "null").unwrap_or(schema)
}

/// Returns the breaking changes in a sample command after `edit`.
fn check_edited_command(edit: fn(&mut Value)) -> Vec<String> {
    let released_command = json!({
        "aliases": ["ls"],
        "help": "Lists",
        "parameters": [
            {"name": "side", "kind": "text", "choices": ["left", "right"], "place": "positional"},
            {"name": "pane", "kind": "text", "short": "p", "place": "named"},
        ],
        "result-schema": {"type": "array", "items": {
            "type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}},
        }},
    });
    let mut current_command = released_command.clone();
    edit(&mut current_command);
    let mut changes = BreakingChanges::default();
    changes.compare_commands("list", &released_command, &current_command);
    changes.0
}

fn push_item(array: &mut Value, item: Value) {
    array.as_array_mut().unwrap().push(item);
}

#[test]
fn allows_additions_and_reworded_help() {
    let changes = check_edited_command(|command| {
        command["help"] = "Prints a list".into();
        push_item(&mut command["parameters"], json!({"name": "all", "kind": "flag"}));
        push_item(&mut command["parameters"][0]["choices"], "up".into());
        let record = &mut command["result-schema"]["items"];
        record["properties"]["name"] = json!({"type": "string"});
        push_item(&mut record["required"], "name".into());
    });
    assert_eq!(changes, [""; 0]);
}

#[test]
fn rejects_each_breaking_change_to_a_command() {
    let edits: [fn(&mut Value); _] = [
        |command| command["aliases"] = json!([]),
        |command| command["parameters"][1]["name"] = "target".into(),
        |command| command["parameters"][1]["kind"] = "integer".into(),
        |command| command["parameters"][1]["short"] = Value::Null,
        |command| command["parameters"][1]["required"] = true.into(),
        |command| command["parameters"][0]["choices"] = json!(["left"]),
        |command| push_item(&mut command["parameters"], json!({"name": "x", "required": true})),
        |command| command["result-schema"]["items"]["properties"] = json!({}),
        |command| command["result-schema"]["items"]["required"] = json!([]),
        |command| command["result-schema"]["items"]["properties"]["id"]["type"] = "string".into(),
        |command| {
            let nullable_schema = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
            command["result-schema"]["items"]["properties"]["id"] = nullable_schema;
        },
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        assert_eq!(check_edited_command(edit).len(), 1, "edit {index}");
    }
}

#[test]
fn rejects_a_newly_required_tool_argument() {
    let create_tool = |required_names: &[&str]| {
        let properties = json!({"pane": {"type": "integer"}});
        json!({"inputSchema": {"type": "object", "properties": properties, "required": required_names}})
    };
    let mut changes = BreakingChanges::default();
    changes.compare_tools("wait", &create_tool(&["pane"]), &create_tool(&[]));
    changes.compare_tools("wait", &create_tool(&[]), &create_tool(&["pane"]));
    assert_eq!(changes.0, ["wait inputSchema: a property is newly required"]);
}
