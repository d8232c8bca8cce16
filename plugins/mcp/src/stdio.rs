//! The stdio transport (`witty mcp`): newline-delimited JSON-RPC messages.

use std::cell::Cell;

use futures_util::future::{FutureExt, LocalBoxFuture};
use futures_util::stream::{FuturesUnordered, StreamExt};
use witty_sdk::budget::Reservation;
use witty_sdk::json::{Value, json};
use witty_sdk::serve::{self, Channel, Client};
use witty_sdk::{Result, task};

use crate::rpc::{self, IncomingMessage, RpcError};
use crate::session::{self, Session, Toolset};
use crate::{Limits, generate_random_id};

const MAX_LINE_BYTES: usize = 16 << 20;
/// Reading pauses while this many responses are pending or unread by the client.
const MAX_PENDING_RESPONSES: usize = 1024;

pub async fn serve_stdio(limits: Limits) -> Result<()> {
    loop {
        let client = serve::accept().await?;
        let toolset = match client.get_arguments().join("=").as_str() {
            "" | "--toolset=witty" => Toolset::Witty,
            "--toolset=tmux" => Toolset::Tmux,
            _ => {
                let usage = "error: invalid arguments for `witty mcp`: expected `--toolset witty`, `--toolset tmux`, `token` or `config`\n";
                client.finish(&[], usage.as_bytes(), 1);
                continue;
            }
        };
        task::spawn(async move {
            let caller = client.get_caller().as_client(&format!("mcp {}", generate_random_id(4)));
            client
                .run_while_connected(serve_client(&client, &Session::new(caller, toolset, limits)))
                .await;
            client.finish(&[], &[], 0);
        });
    }
}

/// Serves `client` until its input has ended and every request has received its response.
async fn serve_client(client: &Client, session: &Session) {
    let send_message = async |message: Value| {
        // Free the message before waiting: the host buffers the line while the client is slow.
        let flush_future = client.send(Channel::Stdout, format!("{message}\n").as_bytes());
        drop(message);
        _ = flush_future.await;
    };
    // Subscriptions never finish, so the loop does not wait for them at the end of the input.
    let mut responses = FuturesUnordered::<LocalBoxFuture<()>>::new();
    let mut subscriptions = FuturesUnordered::new();
    let mut lines = LineSplitter::default();
    let is_subscribed = Cell::new(false);
    let mut input = Some(client.receive().boxed_local());
    while input.is_some() || !responses.is_empty() {
        let may_read = responses.len() < MAX_PENDING_RESPONSES;
        let read_chunk = async {
            match input.as_mut().filter(|_| may_read) {
                Some(input) => Some(input.await),
                None => std::future::pending().await,
            }
        };
        let Some(chunk) = task::race(
            task::race(wait_for_task(&mut responses), wait_for_task(&mut subscriptions)),
            read_chunk,
        )
        .await
        else {
            continue;
        };
        input = (!chunk.is_empty()).then(|| client.receive().boxed_local());
        for line in lines.push_chunk(&chunk) {
            let (incoming_message, reservation) = match line {
                Ok((bytes, reservation)) => (rpc::parse_message(&bytes), Some(reservation)),
                Err(error) => (Err(error.into_response(None)), None),
            };
            let method = if let Ok(IncomingMessage::Single(request)) = &incoming_message {
                &*request.method
            } else {
                ""
            };
            if method == "notifications/initialized" && !is_subscribed.replace(true) {
                subscriptions.push(
                    session::notify_tool_changes(json!({}), &send_message).map(drop).boxed_local(),
                );
            }
            let tasks = if method == "subscriptions/listen" { &subscriptions } else { &responses };
            tasks.push(Box::pin(async {
                let response = match incoming_message {
                    Ok(incoming_message) => {
                        session.handle_message(incoming_message, &send_message).await
                    }
                    Err(error_response) => Some(error_response.into_json()),
                };
                drop(reservation);
                if let Some(response) = response {
                    send_message(response).await;
                }
            }));
        }
    }
}

/// Polls `tasks`, and returns `None` when one completes. Never returns if `tasks` is empty.
async fn wait_for_task<T>(tasks: &mut FuturesUnordered<LocalBoxFuture<'_, ()>>) -> Option<T> {
    if tasks.next().await.is_none() {
        std::future::pending::<()>().await;
    }
    None
}

/// A complete line, with the memory reservation to hold until it has been handled.
type Line = Result<(Vec<u8>, Reservation), RpcError>;

struct LineSplitter {
    /// The current incomplete line, or the error for which its remainder is being discarded.
    current_line: Line,
}

impl Default for LineSplitter {
    fn default() -> Self {
        Self { current_line: Ok((Vec::new(), rpc::MESSAGE_BUDGET.reserve())) }
    }
}

impl LineSplitter {
    /// Returns the non-blank lines that `chunk` completes. An empty `chunk` means end of input.
    fn push_chunk(&mut self, chunk: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        let chunk = if chunk.is_empty() { b"\n" } else { chunk };
        for segment in chunk.split_inclusive(|&byte| byte == b'\n') {
            if let Err(error) = self.extend_line(segment) {
                self.current_line = Err(error);
            }
            if segment.ends_with(b"\n") {
                let line = std::mem::take(self).current_line;
                if !line.as_ref().is_ok_and(|(bytes, _)| bytes.trim_ascii().is_empty()) {
                    lines.push(line);
                }
            }
        }
        lines
    }

    fn extend_line(&mut self, segment: &[u8]) -> Result<(), RpcError> {
        let Ok((bytes, reservation)) = &mut self.current_line else { return Ok(()) };
        if bytes.len() + segment.len() > MAX_LINE_BYTES {
            let message =
                format!("message too large: expected at most {} MB", MAX_LINE_BYTES >> 20);
            return Err(RpcError::new(rpc::INVALID_REQUEST, message));
        }
        reservation.grow(segment.len())?;
        bytes.extend(segment);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_lines_across_chunks_and_skips_blank_lines() {
        let mut splitter = LineSplitter::default();
        let lines = ["on", "e\n \r\ntw", "o", ""]
            .into_iter()
            .flat_map(|chunk| splitter.push_chunk(chunk.as_bytes()));
        let lines = Vec::from_iter(lines.map(|line| line.ok().unwrap().0));
        assert_eq!(lines, [b"one\n", b"two\n"]);
    }

    #[test]
    fn discards_oversized_line_and_keeps_next() {
        let mut splitter = LineSplitter::default();
        assert!(splitter.push_chunk(&vec![b'x'; MAX_LINE_BYTES + 1]).is_empty());
        let lines = splitter.push_chunk(b"rest\nnext\n");
        assert!(matches!(&lines[..], [Err(_), Ok((bytes, _))] if bytes == b"next\n"));
    }
}
