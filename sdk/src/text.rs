//! Escaping text for terminals, and handling bytes that are not UTF-8.
//!
//! Paths, program arguments and environment variables are bytes, which a plugin receives as **OS
//! strings**: valid UTF-8 is unchanged, and each other byte `B` is the code point U+10FE00 + `B`.
//! Pass them back to the host unchanged. Print them with [`escape_line`] in a plain result, and
//! with [`split_os_string`] in a structured one.
//!
//! ```no_run
//! use witty_sdk::text;
//!
//! let path = text::encode_os_string(b"caf\xe9");
//! let (lossy_path, base64) = text::split_os_string(&path);
//! assert_eq!(base64.as_deref(), Some("Y2Fm6Q=="));
//! ```

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::bindings::witty::plugin::text as host;
pub use crate::bindings::witty::plugin::text::{encode_os_string, escape_line, escape_text};

/// The leading UTF-8 byte of every code point that encodes a raw byte.
const ESCAPE_LEAD_BYTE: u8 = 0xf4;

/// Returns the bytes that `os_string` encodes.
pub fn decode_os_string(os_string: &str) -> Vec<u8> {
    if os_string.as_bytes().contains(&ESCAPE_LEAD_BYTE) {
        host::decode_os_string(os_string)
    } else {
        os_string.into()
    }
}

/// Returns `os_string` as lossy UTF-8 and, if it is not valid UTF-8, also its bytes in base64. By
/// convention the two values go in the result fields `NAME` and `NAME_base64`.
pub fn split_os_string(os_string: &str) -> (String, Option<String>) {
    match String::from_utf8(decode_os_string(os_string)) {
        Ok(text) => (text, None),
        Err(error) => {
            let base64 = BASE64_STANDARD.encode(error.as_bytes());
            (error.into_utf8_lossy(), Some(base64))
        }
    }
}

/// Like [`split_os_string`], for a list. If any item is not UTF-8, also returns all in base64.
pub fn split_os_strings(os_strings: &[String]) -> (Vec<String>, Option<Vec<String>>) {
    let items = Vec::from_iter(os_strings.iter().map(|item| decode_os_string(item)));
    let is_lossy = items.iter().any(|bytes| str::from_utf8(bytes).is_err());
    let base64 =
        is_lossy.then(|| items.iter().map(|bytes| BASE64_STANDARD.encode(bytes)).collect());
    (items.into_iter().map(String::from_utf8_lossy_owned).collect(), base64)
}
