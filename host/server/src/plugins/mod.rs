//! The available plugins and their grants, and the rules that decide which may load.

mod catalog;
mod directory;
mod grants;
mod load_decision;
mod protected_paths;

pub use catalog::{PendingChange, PluginCatalog, PluginVersion, UnknownPlugin};
pub use grants::{Grant, Grants};
pub use load_decision::LoadRules;
pub use protected_paths::list_protected_paths;
