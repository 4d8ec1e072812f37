//! The table of method, params and result: as data, and as traits on the types.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::{
    bundle::walk,
    extensions::MetaKey,
    methods::{Method, Sender},
    protocols::Protocol,
};

pub fn table(protocol: &Protocol) -> TokenStream {
    let rows = protocol.methods.iter().map(row);
    let definitions = serde_json::to_string(&protocol.bundle.definitions).expect("it was read from JSON");
    quote! {
        /// Every method of the protocol.
        pub const METHODS: &[crate::Method] = &[#(#rows),*];
        /// Every definition as a JSON object by name, flattened and otherwise unchanged.
        pub const DEFINITIONS: &str = #definitions;
    }
}

fn row(method: &Method) -> TokenStream {
    let optional = |name: &Option<String>| name.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
    let Method { name, is_request, params_required, .. } = method;
    let sender = format_ident!("{}", format!("{:?}", method.sender));
    let params = optional(&method.params);
    let result = optional(&method.result);
    quote!(crate::Method {
        name: #name, sender: crate::Sender::#sender, is_request: #is_request,
        params: #params, params_required: #params_required, result: #result,
    })
}

pub fn words(protocols: &[&Protocol]) -> TokenStream {
    let mut words = BTreeSet::new();
    for protocol in protocols {
        words.extend(protocol.methods.iter().map(|method| method.name.clone()));
        for mut definition in protocol.bundle.definitions.values().cloned() {
            words.extend(MetaKey::of(&definition).map(|meta| meta.key));
            walk(&mut definition, &mut |schema| {
                words.extend(schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
                let values = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
                words.extend(values.filter_map(|value| value.as_str().map(str::to_owned)));
            });
        }
    }
    let words = Vec::from_iter(words).join("\n");
    quote! {
        /// Every method, field name and fixed value, one on each line.
        pub const WORDS: &str = #words;
    }
}

/// Ties each typed method's params to its name and its result.
pub fn bindings(methods: &[Method]) -> TokenStream {
    let mut bindings = TokenStream::new();
    for method in methods {
        let Some(params) = method.params.as_deref().map(type_name) else { continue };
        let name = &method.name;
        bindings.extend(quote!(impl crate::Params for #params { const METHOD: &'static str = #name; }));
        if let Some(result) = method.result.as_deref().map(type_name) {
            bindings.extend(quote!(impl crate::Request for #params { type Response = #result; }));
        }
    }
    bindings
}

/// An enum of each side's typed requests, and one of its typed notifications.
pub fn calls(methods: &[Method]) -> TokenStream {
    let mut enums = TokenStream::new();
    for side in [Sender::Client, Sender::Agent] {
        let sent = methods.iter().filter(|method| [side, Sender::Either].contains(&method.sender));
        let (requests, notifications): (Vec<_>, Vec<_>) = sent.partition(|method| method.is_request);
        enums.extend(call_enum(&format!("{side:?}Request"), &requests));
        enums.extend(call_enum(&format!("{side:?}Notification"), &notifications));
    }
    enums
}

fn call_enum(name: &str, methods: &[&Method]) -> TokenStream {
    let name = type_name(name);
    let mut variants = Vec::new();
    let mut arms = Vec::new();
    for method in methods {
        let text = &method.name;
        let variant = type_name(text);
        if let Some(params) = method.params.as_deref().map(type_name) {
            variants.push(quote!(#variant(#params)));
            arms.push(quote!(#text => ::serde_json::from_str(params).map(Self::#variant)));
        } else {
            variants.push(quote!(#variant));
            arms.push(quote!(#text => Ok(Self::#variant)));
        }
    }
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
}

/// As typify names a definition.
pub fn type_name(name: &str) -> Ident {
    format_ident!("{}", name.to_upper_camel_case())
}
