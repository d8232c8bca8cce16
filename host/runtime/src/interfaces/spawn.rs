//! The `spawn` interface: starts programs in new panes.

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use wasmtime::Result;
use wasmtime::component::Resource;
use witty_mux::{self as mux, Mux, PaneId};
use witty_package::Capability::{Arrange, Spawn};
use witty_sys::decode_os_string;

use super::wit::spawn::{
    Axis, Border, Captured, Host, HostCapture, HostLaunch, HostStarting, Linger, Placement, Popup,
    Program, Split, Started,
};
use super::wit::types::{Error, Size};
use crate::client::Caller;
use crate::error::{ApiError, ErrorKind};
use crate::instance::{HostResult, InstanceState, Pending};
use crate::memory::MemoryReservation;
use crate::scheduler::StreamQuota;
use crate::services::audit::describe_program;

pub struct LaunchBuilder {
    mux: Arc<Mux>,
    caller: mux::Caller,
    options: mux::SpawnOptions,
    reservations: Vec<MemoryReservation>,
}

/// The number of 64 KB chunks that a program can write before it must wait for the reader.
const CAPTURE_CHANNEL_CAPACITY: usize = 4;

pub struct Capture {
    chunks: mpsc::Receiver<mux::CaptureEvent>,
    quota: StreamQuota,
    _reservation: MemoryReservation,
}

pub type PendingSpawn = Pending<Result<Started, ApiError>>;

impl Host for InstanceState {}

impl InstanceState {
    /// Calls `update_options` on the spawn options, and reserves `byte_count` for the added text.
    fn update_launch(
        &mut self,
        builder: &Resource<LaunchBuilder>,
        byte_count: usize,
        update_options: impl FnOnce(&mut mux::SpawnOptions),
    ) -> Result<()> {
        let reservation = self.reserve_memory_or_trap(byte_count)?;
        let builder = self.table.get_mut(builder)?;
        builder.reservations.push(reservation);
        update_options(&mut builder.options);
        Ok(())
    }
}

impl HostLaunch for InstanceState {
    fn new(
        &mut self,
        caller: Resource<Caller>,
        program: Program,
    ) -> HostResult<Resource<LaunchBuilder>> {
        let mux = self.require_mux(Spawn)?.clone();
        let caller = self.table.get(&caller)?.mux_caller.clone();
        let argv: &[String] = match &program {
            Program::Shell | Program::Again => &[],
            Program::Command(line) => std::slice::from_ref(line),
            Program::Argv(argv) => argv,
        };
        let byte_count =
            argv.iter().map(|argument| 2 * (size_of::<String>() + argument.len())).sum();
        let reservations = vec![self.reserve_memory(byte_count)?];
        let options =
            mux::SpawnOptions { program: program.into(), is_owned: true, ..Default::default() };
        Ok(self.push_resource(LaunchBuilder { mux, caller, options, reservations })?)
    }

    fn set_directory(&mut self, builder: Resource<LaunchBuilder>, path: String) -> Result<()> {
        self.update_launch(&builder, path.len(), |options| {
            options.directory = Some(decode_os_string(&path).into())
        })
    }

    fn set_variable(
        &mut self,
        builder: Resource<LaunchBuilder>,
        name: String,
        value: Option<String>,
    ) -> Result<()> {
        let byte_count = name.len() + value.as_ref().map_or(0, String::len);
        self.update_launch(&builder, byte_count, |options| {
            options.variables.insert(name, value);
        })
    }

    fn set_linger(&mut self, builder: Resource<LaunchBuilder>, keep_open: Linger) -> Result<()> {
        self.update_launch(&builder, 0, |options| options.keep_open = keep_open.into())
    }

    fn set_transient(&mut self, builder: Resource<LaunchBuilder>) -> Result<()> {
        self.update_launch(&builder, 0, |options| options.is_transient = true)
    }

    fn set_size(&mut self, builder: Resource<LaunchBuilder>, size: Size) -> Result<()> {
        self.update_launch(&builder, 0, |options| options.size = Some(size.into()))
    }

    fn set_focus(
        &mut self,
        builder: Resource<LaunchBuilder>,
        should_focus: bool,
    ) -> HostResult<()> {
        if should_focus {
            self.require_capability(Arrange)?;
        }
        Ok(self.update_launch(&builder, 0, |options| options.should_focus = should_focus)?)
    }

    fn set_name(
        &mut self,
        builder: Resource<LaunchBuilder>,
        name: String,
        should_reuse: bool,
    ) -> Result<()> {
        self.update_launch(&builder, name.len(), |options| {
            options.name = Some(name);
            options.should_reuse = should_reuse;
        })
    }

    fn set_meta(
        &mut self,
        builder: Resource<LaunchBuilder>,
        key: String,
        value: String,
    ) -> Result<()> {
        self.update_launch(&builder, key.len() + value.len(), |options| {
            options.metadata.insert(key, value);
        })
    }

    fn capture(&mut self, builder: Resource<LaunchBuilder>) -> Result<Resource<Capture>> {
        let (sender, chunks) = mpsc::channel(CAPTURE_CHANNEL_CAPACITY);
        self.update_launch(&builder, 0, |options| options.capture = Some(sender))?;
        self.push_resource(Capture {
            chunks,
            quota: StreamQuota::default(),
            _reservation: self.reserve_memory_or_trap(CAPTURE_CHANNEL_CAPACITY << 16)?,
        })
    }

    fn start(
        &mut self,
        builder: Resource<LaunchBuilder>,
        placement: Placement,
    ) -> Result<Resource<PendingSpawn>> {
        let LaunchBuilder { mux, caller, mut options, reservations } =
            self.table.delete(builder)?;
        let auditor = self.create_auditor(&caller);
        options.start_hook = Some(mux::StartHook(Arc::new(move |pane, program| {
            // The hook owns the reservations: the spawn continues if the plugin drops its handle.
            let _reservations = &reservations;
            let mut details = describe_program(program);
            details["pane"] = pane.0.into();
            let program = details["program"].as_str().unwrap_or("$SHELL").to_owned();
            auditor
                .record_event("spawn", details)
                .map_err(|source| mux::Error::SpawnFailed { program, source })
        })));
        self.push_future(mux.spawner.spawn_pane(caller, options, placement.into()).map(|result| {
            let mux::SpawnResult { pane, session, is_reused } = result?;
            Ok(Started { pane: pane.0, session: session.0, reused: is_reused })
        }))
    }

    fn drop(&mut self, builder: Resource<LaunchBuilder>) -> Result<()> {
        self.delete_resource(builder)
    }
}

impl_pending_resource!(HostStarting, PendingSpawn, Started);

impl HostCapture for InstanceState {
    fn poll(
        &mut self,
        capture: Resource<Capture>,
        token: u32,
    ) -> Result<Option<Result<Captured, Error>>> {
        let Capture { chunks, quota, .. } = self.table.get_mut(&capture)?;
        let count_bytes = |output: &Option<mux::CaptureEvent>| match output {
            Some(mux::CaptureEvent::Stdout(bytes) | mux::CaptureEvent::Stderr(bytes)) => {
                bytes.len()
            }
            _ => 0,
        };
        let mailbox = &self.plugin.mailbox;
        let received_event =
            mailbox.poll_stream(token, quota, count_bytes, |context| chunks.poll_recv(context));
        Ok(received_event.map(|chunk| match chunk {
            Some(mux::CaptureEvent::Stdout(bytes)) => Ok(Captured::Stdout(bytes)),
            Some(mux::CaptureEvent::Stderr(bytes)) => Ok(Captured::Stderr(bytes)),
            Some(mux::CaptureEvent::Exit(exit)) => Ok(Captured::Exit(exit.into())),
            None => Err(ApiError::new(
                ErrorKind::Ended,
                "no output to capture: the program is not running",
            )
            .into()),
        }))
    }

    fn drop(&mut self, capture: Resource<Capture>) -> Result<()> {
        self.delete_resource(capture)
    }
}

impl From<Program> for mux::Program {
    fn from(program: Program) -> Self {
        match program {
            Program::Shell => Self::Shell,
            Program::Again => Self::Previous,
            Program::Command(line) => Self::Command(line),
            Program::Argv(argv) => {
                Self::Argv(argv.iter().map(|argument| decode_os_string(argument)).collect())
            }
        }
    }
}

impl From<Placement> for mux::Placement {
    fn from(placement: Placement) -> Self {
        match placement {
            Placement::Session(name) => Self::Session(name),
            Placement::Tab => Self::Tab,
            Placement::Popup(Popup { width, height, border }) => {
                let border = match border {
                    Border::None => None,
                    Border::Single => Some(mux::Border::Single),
                    Border::Double => Some(mux::Border::Double),
                    Border::Rounded => Some(mux::Border::Rounded),
                    Border::Heavy => Some(mux::Border::Heavy),
                };
                Self::Popup(mux::Popup { width, height, border })
            }
            Placement::Replace(pane) => Self::Replace(PaneId(pane)),
            Placement::Split(Split { target, axis, ratio }) => {
                Self::Split { target: PaneId(target), axis: axis.into(), ratio }
            }
        }
    }
}

impl From<Linger> for mux::KeepOpen {
    fn from(keep_open: Linger) -> Self {
        match keep_open {
            Linger::Never => Self::Never,
            Linger::OnFailure => Self::OnFailure,
            Linger::Always => Self::Always,
        }
    }
}

impl From<Axis> for mux::Axis {
    fn from(axis: Axis) -> Self {
        match axis {
            Axis::SideBySide => Self::SideBySide,
            Axis::Stacked => Self::Stacked,
        }
    }
}
