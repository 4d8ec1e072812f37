//! The types of what we add to ACP, each with its method or its key in `_meta`.

use anyhow::Result;
use proc_macro2::TokenStream;
use quote::quote;

use super::{
    table::{bindings, table, type_name},
    types::{Imports, Unions, types_with_imports},
};
use crate::extensions::{Extensions, MetaKey};

pub fn extensions(extensions: &Extensions) -> Result<TokenStream> {
    let mut imports = Imports::new();
    for (name, module) in &extensions.imports {
        imports.insert(name.clone(), format!("crate::{module}::{}", type_name(name)));
    }
    let mut tokens = types_with_imports(&extensions.own, Unions::Closed, &imports)?;
    tokens.extend(table(&extensions.protocol));
    tokens.extend(bindings(&extensions.protocol.methods));
    for (name, definition) in &extensions.own.definitions {
        if let Some(MetaKey { key, .. }) = MetaKey::of(definition) {
            let name = type_name(name);
            tokens.extend(quote!(impl crate::Meta for #name { const KEY: &'static str = #key; }));
        }
    }
    Ok(tokens)
}
