//! The id types. Pane ids and session ids are stored as plain numbers.

use serde::{Deserialize, Serialize};

macro_rules! define_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

define_ids! {
    /// Identifies a pane. Never reused, even by a later server.
    PaneId,
    /// Identifies a session. Never reused, even by a later server.
    SessionId,
    /// Identifies a tab within one server process. Users refer to tabs by index instead.
    TabId,
    /// Identifies a viewer while it is attached.
    ViewerId,
}

/// The highest valid id, far below overflow. Only a corrupt file exceeds it.
pub(crate) const MAX_ID: u32 = u32::MAX / 2;
