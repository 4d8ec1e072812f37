//! Validators for the host's requests, compiled at build time so that the host starts at once.

use anyhow::Result;
use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::protocols::Protocol;

pub fn validators(bridge: &Protocol) -> Result<TokenStream> {
    let (mut validators, mut arms) = (Vec::new(), Vec::new());
    for method in &bridge.methods {
        let Some(request) = &method.params else { continue };
        let schema = bridge.bundle.standalone(request)?.to_string();
        let validator = format_ident!("{request}Validator");
        let action = format_ident!("{}", method.name.to_upper_camel_case());
        validators.push(quote!(#[jsonschema::validator(schema = #schema, draft = Draft202012)] struct #validator;));
        arms.push(quote!(Action::#action => #validator::validate(request)));
    }
    Ok(quote! {
        #(#validators)*

        /// Checks a whole request against the schema of its action.
        pub fn validate(action: Action, request: &::serde_json::Value) -> Result<(), crate::Violation> {
            match action { #(#arms),* }.map_err(|error| crate::Violation::from(&error))
        }
    })
}
