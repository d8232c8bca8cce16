//! Runs the command line of a key binding.

use std::process::Stdio;

use witty_mux::Pane;

use crate::view::View;

impl View {
    /// Runs `witty` with `arguments` in the working directory of `pane`, without waiting for it.
    /// `WITTY_PANE` is unset, so the command targets the focused pane. Only a failure is shown.
    pub(super) fn spawn_command(&self, arguments: &[String], pane: &Pane) {
        let mux = self.mux.clone();
        let directory = pane.get_start_directory().unwrap_or("/".into());
        let caller = self.caller.clone();
        let arguments = arguments.to_vec();
        _ = std::thread::Builder::new().name("command".into()).spawn(move || {
            let arg0 = witty_protocol::KEY_PROGRAM.as_ref();
            let mut command =
                mux.spawner.build_command(&caller, &mux.paths.helper, arg0, &directory);
            command
                .args(arguments)
                .env_remove("WITTY_PANE")
                .env("WITTY_SOCKET", &mux.paths.socket)
                .stdout(Stdio::null());
            let error_message = match command.output() {
                Ok(output) if output.status.success() => return,
                Ok(output) => String::from_utf8_lossy_owned(output.stderr),
                Err(error) => format!("cannot run {}: {error}", mux.paths.helper.display()),
            };
            if let Some(first_line) = error_message.lines().next() {
                mux.update_tree(|tree| tree.viewers.broadcast_notice(first_line));
            }
        });
    }
}
