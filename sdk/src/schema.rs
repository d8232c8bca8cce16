//! JSON schemas that are computed at compile time, and so are readable without running the plugin.
//!
//! ```
//! use witty_sdk::schema::{HasSchema, Schema};
//!
//! // `#[data]` derives `HasSchema`. Implement it by hand for a type with custom serialization.
//! struct Version(String);
//!
//! impl HasSchema for Version {
//!     const SCHEMA: Schema = Schema::Text;
//! }
//! ```

use std::collections::BTreeMap;

/// The JSON type that a Rust type serializes to.
#[derive(Clone, Copy)]
pub enum Schema {
    /// Any JSON value.
    Any,
    /// `true` or `false`.
    Boolean,
    /// An integer.
    Integer,
    /// Any number.
    Number,
    /// A string.
    Text,
    /// One of the listed strings.
    Choice(&'static [&'static str]),
    /// A value that may also be `null` or absent.
    Optional(&'static Schema),
    /// An array with the given item schema.
    List(&'static Schema),
    /// An object with arbitrary keys and the given value schema.
    Map(&'static Schema),
    /// An object with the listed fields.
    Record(&'static [Field]),
}

/// One field of a [`Schema::Record`].
pub struct Field {
    /// The JSON key, or `None` for a record that is flattened into its parent.
    pub name: Option<&'static str>,
    /// The field's description.
    pub help: &'static str,
    /// The schema of the field's value.
    pub schema: Schema,
}

/// A type that can be a parameter or a result. [`data`](crate::data) implements it.
pub trait HasSchema {
    /// The schema of the type's JSON representation.
    const SCHEMA: Schema;
}

macro_rules! impl_has_schema {
    ($($schema:ident: $($type:ty),*;)*) => {
        $($(impl HasSchema for $type {
            const SCHEMA: Schema = Schema::$schema;
        })*)*
    };
}

impl_has_schema! {
    Any: (), serde_json::Value;
    Boolean: bool;
    Integer: u8, u16, u32, u64, usize, i32, i64;
    Number: f32, f64;
    Text: String;
}

impl<T: HasSchema> HasSchema for Option<T> {
    const SCHEMA: Schema = Schema::Optional(&T::SCHEMA);
}

impl<T: HasSchema> HasSchema for Vec<T> {
    const SCHEMA: Schema = Schema::List(&T::SCHEMA);
}

impl<T: HasSchema> HasSchema for BTreeMap<String, T> {
    const SCHEMA: Schema = Schema::Map(&T::SCHEMA);
}

/// An error produces no result value, so the schema is that of `T`.
impl<T: HasSchema> HasSchema for crate::Result<T> {
    const SCHEMA: Schema = T::SCHEMA;
}
