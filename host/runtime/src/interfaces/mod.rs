//! The host implementation of the plugin API, with one module per WIT interface.
//!
//! The methods of the generated traits keep their WIT names. These modules convert WIT types to the
//! host's own, and reach a service only through a capability check of [`InstanceState`].

/// Implements the trait `$host` of a WIT resource whose only method polls a fallible `Pending`.
macro_rules! impl_pending_resource {
    ($host:ident, $resource:ty, $value:ty) => {
        impl $host for InstanceState {
            fn poll(
                &mut self,
                handle: Resource<$resource>,
                token: u32,
            ) -> wasmtime::Result<Option<Result<$value, super::wit::types::Error>>> {
                let result = self.poll_pending(&handle, token)?;
                Ok(result.map(|result| result.map_err(Into::into)))
            }

            fn drop(&mut self, handle: Resource<$resource>) -> wasmtime::Result<()> {
                self.delete_resource(handle)
            }
        }
    };
}

mod arrange;
mod bindings;
mod clock;
mod commands;
mod config;
mod files;
mod http;
mod input;
mod invocation;
mod invoke;
mod layout;
mod log;
mod patterns;
mod programs;
mod random;
mod results;
mod screen;
mod serve;
mod spawn;
mod store;
mod text;
mod text_stream;
mod topics;
mod types;
mod ui;
mod variables;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

pub use self::bindings::PluginPre;
use self::bindings::witty::plugin as wit;
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState, wasi};

/// Returns a linker with every interface of the plugin API, and with WASI.
pub fn create_linker(engine: &Engine) -> wasmtime::Result<Linker<InstanceState>> {
    let mut linker = Linker::new(engine);
    bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}

/// Fails with `limit` if `byte_count` exceeds `max_bytes`. `subject` names the value in the error.
fn check_size(subject: &str, byte_count: usize, max_bytes: usize) -> HostResult<()> {
    const MEGABYTE: usize = 1 << 20;
    if byte_count <= max_bytes {
        return Ok(());
    }
    let limit = if max_bytes.is_multiple_of(MEGABYTE) {
        format!("{} MB", max_bytes / MEGABYTE)
    } else {
        format!("{max_bytes} bytes")
    };
    let message = format!("the {subject} has {byte_count} bytes: expected at most {limit}");
    Err(HostError::new(ErrorKind::Limit, message))
}
