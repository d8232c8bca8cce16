//! The width of single code points.

use std::ffi::c_int;

use witty_term::{Line, Style};

use crate::create_terminal;

unsafe extern "C" {
    safe fn wcwidth(character: libc::wchar_t) -> c_int;
}

#[test]
fn matches_wcwidth_for_every_code_point() {
    // SAFETY: the name is a C string, and the locale is checked before this thread uses it.
    unsafe {
        let locale =
            libc::newlocale(libc::LC_CTYPE_MASK, c"C.UTF-8".as_ptr(), std::ptr::null_mut());
        assert!(!locale.is_null(), "the C.UTF-8 locale is not installed");
        libc::uselocale(locale);
    }
    let mut terminal = create_terminal(10, 1, "");
    let mut mismatches = Vec::new();
    for character in '\u{a0}'..=char::MAX {
        let Ok(expected) = u16::try_from(wcwidth(character as libc::wchar_t)) else { continue };
        terminal.feed(format!("\r\x1b[Ka{character}").as_bytes());
        if terminal.get_cursor().unwrap().position.col != 1 + expected {
            mismatches.push(character);
        }
    }
    assert_eq!(mismatches, []);
}

#[test]
fn uses_screen_width_in_line() {
    let mut line = Line::default();
    line.push_str("\u{cc0}", Style::default());
    assert_eq!(line.width(), 1);
}
