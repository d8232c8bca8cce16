//! Expansion of `#[command]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{FnArg, Ident, ItemFn, LitChar, LitStr, Pat, PatType, ReturnType, Token};

use crate::json_members::{JsonMembers, extract_help};
use crate::params::ParameterTokens;

pub struct CommandOptions {
    name: String,
    members: JsonMembers,
}

impl Parse for CommandOptions {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = input.parse::<LitStr>()?.value();
        let mut members = JsonMembers::default();
        let mut aliases = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            if key == "waits" || key == "human" {
                members.set(&key.to_string(), true);
                continue;
            }
            input.parse::<Token![=]>()?;
            match &*key.to_string() {
                "alias" => aliases.push(input.parse::<LitStr>()?.value()),
                "key" => members.set("key", input.parse::<LitChar>()?.value().to_string()),
                "effect" => members.set("effect", input.parse::<Ident>()?.to_string()),
                _ => {
                    return Err(syn::Error::new(
                        key.span(),
                        "expected `alias`, `effect`, `human`, `key` or `waits`",
                    ));
                }
            }
        }
        members.set("name", &*name);
        members.set("aliases", aliases);
        Ok(Self { name, members })
    }
}

pub fn expand_command(
    CommandOptions { name, mut members }: CommandOptions,
    mut function: ItemFn,
) -> syn::Result<TokenStream> {
    let signature = &mut function.sig;
    let (Some(_), Some(_), ReturnType::Type(_, result_type)) =
        (signature.asyncness, signature.inputs.first(), &signature.output)
    else {
        return Err(syn::Error::new_spanned(
            signature,
            "invalid command signature: expected `async fn(&Call, …) -> Result<…>`",
        ));
    };
    let result_type = result_type.clone();
    let mut parameter_entries = Vec::new();
    let mut argument_expressions = Vec::new();
    for input in signature.inputs.iter_mut().skip(1) {
        let FnArg::Typed(PatType { attrs, pat, ty, .. }) = input else { continue };
        let Pat::Ident(pattern) = &**pat else {
            return Err(syn::Error::new_spanned(pat, "invalid parameter pattern: expected a name"));
        };
        let ParameterTokens { entry, value } =
            ParameterTokens::from_attributes(&pattern.ident, ty, attrs)?;
        attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        parameter_entries.push(entry);
        argument_expressions.push(value);
    }
    members.set("help", extract_help(&function.attrs));

    let members = members.to_string();
    let ident = &function.sig.ident;
    let visibility = &function.vis;
    let sdk = quote!(::witty_sdk::internal);
    Ok(quote! {
        #[allow(clippy::too_many_arguments)]
        #function

        // Types and functions are in separate namespaces, so `plugin!` can refer to this struct by
        // the function's path.
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #ident {}

        impl #ident {
            #[doc(hidden)]
            pub const HANDLER: #sdk::Handler = #sdk::Handler {
                name: #name,
                run: |call, mut arguments| #sdk::box_reply(call, async move {
                    let arguments = &mut arguments;
                    #ident(call, #(#argument_expressions),*).await
                }),
            };
        }

        const _: () = {
            const DECLARATION: #sdk::Declaration = #sdk::Declaration {
                json_members: #members,
                parameters: &[#(#parameter_entries),*],
                result: <#result_type as ::witty_sdk::schema::HasSchema>::SCHEMA,
            };
            #[cfg_attr(target_family = "wasm", unsafe(link_section = "witty-commands"))]
            static JSON: [u8; DECLARATION.json_len()] = DECLARATION.to_json();
        };
    })
}
