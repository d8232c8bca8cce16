//! Paths in formats whose strings must be UTF-8: a lossy string, and Base64 if that lost bytes.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Returns `path` as a lossy string, and its bytes in Base64 unless it is valid UTF-8.
pub fn encode_path(path: &Path) -> (String, Option<String>) {
    let bytes = path.as_os_str().as_encoded_bytes();
    let base64 = path.to_str().is_none().then(|| BASE64_STANDARD.encode(bytes));
    (path.to_string_lossy().into_owned(), base64)
}

/// Inverts [`encode_path`]. Returns `lossy_path` if `base64` is absent or malformed.
pub fn decode_path(lossy_path: &str, base64: Option<&str>) -> PathBuf {
    let bytes = base64.and_then(|base64| BASE64_STANDARD.decode(base64).ok());
    bytes.map_or_else(|| lossy_path.into(), |bytes| OsString::from_vec(bytes).into())
}
