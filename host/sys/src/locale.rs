//! The locales of the C library.

use std::ffi::{CString, c_int};
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The `C.UTF-8` locale object, which is never freed. Null if the C library lacks that locale.
static UTF8_LOCALE: LazyLock<AtomicPtr<libc::c_void>> = LazyLock::new(|| {
    // SAFETY: the name is a C string, and a null base asks for a new locale object.
    unsafe { libc::newlocale(libc::LC_CTYPE_MASK, c"C.UTF-8".as_ptr(), ptr::null_mut()) }.into()
});

unsafe extern "C" {
    safe fn wcwidth(character: libc::wchar_t) -> c_int;
}

/// Returns whether the C library can load the locale `name`.
pub fn is_locale_installed(name: String) -> bool {
    let Ok(name) = CString::new(name) else { return false };
    // SAFETY: `name` is a C string, and a locale that was created is freed once.
    unsafe {
        let locale = libc::newlocale(libc::LC_CTYPE_MASK, name.as_ptr(), ptr::null_mut());
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        !locale.is_null()
    }
}

/// Returns the `wcwidth` of `character` in `C.UTF-8`, or `None` if the C library has none.
pub fn get_libc_width(character: char) -> Option<usize> {
    let locale = UTF8_LOCALE.load(Ordering::Relaxed);
    if locale.is_null() {
        return None;
    }
    // SAFETY: `locale` is valid for the life of the process, and applies to this thread only.
    let previous_locale = unsafe { libc::uselocale(locale) };
    let width = wcwidth(character as libc::wchar_t);
    // SAFETY: `previous_locale` is the valid locale that `uselocale` returned for this thread.
    unsafe { libc::uselocale(previous_locale) };
    width.try_into().ok()
}
