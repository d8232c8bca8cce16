//! Changes one value in the user's `witty.toml`, and preserves the rest of the file.

use std::io;
use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};
use witty_sys::files;

use crate::error::FileError;
use crate::schema::Config;
use crate::theme::{ThemeError, resolve_theme_name};
use crate::toml_file::{parse_toml, read_text};

/// A failure to edit the configuration. The file is unchanged.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// The existing file is unreadable or invalid.
    #[error(transparent)]
    File(#[from] FileError),
    /// The requested theme cannot be loaded.
    #[error(transparent)]
    Theme(#[from] ThemeError),
    /// Writing the new file failed.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// Sets `theme.name`, if `name` is a listed theme that can be loaded.
pub fn set_theme(name: &str) -> Result<(), EditError> {
    let name = resolve_theme_name(name)?;
    set_value(&Config::get_path()?, &["theme"], "name", name.into())
}

/// Sets `enabled` in the table of the plugin `name`.
pub fn set_plugin_enabled(name: &str, is_enabled: bool) -> Result<(), EditError> {
    set_value(&Config::get_path()?, &["plugins", name], "enabled", is_enabled.into())
}

/// Sets `key` in the nested table `table_names` of the file at `path`, creating any missing table.
fn set_value(
    path: &Path,
    table_names: &[&str],
    key: &str,
    mut value: Value,
) -> Result<(), EditError> {
    let old_text = read_text(path)?.unwrap_or_default();
    // `parse_toml` reports a syntax error in the same format as when the file is loaded.
    parse_toml::<toml::Table>(path, &old_text)?;
    let mut document: DocumentMut =
        old_text.parse().map_err(|error| FileError::from_message(path, error))?;

    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in table_names {
        if !table.contains_key(name) {
            let mut new_table = Table::new();
            new_table.set_implicit(true);
            table.insert(name, Item::Table(new_table));
        }
        table = table.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| {
            FileError::from_message(path, format!("invalid value for `{name}`: expected a table"))
        })?;
    }
    if let Some(old_value) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old_value.decor().clone();
        *old_value = value;
    } else {
        table.insert(key, Item::Value(value));
    }

    let mut new_text = document.to_string();
    if old_text.contains("\r\n") {
        new_text = new_text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(files::write_atomically(path, new_text.as_bytes())?)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Returns `text` after setting `plugins.mcp.enabled` to false.
    fn disable_plugin(text: &str) -> Result<String, EditError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        set_value(file.path(), &["plugins", "mcp"], "enabled", false.into())?;
        Ok(fs::read_to_string(file.path()).unwrap())
    }

    #[test]
    fn preserves_comments_and_line_endings() {
        let text = "# top\r\n[plugins.mcp]\r\nenabled =  true # note\r\n";
        assert_eq!(disable_plugin(text).unwrap(), text.replace("true", "false"));
    }

    #[test]
    fn creates_only_innermost_table_header() {
        assert_eq!(disable_plugin("").unwrap(), "[plugins.mcp]\nenabled = false\n");
    }

    #[test]
    fn rejects_key_that_is_not_table() {
        let message = disable_plugin("plugins = 1").unwrap_err().to_string();
        assert!(message.ends_with("invalid value for `plugins`: expected a table"), "{message}");
    }
}
