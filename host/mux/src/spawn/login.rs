//! Runs a remote caller's login profile on demand. A profile is slow and has side effects, such
//! as starting an SSH agent, and most commands do not use its variables.

use witty_protocol::ClientEnvironment;

use super::Spawner;
use crate::caller::Caller;
use crate::directory::find_enterable_ancestor;

const PROBLEM_NAME: &str = "remote login";

impl Spawner {
    /// Loads the environment and attributes of a login shell into a remote `caller`. The first call
    /// for a connection blocks while the profile runs. On failure, `caller` keeps sshd's values.
    pub fn load_login(&self, caller: &Caller) {
        if !caller.is_login_pending() {
            return;
        }
        caller.initialize_login(|| {
            let environment = caller.environment().iter().cloned().collect();
            let shell = caller.get_variable("SHELL").unwrap_or("/bin/sh".as_ref());
            let helper = &self.paths.helper;
            let mut command =
                witty_sys::build_helper_command(helper, &environment, caller.attributes());
            let directory = find_enterable_ancestor(caller.directory());
            command.arg(witty_sys::RUN_MODE).args([shell, shell]).current_dir(directory);
            let login =
                witty_sys::query_login_shell(command, helper, ClientEnvironment::read_after_marker);
            match &login {
                Ok(_) => self.problems.clear_problem(PROBLEM_NAME),
                Err(error) => {
                    let message = error.to_string();
                    self.tree.update(|tree| tree.viewers.broadcast_notice(&message));
                    self.problems.report_in_status(PROBLEM_NAME, message);
                }
            }
            login.ok()
        });
    }
}
