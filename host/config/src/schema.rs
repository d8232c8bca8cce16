//! The keys of `witty.toml`. The field names are the keys' spelling.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use witty_package::Manifest;
use witty_protocol::Appearance;
use witty_sys::paths;
use witty_view::{Bindings, ViewerSettings};

use crate::error::FileError;
use crate::number::{BoundedU32, deserialize_in_range};
use crate::theme::Theme;
use crate::toml_file::read_toml;

/// The maximum value of `scrollback.lines`.
pub const MAX_SCROLLBACK_LINES: u32 = 10_000_000;

/// Misspellings of `enabled`, in any letter case. Passing one to the plugin as its own setting
/// would leave the plugin running when the user meant to disable it.
const ENABLED_KEY_MISSPELLINGS: [&str; 4] = ["enable", "enabled", "disable", "disabled"];

/// The contents of `witty.toml`.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The version of the configuration format. Only 1 is valid.
    version: BoundedU32<1, 1, 1>,
    scrollback: ScrollbackConfig,
    font: FontConfig,
    theme: ThemeConfig,
    terminal: TerminalConfig,
    keys: Bindings,
    /// The `[sessions]` table, which controls saving and restoring sessions.
    pub sessions: SessionsConfig,
    /// The `[history]` table, which controls saving panes' text.
    pub history: HistoryConfig,
    /// The `[plugins.NAME]` tables, by plugin name.
    pub plugins: BTreeMap<String, PluginConfig>,
}

#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct ScrollbackConfig {
    lines: BoundedU32<0, MAX_SCROLLBACK_LINES, 10_000>,
}

/// The session persistence settings in the `[sessions]` table.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct SessionsConfig {
    /// If false, no sessions are saved, and those already saved are deleted.
    pub restore: bool,
}

impl Default for SessionsConfig {
    fn default() -> Self {
        Self { restore: true }
    }
}

/// The `[history]` table of a configuration or a policy.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryConfig {
    /// If false, no pane's text is written to disk.
    pub save: bool,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { save: true }
    }
}

#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct ThemeConfig {
    name: Theme,
}

#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct FontConfig {
    family: Option<String>,
    size: FontSize,
}

#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct TerminalConfig {
    /// Lets programs read the screen by checksum and resize it, as test suites require.
    conformance_testing: bool,
}

/// One plugin's limits and settings, from its `[plugins.NAME]` table.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "kebab-case")]
pub struct PluginConfig {
    enabled: Option<bool>,
    time_limit_ms: BoundedU32<100, 600_000, 5000>,
    reply_limit_ms: BoundedU32<100, 3_600_000, 30_000>,
    memory_limit_mb: BoundedU32<1, 4096, 512>,
    /// The address at which the plugin may serve HTTP.
    pub http: Option<LoopbackAddress>,
    /// The remaining keys, which are passed to the plugin.
    #[serde(flatten)]
    pub settings: toml::Table,
}

impl PluginConfig {
    /// Returns false if the table has `enabled = false`.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// Returns `time-limit-ms`.
    pub fn get_cpu_time_limit(&self) -> Duration {
        Duration::from_millis(self.time_limit_ms.0.into())
    }

    /// Returns `reply-limit-ms`.
    pub fn get_reply_timeout(&self) -> Duration {
        Duration::from_millis(self.reply_limit_ms.0.into())
    }

    /// Returns `memory-limit-mb`, in bytes.
    pub fn get_memory_limit_bytes(&self) -> usize {
        (self.memory_limit_mb.0 as usize) << 20
    }
}

impl Config {
    /// Returns the path of the user's `witty.toml`.
    pub fn get_path() -> Result<PathBuf, FileError> {
        let directory = paths::get_config_directory().map_err(FileError::UnknownDirectory)?;
        Ok(directory.join("witty.toml"))
    }

    /// Reads and validates the user's `witty.toml`.
    pub fn from_user_file() -> Result<Self, FileError> {
        Self::from_file(&Self::get_path()?)
    }

    /// Reads and validates the file at `path`. A missing file yields the defaults.
    pub fn from_file(path: &Path) -> Result<Self, FileError> {
        let config: Self = read_toml(path)?.unwrap_or_default();
        let is_misspelling =
            |key: &&String| ENABLED_KEY_MISSPELLINGS.contains(&key.to_lowercase().as_str());
        for (name, plugin) in &config.plugins {
            Manifest::validate_name(name).map_err(|error| FileError::from_message(path, error))?;
            if let Some(key) = plugin.settings.keys().find(is_misspelling) {
                let message =
                    format!("invalid key `{key}` under [plugins.{name}]: expected `enabled`");
                return Err(FileError::from_message(path, message));
            }
        }
        Ok(config)
    }

    /// Returns the font and the palette.
    pub fn get_appearance(&self) -> Appearance {
        Appearance {
            font_family: self.font.family.clone(),
            font_size: self.font.size.0,
            palette: self.theme.name.0.clone(),
        }
    }

    /// Returns the settings for viewers, with `warning` as the tab bar's message.
    pub fn to_viewer_settings(&self, warning: Option<String>) -> ViewerSettings {
        let bindings = self.keys.clone().into();
        ViewerSettings { appearance: self.get_appearance(), bindings, warning }
    }

    /// Copies the keys that affect a pane's terminal to `settings`.
    pub fn update_terminal_settings(&self, settings: &mut witty_term::Settings) {
        settings.history_rows = self.scrollback.lines.0 as usize;
        settings.palette = self.theme.name.0.clone();
        settings.conformance_testing = self.terminal.conformance_testing;
    }
}

/// A socket address that only this machine can reach.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct LoopbackAddress(pub SocketAddr);

/// A string that is not a [`LoopbackAddress`].
#[derive(Debug, thiserror::Error)]
#[error(
    "invalid address {0:?}: expected a loopback address and a port, such as \"127.0.0.1:7333\""
)]
pub struct InvalidAddress(String);

impl TryFrom<String> for LoopbackAddress {
    type Error = InvalidAddress;

    fn try_from(text: String) -> Result<Self, InvalidAddress> {
        match text.replace("localhost:", "127.0.0.1:").parse::<SocketAddr>() {
            Ok(address) if address.ip().is_loopback() => Ok(Self(address)),
            _ => Err(InvalidAddress(text)),
        }
    }
}

/// A font size in points.
#[derive(Clone, Copy, PartialEq)]
struct FontSize(f32);

impl Default for FontSize {
    fn default() -> Self {
        Self(11.0)
    }
}

impl<'de> Deserialize<'de> for FontSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_in_range(deserializer, 4.0..=200.0, "a number").map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_config(text: &str) -> Result<Config, FileError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Config::from_file(file.path())
    }

    #[test]
    fn separates_plugin_settings_from_host_keys() {
        let config = parse_config("[plugins.mcp]\nmemory-limit-mb = 2\nwait-seconds = 9").unwrap();
        let plugin = &config.plugins["mcp"];
        assert!(plugin.is_enabled());
        assert_eq!(plugin.get_memory_limit_bytes(), 2 << 20);
        assert_eq!(plugin.get_cpu_time_limit(), Duration::from_secs(5));
        assert_eq!(Vec::from_iter(plugin.settings.keys()), ["wait-seconds"]);
    }

    #[test]
    fn accepts_integer_and_fractional_font_sizes() {
        for (text, expected) in [("font.size = 4", 4.0), ("font.size = 12.5", 12.5)] {
            assert_eq!(parse_config(text).unwrap().get_appearance().font_size, expected);
        }
    }

    #[test]
    fn rejects_invalid_keys_and_values() {
        for (text, expected) in [
            ("version = 2", "line 1: expected an integer from 1 to 1, found 2"),
            ("\nscrollback.lines = -1", "line 2: expected an integer from 0 to 10000000, found -1"),
            ("font.size = 'big'", "expected a number from 4 to 200, found \"big\""),
            ("font.sise = 9", "did you mean `size`?"),
            ("plugins.mcp.Enabled = false", "invalid key `Enabled` under [plugins.mcp]"),
            ("plugins.mcp.disable = true", "invalid key `disable` under [plugins.mcp]"),
            ("plugins.mcp.http = '0.0.0.0:80'", "invalid address \"0.0.0.0:80\""),
        ] {
            let message = parse_config(text).err().unwrap().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }

    #[test]
    fn accepts_loopback_addresses() {
        for text in ["localhost:80", "127.0.0.2:80", "[::1]:80"] {
            assert!(LoopbackAddress::try_from(text.to_owned()).is_ok(), "{text}");
        }
    }
}
