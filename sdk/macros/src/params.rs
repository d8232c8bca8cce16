//! Expansion of command parameters, both of a function and of a `#[params]` struct.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, ItemStruct, Type};

use crate::json_members::{JsonMembers, extract_help, literal_to_json};

pub struct ParameterTokens {
    /// The parameter's declaration, as a `ParameterEntry` expression.
    pub entry: TokenStream,
    /// An expression that takes the parameter's value from a variable named `arguments`.
    pub value: TokenStream,
}

impl ParameterTokens {
    /// Parses `attributes`, and removes each `#[param]`, which the compiler would reject.
    pub fn from_attributes(
        name: &Ident,
        parameter_type: &Type,
        attributes: &mut Vec<Attribute>,
    ) -> syn::Result<Self> {
        let name = name.unraw().to_string();
        let mut members = JsonMembers::default();
        let mut is_group = false;
        members.set("name", &*name);
        members.set("help", extract_help(attributes));
        for attribute in attributes.extract_if(.., |attribute| attribute.path().is_ident("param")) {
            attribute.parse_nested_meta(|meta| {
                match &*meta.path.require_ident()?.to_string() {
                    "group" => is_group = true,
                    flag @ ("stdin" | "os_string") => members.set(flag, true),
                    position @ ("positional" | "trailing") => members.set("place", position),
                    key @ ("file" | "short" | "default" | "implied" | "value_name") => {
                        members.set(key, literal_to_json(meta.value()?.parse()?)?);
                    }
                    _ => return Err(meta.error("unknown `param` option; see `witty_sdk::command`")),
                }
                Ok(())
            })?;
        }

        let sdk = quote!(::witty_sdk::internal);
        if is_group {
            let group = quote!(<#parameter_type as #sdk::ParameterGroup>);
            return Ok(Self {
                entry: quote!(#sdk::ParameterEntry::Group(#group::ENTRIES)),
                value: quote!(#group::from_arguments(arguments)?),
            });
        }
        let has_default = members.0.contains_key("default");
        let members = members.to_string();
        Ok(Self {
            entry: quote!(#sdk::ParameterEntry::Single(#sdk::Parameter {
                json_members: #members,
                has_default: #has_default,
                schema: <#parameter_type as ::witty_sdk::schema::HasSchema>::SCHEMA,
            })),
            value: quote!(arguments.take(#name)?),
        })
    }
}

pub fn expand_params(mut item: ItemStruct) -> syn::Result<TokenStream> {
    let mut entries = Vec::new();
    let mut fields = Vec::new();
    for field in &mut item.fields {
        let Some(name) = &field.ident else {
            return Err(syn::Error::new_spanned(
                field,
                "invalid tuple field: expected a named field",
            ));
        };
        let ParameterTokens { entry, value } =
            ParameterTokens::from_attributes(name, &field.ty, &mut field.attrs)?;
        entries.push(entry);
        fields.push(quote!(#name: #value));
    }
    let name = &item.ident;
    Ok(quote! {
        #item

        impl ::witty_sdk::internal::ParameterGroup for #name {
            const ENTRIES: &'static [::witty_sdk::internal::ParameterEntry] = &[#(#entries),*];

            fn from_arguments(
                arguments: &mut ::witty_sdk::internal::Arguments,
            ) -> ::witty_sdk::Result<Self> {
                Ok(Self { #(#fields),* })
            }
        }
    })
}
