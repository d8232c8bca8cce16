//! The `log` interface: writes to the plugin's log.

use super::wit::log::{Host, Level};
use crate::instance::InstanceState;
use crate::plugin::log::sanitize_line;

impl Host for InstanceState {
    fn write(&mut self, level: Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warning => "warning",
            Level::Error => "error",
            // The supervisor logs the message as the reason for the trap that follows.
            Level::Panic => {
                self.panic_message = Some(sanitize_line(&message));
                return Ok(());
            }
        };
        self.plugin.log.append_message(level, &message);
        Ok(())
    }
}
