//! Finds and decodes the text between sequences.

/// Returns the number of leading bytes that are printable ASCII.
#[inline]
pub(super) fn count_printable_ascii(bytes: &[u8]) -> usize {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);

    let (words, tail) = bytes.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        // Sets the top bit of each byte below a space or above `~`. A carry or a borrow can corrupt
        // only the bytes after the first such byte.
        let word = u64::from_le_bytes(word);
        let unprintable_bits =
            (word.wrapping_sub(0x20 * LOW_BITS) | word.wrapping_add(LOW_BITS)) & (0x80 * LOW_BITS);
        if unprintable_bits != 0 {
            return index * 8 + unprintable_bits.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}

/// An iterator over non-ASCII characters and spaces, which stops at any other byte or at a
/// truncated character. The field holds the unread bytes.
pub(super) struct NonAsciiChars<'a>(pub &'a [u8]);

impl Iterator for NonAsciiChars<'_> {
    type Item = char;

    #[inline(always)]
    fn next(&mut self) -> Option<char> {
        let (character, remaining_bytes) = match self.0 {
            [0x80..=0xff, ..] => decode_utf8_char(self.0)?,
            [b' ', remaining_bytes @ ..] => (' ', remaining_bytes),
            _ => return None,
        };
        self.0 = remaining_bytes;
        Some(character)
    }
}

/// Decodes the non-ASCII character at the start of `bytes`, as U+FFFD if it is invalid, and returns
/// it with the remaining bytes. Returns `None` if the character is truncated.
#[inline(always)]
pub(super) fn decode_utf8_char(bytes: &[u8]) -> Option<(char, &[u8])> {
    let get_payload_bits = |byte: u8| u32::from(byte & 0x3f);
    let (code, min_code, remaining_bytes) = match *bytes {
        [a @ 0xc0..0xe0, b @ 0x80..0xc0, ref remaining_bytes @ ..] => {
            (get_payload_bits(a) << 6 | get_payload_bits(b), 0x80, remaining_bytes)
        }
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ref remaining_bytes @ ..] => (
            get_payload_bits(a & 0xf) << 12 | get_payload_bits(b) << 6 | get_payload_bits(c),
            0x800,
            remaining_bytes,
        ),
        [
            a @ 0xf0..0xf8,
            b @ 0x80..0xc0,
            c @ 0x80..0xc0,
            d @ 0x80..0xc0,
            ref remaining_bytes @ ..,
        ] => (
            get_payload_bits(a & 0x7) << 18
                | get_payload_bits(b) << 12
                | get_payload_bits(c) << 6
                | get_payload_bits(d),
            0x1_0000,
            remaining_bytes,
        ),
        _ => return skip_invalid(bytes),
    };
    match char::from_u32(code) {
        Some(character) if code >= min_code => Some((character, remaining_bytes)),
        _ => skip_invalid(bytes),
    }
}

#[cold]
fn skip_invalid(bytes: &[u8]) -> Option<(char, &[u8])> {
    let len = str::from_utf8(&bytes[..bytes.len().min(4)]).err()?.error_len()?;
    Some((char::REPLACEMENT_CHARACTER, &bytes[len..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stops_at_unprintable_byte_at_every_index() {
        for byte in 0..=u8::MAX {
            for index in 0..19 {
                let mut bytes = *b"~ ~ ~ ~ ~ ~ ~ ~ ~ ~";
                bytes[index] = byte;
                let expected = if (b' '..=b'~').contains(&byte) { bytes.len() } else { index };
                assert_eq!(count_printable_ascii(&bytes), expected, "{byte:#x} at {index}");
            }
        }
    }

    #[test]
    fn decodes_utf8_like_standard_library() {
        let boundary_bytes = [b'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0];
        for lead_byte in 0x80..=u8::MAX {
            for combination_index in 0..512 {
                let bytes = [
                    lead_byte,
                    boundary_bytes[combination_index % 8],
                    boundary_bytes[combination_index / 8 % 8],
                    boundary_bytes[combination_index / 64],
                ];
                let (first_char, remaining_bytes) = decode_utf8_char(&bytes).unwrap();
                let decoded_text =
                    format!("{first_char}{}", String::from_utf8_lossy(remaining_bytes));
                assert_eq!(decoded_text, String::from_utf8_lossy(&bytes));
            }
        }
    }
}
