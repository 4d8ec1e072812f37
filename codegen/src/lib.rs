//! Turns the JSON in `schema/` into Rust: flatten, prune, normalise, emit. Also loads other versions of a protocol.

#[cfg(feature = "commands")]
pub mod built_in;
pub mod bundle;
mod emit;
pub mod extensions;
pub mod methods;
mod normalise;
#[cfg(feature = "commands")]
pub mod npm;
pub mod protocols;
pub mod selection;
pub mod typed;
#[cfg(feature = "commands")]
pub mod versions;

use std::{fs, path::Path};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::quote;

use crate::{
    bundle::Bundle,
    emit::types::Unions,
    extensions::Extensions,
    protocols::{Family, Protocols},
    typed::Typed,
};

/// Writes every generated file into `out`. Needs no network.
pub fn generate(schemas: &Path, out: &Path) -> Result<()> {
    let protocols = Protocols::load(schemas)?;
    let write = |name: &str, tokens: TokenStream| -> Result<()> {
        let file = syn::parse2(tokens).with_context(|| format!("the code generated for {name} does not parse"))?;
        let file = emit::ergonomics::inline_methods(file);
        Ok(fs::write(out.join(format!("{name}.rs")), prettyplease::unparse(&file))?)
    };

    let extensions = Extensions::load(schemas, &protocols)?;

    let bridge = &protocols.bridge;
    let types = emit::types::types(&protocols.bridge_definitions()?, Unions::Closed)?;
    let kinds = emit::constants::kinds(&bridge.bundle);
    let validators = emit::validators::validators(bridge)?;
    let table = emit::table::table(bridge);
    let words = emit::table::words(&[bridge]);
    write("bridge", quote!(#types #kinds #validators #table #words))?;

    // A newer Codex adds items and values, and reading them must not fail a turn.
    let codex = agent_protocol(schemas, &protocols, Family::Codex, Unions::Open)?;
    let words = emit::table::words(&[&protocols.codex]);
    write("codex", quote!(#codex #words))?;

    let acp = agent_protocol(schemas, &protocols, Family::Acp, Unions::Closed)?;
    let words = emit::table::words(&[&protocols.acp, &extensions.protocol]);
    write("acp", quote!(#acp #words))?;

    write("extensions", emit::extensions::extensions(&extensions)?)?;
    write("tools", own_schema(&schemas.join("tools.schema.json"))?)?;
    write("host", emit::constants::host(schemas, &bridge.bundle)?)?;
    write("compatibility", emit::constants::compatibility(schemas)?)
}

/// A type for each definition, and the definitions themselves as JSON.
fn own_schema(file: &Path) -> Result<TokenStream> {
    let bundle = Bundle::load(file)?;
    let types = emit::types::types(&bundle, Unions::Closed)?;
    let definitions = serde_json::to_string(&bundle.definitions)?;
    Ok(quote!(#types pub const DEFINITIONS: &str = #definitions;))
}

fn agent_protocol(schemas: &Path, protocols: &Protocols, family: Family, unions: Unions) -> Result<TokenStream> {
    let protocol = protocols.of(family);
    let mut typed = Typed::load(schemas, family, protocol)?;
    let types = emit::types::types(&typed.for_typify()?, unions)?;
    let table = emit::table::table(protocol);
    let methods = typed.methods()?;
    let bindings = emit::table::bindings(&methods);
    let calls = emit::table::calls(&methods);
    Ok(quote!(#types #table #bindings #calls))
}
