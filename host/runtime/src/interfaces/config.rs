//! The `config` interface: the plugin's own settings.

use super::wit::config::Host;
use crate::instance::InstanceState;

impl Host for InstanceState {
    fn settings(&mut self) -> wasmtime::Result<String> {
        Ok(self.plugin.spec.settings.clone())
    }
}
