//! Shell integration that emits OSC 133 prompt markers. Implemented by the manifest and its files.

witty_sdk::plugin!();
