//! Write a witty plugin in Rust.
//!
//! A command is one typed `async fn`. Its command-line syntax, help text, shell completions and MCP
//! tool are derived from the function's signature and doc comments.
//!
//! ```no_run
//! use witty_sdk::{Call, Result, command, layout, screen};
//!
//! /// Count the words on a pane's screen.
//! #[command("count words", effect = reads)]
//! async fn count_words(
//!     call: &Call,
//!     /// The pane; by default, the current one
//!     #[param(short = 'p')]
//!     pane: Option<String>,
//! ) -> Result<String> {
//!     let pane = layout::find_pane(&call.caller, pane.as_deref())?;
//!     let screen = screen::read(pane, None, screen::Format::JOIN)?;
//!     Ok(screen.text.split_whitespace().count().to_string())
//! }
//!
//! witty_sdk::plugin!(commands: [count_words]);
//! ```
//!
//! The crate root has the types that every command uses. Each module's page has an example.
//!
//! | Task | Modules |
//! |---|---|
//! | Inspect and control panes | [`layout`], [`screen`], [`input`], [`spawn`], [`arrange`] |
//! | Return results and display UI | [`output`], [`schema`], [`ui`], [`log`] |
//! | Communicate with plugins and clients | [`invoke`], [`topics`], [`serve`], [`http`] |
//! | Access the system | [`store`], [`config`], [`files`], [`programs`], [`variables`] |
//! | Utilities | [`task`], [`clock`], [`keys`], [`text`], [`patterns`], [`random`], [`budget`] |
//!
//! Most modules wrap the WIT interface of the same name, and need the capability of that name.

extern crate self as witty_sdk;

pub mod arrange;
pub mod budget;
mod call;
pub mod clock;
pub mod config;
mod error;
pub mod files;
pub mod http;
pub mod input;
#[doc(hidden)]
pub mod internal;
pub mod invoke;
pub mod keys;
pub mod layout;
pub mod log;
pub mod output;
pub mod patterns;
pub mod programs;
pub mod random;
mod remedy;
pub mod schema;
pub mod screen;
pub mod serve;
pub mod spawn;
pub mod store;
pub mod task;
pub mod text;
pub mod topics;
pub mod ui;
pub mod variables;

pub use bindings::witty::plugin::types::{
    Caller, Error, ErrorKind, Exit, Hold, PaneId, SessionId, Size, TabId,
};
pub use call::Call;
pub use error::Result;
#[doc(inline)]
pub use output::Report;
pub use serde_json as json;
pub use witty_sdk_macros::{command, data, params};

/// The raw token-polling bindings that are generated from the WIT.
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "plugin",
        pub_export_macro: true,
        default_bindings_module: "witty_sdk::bindings",
        additional_derives: [PartialEq],
    });
}

/// Exports the crate as a plugin that provides `commands`. The optional `start` is an
/// `async fn() -> Result<()>` that is spawned at startup; an error from it aborts the plugin.
#[macro_export]
macro_rules! plugin {
    ($(commands: [$($command:path),* $(,)?])? $(,)? $(start: $start:path)? $(,)?) => {
        const _: () = {
            struct Plugin;

            impl $crate::bindings::Guest for Plugin {
                fn wake(tokens: ::std::vec::Vec<u32>) {
                    $crate::internal::wake(tokens, || {
                        $($crate::task::spawn_required($crate::internal::serve_commands(
                            const { &[$(<$command>::HANDLER),*] }
                        ));)?
                        $($crate::task::spawn_required($start());)?
                    });
                }
            }

            $crate::bindings::export!(Plugin);
        };
    };
}
