//! The command palette and the session switcher, with fuzzy search.

mod entries;
mod prompt;

use witty_sdk::invoke::{self, Effect, Kind, Progress};
use witty_sdk::json::{self, Value};
use witty_sdk::output::{Output, ResultFormats};
use witty_sdk::ui::{self, SurfacePlacement};
use witty_sdk::{Call, Caller, Result, command, task};

use crate::entries::Entry;
use crate::prompt::{ListItem, Prompt};

witty_sdk::plugin!(commands: [open_palette, open_switcher]);

/// The length at which a command's displayed output is truncated.
const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// Open the command palette: fuzzy search for a command or session, in an overlay.
#[command("palette", key = 'p', waits, human)]
async fn open_palette(call: &Call) -> Result<()> {
    run_picker(call, "commands", entries::list_command_entries(is_from_key(call))?).await
}

/// Open the session switcher: fuzzy search for a session, in an overlay.
#[command("switcher", key = 's', waits, human)]
async fn open_switcher(call: &Call) -> Result<()> {
    run_picker(call, "sessions", entries::list_session_entries()?).await
}

/// Returns whether a key binding started `call`. Its caller then has no pane, the viewer's
/// environment, and the focused pane's directory.
fn is_from_key(call: &Call) -> bool {
    call.formats.is_empty()
}

async fn run_picker(call: &Call, title: &str, mut entries: Vec<Entry>) -> Result<()> {
    let surface = ui::open(&call.caller, SurfacePlacement::Overlay, title)?;
    let bindings = ui::list_key_bindings()?;
    let mut prompt = Prompt::new(&surface)?;
    let items = Vec::from_iter(entries.iter().map(|entry| entry.to_list_item(&bindings)));
    let Some(index) = prompt.select_item(">", &items).await? else {
        return Ok(());
    };
    let Entry { command, mut arguments, .. } = entries.swap_remove(index);
    for parameter in command.parameters.iter().filter(|parameter| entries::needs_prompt(parameter))
    {
        if !arguments.contains_key(&parameter.name) {
            let label = format!("{} {}:", command.name, parameter.name);
            let Some(text) = prompt.read_text(&label, &parameter.help).await? else {
                return Ok(());
            };
            let value = match parameter.kind {
                Kind::Text if text.is_empty() && !parameter.required => continue,
                Kind::Text => text.into(),
                _ => json::from_str(&text).unwrap_or(Value::String(text)),
            };
            arguments.insert(
                parameter.name.clone(),
                if parameter.many { vec![value].into() } else { value },
            );
        }
    }

    if command.effect == Effect::Destroys {
        let question = format!("Run {}? y or Enter confirms; any other key cancels", command.name);
        let help = Vec::from_iter(command.help.lines().map(ListItem::from_text));
        if !prompt.ask_confirmation(&question, &help).await? {
            return Ok(());
        }
    }

    // The command must target the focused pane, not the pane in which the palette was started.
    let caller = if is_from_key(call) { call.clone_caller() } else { Caller::server() };
    let invoke_command =
        |formats| invoke::run(&caller, &command.name, &Value::from(arguments).to_string(), formats);
    let shows_output = command.effect == Effect::Reads && command.key.is_none();
    let invocation =
        invoke_command(if shows_output { ResultFormats::PLAIN } else { ResultFormats::empty() })?;
    if !shows_output {
        drop(prompt);
        drop(surface);
        loop {
            if let Progress::Finished(reply) = invocation.next().await {
                return reply.map(drop);
            }
        }
    }
    let mut output = String::new();
    let stream_output = async {
        loop {
            let (text, has_ended) = match invocation.next().await {
                Progress::Output(Output::Text(bytes)) => {
                    (String::from_utf8_lossy_owned(bytes), false)
                }
                Progress::Output(_) => continue,
                Progress::Finished(reply) => (reply?.text, true),
            };
            output += &text[..text.floor_char_boundary(MAX_OUTPUT_BYTES - output.len())];
            prompt.draw_list(&command.name, "", output.lines().map(ListItem::from_text), None)?;
            if has_ended {
                return Result::<_>::Ok(true);
            }
        }
    };
    let dismissal = async {
        prompt::wait_for_dismissal(&surface).await;
        Ok(false)
    };
    if task::race(stream_output, dismissal).await? {
        let lines = Vec::from_iter(output.lines().map(ListItem::from_text));
        prompt.select_item(&command.name, &lines).await?;
    }
    Ok(())
}
