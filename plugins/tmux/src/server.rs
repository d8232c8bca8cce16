//! Accepts clients, redirects `-L` and `-S` to private servers, and stops an empty private server.

use std::rc::Rc;
use std::time::Duration;

use witty_sdk::layout::{self, Change};
use witty_sdk::serve::{self, Client};
use witty_sdk::text::{decode_os_string, escape_text};
use witty_sdk::{Result, arrange, clock, task};

use crate::command_line::CommandLine;
use crate::context::{Context, format_no_server_error};
use crate::{TmuxResult, state};

/// The arguments that precede a redirected command line. The first selects this service, unless
/// the executable is named `tmux`.
const REDIRECT_PREFIX: [&str; 2] = ["tmux", "--sent-on"];

/// The delay before an empty private server stops: `new-session` often follows `has-session`.
const IDLE_SHUTDOWN_DELAY: Duration = Duration::from_secs(2);

thread_local! {
    /// Each connected client holds a clone, so the strong count is the number of clients plus one.
    static CLIENT_COUNTER: Rc<()> = Rc::default();
}

pub async fn accept_clients() -> Result<()> {
    if state::read_state(|state| state.is_private) {
        task::spawn_required(stop_when_empty());
    }
    loop {
        task::spawn(handle_client(serve::accept().await?));
    }
}

async fn handle_client(client: Client) {
    let _client_guard = CLIENT_COUNTER.with(Rc::clone);
    let caller = client.get_caller();
    let words = client.get_arguments();
    let redirect_index =
        words.iter().take(REDIRECT_PREFIX.len()).position(|word| word == REDIRECT_PREFIX[1]);
    let words = &words[redirect_index.map_or(0, |index| index + 1)..];
    let route = CommandLine::parse(words).and_then(|command_line| match redirect_index {
        Some(_) => mark_server_private().map(|()| (None, command_line)),
        None => Ok((command_line.resolve_other_socket(&caller)?, command_line)),
    });
    let (result, attach_session) = match route {
        Ok((Some(socket), command_line)) => {
            let no_server_message = (!command_line.starts_server())
                .then(|| format!("{}\n", format_no_server_error(&socket)));
            let words = REDIRECT_PREFIX.map(String::from).into_iter().chain(words.iter().cloned());
            return client.redirect(&socket, &Vec::from_iter(words), no_server_message.as_deref());
        }
        Ok((None, command_line)) => {
            let mut context = Context::new(&caller, Some(&client));
            let Some(outcome) =
                client.run_while_connected(context.run_commands(&command_line)).await
            else {
                return;
            };
            (TmuxResult::new(context.take_output(), outcome), context.attach_session)
        }
        Err(error) => (TmuxResult::new(String::new(), Err(error)), None),
    };
    match attach_session.filter(|_| result.exit_code == 0) {
        Some(session) => {
            client.write(serve::Channel::Stdout, &decode_os_string(&result.stdout));
            client.attach(session);
        }
        None => client.finish(
            &decode_os_string(&result.stdout),
            escape_text(&result.stderr, false).as_bytes(),
            result.exit_code,
        ),
    }
}

/// Marks this server as private, unless it is the default one or already has sessions.
fn mark_server_private() -> Result<()> {
    let server = layout::get_server()?;
    if !state::read_state(|state| state.is_private)
        && server.socket != server.default_socket
        && layout::sessions()?.is_empty()
    {
        state::update_state(|state| state.is_private = true)?;
        task::spawn_required(stop_when_empty());
    }
    Ok(())
}

async fn stop_when_empty() -> Result<()> {
    let events = layout::watch()?;
    loop {
        while layout::sessions()?.is_empty() {
            clock::sleep(IDLE_SHUTDOWN_DELAY).await;
            if CLIENT_COUNTER.with(Rc::strong_count) == 1 && arrange::stop_if_empty()? {
                return Ok(());
            }
        }
        loop {
            let event = events.next().await;
            if event.change == Change::Closed || event.missed > 0 {
                break;
            }
        }
    }
}
