//! The version number at the start of each stored file.

use serde::{Deserialize, Serialize};

/// The version of a stored format. Deserializing another version fails before the other fields.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct FormatVersion<const VERSION: u32>;

impl<const VERSION: u32> From<FormatVersion<VERSION>> for u32 {
    fn from(_: FormatVersion<VERSION>) -> Self {
        VERSION
    }
}

impl<const VERSION: u32> TryFrom<u32> for FormatVersion<VERSION> {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version != VERSION {
            return Err(format!("unsupported format version {version}: expected {VERSION}"));
        }
        Ok(Self)
    }
}
