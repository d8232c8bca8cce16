//! Connects to a local or remote witty server, starts one if necessary, and runs the client side
//! of a command or of a viewer.

mod address;
mod command;
mod connect;
mod login;
mod ssh;
mod viewer_connection;

pub use address::{Address, Connection};
pub use command::run_command;
pub use connect::{HELP_MODE, SERVE_MODE, connect, connect_or_start};
pub use login::print_client_environment;
pub use ssh::{RELAY_MODE, build_ssh_command, run_relay};
pub use viewer_connection::{
    ViewerConnectionError, ViewerReceiver, ViewerSender, attach_viewer, connect_viewer,
};
