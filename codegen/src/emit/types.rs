//! Runs typify.

use std::{collections::BTreeMap, iter, panic};

use anyhow::{Result, anyhow, bail};
use proc_macro2::TokenStream;
use quote::ToTokens;
use typify::{TypeSpace, TypeSpaceSettings};

use super::ergonomics;
use crate::{bundle::Bundle, normalise::normalise};

#[derive(Clone, Copy, PartialEq)]
pub enum Unions {
    Closed,
    /// Every enum gets a last variant, `Unrecognized`, for what the schema does not list.
    Open,
}

/// For definitions that another module has, the path of each one's type.
pub type Imports = BTreeMap<String, String>;

pub fn types(bundle: &Bundle, unions: Unions) -> Result<TokenStream> {
    types_with_imports(bundle, unions, &Imports::new())
}

pub fn types_with_imports(bundle: &Bundle, unions: Unions, imports: &Imports) -> Result<TokenStream> {
    let mut bundle = bundle.clone();
    for name in imports.keys() {
        bundle.definitions.insert(name.clone(), true.into());
    }
    let payloads = normalise(&mut bundle);
    let tokens = match typify(&bundle, imports) {
        Ok(tokens) => tokens,
        Err(error) => bail!("{}: definition {} has no Rust type: {error}", bundle.file, culprit(&bundle)?),
    };
    let mut file: syn::File = syn::parse2(tokens)?;
    ergonomics::use_payload_structs(&mut file, &payloads);
    ergonomics::add_constructors(&mut file);
    if unions == Unions::Open {
        ergonomics::open_enums(&mut file);
    }
    Ok(file.into_token_stream())
}

fn typify(bundle: &Bundle, imports: &Imports) -> Result<TokenStream> {
    let convert = || -> Result<TokenStream> {
        let mut settings = TypeSpaceSettings::default();
        settings.with_map_type("::std::collections::BTreeMap").with_derive("PartialEq".to_owned());
        for (name, path) in imports {
            settings.with_replacement(name, path, iter::empty());
        }
        let mut definitions = Vec::new();
        for (name, schema) in &bundle.definitions {
            definitions.push((name, serde_json::from_value(schema.clone())?));
        }
        let mut space = TypeSpace::new(&settings);
        space.add_ref_types(definitions)?;
        Ok(space.to_stream())
    };
    panic::catch_unwind(convert).unwrap_or_else(|_| Err(anyhow!("typify panicked; it needs a new normalising pass")))
}

/// typify's failures name no definition. The culprit is the failing one that reaches the fewest others.
fn culprit(bundle: &Bundle) -> Result<&str> {
    let mut candidates = Vec::new();
    for name in bundle.definitions.keys() {
        candidates.push((name.as_str(), bundle.prune([name.as_str()])?));
    }
    candidates.sort_by_key(|(_, reached)| reached.definitions.len());
    let failing = candidates.iter().find(|(_, reached)| typify(reached, &Imports::new()).is_err());
    Ok(failing.map_or("(several together)", |(name, _)| name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_names_the_file_and_the_definition() {
        for broken in
            [json!({"type": "string", "pattern": "("}), json!({"if": {"type": "string"}, "then": {"minLength": 1}})]
        {
            let root = json!({"$defs": {
                "Around": {"type": "array", "items": {"$ref": "#/$defs/Broken"}}, "Broken": broken, "Fine": {"type": "string"},
            }});
            let error = types(&Bundle::flatten("x.json", &root).unwrap(), Unions::Closed).unwrap_err().to_string();
            assert!(error.starts_with("x.json: definition Broken has no Rust type"), "{error}");
        }
    }
}
