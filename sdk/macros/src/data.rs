//! Expansion of `#[data]`.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Field, LitStr, Token};

use crate::json_members::extract_help;

pub fn expand_data(item: DeriveInput) -> syn::Result<TokenStream> {
    let schema = match &item.data {
        Data::Struct(data) => {
            let fields = data.fields.iter().map(expand_field).collect::<syn::Result<Vec<_>>>()?;
            quote!(Record(&[#(#fields),*]))
        }
        Data::Enum(data) if data.variants.iter().all(|variant| variant.fields.is_empty()) => {
            let choices =
                data.variants.iter().map(|variant| variant.ident.to_string().to_snake_case());
            quote!(Choice(&[#(#choices),*]))
        }
        _ => {
            return Err(syn::Error::new_spanned(
                item.ident,
                "expected a struct, or an enum without fields",
            ));
        }
    };
    let name = &item.ident;
    Ok(quote! {
        #[derive(::witty_sdk::internal::serde::Serialize, ::witty_sdk::internal::serde::Deserialize)]
        #[serde(crate = "::witty_sdk::internal::serde", rename_all = "snake_case")]
        #item

        impl ::witty_sdk::schema::HasSchema for #name {
            const SCHEMA: ::witty_sdk::schema::Schema = ::witty_sdk::schema::Schema::#schema;
        }
    })
}

fn expand_field(field: &Field) -> syn::Result<TokenStream> {
    let ident = field.ident.as_ref().ok_or_else(|| {
        syn::Error::new_spanned(field, "invalid tuple field: expected a named field")
    })?;
    let mut name = Some(ident.unraw().to_string());
    let mut is_skipped = false;
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("serde")) {
        attribute.parse_nested_meta(|meta| {
            let has_value = meta.input.peek(Token![=]);
            let value = if has_value { Some(meta.value()?.parse::<LitStr>()?) } else { None };
            is_skipped |= meta.path.is_ident("skip");
            if meta.path.is_ident("flatten") || meta.path.is_ident("rename") {
                name = value.map(|name| name.value());
            }
            Ok(())
        })?;
    }
    let help = extract_help(&field.attrs);
    let field_type = &field.ty;
    let name = match name {
        Some(name) if !is_skipped => quote!(Some(#name)),
        _ => quote!(None),
    };
    // A skipped field is declared as a flattened empty record, which adds no property.
    let schema = if is_skipped {
        quote!(::witty_sdk::schema::Schema::Record(&[]))
    } else {
        quote!(<#field_type as ::witty_sdk::schema::HasSchema>::SCHEMA)
    };
    Ok(quote!(::witty_sdk::schema::Field { name: #name, help: #help, schema: #schema }))
}
