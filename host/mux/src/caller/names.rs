//! A caller's identity, and the scope of its pane names.

use witty_sys::encode_os_string;

use super::Caller;
use super::location::CallerLocation;
use super::resolver::CallerResolver;
use crate::error::{Error, Result};
use crate::id::PaneId;
use crate::name::validate_name;
use crate::pane::metadata::ScopedName;

impl CallerResolver {
    /// Returns the identity of `caller` as a pane owner or lease holder: its pane, else its client
    /// name, else its directory.
    pub fn get_caller_identity(&self, caller: &Caller) -> Result<String> {
        match (self.locate_caller(caller), &caller.client_name) {
            (CallerLocation::InPane(pane), _) => Ok(format!("pane {pane}")),
            (_, Some(client)) => Ok(format!("client {client}")),
            (CallerLocation::External, None) => {
                Ok(format!("directory {}", encode_os_string(caller.directory())))
            }
            (CallerLocation::Ambiguous, None) => Err(Error::AmbiguousCaller),
        }
    }

    /// Returns the scope of `caller`'s pane names: its explicit scope, else its pane or directory.
    pub fn get_caller_scope(&self, caller: &Caller) -> String {
        if let Some(scope) = &caller.scope {
            return format!("scope {scope}");
        }
        match self.locate_caller(caller) {
            CallerLocation::InPane(pane) => format!("pane {pane}"),
            _ => format!("directory {}", encode_os_string(caller.directory())),
        }
    }

    /// Sets the name of `pane` in `caller`'s scope, or removes it if `name` is `None`.
    pub fn rename_pane(&self, caller: &Caller, pane: PaneId, name: Option<String>) -> Result<()> {
        let name = name.map(|name| self.build_scoped_name(caller, name)).transpose()?;
        self.tree.update(|tree| {
            tree.get_pane_tab(pane)?;
            tree.check_name_available(name.as_ref(), pane)?;
            tree[pane].lock_metadata().name = name;
            Ok(())
        })
    }

    pub(crate) fn build_scoped_name(&self, caller: &Caller, name: String) -> Result<ScopedName> {
        validate_name(&name)?;
        if name == "self" || name.parse::<u32>().is_ok() {
            return Err(Error::ReservedName(name));
        }
        Ok(ScopedName { scope: self.get_caller_scope(caller), name })
    }
}
