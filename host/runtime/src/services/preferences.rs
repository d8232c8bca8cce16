//! The plugins' interface to the server's configuration.

/// An error in the configuration. The plugin receives its `Display` text.
pub type PreferencesError = Box<dyn std::error::Error + Send + Sync>;

/// The part of the user's configuration that plugins can read or change.
pub trait Preferences: Send + Sync {
    /// Reloads the configuration, policy and plugins. Returns any errors in those files.
    fn reload(&self) -> Result<(), PreferencesError>;
    /// Returns the names of the themes.
    fn list_themes(&self) -> Vec<String>;
    /// Selects the theme `name`, and saves it in the configuration.
    fn set_theme(&self, name: &str) -> Result<(), PreferencesError>;
    /// Returns each bound key with its command line.
    fn list_key_bindings(&self) -> Vec<(String, String)>;
    /// Returns the command line of the default binding that keeps `key` from running `command`.
    fn find_default_key_conflict(&self, key: char, command: &str) -> Option<String>;
}
