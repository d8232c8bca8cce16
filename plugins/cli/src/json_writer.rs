//! Prints a JSON result whose large fields are streamed in chunks.

use witty_sdk::Result;
use witty_sdk::json::Value;
use witty_sdk::serve::{Channel, Client};

/// Writes one JSON object. The first streamed field goes directly to stdout. Chunks of other fields
/// are interleaved with it, so the client spools them until the end and the server buffers nothing.
#[derive(Default)]
pub struct JsonWriter {
    /// The names of the streamed fields. A field's index is its spool number; index 0 is stdout.
    fields: Vec<String>,
}

impl JsonWriter {
    /// Writes the next chunk of `field`. `json` is already escaped.
    pub async fn write_part(
        &mut self,
        client: &Client,
        field: String,
        mut json: String,
    ) -> Result<()> {
        let index = match self.fields.iter().position(|name| *name == field) {
            Some(index) => index,
            None => {
                let separator = if self.fields.is_empty() { "{" } else { "\"," };
                json.insert_str(0, &format!("{separator}{}:\"", Value::from(&*field)));
                self.fields.push(field);
                self.fields.len() - 1
            }
        };
        match index {
            0 => client.send(Channel::Stdout, json.as_bytes()).await,
            index => client.send_to_spool(index as u8, json.as_bytes()).await,
        }
    }

    /// Flushes the spools and returns the remaining output. `result_json` is a JSON object with the
    /// fields that were not streamed.
    pub fn finish(self, client: &Client, result_json: &str) -> String {
        for index in 1..self.fields.len() {
            client.flush_spool(index as u8);
        }
        match result_json.strip_prefix('{') {
            Some("}") if !self.fields.is_empty() => "\"}\n".into(),
            Some(members) if !self.fields.is_empty() => format!("\",{members}\n"),
            _ => format!("{result_json}\n"),
        }
    }
}
