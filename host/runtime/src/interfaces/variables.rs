//! The `variables` interface: reads the granted environment variables.

use std::ffi::OsStr;

use wasmtime::component::Resource;
use witty_mux::PaneId;
use witty_package::Capability::{Layout, Spawn, Variables};

use super::wit::variables::Host;
use crate::client::Caller;
use crate::error::ErrorKind;
use crate::instance::{HostError, HostResult, InstanceState};

impl Host for InstanceState {
    fn get(&mut self, caller: Resource<Caller>, name: String) -> HostResult<Option<String>> {
        let mux = self.require_mux_for(Variables, &name)?;
        let caller = &self.table.get(&caller)?.mux_caller;
        mux.spawner.load_login(caller);
        Ok(caller.get_variable(&name).map(witty_sys::encode_os_string))
    }

    fn get_from_process(
        &mut self,
        pane: u32,
        pid: u32,
        name: String,
    ) -> HostResult<Option<String>> {
        self.require_capability_for(Variables, &name)?;
        self.require_capability(Spawn)?;
        let environment =
            self.require_mux(Layout)?.get_pane(PaneId(pane))?.read_process_environment(pid);
        let environment = environment.ok_or_else(|| {
            let message = format!("pane {pane} has no process {pid} with a readable environment");
            HostError::new(ErrorKind::NotFound, message)
        })?;
        Ok(environment.get(OsStr::new(&name)).map(witty_sys::encode_os_string))
    }
}
