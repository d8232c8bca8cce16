//! Parses a command line and invokes the command in the registry. No command name is hard-coded.

mod grammar;
mod json_writer;
mod parse;
mod reference;

use witty_sdk::invoke::{self, Progress, StreamItem};
use witty_sdk::json::Value;
use witty_sdk::output::{Output, Reply, ResultFormats};
use witty_sdk::serve::{self, Channel, Client};
use witty_sdk::text::escape_text;
use witty_sdk::{Error, Result, task};

use crate::grammar::Grammar;
use crate::json_writer::JsonWriter;
use crate::parse::{ParseResult, Request};

/// The size limit of an argument that is read from stdin with `-`.
const MAX_STDIN_BYTES: usize = 16 << 20;

witty_sdk::plugin!(start: accept_clients);

async fn accept_clients() -> Result<()> {
    let mut grammar = Grammar::from_registry()?;
    loop {
        let client = serve::accept().await?;
        if grammar.revision != invoke::get_revision()? {
            grammar = Grammar::from_registry()?;
        }
        // The host removes the service name from the arguments, but the parser needs it.
        let service = client.get_service();
        let mut words = client.get_arguments();
        if service != "cli" {
            words.insert(0, service);
        }
        match grammar.parse(words) {
            Ok(ParseResult::Request(request)) => task::spawn(handle_request(client, request)),
            Ok(ParseResult::Text(text)) => client.finish(text.as_bytes(), &[], 0),
            Err(usage) if usage.use_stderr() => {
                client.finish(&[], escape_text(&usage.to_string(), false).as_bytes(), 1)
            }
            Err(help) => client.finish(help.to_string().as_bytes(), &[], 0),
        }
    }
}

async fn handle_request(client: Client, request: Request) {
    match client.run_while_connected(run_command(&client, request)).await {
        Some(Ok(Reply { text, note, exit_code, .. })) => {
            client.finish(text.as_bytes(), escape_text(&note, false).as_bytes(), exit_code);
        }
        Some(Err(error)) => {
            let message = format!("error: {}\n", escape_text(&error.message, false));
            client.finish(&[], message.as_bytes(), 1);
        }
        None => {}
    }
}

/// Runs the command and returns its reply, whose `text` is the output that is not yet printed.
async fn run_command(client: &Client, mut request: Request) -> Result<Reply> {
    if let Some(name) = request.stdin_parameter {
        request.arguments.insert(name, read_stdin(client).await?.into());
    }
    let caller = match request.session {
        Some(session) => client.get_caller().in_session(session)?,
        None => client.get_caller(),
    };
    let caller = request.color.map(|color| caller.with_color(color)).unwrap_or(caller);
    let forms = if request.json { ResultFormats::STRUCTURED } else { ResultFormats::PLAIN };
    let invocation = invoke::run(
        &caller,
        &request.command.name,
        &Value::Object(request.arguments).to_string(),
        forms,
    )?;
    let mut json_writer = JsonWriter::default();
    let reply = loop {
        match invocation.next_item().await {
            StreamItem::FieldPart((field, json)) if request.json => {
                json_writer.write_part(client, field, json).await?;
            }
            StreamItem::FieldPart(_) => {}
            StreamItem::Progress(Progress::Output(output)) => {
                write_output(client, output, request.json, request.attachment_path.as_deref())
                    .await?;
            }
            StreamItem::Progress(Progress::Finished(outcome)) => {
                break outcome.map_err(|error| request.command.add_remedy(error))?;
            }
        }
    };
    let text = if request.json {
        json_writer.finish(client, reply.value.as_deref().unwrap_or("null"))
    } else if client.get_terminal_size().is_some() {
        escape_text(&reply.text, true)
    } else {
        reply.text
    };
    Ok(Reply { text, ..reply })
}

/// Forwards `output` to the client. An attachment is saved to `attachment_path`, if it is set.
async fn write_output(
    client: &Client,
    output: Output,
    is_json: bool,
    attachment_path: Option<&str>,
) -> Result<()> {
    match output {
        Output::Text(bytes) => client.send(Channel::Stdout, &bytes).await,
        Output::Note(bytes) => client.send(Channel::Stderr, &bytes).await,
        Output::Value(json) => client.send(Channel::Stdout, (json + "\n").as_bytes()).await,
        Output::Attachment((kind, bytes)) => match attachment_path {
            Some(path) => client.save_file(path, &bytes),
            None if client.get_terminal_size().is_none() && !is_json => {
                client.send(Channel::Stdout, &bytes).await
            }
            None => Err(Error::invalid(format!(
                "cannot print {kind} data to standard output; specify an output file"
            ))),
        },
        Output::Interim(_) => Ok(()),
    }
}

async fn read_stdin(client: &Client) -> Result<String> {
    String::from_utf8(client.receive_all(MAX_STDIN_BYTES).await?)
        .map_err(|error| Error::invalid(format!("standard input is not valid UTF-8: {error}")))
}
