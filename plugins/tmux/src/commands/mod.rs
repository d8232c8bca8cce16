//! The command table, and lookup by name, alias or prefix.

mod buffers;
mod channels;
mod create;
mod kill;
mod layouts;
mod list;
mod options;
mod panes;
mod select;
mod terminal;

use std::ops::RangeInclusive;

use futures_util::future::LocalBoxFuture;
use witty_sdk::{Error, Result};

use crate::args::Args;
use crate::context::Context;

pub struct Command {
    name: &'static str,
    alias: &'static str,
    flags: &'static str,
    /// The allowed number of positional arguments.
    positional_count: RangeInclusive<usize>,
    pub run: for<'a> fn(&'a mut Context, &'a Args) -> LocalBoxFuture<'a, Result<()>>,
}

macro_rules! commands {
    ($($name:literal $alias:literal $flags:literal $positional_count:expr => $run:path,)*) => {
        &[$(Command {
            name: $name,
            alias: $alias,
            flags: $flags,
            positional_count: $positional_count,
            run: |context, args| Box::pin($run(context, args)),
        }),*]
    };
}

const UNLIMITED: usize = usize::MAX;

const COMMANDS: &[Command] = commands![
    "attach-session" "attach" "t:" 0..=0 => select::attach_session,
    "break-pane" "breakp" "dF:n:Ps:t:" 0..=0 => panes::break_pane,
    "capture-pane" "capturep" "b:eE:JpS:t:" 0..=0 => terminal::capture_pane,
    "delete-buffer" "deleteb" "b:" 0..=0 => buffers::delete_buffer,
    "display-message" "display" "F:pt:" 0..=1 => list::display_message,
    "has-session" "has" "t:" 0..=0 => list::has_session,
    "join-pane" "joinp" "bdhl:p:s:t:v" 0..=0 => panes::join_pane,
    "kill-pane" "killp" "at:" 0..=0 => kill::kill_pane,
    "kill-server" "" "" 0..=0 => kill::kill_server,
    "kill-session" "" "at:" 0..=0 => kill::kill_session,
    "kill-window" "killw" "at:" 0..=0 => kill::kill_window,
    "list-buffers" "lsb" "F:" 0..=0 => buffers::list_buffers,
    "list-commands" "lscm" "" 0..=0 => list_commands,
    "list-panes" "lsp" "aF:f:st:" 0..=0 => list::list_panes,
    "list-sessions" "ls" "F:f:" 0..=0 => list::list_sessions,
    "list-windows" "lsw" "aF:f:t:" 0..=0 => list::list_windows,
    "load-buffer" "loadb" "b:" 1..=1 => buffers::load_buffer,
    "move-pane" "movep" "bdhl:p:s:t:v" 0..=0 => panes::join_pane,
    "new-session" "new" "Ac:de:F:n:Ps:x:y:" 0..=UNLIMITED => create::new_session,
    "new-window" "neww" "ac:de:F:n:Pt:" 0..=UNLIMITED => create::new_window,
    "paste-buffer" "pasteb" "b:dprs:t:" 0..=0 => buffers::paste_buffer,
    "rename-session" "rename" "t:" 1..=1 => select::rename_session,
    "rename-window" "renamew" "t:" 1..=1 => select::rename_window,
    "resize-pane" "resizep" "DLRt:Ux:y:Z" 0..=1 => panes::resize_pane,
    "respawn-pane" "respawnp" "c:e:kt:" 0..=UNLIMITED => create::respawn_pane,
    "save-buffer" "saveb" "b:" 1..=1 => buffers::save_buffer,
    "select-layout" "selectl" "t:" 1..=1 => layouts::select_layout,
    "select-pane" "selectp" "DLP:RT:t:U" 0..=0 => select::select_pane,
    "select-window" "selectw" "t:" 0..=0 => select::select_window,
    "send-keys" "send" "HlN:t:" 0..=UNLIMITED => terminal::send_keys,
    "set-buffer" "setb" "ab:" 1..=1 => buffers::set_buffer,
    "set-option" "set" "aFgopqst:uw" 1..=2 => options::set_option,
    "set-window-option" "setw" "aFgoqt:u" 1..=2 => options::set_window_option,
    "show-buffer" "showb" "b:" 0..=0 => buffers::save_buffer,
    "show-options" "show" "Agpqst:vw" 0..=1 => options::show_options,
    "show-window-options" "showw" "gt:v" 0..=1 => options::show_window_options,
    "split-window" "splitw" "bc:de:F:hl:p:Pt:v" 0..=UNLIMITED => create::split_window,
    "start-server" "start" "" 0..=0 => start_server,
    "swap-pane" "swapp" "ds:t:" 0..=0 => panes::swap_pane,
    "switch-client" "switchc" "t:" 0..=0 => select::switch_client,
    "wait-for" "wait" "LSU" 1..=1 => channels::wait_for,
];

/// The tmux commands that witty does not implement. Needed to detect ambiguous prefixes.
const UNSUPPORTED_COMMANDS: &str = "bind-key choose-buffer choose-client choose-tree clear-history \
    clear-prompt-history clock-mode command-prompt confirm-before copy-mode customize-mode \
    detach-client display-menu display-panes display-popup find-window if-shell last-pane \
    last-window link-window list-clients list-keys lock-client lock-server lock-session \
    move-window next-layout next-window pipe-pane previous-layout previous-window refresh-client \
    resize-window respawn-window rotate-window run-shell send-prefix server-access \
    set-environment set-hook show-environment show-hooks show-messages show-prompt-history \
    source-file suspend-client swap-window unbind-key unlink-window";

pub fn find_command(word: &str) -> Result<&'static Command> {
    let find_exact = |name: &str| {
        COMMANDS
            .iter()
            .find(|command| !name.is_empty() && [command.name, command.alias].contains(&name))
    };
    if let Some(command) = find_exact(word) {
        return Ok(command);
    }
    let all_names =
        COMMANDS.iter().map(|command| command.name).chain(UNSUPPORTED_COMMANDS.split(' '));
    let mut names: Vec<_> = all_names.filter(|name| name.starts_with(word)).collect();
    names.sort_unstable();
    match names[..] {
        [] => Err(format!("unknown command: {word}")),
        [name] => find_exact(name).ok_or_else(|| {
            format!("witty does not support {name}; `list-commands` lists the supported commands")
        }),
        _ => Err(format!("ambiguous command: {word}, could be: {}", names.join(", "))),
    }
    .map_err(Error::invalid)
}

impl Command {
    pub fn parse_arguments(&self, words: &[String]) -> Result<Args> {
        let min_count = *self.positional_count.start();
        let max_count = *self.positional_count.end();
        let args = Args::parse(self.flags, words).and_then(|args| match args.positionals.len() {
            count if count < min_count => {
                Err(format!("too few arguments (need at least {min_count})"))
            }
            count if count > max_count => {
                Err(format!("too many arguments (need at most {max_count})"))
            }
            _ => Ok(args),
        });
        args.map_err(|reason| Error::invalid(format!("command {}: {reason}", self.name)))
    }

    /// Returns whether the command starts a server. For any other command, a server with no
    /// sessions counts as not running.
    pub fn starts_server(&self) -> bool {
        matches!(self.name, "new-session" | "start-server" | "list-commands")
    }
}

/// Does nothing, because the client has already started the server.
async fn start_server(_: &mut Context<'_>, _: &Args) -> Result<()> {
    Ok(())
}

async fn list_commands(context: &mut Context<'_>, _: &Args) -> Result<()> {
    for &Command { name, alias, flags, ref positional_count, .. } in COMMANDS {
        let mut line = if alias.is_empty() { name.into() } else { format!("{name} ({alias})") };
        let mut letters = flags.chars().peekable();
        while let Some(letter) = letters.next() {
            let value_placeholder = letters.next_if_eq(&':').map_or("", |_| " value");
            line += &format!(" [-{letter}{value_placeholder}]");
        }
        if *positional_count.end() > 0 {
            line += " ...";
        }
        context.print_line(&line)?;
    }
    Ok(())
}
