//! Procedural macros, which `witty-sdk` re-exports.

mod command;
mod data;
mod json_members;
mod params;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Declares a command: `#[command("tab create", effect = changes, alias = "new")]`.
///
/// Applies to an `async fn` that takes `&Call` and then the command's parameters, and returns
/// `Result<impl Report>`. The doc comments of the function and its parameters become the help text.
///
/// | Option | Meaning |
/// |---|---|
/// | `effect = reads` | `reads`, `changes` (the default) or `destroys` |
/// | `alias = "new"` | An alternative name |
/// | `waits` | Disables the 30-second reply timeout |
/// | `key = 'a'` | Binds Ctrl+Shift+A in a viewer, and A after the prefix key |
/// | `human` | Hides the command from models |
///
/// A parameter is a `bool`, a number, a `String` or a [`data`](macro@data) enum. It is required
/// unless it is a `bool`, an `Option` or a `Vec`, or has a default. `#[param(…)]` takes:
///
/// | Option | Meaning |
/// |---|---|
/// | `short = 'p'` | The short option name |
/// | `default = 30` | The value if the parameter is omitted |
/// | `implied = 300` | The value if the option is given without one |
/// | `value_name = "ID"` | The placeholder for the value in the help text |
/// | `positional`, `trailing` | A positional argument, or one that follows `--` |
/// | `stdin` | The value `-` reads standard input |
/// | `file = "read"` | The path of a file that must be readable |
/// | `file = "write"` | The path to which the attachment is saved |
/// | `file = "upload"` | A path on the client's machine; with `--remote`, that of a copy |
/// | `os_string` | Accepts bytes that are not UTF-8, as a path does. See `witty_sdk::text` |
/// | `group` | A [`params`](macro@params) struct, whose fields are flattened into the list |
#[proc_macro_attribute]
pub fn command(options: TokenStream, item: TokenStream) -> TokenStream {
    into_token_stream(command::expand_command(
        parse_macro_input!(options),
        parse_macro_input!(item),
    ))
}

/// Declares a struct as a parameter group that several commands can share. Each field takes the
/// same attributes as a parameter of a [`command`](macro@command).
#[proc_macro_attribute]
pub fn params(_: TokenStream, item: TokenStream) -> TokenStream {
    into_token_stream(params::expand_params(parse_macro_input!(item)))
}

/// Derives `Serialize`, `Deserialize` and `HasSchema` for a struct or a fieldless enum, so that it
/// can be a command's result. Variants are serialized in snake case. The schema reflects a field's
/// `#[serde(flatten)]`, `#[serde(skip)]` and `#[serde(rename = "…")]`.
#[proc_macro_attribute]
pub fn data(_: TokenStream, item: TokenStream) -> TokenStream {
    into_token_stream(data::expand_data(parse_macro_input!(item)))
}

fn into_token_stream(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
