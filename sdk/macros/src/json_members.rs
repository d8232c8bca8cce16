//! The parts of a command declaration that are known from syntax alone.

use std::fmt;

use serde_json::{Map, Value};
use syn::{Attribute, Expr, ExprLit, Lit};

/// Members of a JSON object. `Display` writes a comma after each, so that more can be appended.
#[derive(Default)]
pub struct JsonMembers(pub Map<String, Value>);

impl JsonMembers {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.replace('_', "-"), value.into());
    }
}

impl fmt::Display for JsonMembers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(key, value)| write!(f, "\"{key}\":{value},"))
    }
}

/// Returns the doc comment in `attributes`, with each paragraph joined into one line. Indented
/// lines are preserved.
pub fn extract_help(attributes: &[Attribute]) -> String {
    let docs = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = docs.filter_map(|doc| match &doc.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    });
    let mut help_text = String::new();
    for line in lines {
        let line = line.strip_prefix(' ').unwrap_or(&line);
        help_text += match line {
            "" => "\n\n",
            _ if help_text.is_empty() || help_text.ends_with('\n') => "",
            _ if line.starts_with(' ') => "\n",
            _ => " ",
        };
        help_text += line;
    }
    help_text
}

pub fn literal_to_json(literal: Lit) -> syn::Result<Value> {
    Ok(match literal {
        Lit::Str(text) => text.value().into(),
        Lit::Char(character) => character.value().to_string().into(),
        Lit::Int(number) => number.base10_parse::<i64>()?.into(),
        Lit::Float(number) => number.base10_parse::<f64>()?.into(),
        other => {
            return Err(syn::Error::new(
                other.span(),
                "expected a string, a character or a number",
            ));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_paragraphs_and_preserves_indented_lines() {
        let function: syn::ItemFn = syn::parse_quote! {
            /// First
            /// paragraph.
            ///
            /// Example:
            ///   witty list
            fn example() {}
        };
        assert_eq!(extract_help(&function.attrs), "First paragraph.\n\nExample:\n  witty list");
    }
}
