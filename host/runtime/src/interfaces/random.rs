//! The `random` interface: random bytes from the operating system.

use super::wit::random::Host;
use crate::instance::InstanceState;

impl Host for InstanceState {
    fn bytes(&mut self, count: u16) -> wasmtime::Result<Vec<u8>> {
        let mut bytes = vec![0; count.into()];
        getrandom::fill(&mut bytes).map_err(wasmtime::Error::msg)?;
        Ok(bytes)
    }
}
