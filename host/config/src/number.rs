//! Numbers whose range is validated during deserialization, so that an error has a line number.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// An integer from `MIN` to `MAX`, inclusive.
#[derive(Clone, Copy, PartialEq)]
pub struct BoundedU32<const MIN: u32, const MAX: u32, const DEFAULT: u32>(pub u32);

impl<const MIN: u32, const MAX: u32, const DEFAULT: u32> Default for BoundedU32<MIN, MAX, DEFAULT> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<'de, const MIN: u32, const MAX: u32, const DEFAULT: u32> Deserialize<'de>
    for BoundedU32<MIN, MAX, DEFAULT>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_in_range(deserializer, MIN..=MAX, "an integer").map(Self)
    }
}

/// Deserializes a number in `range`. `type_name` describes the expected type in an error.
pub fn deserialize_in_range<'de, D, T>(
    deserializer: D,
    range: RangeInclusive<T>,
    type_name: &str,
) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + PartialOrd + Display,
{
    let expected = format!("expected {type_name} from {} to {}", range.start(), range.end());
    let Ok(value) = toml::Value::deserialize(deserializer) else {
        return Err(D::Error::custom(expected));
    };
    match T::deserialize(value.clone()) {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(D::Error::custom(format!("{expected}, found {value}"))),
    }
}
