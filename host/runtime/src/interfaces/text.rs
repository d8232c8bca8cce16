//! The `text` interface: escapes text, and converts OS strings.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use wasmtime::Result;

use super::wit::text::Host;
use crate::instance::InstanceState;

impl Host for InstanceState {
    fn decode_os_string(&mut self, os_string: String) -> Result<Vec<u8>> {
        Ok(witty_sys::decode_os_string(&os_string).into_vec())
    }

    fn encode_os_string(&mut self, bytes: Vec<u8>) -> Result<String> {
        Ok(witty_sys::encode_os_string(OsString::from_vec(bytes)))
    }

    fn escape_line(&mut self, text: String) -> Result<String> {
        Ok(witty_protocol::escape_line(&text))
    }

    fn escape_text(&mut self, text: String, keep_styles: bool) -> Result<String> {
        Ok(witty_protocol::escape_text(&text, keep_styles))
    }
}
