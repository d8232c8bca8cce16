//! The `types` interface: resources and conversions that the other interfaces share.

use wasmtime::Result;
use wasmtime::component::Resource;
use witty_mux::SessionId;
use witty_sys::{decode_os_string, encode_os_string};

use super::wit;
use super::wit::types::{Error, Exit, Host, HostCaller, HostHold, HostPending, Size};
use crate::client::Caller;
use crate::error::{ApiError, ErrorKind};
use crate::instance::{HostError, HostResult, InstanceState, PendingUnit};
use crate::plugin::log::sanitize_line;

impl Host for InstanceState {
    fn convert_error(&mut self, error: HostError) -> Result<Error> {
        match error {
            HostError::Error(error) => Ok(error.into()),
            HostError::Trap(trap) => Err(trap),
        }
    }
}

impl_pending_resource!(HostPending, PendingUnit, ());

/// Keeps an RAII guard alive until the plugin drops the handle.
pub struct GuardHandle {
    _guard: Box<dyn Send>,
}

impl GuardHandle {
    pub fn new(guard: impl Send + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

impl HostHold for InstanceState {
    fn drop(&mut self, handle: Resource<GuardHandle>) -> Result<()> {
        self.delete_resource(handle)
    }
}

impl HostCaller for InstanceState {
    fn server(&mut self) -> Result<Resource<Caller>> {
        self.push_resource(Caller::new(witty_mux::Caller::server(), None))
    }

    fn directory(&mut self, caller: Resource<Caller>) -> Result<String> {
        Ok(encode_os_string(self.table.get(&caller)?.mux_caller.directory()))
    }

    fn resolve(&mut self, caller: Resource<Caller>, path: String) -> Result<String> {
        Ok(encode_os_string(
            self.table.get(&caller)?.mux_caller.resolve_path(decode_os_string(&path).as_ref()),
        ))
    }

    fn terminal(&mut self, caller: Resource<Caller>) -> Result<Option<Size>> {
        Ok(self.table.get(&caller)?.terminal.as_ref().map(|(_, size)| (*size).into()))
    }

    fn wants_color(&mut self, caller: Resource<Caller>) -> Result<bool> {
        Ok(self.table.get(&caller)?.uses_color)
    }

    fn with_color(
        &mut self,
        caller: Resource<Caller>,
        uses_color: bool,
    ) -> Result<Resource<Caller>> {
        self.push_resource(Caller { uses_color, ..self.table.get(&caller)?.clone() })
    }

    fn session(&mut self, caller: Resource<Caller>) -> Result<Option<u32>> {
        Ok(self.table.get(&caller)?.mux_caller.session().map(|session| session.0))
    }

    fn in_session(
        &mut self,
        caller: Resource<Caller>,
        session: u32,
    ) -> HostResult<Resource<Caller>> {
        self.check_session(SessionId(session))?;
        let caller = self.table.get(&caller)?;
        Ok(self.push_resource(Caller {
            mux_caller: caller.mux_caller.with_session(SessionId(session)),
            ..caller.clone()
        })?)
    }

    fn as_client(&mut self, caller: Resource<Caller>, name: String) -> Result<Resource<Caller>> {
        let caller = self.table.get(&caller)?;
        let name = sanitize_line(&name);
        let client_id = caller.client_id.with_name(&name);
        self.push_resource(Caller {
            mux_caller: caller.mux_caller.with_client_name(&name),
            client_id,
            ..caller.clone()
        })
    }

    fn in_scope(
        &mut self,
        caller: Resource<Caller>,
        scope: String,
    ) -> HostResult<Resource<Caller>> {
        let caller = self.table.get(&caller)?;
        Ok(self.push_resource(Caller {
            mux_caller: caller.mux_caller.with_scope(&scope)?,
            ..caller.clone()
        })?)
    }

    fn drop(&mut self, caller: Resource<Caller>) -> Result<()> {
        self.delete_resource(caller)
    }
}

impl From<ApiError> for Error {
    fn from(ApiError { kind, message }: ApiError) -> Self {
        let kind = match kind {
            ErrorKind::Denied => wit::types::ErrorKind::Denied,
            ErrorKind::NotFound => wit::types::ErrorKind::NotFound,
            ErrorKind::Invalid => wit::types::ErrorKind::Invalid,
            ErrorKind::Limit => wit::types::ErrorKind::Limit,
            ErrorKind::Conflict => wit::types::ErrorKind::Conflict,
            ErrorKind::Ended => wit::types::ErrorKind::Ended,
            ErrorKind::Failed => wit::types::ErrorKind::Failed,
        };
        Self { kind, message }
    }
}

impl From<Error> for ApiError {
    fn from(Error { kind, message }: Error) -> Self {
        let kind = match kind {
            wit::types::ErrorKind::Denied => ErrorKind::Denied,
            wit::types::ErrorKind::NotFound => ErrorKind::NotFound,
            wit::types::ErrorKind::Invalid => ErrorKind::Invalid,
            wit::types::ErrorKind::Limit => ErrorKind::Limit,
            wit::types::ErrorKind::Conflict => ErrorKind::Conflict,
            wit::types::ErrorKind::Ended => ErrorKind::Ended,
            wit::types::ErrorKind::Failed => ErrorKind::Failed,
        };
        Self { kind, message }
    }
}

impl From<witty_sys::ExitStatus> for Exit {
    fn from(witty_sys::ExitStatus { code, signal }: witty_sys::ExitStatus) -> Self {
        Self { code, signal }
    }
}

impl From<witty_term::Size> for Size {
    fn from(witty_term::Size { cols, rows }: witty_term::Size) -> Self {
        Self { cols, rows }
    }
}

impl From<Size> for witty_term::Size {
    fn from(Size { cols, rows }: Size) -> Self {
        Self { cols, rows }
    }
}
