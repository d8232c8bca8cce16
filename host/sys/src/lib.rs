//! witty's operating system layer: the only crate that calls libc or reads `/proc`.
//!
//! The code that is specific to Linux is in `linux`. This crate depends on no other witty crate.

mod account;
pub mod fd;
pub mod files;
mod inherited_fd;
mod linux;
mod locale;
mod login_shell;
mod os_string;
pub mod paths;
mod process;
mod pty;

pub use account::{get_account_shell, get_effective_uid, get_login_shell};
pub use inherited_fd::{InheritedFd, InheritedFds};
pub use linux::attributes::{Limit, ProcessAttributes};
pub use linux::files::{OpenMode, create_memory_file, open_without_symlinks, reserve_space};
pub use linux::job::{list_job, list_terminal_job};
pub use linux::limits::{get_thread_cpu_time, is_address_space_limited, restrict_worker_process};
pub use linux::machine::read_hostname;
pub use linux::memory::{limit_malloc_arenas, trim_heap};
pub use linux::process_exit::{BlockingProcessHandle, Child, ProcessHandle, wait_for_process_exit};
pub use linux::process_info::{
    SERVER_ANCESTOR_ENVIRONMENTS, Zombie, get_executable_link, get_session_leader,
    get_working_directory_link, is_process_secret, is_terminal_job, list_ancestors, list_children,
    list_files_open_for_writing, list_lock_holders, list_open_files, read_ancestor_environments,
    read_environment, read_process, read_process_name, read_working_directory, read_zombie,
};
pub use linux::process_state::{DEFAULT_ATTRIBUTES, list_restrictions, reset_process_state};
pub use linux::recovery_socket::{bind_recovery_socket, request_socket_rebind};
pub use linux::signals::{ignore_broken_pipes, reset_sigchld};
pub use linux::socket::{PeerCredentials, with_short_path};
pub use linux::spawn_helper::{
    HELPER_MODE, RUN_MODE, build_helper_command, detach_from_parent, run_helper, run_program,
};
pub use linux::stop_signals::{exec_unless_stopping, install_stop_handlers, wait_for_stop_signal};
pub use locale::{get_libc_width, is_locale_installed};
pub use login_shell::{EXECUTABLE_VARIABLE, PRINT_ENVIRONMENT_MODE, query_login_shell};
pub use os_string::{decode_os_string, encode_os_string, get_escaped_byte};
pub use process::{Environment, ExitStatus, Process, is_process_group_alive, parse_error_message};
pub use pty::Pty;
pub use rustix::process::Signal;
