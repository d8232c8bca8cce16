//! Compile-time serialization of a command's declaration to JSON.
//!
//! The JSON is stored in a custom section of the module, from which `witty plugin build` moves it
//! into the manifest. Constant evaluation is used because it resolves type aliases and other
//! crates' types, which a macro cannot.

use crate::schema::{Field, Schema};

pub struct Declaration {
    /// The JSON members that are known from syntax alone, each followed by a comma.
    pub json_members: &'static str,
    pub parameters: &'static [ParameterEntry],
    pub result: Schema,
}

/// A parameter, or a parameter group that several commands share.
pub enum ParameterEntry {
    Single(Parameter),
    Group(&'static [ParameterEntry]),
}

pub struct Parameter {
    /// The JSON members that are known from syntax alone, each followed by a comma.
    pub json_members: &'static str,
    pub has_default: bool,
    pub schema: Schema,
}

impl Declaration {
    pub const fn json_len(&self) -> usize {
        self.serialize::<0>().len
    }

    pub const fn to_json<const N: usize>(&self) -> [u8; N] {
        self.serialize().bytes
    }

    const fn serialize<const N: usize>(&self) -> JsonWriter<N> {
        let mut json = JsonWriter { bytes: [0; N], len: 0, is_first_item: true };
        json.write_raw("{").write_raw(self.json_members);
        json.open_container("\"parameters\":[").write_parameters(self.parameters);
        json.write_raw("],\"result-schema\":{").write_schema(&self.result).write_raw("}}");
        json
    }
}

/// Stores the first `N` bytes that are written, and counts all of them in `len`.
struct JsonWriter<const N: usize> {
    bytes: [u8; N],
    len: usize,
    /// True while the innermost open array or object is empty.
    is_first_item: bool,
}

/// A `for` loop over a slice, for use in a `const fn`.
macro_rules! const_for {
    ($item:pat in $slice:expr => $body:expr) => {{
        let mut rest = $slice;
        while let [$item, tail @ ..] = rest {
            $body;
            rest = tail;
        }
    }};
}

impl<const N: usize> JsonWriter<N> {
    const fn write_raw(&mut self, text: &str) -> &mut Self {
        const_for!(byte in text.as_bytes() => self.write_byte(*byte));
        self.is_first_item = false;
        self
    }

    const fn write_byte(&mut self, byte: u8) {
        if self.len < N {
            self.bytes[self.len] = byte;
        }
        self.len += 1;
    }

    const fn open_container(&mut self, text: &str) -> &mut Self {
        self.write_raw(text).is_first_item = true;
        self
    }

    const fn begin_item(&mut self) -> &mut Self {
        self.write_raw(if self.is_first_item { "" } else { "," })
    }

    const fn write_string(&mut self, text: &str) -> &mut Self {
        self.write_byte(b'"');
        const_for!(byte in text.as_bytes() => match byte {
            b'"' => _ = self.write_raw("\\\""),
            b'\\' => _ = self.write_raw("\\\\"),
            ..b' ' => self.write_byte(b' '),
            _ => self.write_byte(*byte),
        });
        self.write_raw("\"")
    }

    const fn write_strings(&mut self, texts: &[&str]) -> &mut Self {
        self.open_container("[");
        const_for!(text in texts => self.begin_item().write_string(text));
        self.write_raw("]")
    }

    const fn write_parameters(&mut self, entries: &[ParameterEntry]) {
        const_for!(entry in entries => match entry {
            ParameterEntry::Single(parameter) => self.write_parameter(parameter),
            ParameterEntry::Group(entries) => self.write_parameters(entries),
        });
    }

    const fn write_parameter(&mut self, parameter: &Parameter) {
        self.begin_item().write_raw("{").write_raw(parameter.json_members);
        let value_schema = match &parameter.schema {
            Schema::Optional(value_schema) => value_schema,
            Schema::List(value_schema) => {
                self.write_raw("\"many\":true,");
                value_schema
            }
            value_schema @ Schema::Boolean => value_schema,
            value => {
                self.write_raw(if parameter.has_default { "" } else { "\"required\":true," });
                value
            }
        };
        match value_schema {
            Schema::Boolean => self.write_raw("\"kind\":\"flag\"}"),
            Schema::Integer => self.write_raw("\"kind\":\"integer\"}"),
            Schema::Number => self.write_raw("\"kind\":\"number\"}"),
            Schema::Text => self.write_raw("\"kind\":\"text\"}"),
            Schema::Choice(choices) => {
                self.write_raw("\"choices\":").write_strings(choices).write_raw("}")
            }
            _ => panic!(
                "invalid parameter type: expected a bool, a number, a String, an enum, or an \
                 Option or Vec of one"
            ),
        };
    }

    /// Writes the members of the JSON Schema object for `schema`.
    const fn write_schema(&mut self, schema: &Schema) -> &mut Self {
        match schema {
            Schema::Any => self.write_raw("\"not\":false"),
            Schema::Boolean => self.write_raw("\"type\":\"boolean\""),
            Schema::Integer => self.write_raw("\"type\":\"integer\""),
            Schema::Number => self.write_raw("\"type\":\"number\""),
            Schema::Text => self.write_raw("\"type\":\"string\""),
            Schema::Choice(choices) => {
                self.write_raw("\"type\":\"string\",\"enum\":").write_strings(choices)
            }
            Schema::Optional(value_schema) => self
                .write_raw("\"anyOf\":[{")
                .write_schema(value_schema)
                .write_raw("},{\"type\":\"null\"}]"),
            Schema::List(item) => {
                self.write_raw("\"type\":\"array\",\"items\":{").write_schema(item).write_raw("}")
            }
            Schema::Map(value_schema) => self
                .write_raw("\"type\":\"object\",\"additionalProperties\":{")
                .write_schema(value_schema)
                .write_raw("}"),
            Schema::Record(fields) => {
                self.open_container("\"type\":\"object\",\"properties\":{")
                    .write_properties(fields);
                self.open_container("},\"required\":[").write_required(fields);
                self.write_raw("]")
            }
        }
    }

    const fn write_properties(&mut self, fields: &[Field]) {
        const_for!(field in fields => match (field.name, &field.schema) {
            (None, Schema::Record(fields) | Schema::Optional(Schema::Record(fields))) => {
                self.write_properties(fields)
            }
            (None, _) => panic!("invalid flattened field: expected a struct"),
            (Some(name), schema) => {
                self.begin_item().write_string(name).write_raw(":{").write_schema(schema);
                if !field.help.is_empty() {
                    self.write_raw(",\"description\":").write_string(field.help);
                }
                self.write_raw("}");
            }
        });
    }

    const fn write_required(&mut self, fields: &[Field]) {
        const_for!(field in fields => match (field.name, &field.schema) {
            (_, Schema::Optional(_)) => {}
            (None, Schema::Record(fields)) => self.write_required(fields),
            (None, _) => {}
            (Some(name), _) => _ = self.begin_item().write_string(name),
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::schema::HasSchema;

    #[crate::data]
    struct Position {
        /// The "row" index
        row: u32,
    }

    #[crate::data]
    struct Match {
        #[serde(flatten)]
        position: Position,
        #[serde(rename = "tags")]
        labels: Option<Vec<String>>,
    }

    const fn create_entry(json_members: &'static str, schema: Schema) -> ParameterEntry {
        ParameterEntry::Single(Parameter { json_members, has_default: false, schema })
    }

    #[test]
    fn serializes_parameters_and_result_schema() {
        const DECLARATION: Declaration = Declaration {
            json_members: r#""name":"find","#,
            parameters: &[
                create_entry(r#""name":"text","#, String::SCHEMA),
                ParameterEntry::Group(&[create_entry(r#""name":"ids","#, Vec::<u32>::SCHEMA)]),
            ],
            result: Match::SCHEMA,
        };
        let bytes: [u8; DECLARATION.json_len()] = DECLARATION.to_json();
        let tags = json!({ "type": "array", "items": { "type": "string" } });
        let expected = json!({
            "name": "find",
            "parameters": [
                { "name": "text", "required": true, "kind": "text" },
                { "name": "ids", "many": true, "kind": "integer" },
            ],
            "result-schema": {
                "type": "object",
                "properties": {
                    "row": { "type": "integer", "description": "The \"row\" index" },
                    "tags": { "anyOf": [tags, { "type": "null" }] },
                },
                "required": ["row"],
            },
        });
        assert_eq!(serde_json::from_slice::<Value>(&bytes).unwrap(), expected);
    }
}
