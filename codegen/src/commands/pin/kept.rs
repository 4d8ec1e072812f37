//! Keeps the Rust types as they are across a compatible change. Pure.
//!
//! A field that we read may become required, or one that we send may take a second type. Our messages go on working,
//! but a type made from the new shape would not fit our code.

use anyhow::Result;
use dexly_codegen::{
    bundle::{remove_keyword, walk},
    protocols::Protocol,
    typed::{Kept, Signature, Typed},
};
use serde_json::Value;

/// The shapes in `typed` that `new` has changed. Those in `broken` do not work with `new`, so the build has to see them.
pub fn shapes_to_keep(typed: &mut Typed<'_>, new: &Protocol, broken: &[&str]) -> Result<Kept> {
    let mut kept = Kept::default();
    for method in typed.methods()? {
        let signature = Signature::of(&method);
        let is_same = new.method(&method.name).map(Signature::of).as_ref() == Some(&signature);
        if !is_same && !broken.contains(&method.name.as_str()) {
            kept.methods.insert(method.name, signature);
        }
    }
    for (name, schema) in typed.definitions()?.definitions {
        let shape = shape_of(schema);
        let new_shape = new.bundle.definitions.get(&name).cloned().and_then(|mut schema| {
            typed.selection.clone().apply(&name, &mut schema, false).ok()?;
            Some(shape_of(schema))
        });
        if new_shape.as_ref() != Some(&shape) && !broken.contains(&name.as_str()) {
            kept.definitions.insert(name, shape);
        }
    }
    Ok(kept)
}

/// Without what makes no difference to a type.
fn shape_of(mut schema: Value) -> Value {
    walk(&mut schema, &mut |inner| {
        remove_keyword(inner, "description");
        if let Some(required) = inner.get_mut("required").and_then(Value::as_array_mut) {
            required.sort_by_key(Value::to_string);
            if required.is_empty() {
                remove_keyword(inner, "required");
            }
        }
    });
    schema
}
