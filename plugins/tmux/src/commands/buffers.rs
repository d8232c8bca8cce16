//! Paste buffers.

use witty_sdk::input::InputEvent;
use witty_sdk::{Error, Result, store};

use super::terminal;
use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::LayoutSnapshot;
use crate::target::TargetKind;
use crate::{format, state};

pub const MAX_BUFFER_BYTES: usize = 2 << 20;
/// The maximum number of automatically named buffers. The oldest is deleted first.
const MAX_UNNAMED_BUFFERS: usize = 50;
const UNNAMED_PREFIX: &str = "buffer";

fn format_note_key(name: &str) -> String {
    format!("buffer {name}")
}

/// Returns the name and text of the buffer `name`, or by default of the newest unnamed buffer.
fn read_buffer(name: Option<&str>) -> Result<(String, String)> {
    let find_newest_name =
        || state::read_state(|state| state.buffers.iter().find(|name| is_unnamed(name)).cloned());
    let name = name
        .map(String::from)
        .or_else(find_newest_name)
        .ok_or_else(|| Error::invalid("no buffers"))?;
    match store::get_note(&format_note_key(&name))? {
        Some(text) => Ok((name, text)),
        None => Err(Error::invalid(format!("no buffer {name}"))),
    }
}

fn is_unnamed(name: &str) -> bool {
    name.strip_prefix(UNNAMED_PREFIX).is_some_and(|number| number.parse::<u64>().is_ok())
}

pub fn write_buffer(name: Option<&str>, text: &str) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let name = match name {
        Some(name) => name.to_owned(),
        None => state::update_state(|state| {
            loop {
                let name = format!("{UNNAMED_PREFIX}{}", state.next_buffer);
                state.next_buffer += 1;
                if !state.buffers.contains(&name) {
                    break name;
                }
            }
        })?,
    };
    store::set_note(&format_note_key(&name), Some(&text))?;
    let oldest_name = state::update_state(|state| {
        state.buffers.retain(|other_name| *other_name != name);
        state.buffers.insert(0, name);
        state.buffers.iter().filter(|name| is_unnamed(name)).nth(MAX_UNNAMED_BUFFERS).cloned()
    })?;
    oldest_name.map_or(Ok(()), |name| remove_buffer(&name))
}

fn remove_buffer(name: &str) -> Result<()> {
    store::set_note(&format_note_key(name), None::<&()>)?;
    state::update_state(|state| state.buffers.retain(|other_name| other_name != name))
}

pub fn clear_buffers() -> Result<()> {
    state::update_state(|state| state.next_buffer = 0)?;
    state::read_state(|state| state.buffers.clone()).iter().try_for_each(|name| remove_buffer(name))
}

pub async fn set_buffer(_: &mut Context<'_>, args: &Args) -> Result<()> {
    let name = args.get_value('b');
    let existing_buffer =
        name.filter(|_| args.has_flag('a')).and_then(|name| read_buffer(Some(name)).ok());
    write_buffer(name, &(existing_buffer.unwrap_or_default().1 + &args.positionals[0]))
}

pub async fn load_buffer(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let client = context.require_client()?;
    if args.positionals[0] != "-" {
        client.load_file(&args.positionals[0]);
    }
    let text = String::from_utf8(client.receive_all(MAX_BUFFER_BYTES).await?);
    write_buffer(
        args.get_value('b'),
        &text.map_err(|_| Error::invalid("invalid buffer data: expected UTF-8"))?,
    )
}

pub async fn save_buffer(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let (_, text) = read_buffer(args.get_value('b'))?;
    match args.get_positional(0) {
        None | Some("-") => context.write_output(&text),
        Some(path) => context.require_client()?.save_file(path, text.as_bytes()),
    }
}

pub async fn delete_buffer(_: &mut Context<'_>, args: &Args) -> Result<()> {
    remove_buffer(&read_buffer(args.get_value('b'))?.0)
}

pub async fn list_buffers(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let format =
        args.get_value('F').unwrap_or("#{buffer_name}: #{buffer_size} bytes: \"#{buffer_sample}\"");
    for name in state::read_state(|state| state.buffers.clone()) {
        let (name, text) = read_buffer(Some(&name))?;
        context.print_line(&format::expand_format(format, &|variable| match variable {
            "buffer_name" => Some(name.clone()),
            "buffer_size" => Some(text.len().to_string()),
            "buffer_sample" => {
                Some(text[..text.floor_char_boundary(200)].escape_debug().to_string())
            }
            _ => None,
        })?)?;
    }
    Ok(())
}

pub async fn paste_buffer(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    let (name, text) = read_buffer(args.get_value('b'))?;
    let separator = args.get_value('s').unwrap_or(if args.has_flag('r') { "\n" } else { "\r" });
    if text.matches('\n').count().saturating_mul(separator.len()) > MAX_BUFFER_BYTES {
        return Err(Error::invalid(format!(
            "separator too large: with a separator of {} bytes, the pasted text \
             exceeds the limit of {MAX_BUFFER_BYTES} bytes",
            separator.len()
        )));
    }
    let text = text.replace('\n', separator);
    let input_event =
        if args.has_flag('p') { InputEvent::Paste(text) } else { InputEvent::Bytes(text.into()) };
    terminal::send_input(context, location, &[input_event]).await?;
    if args.has_flag('d') { remove_buffer(&name) } else { Ok(()) }
}
