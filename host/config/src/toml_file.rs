//! Reads hand-written TOML files, with errors that include the line number and suggest a key.

use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;

use crate::error::FileError;

/// The maximum edit distance from an unknown key to a suggested one.
const MAX_KEY_DISTANCE: usize = 2;

/// Reads and deserializes the file at `path`. Returns `None` if it does not exist.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    read_text(path)?.map(|text| parse_toml(path, &text)).transpose()
}

/// Returns the contents of the file at `path`, or `None` if it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(FileError::Read { path: path.to_owned(), cause }),
    }
}

/// Deserializes `text`, the contents of the file at `path`.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, FileError> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line_number = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let mut message = error.message().trim().replace(char::is_control, " ");
        if let Some(key) = suggest_key(&message) {
            message = format!("{message}; did you mean `{key}`?");
        }
        FileError::Parse { path: path.to_owned(), line_number, message }
    })
}

/// Returns the expected key most similar to the unknown one, if `message` is serde's
/// "unknown field" error.
fn suggest_key(message: &str) -> Option<&str> {
    let mut quoted_keys = message.strip_prefix("unknown field")?.split('`').skip(1).step_by(2);
    let unknown_key = quoted_keys.next()?.to_lowercase();
    find_similar_name(&unknown_key, quoted_keys, MAX_KEY_DISTANCE)
}

/// Returns the entry of `names` nearest to `word`, if its Damerau-Levenshtein distance is at most
/// `max_distance`.
pub fn find_similar_name<'a>(
    word: &str,
    names: impl Iterator<Item = &'a str>,
    max_distance: usize,
) -> Option<&'a str> {
    let (distance, name) =
        names.map(|name| (strsim::damerau_levenshtein(name, word), name)).min()?;
    (distance <= max_distance).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_keys_within_max_distance() {
        let expected_keys = "expected `family` or `size`";
        assert_eq!(suggest_key(&format!("unknown field `SZIE`, {expected_keys}")), Some("size"));
        assert_eq!(suggest_key(&format!("unknown field `weight`, {expected_keys}")), None);
        assert_eq!(suggest_key(&format!("invalid type `siz`, {expected_keys}")), None);
    }

    #[test]
    fn reports_line_of_syntax_error() {
        let error = parse_toml::<toml::Table>("f.toml".as_ref(), "a = 1\n\nb = ").unwrap_err();
        assert!(error.to_string().starts_with("f.toml, line 3: "), "{error}");
    }
}
