//! Adjusts typify's output for the code that uses it.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Fields, File, ImplItem, Item, parse_quote};

use crate::normalise::Payloads;

/// Turns `Union::Variant { every, field }` back into `Union::Variant(NamedStruct)`.
pub fn use_payload_structs(file: &mut File, payloads: &Payloads) {
    for item in &mut file.items {
        let Item::Enum(union) = item else { continue };
        let Some(payloads) = payloads.get(&union.ident.to_string()) else { continue };
        if serde_option(&union.attrs, "tag").is_none() || serde_option(&union.attrs, "content").is_some() {
            continue;
        }
        for variant in &mut union.variants {
            if let Some(payload) = serde_option(&variant.attrs, "rename").and_then(|tag| payloads.get(&tag)) {
                let payload = format_ident!("{}", payload.to_upper_camel_case());
                variant.fields = Fields::Unnamed(parse_quote!((#payload)));
            }
        }
    }
}

/// Gives each struct with optional fields a `new` that takes only the required ones.
pub fn add_constructors(file: &mut File) {
    let mut constructors = Vec::new();
    for item in &file.items {
        let Item::Struct(record) = item else { continue };
        let mut arguments = Vec::new();
        let mut values = Vec::new();
        for field in record.fields.iter().filter(|field| field.ident.is_some()) {
            let name = &field.ident;
            let kind = &field.ty;
            let is_optional = serde_option(&field.attrs, "skip_serializing_if").is_some();
            values.push(match serde_option(&field.attrs, "default") {
                Some(function) if !function.is_empty() => {
                    let function: syn::Path = syn::parse_str(&function).expect("typify writes paths");
                    quote!(#name: #function())
                }
                default if default.is_some() || is_optional => quote!(#name: Default::default()),
                _ => {
                    arguments.push(quote!(#name: #kind));
                    quote!(#name)
                }
            });
        }
        if !arguments.is_empty() && arguments.len() < values.len() {
            let name = &record.ident;
            constructors
                .push(parse_quote!(impl #name { pub fn new(#(#arguments),*) -> Self { Self { #(#values),* } } }));
        }
    }
    file.items.append(&mut constructors);
}

/// Lets every enum read what the schema does not list.
pub fn open_enums(file: &mut File) {
    let mut opened = BTreeSet::new();
    for item in &mut file.items {
        let Item::Enum(union) = item else { continue };
        let is_plain = union.variants.iter().all(|variant| variant.fields.is_empty());
        union.variants.push(if serde_option(&union.attrs, "untagged").is_some() {
            parse_quote!(Unrecognized(::serde_json::Value))
        } else if is_plain {
            parse_quote!(
                #[serde(other)]
                Unrecognized
            )
        } else {
            parse_quote!(
                #[serde(untagged)]
                Unrecognized(::serde_json::Value)
            )
        });
        opened.insert(union.ident.to_string());
    }
    // typify's `Display` matches on the variants that it knew.
    file.items.retain(|item| {
        let Item::Impl(block) = item else { return true };
        let is_display =
            block.trait_.as_ref().is_some_and(|(path, _)| path.segments.iter().any(|part| part.ident == "Display"));
        !(is_display && opened.contains(&block.self_ty.to_token_stream().to_string()))
    });
}

/// The compiler builds an inline method only where it is called, and most of these are never called.
pub fn inline_methods(mut file: File) -> File {
    for item in &mut file.items {
        let Item::Impl(block) = item else { continue };
        for member in &mut block.items {
            if let ImplItem::Fn(method) = member {
                method.attrs.push(parse_quote!(#[inline]));
            }
        }
    }
    file
}

/// The value of `name` in `#[serde(...)]`, empty for a bare flag.
fn serde_option(attributes: &[Attribute], name: &str) -> Option<String> {
    let mut found = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("serde")) {
        let read = attribute.parse_nested_meta(|option| {
            let value = option.value().and_then(|value| value.parse::<syn::LitStr>()).map(|text| text.value());
            if option.path.is_ident(name) {
                found = Some(value.unwrap_or_default());
            }
            Ok(())
        });
        read.expect("typify writes valid attributes");
    }
    found
}
