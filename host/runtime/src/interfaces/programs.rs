//! The `programs` interface: runs granted programs without a pane.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use wasmtime::Result;
use wasmtime::component::Resource;
use witty_package::Capability::Programs;
use witty_sys::decode_os_string;
use witty_sys::files::with_path_context;

use super::wit::programs::{Finished, Host, HostRunning};
use crate::client::Caller;
use crate::error::ApiError;
use crate::instance::{HostResult, InstanceState, Pending};
use crate::services::audit::describe_argv;

const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// The estimated host memory of a running program, which limits their number.
const PROCESS_COST_BYTES: usize = 4 << 20;

pub type PendingProcess = Pending<Result<Finished, ApiError>>;

impl Host for InstanceState {
    fn run(
        &mut self,
        caller: Resource<Caller>,
        program: String,
        arguments: Vec<String>,
        directory: Option<String>,
        stdin: Vec<u8>,
    ) -> HostResult<Resource<PendingProcess>> {
        let mux = self.require_mux_for(Programs, &program)?;
        let caller = &self.table.get(&caller)?.mux_caller;
        let reservation = self.reserve_memory(PROCESS_COST_BYTES + stdin.len())?;
        let argv = [std::slice::from_ref(&program), &arguments].concat();
        self.create_auditor(caller).record_event("spawn", describe_argv(&argv))?;
        mux.spawner.load_login(caller);
        let spawn_child = || {
            let executable = find_executable(&program, caller)?;
            let directory =
                caller.resolve_path(decode_os_string(directory.as_deref().unwrap_or(".")).as_ref());
            let arg0 = executable.as_os_str();
            let command = mux.spawner.build_command(caller, &executable, arg0, &directory);
            Command::from(command)
                .args(arguments.iter().map(|argument| decode_os_string(argument)))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .kill_on_drop(true)
                .spawn()
        };
        let child = spawn_child().map_err(with_path_context("run", program.as_ref()))?;
        Ok(self.push_future(reservation.hold_during(async move {
            Ok(wait_for_output(child, stdin)
                .await
                .map_err(with_path_context("run", program.as_ref()))?)
        }))?)
    }
}

/// Finds `program` on the caller's `PATH`. Relative entries are skipped: the plugin chooses the
/// working directory, so it could otherwise choose which file a granted name runs.
fn find_executable(program: &str, caller: &witty_mux::Caller) -> io::Result<PathBuf> {
    if program.contains('/') {
        if !program.starts_with('/') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        // The spawn helper could report this error only as an exit code.
        witty_sys::files::check_executable(program.as_ref())?;
        return Ok(program.into());
    }
    let is_executable = |file: &Path| {
        file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let directories = std::env::split_paths(caller.get_variable("PATH").unwrap_or_default())
        .filter(|directory| directory.is_absolute());
    let executable =
        directories.map(|directory| directory.join(program)).find(|file| is_executable(file));
    executable.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not found on PATH"))
}

async fn wait_for_output(mut child: Child, input: Vec<u8>) -> io::Result<Finished> {
    let mut stdin = child.stdin.take().expect("stdin is piped");
    // Ignore write errors: a program need not read its input.
    let write_stdin = async move { stdin.write_all(&input).await.or(Ok(())) };
    let ((), stdout, stderr) = tokio::try_join!(
        write_stdin,
        read_pipe(child.stdout.take()),
        read_pipe(child.stderr.take())
    )?;
    Ok(Finished { exit: witty_sys::ExitStatus::from(child.wait().await?).into(), stdout, stderr })
}

async fn read_pipe(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let pipe = pipe.expect("stdout and stderr are piped");
    pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    if bytes.len() > MAX_OUTPUT_BYTES {
        let message = format!("output exceeds the limit of {} MB", MAX_OUTPUT_BYTES >> 20);
        return Err(io::Error::other(message));
    }
    Ok(bytes)
}

impl_pending_resource!(HostRunning, PendingProcess, Finished);
