//! Keeps the Rust types as they are across a compatible change. Pure.
//!
//! A field that we read may become required, or one that we send may take a second type. Our messages go on working,
//! but a type made from the new shape would not fit our code.

use dexly_codegen::{
    bundle::{remove_keyword, walk},
    protocols::Protocol,
    typed::{BeforeForce, Kept, Signature, Typed},
};
use serde_json::{Value, json};

use crate::commands::digests::sha256;

/// What was kept for `new`, if a forced move has led away from it.
pub fn before_force(mut kept: &Kept, new: &Protocol) -> Option<Kept> {
    while let Some(earlier) = &kept.before_force {
        if earlier.digest == digest(new) {
            return Some(earlier.kept.clone());
        }
        kept = &earlier.kept;
    }
    None
}

/// The shapes in `typed` that `new` has changed. Those in `broken` do not work with `new`, so the build has to see them.
pub fn shapes_to_keep(typed: &mut Typed<'_>, old: &Protocol, new: &Protocol, broken: &[&str]) -> Kept {
    let mut kept = Kept::default();
    let survey = typed.survey();
    let mut changes_a_type = false;
    for method in survey.methods {
        let signature = Signature::of(&method);
        let lacks_result = method.is_request && method.result.is_none();
        if lacks_result || new.method(&method.name).map(Signature::of).as_ref() == Some(&signature) {
            continue;
        }
        if broken.contains(&method.name.as_str()) {
            changes_a_type = true;
        } else {
            kept.methods.insert(method.name, signature);
        }
    }
    // An earlier forced move has left the misfits. No code is written for their shapes.
    for (name, schema) in survey.bundle.definitions.into_iter().filter(|(name, _)| !survey.misfits.contains(name)) {
        let shape = shape_of(schema);
        let new_shape = new.bundle.definitions.get(&name).cloned().and_then(|mut schema| {
            let problems = typed.selection.clone().apply(&name, &mut schema, false);
            problems.is_empty().then(|| shape_of(schema))
        });
        if new_shape.as_ref() == Some(&shape) {
            continue;
        }
        if broken.contains(&name.as_str()) {
            changes_a_type = true;
        } else {
            kept.definitions.insert(name, shape);
        }
    }
    kept.before_force = if changes_a_type {
        Some(Box::new(BeforeForce { digest: digest(old), kept: typed.kept.clone() }))
    } else {
        typed.kept.before_force.clone()
    };
    kept
}

fn digest(protocol: &Protocol) -> String {
    sha256(json!(protocol.bundle.definitions).to_string().as_bytes())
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
