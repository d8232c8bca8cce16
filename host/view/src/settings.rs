//! The configuration that the server supplies to its viewers.

use std::sync::Arc;

use witty_protocol::Appearance;

use crate::bindings::Bindings;

/// The settings that all viewers share.
#[derive(Clone, PartialEq)]
pub struct ViewerSettings {
    /// The font and the palette.
    pub appearance: Appearance,
    /// The user's key bindings, merged with the defaults.
    pub bindings: Arc<Bindings>,
    /// A warning that needs the user's action, which is shown in the tab bar.
    pub warning: Option<String>,
}

/// Returns the name of the plugin command that has the given shortcut letter.
pub type ShortcutLookup = Arc<dyn Fn(char) -> Option<String> + Send + Sync>;
