//! Validation of the names of panes, tabs, sessions, scopes and metadata keys.

use crate::error::{Error, Result};
use crate::limits::MAX_NAME_BYTES;

/// The length to which a rejected name is truncated in its error message.
const MAX_EXCERPT_BYTES: usize = 40;

/// Fails unless `name` is safe to print in a table or draw on a screen.
pub fn validate_name(name: &str) -> Result<()> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let mut excerpt = name[..name.floor_char_boundary(MAX_EXCERPT_BYTES)].to_owned();
    if excerpt.len() < name.len() {
        excerpt.push('…');
    }
    Err(Error::InvalidName(excerpt))
}
