//! The table of method, params and result: as data, and as traits on the types.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::{bundle::walk, methods::Sender, protocols::Protocol};

pub fn table(protocol: &Protocol) -> TokenStream {
    let optional = |name: &Option<String>| name.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
    let rows = protocol.methods.iter().map(|method| {
        let (name, params_required) = (&method.name, method.params_required);
        let sender = format_ident!("{}", format!("{:?}", method.sender));
        let (params, result) = (optional(&method.params), optional(&method.result));
        quote!(crate::Method {
            name: #name, sender: crate::Sender::#sender, params: #params, params_required: #params_required, result: #result,
        })
    });
    let definitions = serde_json::json!(protocol.bundle.definitions).to_string();
    let words = words(protocol);
    quote! {
        /// Every method of the protocol.
        pub const METHODS: &[crate::Method] = &[#(#rows),*];
        /// Every definition as a JSON object by name, flattened and otherwise unchanged.
        pub const DEFINITIONS: &str = #definitions;
        /// Every method, field name and fixed value, one on each line.
        pub const WORDS: &str = #words;
    }
}

fn words(protocol: &Protocol) -> String {
    let mut words: BTreeSet<_> = protocol.methods.iter().map(|method| method.name.clone()).collect();
    for mut definition in protocol.bundle.definitions.values().cloned() {
        walk(&mut definition, &mut |schema| {
            words.extend(schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
            let values = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
            words.extend(values.filter_map(|value| value.as_str().map(str::to_owned)));
        });
    }
    Vec::from_iter(words).join("\n")
}

pub fn bindings(protocol: &Protocol) -> TokenStream {
    let type_of = |definition: &String| format_ident!("{}", definition.to_upper_camel_case());
    let bindings = protocol.typed_methods().filter_map(|method| {
        let (name, params) = (&method.name, type_of(method.params.as_ref()?));
        let request = method.result.as_ref().map(type_of);
        let request = request.map(|result| quote!(impl crate::Request for #params { type Response = #result; }));
        Some(quote!(impl crate::Params for #params { const METHOD: &'static str = #name; } #request))
    });
    quote!(#(#bindings)*)
}

/// An enum of each side's typed requests, and one of its typed notifications.
pub fn calls(protocol: &Protocol) -> TokenStream {
    let enums = [
        ("ClientRequest", Sender::Client, true),
        ("ClientNotification", Sender::Client, false),
        ("AgentRequest", Sender::Agent, true),
        ("AgentNotification", Sender::Agent, false),
    ];
    let enums = enums.map(|(name, sender, is_request)| {
        let name = format_ident!("{name}");
        let methods = protocol.typed_methods().filter(|method| method.is_request == is_request);
        let (variants, arms): (Vec<_>, Vec<_>) = methods
            .filter(|method| [sender, Sender::Either].contains(&method.sender))
            .map(|method| {
                let (text, variant) = (&method.name, format_ident!("{}", method.name.to_upper_camel_case()));
                match method.params.as_ref().map(|params| format_ident!("{}", params.to_upper_camel_case())) {
                    Some(params) => {
                        (quote!(#variant(#params)), quote!(#text => ::serde_json::from_str(params).map(Self::#variant)))
                    }
                    None => (quote!(#variant), quote!(#text => Ok(Self::#variant))),
                }
            })
            .unzip();
        quote! {
            #[derive(Debug)]
            pub enum #name { #(#variants),* }

            impl crate::Calls for #name {
                #[allow(unused_variables)]
                fn read(method: &str, params: &str) -> Option<::serde_json::Result<Self>> {
                    Some(match method { #(#arms,)* _ => return None })
                }
            }
        }
    });
    quote!(#(#enums)*)
}
