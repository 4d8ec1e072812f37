//! Picks named fields out of a JSON object without parsing their values.

use std::fmt;

use serde::{
    Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

pub type Field<'a> = Option<&'a RawValue>;

/// The values of `names`, and whether `text` was one whole JSON object. As in JavaScript, the last
/// of duplicate keys wins. Fields that come before a syntax error are still returned.
pub fn pick<'a, const N: usize>(text: &'a str, names: [&str; N]) -> ([Field<'a>; N], serde_json::Result<()>) {
    let mut found = [None; N];
    let mut reader = serde_json::Deserializer::from_str(text);
    let outcome = reader.deserialize_map(Picker { names: &names, found: &mut found }).and_then(|()| reader.end());
    (found, outcome)
}

/// A field's value, if it is there and is a `T`.
pub fn read<T: DeserializeOwned>(field: Field<'_>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

/// Calls `visit` with each item of a JSON array, and keeps none.
pub fn each_item<'a>(array: &'a str, visit: impl FnMut(&'a RawValue)) -> serde_json::Result<()> {
    serde_json::Deserializer::from_str(array).deserialize_seq(Each(visit))
}

struct Each<F>(F);

impl<'text, F: FnMut(&'text RawValue)> Visitor<'text> for Each<F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'text>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(item);
        }
        Ok(())
    }
}

struct Picker<'a, 'text> {
    names: &'a [&'a str],
    found: &'a mut [Field<'text>],
}

impl<'text> Visitor<'text> for Picker<'_, 'text> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'text>>(self, mut map: A) -> Result<(), A::Error> {
        // Raw keys, because a `String` cannot hold half a surrogate pair.
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let quoted = key.get();
            let unescaped;
            let name = if quoted.contains('\\') {
                unescaped = read::<String>(Some(key));
                unescaped.as_deref()
            } else {
                quoted.get(1..quoted.len() - 1)
            };
            if let Some(index) = self.names.iter().position(|wanted| Some(*wanted) == name) {
                self.found[index] = Some(value);
            }
        }
        Ok(())
    }
}
