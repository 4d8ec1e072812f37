//! Validators for the host's requests, as constant rules, so that the host starts at once and links no schema library.

use anyhow::{Context, Result, bail, ensure};
use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use crate::{
    bundle::{Bundle, reference},
    protocols::Protocol,
};

pub fn validators(bridge: &Protocol) -> Result<TokenStream> {
    let mut arms = Vec::new();
    for method in &bridge.methods {
        let Some(request) = &method.params else { continue };
        let action = format_ident!("{}", method.name.to_upper_camel_case());
        let rules = rules(&bridge.bundle, bridge.bundle.get(request)?)
            .with_context(|| format!("{}: definition {request} has no validator", bridge.bundle.file))?;
        arms.push(quote!(Action::#action => &[#(#rules),*]));
    }
    Ok(quote! {
        /// Checks a whole request against the schema of its action.
        pub fn validate(action: Action, request: &::serde_json::Value) -> Result<(), crate::Violation> {
            use crate::validation::{Rule, check};
            let rules: &[Rule] = match action { #(#arms),* };
            check(rules, request)
        }
    })
}

/// A keyword that has no rule fails the build, so none goes unchecked.
fn rules(bundle: &Bundle, schema: &Value) -> Result<Vec<TokenStream>> {
    let mut found = Vec::new();
    if let Some(name) = reference(schema) {
        found = rules(bundle, bundle.get(name)?)?;
    }
    for (keyword, argument) in schema.as_object().context("a schema must be an object")? {
        match (keyword.as_str(), argument) {
            ("$ref" | "description" | "default" | "x-method", _) => {}
            ("type", _) => {
                let types = strings(argument)?;
                ensure!(!types.iter().any(|name| name == "integer"), "the type `integer` has no rule");
                found.push(quote!(Rule::Types(&[#(#types),*])));
            }
            ("const" | "enum", _) => {
                let words = strings(argument)?;
                found.push(quote!(Rule::Words(&[#(#words),*])));
            }
            ("required", _) => {
                let names = strings(argument)?;
                found.push(quote!(Rule::Required(&[#(#names),*])));
            }
            ("minLength", _) => {
                let length: usize = serde_json::from_value(argument.clone())?;
                found.push(quote!(Rule::MinLength(#length)));
            }
            ("maxLength", _) => {
                let length: usize = serde_json::from_value(argument.clone())?;
                found.push(quote!(Rule::MaxLength(#length)));
            }
            ("properties", Value::Object(properties)) => {
                for (name, property) in properties {
                    let inner = rules(bundle, property)?;
                    found.push(quote!(Rule::Property(#name, &[#(#inner),*])));
                }
            }
            ("items", Value::Object(_)) => {
                let inner = rules(bundle, argument)?;
                found.push(quote!(Rule::Items(&[#(#inner),*])));
            }
            ("anyOf", Value::Array(branches)) if branches.len() == 2 && branches[1]["type"] == "null" => {
                let inner = rules(bundle, &branches[0])?;
                found.push(quote!(Rule::NullOr(&[#(#inner),*])));
            }
            _ => bail!("this use of `{keyword}` has no rule; add one in schema/src/validation.rs"),
        }
    }
    Ok(found)
}

/// One string, or a list of them.
fn strings(argument: &Value) -> Result<Vec<String>> {
    match argument {
        Value::String(one) => Ok(vec![one.clone()]),
        list => serde_json::from_value(list.clone()).context("only strings have a rule"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_keyword_with_no_rule_is_an_error() {
        let bundle = Bundle::flatten("x.json", &json!({})).unwrap();
        let schema = json!({"properties": {"name": {"type": "string", "pattern": "^a"}}});
        let error = rules(&bundle, &schema).unwrap_err().to_string();
        assert!(error.contains("`pattern` has no rule"), "{error}");
    }
}
