//! Adds what `schema/extensions.schema.json` defines to any version of ACP's schema.

use std::collections::BTreeMap;

use dexly_codegen::{
    bundle::{Bundle, address_of, reference, walk},
    extensions::{MetaKey, OWN_KEY},
};
use dexly_schema::extensions::{DEFINITIONS, METHODS};
use serde_json::Value;

use super::{Method, method_of_row, unknown_fields::LISTS_ITS_FIELDS};

/// The name that one of our definitions has among ACP's, which may one day have its like.
pub fn definition(name: &str) -> String {
    format!("{OWN_KEY}.{name}")
}

pub fn methods() -> impl Iterator<Item = Method> {
    METHODS.iter().map(|row| Method {
        params: row.params.map(definition),
        result: row.result.map(definition),
        ..method_of_row(row)
    })
}

pub fn add_to(acp: &mut Bundle) {
    let ours: BTreeMap<String, Value> = serde_json::from_str(DEFINITIONS).expect("generated from JSON");
    for (name, mut schema) in ours.clone() {
        walk(&mut schema, &mut |inner| {
            if let Some(target) = reference(inner) {
                inner["$ref"] = address_of(&definition(target)).into();
            }
        });
        acp.definitions.insert(definition(&name), schema);
    }
    // Wherever we have put no field, any field of `_meta.dexly` is unknown. All other keys stay free.
    for meta in acp.definitions.values_mut().filter_map(meta_schema) {
        meta["properties"][OWN_KEY][LISTS_ITS_FIELDS] = true.into();
        meta["additionalProperties"] = true.into();
    }
    for (name, schema) in &ours {
        let Some(MetaKey { key, holders }) = MetaKey::of(schema) else { continue };
        for holder in holders {
            let holder = if ours.contains_key(&holder) { definition(&holder) } else { holder };
            // Another version of ACP may lack it.
            if let Some(meta) = acp.definitions.get_mut(&holder).and_then(meta_schema) {
                meta["properties"][&key]["$ref"] = address_of(&definition(name)).into();
            }
        }
    }
}

fn meta_schema(definition: &mut Value) -> Option<&mut Value> {
    definition.pointer_mut("/properties/_meta").filter(|meta| meta.is_object())
}
