//! The state that the commands of one command sequence share.

use witty_sdk::serve::{Channel, Client};
use witty_sdk::text::decode_os_string;
use witty_sdk::{Caller, Error, PaneId, Result, SessionId, arrange, layout};

use crate::args::Args;
use crate::command_line::CommandLine;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::target::{TargetKind, TargetResolver};
use crate::{TMUX_VERSION, options};

const MAX_OUTPUT_BYTES: usize = 16 << 20;

pub struct Context<'a> {
    pub caller: &'a Caller,
    client: Option<&'a Client>,
    output: String,
    /// The pane that an earlier command in the sequence selected.
    pub current_pane: Option<PaneId>,
    /// New panes that stay open even if their programs exit. tmux closes no pane until the sequence
    /// has finished, and scripts rely on that to set `remain-on-exit`.
    pub held_panes: Vec<PaneId>,
    /// The session to which the client attaches after the sequence.
    pub attach_session: Option<SessionId>,
}

impl<'a> Context<'a> {
    pub fn new(caller: &'a Caller, client: Option<&'a Client>) -> Self {
        Self {
            caller,
            client,
            output: String::new(),
            current_pane: None,
            held_panes: Vec::new(),
            attach_session: None,
        }
    }

    /// Runs the commands of `command_line` in order, and stops at the first error.
    pub async fn run_commands(&mut self, command_line: &CommandLine) -> Result<()> {
        if command_line.flags.has_flag('V') {
            return self.print_line(&format!("tmux {TMUX_VERSION}"));
        }
        if !command_line.starts_server() && layout::sessions()?.is_empty() {
            return Err(Error::failed(format_no_server_error(&layout::get_server()?.socket)));
        }
        for (command, args) in &command_line.sequence {
            (command.run)(self, args).await?;
        }
        Ok(())
    }

    pub fn write_output(&mut self, text: &str) -> Result<()> {
        if self.output.len() + text.len() > MAX_OUTPUT_BYTES {
            return Err(Error::failed(format!(
                "output exceeds the limit of {} MB",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        self.output += text;
        Ok(())
    }

    pub fn print_line(&mut self, line: &str) -> Result<()> {
        self.write_output(line)?;
        self.write_output("\n")
    }

    /// Sends the buffered output to the client, if there is one, and waits for it to be written.
    pub async fn flush_output(&mut self) -> Result<()> {
        let Some(client) = self.client else { return Ok(()) };
        client.send(Channel::Stdout, &decode_os_string(&self.take_output())).await
    }

    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output)
    }

    pub fn require_client(&self) -> Result<&'a Client> {
        self.client
            .ok_or_else(|| Error::invalid("file arguments are supported only on a command line"))
    }

    pub fn check_terminal(&self) -> Result<()> {
        if self.client.and_then(Client::get_terminal_size).is_none() {
            return Err(Error::failed("open terminal failed: not a terminal"));
        }
        Ok(())
    }

    pub fn create_resolver<'w>(&self, snapshot: &'w LayoutSnapshot) -> TargetResolver<'w> {
        let pane_id =
            self.current_pane.or_else(|| layout::find_pane(self.caller, Some("self")).ok());
        let find_newest_session = || {
            // Fails if the caller may be inside an unidentified pane, where guessing a target is
            // unsafe.
            layout::get_identity(self.caller)?;
            let newest_session =
                snapshot.iter_sessions().max_by_key(|location| location.session.id);
            newest_session.ok_or_else(|| Error::failed("no current target"))
        };
        let current_location = match pane_id.map(|pane_id| snapshot.find_pane(pane_id)) {
            Some(Ok(location)) => Ok(location),
            _ => find_newest_session(),
        };
        TargetResolver { snapshot, current_location }
    }

    /// Resolves the `-t` target.
    pub fn resolve_target<'w>(
        &self,
        snapshot: &'w LayoutSnapshot,
        args: &Args,
        kind: TargetKind,
    ) -> Result<PaneLocation<'w>> {
        self.create_resolver(snapshot).resolve(args.get_value('t').unwrap_or_default(), kind)
    }

    /// Applies `remain-on-exit` to the held panes, closing those that have exited and must not
    /// stay.
    pub fn release_held_panes(&mut self) {
        if !self.held_panes.is_empty()
            && let Ok(snapshot) = LayoutSnapshot::from_server()
        {
            for location in
                self.held_panes.drain(..).filter_map(|pane| snapshot.find_pane(pane).ok())
            {
                let pane = location.pane.id;
                let keep_open = options::get_keep_open(location);
                _ = arrange::set_keep_open(pane, keep_open);
                let exit = layout::describe_pane(pane).ok().and_then(|details| details.pane.exit);
                if exit.is_some_and(|exit| !options::should_stay_open(keep_open, exit)) {
                    _ = arrange::close(pane);
                }
            }
        }
    }
}

pub fn format_no_server_error(socket: &str) -> String {
    format!("no server running on {socket}")
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        self.release_held_panes();
    }
}
