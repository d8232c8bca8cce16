//! The column width of a code point.
//!
//! Line editors track the cursor with the C library's `wcwidth`, whose tables differ from those of
//! `unicode-width` and between versions. The system's C library therefore takes precedence, and
//! `unicode-width` is the fallback for the code points that it does not define.

use std::sync::atomic::{AtomicU8, Ordering};

use unicode_width::UnicodeWidthChar;
use witty_sys::get_libc_width;

/// The cache entry of a control character.
const NO_WIDTH: u8 = u8::MAX;

/// For each code point, its width plus 1, [`NO_WIDTH`], or 0 if it has not been measured. Only the
/// pages of the scripts in use become resident.
static WIDTH_CACHE: [AtomicU8; char::MAX as usize + 1] = [const { AtomicU8::new(0) }; _];

/// Returns 0, 1 or 2, or `None` for a control character.
#[inline]
pub(crate) fn get_char_width(character: char) -> Option<usize> {
    let entry = match WIDTH_CACHE[character as usize].load(Ordering::Relaxed) {
        0 => fill_cache_entry(character),
        entry => entry,
    };
    (entry != NO_WIDTH).then(|| usize::from(entry) - 1)
}

#[cold]
fn fill_cache_entry(character: char) -> u8 {
    let width = character.width().map(|fallback| get_libc_width(character).unwrap_or(fallback));
    let entry = width.map_or(NO_WIDTH, |width| width.min(2) as u8 + 1);
    WIDTH_CACHE[character as usize].store(entry, Ordering::Relaxed);
    entry
}
