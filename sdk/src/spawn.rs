//! Starting programs in new panes.
//!
//! ```no_run
//! # async fn example(call: &witty_sdk::Call) -> witty_sdk::Result<()> {
//! use witty_sdk::spawn::{KeepOpen, Launch, Placement, Program};
//!
//! let launch = Launch::new(&call.caller, &Program::Command("make test".into()))?;
//! launch.set_keep_open(KeepOpen::OnFailure);
//! let pane = launch.spawn_at(&Placement::Tab).await?.pane;
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::spawn as host;
pub use crate::bindings::witty::plugin::spawn::{
    Axis, Border, Captured as CaptureEvent, Linger as KeepOpen, Placement, Popup, Program, Split,
    Started as SpawnResult,
};
use crate::{Caller, Result, Size, task};

/// The options for a new pane. The pane inherits its caller's environment, without the variables
/// that identify another terminal and those that plugin manifests remove.
#[derive(Debug)]
pub struct Launch(host::Launch);

impl Launch {
    /// Creates the default options to run `program` for `caller`.
    pub fn new(caller: &Caller, program: &Program) -> Result<Self> {
        host::Launch::new(caller, program).map(Self)
    }

    /// Sets the working directory, relative to the caller's. The default is the directory of the
    /// session that the caller named, or else the caller's own.
    pub fn set_directory(&self, path: &str) {
        self.0.set_directory(path);
    }

    /// Sets an environment variable, or removes it if `value` is `None`.
    pub fn set_variable(&self, name: &str, value: Option<&str>) {
        self.0.set_variable(name, value);
    }

    /// Sets whether the pane stays open after its program exits. The default is never.
    pub fn set_keep_open(&self, keep_open: KeepOpen) {
        self.0.set_linger(keep_open);
    }

    /// Excludes the pane from the sessions that the next server restores.
    pub fn set_transient(&self) {
        self.0.set_transient();
    }

    /// Sets the size of a new tab until a viewer shows it. The default is the active viewer's size.
    pub fn set_size(&self, size: Size) {
        self.0.set_size(size);
    }

    /// Sets whether the user's focus moves to the pane, which needs the `arrange` capability.
    pub fn set_focus(&self, should_focus: bool) -> Result<()> {
        self.0.set_focus(should_focus)
    }

    /// Names the pane in the caller's scope. If `name` is in use, spawning fails or, with
    /// `should_reuse`, returns that pane, which is restarted if its program has exited.
    pub fn set_name(&self, name: &str, should_reuse: bool) {
        self.0.set_name(name, should_reuse);
    }

    /// Sets an initial metadata entry.
    pub fn set_meta(&self, key: &str, value: &str) {
        self.0.set_meta(key, value);
    }

    /// Connects standard output and standard error to pipes. The pane still displays both.
    pub fn capture_output(&self) -> Capture {
        Capture(self.0.capture())
    }

    /// Creates the pane at `placement`, and waits until its program is running.
    pub async fn spawn_at(self, placement: &Placement) -> Result<SpawnResult> {
        let pending_start = host::Launch::start(self.0, placement);
        task::poll_host(|token| pending_start.poll(token)).await
    }
}

/// A program's raw output. A slow reader blocks the program, until the capture is dropped.
#[derive(Debug)]
pub struct Capture(host::Capture);

impl Capture {
    /// Waits for the program's next output or its exit status. Fails if it never started.
    pub async fn next(&self) -> Result<CaptureEvent> {
        task::poll_host(|token| self.0.poll(token)).await
    }
}
