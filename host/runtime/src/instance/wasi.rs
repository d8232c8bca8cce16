//! WASI 0.2 without any permissions, so that components from other toolchains can load.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, bail};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::InstanceState;
use crate::plugin::log::{MAX_LINE_BYTES, PluginLog};

/// Returns a context without files, variables, arguments or network. Output goes to `log`.
pub fn create_context(log: &Arc<PluginLog>) -> WasiCtx {
    let create_writer = |level| LogWriter { log: log.clone(), level, partial_line: Arc::default() };
    let mut context = WasiCtx::builder();
    context.stdout(create_writer("stdout")).stderr(create_writer("stderr"));
    context.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build()
}

pub fn add_to_linker(linker: &mut Linker<InstanceState>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // Clock subscriptions are the only blocking pollables, which the time limit cannot interrupt.
    let mut clock = linker.allow_shadowing(true).instance("wasi:clocks/monotonic-clock@0.2.12")?;
    for function in ["subscribe-duration", "subscribe-instant"] {
        clock.func_wrap(function, |_, (_,): (u64,)| -> Result<(Resource<DynPollable>,)> {
            bail!("a WASI sleep would block all callers of the plugin; use `clock.timer` instead")
        })?;
    }
    Ok(())
}

impl WasiView for InstanceState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// A standard stream that appends each line to a plugin's log.
#[derive(Clone)]
struct LogWriter {
    log: Arc<PluginLog>,
    level: &'static str,
    /// The bytes written since the last newline.
    partial_line: Arc<Mutex<Vec<u8>>>,
}

impl IsTerminal for LogWriter {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for LogWriter {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl AsyncWrite for LogWriter {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut line = self.partial_line.lock();
        for segment in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(segment);
            if line.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES {
                self.log.append_message(
                    self.level,
                    String::from_utf8_lossy(&std::mem::take(&mut *line)).trim_end(),
                );
            }
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
