//! A lossless encoding of paths and arguments, which are bytes, as strings for plugins and JSON.
//!
//! Valid UTF-8 is unchanged. Each other byte `B` becomes the private-use code point U+10FE00 + `B`,
//! as do the four bytes of a code point that is itself in that range.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const ESCAPE_BASE: u32 = 0x10_FE00;

/// Encodes `bytes` as a string. [`decode_os_string`] is the inverse.
pub fn encode_os_string(bytes: impl AsRef<OsStr>) -> String {
    let escape_byte = |byte: &u8| char::from_u32(ESCAPE_BASE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if get_escaped_byte(character).is_some() {
                text.extend(character.to_string().as_bytes().iter().filter_map(escape_byte));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape_byte));
    }
    text
}

/// Returns the bytes that `text` encodes.
pub fn decode_os_string(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match get_escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes)
}

/// Returns the byte that `character` encodes, if it is an escape.
pub fn get_escaped_byte(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(ESCAPE_BASE)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn encodes_only_invalid_bytes_and_escapes() {
        assert_eq!(encode_os_string("café \\xe9"), "café \\xe9");
        assert_eq!(encode_os_string(OsStr::from_bytes(b"caf\xe9")), "caf\u{10fee9}");
        assert_eq!(decode_os_string(&encode_os_string("\u{10fee9}")), "\u{10fee9}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn round_trips_any_bytes(bytes in any::<Vec<u8>>()) {
            let original_string = OsString::from_vec(bytes);
            prop_assert_eq!(decode_os_string(&encode_os_string(&original_string)), original_string);
        }
    }
}
