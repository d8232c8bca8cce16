//! Colour themes, in Alacritty's format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use witty_sys::paths;
use witty_term::{Palette, Rgb};

use crate::error::FileError;
use crate::toml_file::read_toml;

/// The name and TOML text of each built-in theme. `dark` is the default palette.
const BUILT_IN_THEMES: [(&str, &str); 4] = [
    ("dark", ""),
    ("light", include_str!("../themes/light.toml")),
    ("ember", include_str!("../themes/ember.toml")),
    ("paper", include_str!("../themes/paper.toml")),
];
const ANSI_COLOR_NAMES: [&str; 8] =
    ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

/// A failure to find or load a theme.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the fields")]
pub enum ThemeError {
    /// The name is not one of [`list_theme_names`].
    #[error("unknown theme {name:?}: expected one of {}", expected.join(", "))]
    UnknownName { name: String, expected: Vec<String> },
    /// The name is not a built-in theme's, and its file does not exist.
    #[error(
        "unknown theme {name:?}: expected one of {}, or the file {}",
        BUILT_IN_THEMES.map(|(name, _)| name).join(", "),
        path.display()
    )]
    MissingFile { name: String, path: PathBuf },
    /// The theme file is unreadable or invalid.
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Debug, thiserror::Error)]
#[error("invalid colour {0:?}: expected \"#rrggbb\" or \"0xrrggbb\"")]
struct InvalidColor(String);

/// A palette, deserialized from the name of a file in `themes/`, a path or a built-in name.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct Theme(pub Palette);

/// A theme file. Unknown keys are ignored, and missing colours keep their defaults.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ThemeFile {
    colors: ColorTables,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ColorTables {
    primary: BTreeMap<String, String>,
    cursor: BTreeMap<String, String>,
    normal: BTreeMap<String, String>,
    bright: BTreeMap<String, String>,
}

/// Returns the sorted names of the built-in themes and of the files in `themes/`.
pub fn list_theme_names() -> Vec<String> {
    let mut names = BTreeSet::from(BUILT_IN_THEMES.map(|(name, _)| name.to_owned()));
    let entries =
        paths::get_config_directory().and_then(|directory| directory.join("themes").read_dir());
    for entry in entries.into_iter().flatten().flatten() {
        if let Some(name) = entry.file_name().to_str().and_then(|name| name.strip_suffix(".toml")) {
            names.insert(name.to_owned());
        }
    }
    names.into_iter().collect()
}

/// Returns the entry of [`list_theme_names`] that equals `name`, preferably in letter case too.
/// Fails if there is none, or if its theme cannot be loaded.
pub fn resolve_theme_name(name: &str) -> Result<String, ThemeError> {
    let names = list_theme_names();
    let matches = names.iter().filter(|candidate| candidate.eq_ignore_ascii_case(name));
    let Some(resolved_name) = matches.max_by_key(|candidate| *candidate == name) else {
        return Err(ThemeError::UnknownName { name: name.to_owned(), expected: names });
    };
    Theme::try_from(resolved_name.clone())?;
    Ok(resolved_name.clone())
}

impl TryFrom<String> for Theme {
    type Error = ThemeError;

    fn try_from(name: String) -> Result<Self, ThemeError> {
        let directory = paths::get_config_directory().map_err(FileError::UnknownDirectory)?;
        load_theme(&directory, name)
    }
}

fn load_theme(config_directory: &Path, name: String) -> Result<Theme, ThemeError> {
    let path = match name.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((relative_path, home_directory)) => home_directory.join(relative_path),
        None if name.ends_with(".toml") => config_directory.join(&name),
        None => config_directory.join("themes").join(format!("{name}.toml")),
    };
    let Some(file) = read_toml(&path)?.or_else(|| find_built_in_theme(&name)) else {
        return Err(ThemeError::MissingFile { name, path });
    };
    let palette =
        file.colors.to_palette().map_err(|error| FileError::from_message(&path, error))?;
    Ok(Theme(palette))
}

fn find_built_in_theme(name: &str) -> Option<ThemeFile> {
    let (_, text) = BUILT_IN_THEMES
        .iter()
        .find(|(built_in_name, _)| built_in_name.eq_ignore_ascii_case(name))?;
    Some(toml::from_str(text).expect("the built-in themes are valid"))
}

impl ColorTables {
    fn to_palette(&self) -> Result<Palette, InvalidColor> {
        let mut palette = Palette::default();
        let foreground = self.primary.get("foreground");
        set_color(&mut palette.foreground, foreground)?;
        set_color(&mut palette.background, self.primary.get("background"))?;
        // Alacritty also accepts `CellForeground` and `CellBackground` for the cursor.
        let cursor = self.cursor.get("cursor").filter(|text| !text.starts_with("Cell"));
        set_color(&mut palette.cursor, cursor.or(foreground))?;
        for (index, name) in ANSI_COLOR_NAMES.into_iter().enumerate() {
            let normal_color = self.normal.get(name);
            set_color(&mut palette.ansi[index], normal_color)?;
            set_color(&mut palette.ansi[index + 8], self.bright.get(name).or(normal_color))?;
        }
        Ok(palette)
    }
}

/// Parses `text` into `color`, unless it is `None`.
fn set_color(color: &mut Rgb, text: Option<&String>) -> Result<(), InvalidColor> {
    if let Some(text) = text {
        *color = parse_color(text)?;
    }
    Ok(())
}

fn parse_color(text: &str) -> Result<Rgb, InvalidColor> {
    let digits = text.strip_prefix('#').or(text.strip_prefix("0x")).unwrap_or_default();
    match hex::decode(digits).as_deref() {
        Ok(&[red, green, blue]) => Ok(Rgb(red, green, blue)),
        _ => Err(InvalidColor(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_every_built_in_theme() {
        let directory = tempfile::tempdir().unwrap();
        for (name, _) in BUILT_IN_THEMES {
            assert!(load_theme(directory.path(), name.to_uppercase()).is_ok(), "{name}");
        }
        let result = load_theme(directory.path(), "missing".into());
        assert!(matches!(result, Err(ThemeError::MissingFile { .. })));
    }

    #[test]
    fn derives_cursor_and_bright_colors_when_missing() {
        let text = "primary.foreground = '#010203'\n\
                    cursor.cursor = 'CellForeground'\n\
                    normal.red = '0x040506'";
        let palette = toml::from_str::<ColorTables>(text).unwrap().to_palette().unwrap();
        assert_eq!(palette.cursor, Rgb(1, 2, 3));
        assert_eq!(palette.ansi[9], Rgb(4, 5, 6));
        assert_eq!(palette.background, Palette::default().background);
    }

    #[test]
    fn rejects_malformed_colors() {
        for text in ["", "red", "010203", "#123", "#0102030", "#01020g"] {
            assert!(parse_color(text).is_err(), "{text}");
        }
    }
}
