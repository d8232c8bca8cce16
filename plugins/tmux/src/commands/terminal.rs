//! `send-keys` and `capture-pane`.

use std::time::Duration;

use witty_sdk::input::{self, InputEvent};
use witty_sdk::keys::tmux;
use witty_sdk::screen::{self, Format};
use witty_sdk::text::{decode_os_string, encode_os_string};
use witty_sdk::{Error, Result, clock};

use super::buffers;
use crate::args::{Args, parse_number};
use crate::context::Context;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::target::TargetKind;

/// The timeout for a program to read its input. Unread input stays queued, as in tmux.
const SEND_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_REPEATED_BYTES: usize = 1 << 16;

pub async fn send_keys(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    let count = args.parse_number::<usize>('N', "repeat count")?.unwrap_or(1);
    let length: usize = args.positionals.iter().map(|word| word.len() + 1).sum();
    if count > 1 && count.saturating_mul(length.max(1)) > MAX_REPEATED_BYTES {
        return Err(Error::invalid(format!(
            "repeat count too large: {count} repetitions exceed the limit of \
             {MAX_REPEATED_BYTES} bytes"
        )));
    }
    let words: Vec<_> = (0..count).flat_map(|_| args.positionals.iter().cloned()).collect();
    let input_events = if args.has_flag('H') {
        vec![InputEvent::Bytes(
            words.iter().map(|word| parse_hex_byte(word)).collect::<Result<_>>()?,
        )]
    } else if args.has_flag('l') {
        vec![InputEvent::Bytes(decode_os_string(&words.concat()))]
    } else {
        tmux::parse_words(&words)
    };
    send_input(context, location, &input_events).await
}

fn parse_hex_byte(word: &str) -> Result<u8> {
    u8::from_str_radix(word.trim_start_matches("0x"), 16).map_err(|_| {
        Error::invalid(format!("invalid -H value {word:?}: expected a hexadecimal byte"))
    })
}

pub async fn send_input(
    context: &Context<'_>,
    location: PaneLocation<'_>,
    input_events: &[InputEvent],
) -> Result<()> {
    clock::timeout(SEND_TIMEOUT, input::send(context.caller, location.pane.id, input_events))
        .await
        .unwrap_or(Ok(()))
}

pub async fn capture_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let pane = context.resolve_target(&snapshot, args, TargetKind::Pane)?.pane;
    let mut format = Format::empty();
    for (flag, format_flag) in [('J', Format::JOIN), ('e', Format::ANSI)] {
        if args.has_flag(flag) {
            format |= format_flag;
        }
    }
    // Row 0 is the top of the screen, and negative rows are in the scrollback.
    let bottom_row = i32::from(pane.size.rows) - 1;
    let parse_row = |flag, default, dash_value| match args.get_value(flag) {
        None => Ok(default),
        Some("-") => Ok(dash_value),
        Some(row) => parse_number(row, "line").map(|row: i32| row.min(bottom_row)),
    };
    let start_row = parse_row('S', 0, i32::MIN)?;
    let end_row = parse_row('E', bottom_row, bottom_row)?;
    let row_count = bottom_row.abs_diff(start_row.min(end_row)) + 1;
    let skipped_row_count = bottom_row.abs_diff(start_row.max(end_row));
    let stream = screen::stream_rows(pane.id, Some(row_count), skipped_row_count, format)?;
    let mut buffer = String::new();
    while !stream.is_finished() {
        let chunk = stream.read_chunk().await?;
        if args.has_flag('p') {
            // The output is an encoded OS string, because formats can insert non-UTF-8 paths.
            context.write_output(&encode_os_string(chunk.as_bytes()))?;
            if !stream.is_finished() {
                context.flush_output().await?;
            }
        } else if buffer.len() <= buffers::MAX_BUFFER_BYTES {
            buffer += &chunk;
        } else {
            // The buffer already exceeds the limit, which `write_buffer` reports.
            break;
        }
    }
    if args.has_flag('p') { Ok(()) } else { buffers::write_buffer(args.get_value('b'), &buffer) }
}
