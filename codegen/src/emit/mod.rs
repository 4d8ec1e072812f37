//! Writes the Rust of `dexly-schema`.

mod constants;
mod ergonomics;
mod extensions;
mod table;
mod types;
mod validators;

use std::{fs, path::Path};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::quote;

use self::types::Unions;
use crate::{
    bundle::Bundle,
    extensions::Extensions,
    protocols::{Family, Protocols},
    typed::{self, Typed},
};

/// Writes every generated file into `out`. Needs no network.
pub fn generate(schemas: &Path, out: &Path) -> Result<()> {
    let protocols = Protocols::load(schemas)?;
    typed::ensure_all_fit(schemas, &protocols)?;
    let write = |name: &str, tokens: TokenStream| -> Result<()> {
        let file = syn::parse2(tokens).with_context(|| format!("the code generated for {name} does not parse"))?;
        let file = ergonomics::inline_methods(file);
        Ok(fs::write(out.join(format!("{name}.rs")), prettyplease::unparse(&file))?)
    };

    let extensions = Extensions::load(schemas, &protocols)?;

    let bridge = &protocols.bridge;
    let items = types::types(&protocols.bridge_definitions()?, Unions::Closed)?;
    let kinds = constants::kinds(&bridge.bundle);
    let validators = validators::validators(bridge)?;
    let rows = table::table(bridge);
    let words = table::words(&[bridge]);
    write("bridge", quote!(#items #kinds #validators #rows #words))?;

    // A newer Codex adds items and values, and reading them must not fail a turn.
    let codex = agent_protocol(schemas, &protocols, Family::Codex, Unions::Open)?;
    let words = table::words(&[&protocols.codex]);
    write("codex", quote!(#codex #words))?;

    let acp = agent_protocol(schemas, &protocols, Family::Acp, Unions::Closed)?;
    let words = table::words(&[&protocols.acp, &extensions.protocol]);
    write("acp", quote!(#acp #words))?;

    write("extensions", extensions::extensions(&extensions)?)?;
    write("tools", own_schema(&schemas.join("tools.schema.json"))?)?;
    write("host", constants::host(schemas, &bridge.bundle)?)?;
    write("compatibility", constants::compatibility(schemas)?)
}

/// A type for each definition, and the definitions themselves as JSON.
fn own_schema(file: &Path) -> Result<TokenStream> {
    let bundle = Bundle::load(file)?;
    let items = types::types(&bundle, Unions::Closed)?;
    let definitions = serde_json::to_string(&bundle.definitions)?;
    Ok(quote!(#items pub const DEFINITIONS: &str = #definitions;))
}

fn agent_protocol(schemas: &Path, protocols: &Protocols, family: Family, unions: Unions) -> Result<TokenStream> {
    let protocol = protocols.of(family);
    let mut typed = Typed::load(schemas, family, protocol)?;
    let items = types::types(&typed.for_typify()?, unions)?;
    let rows = table::table(protocol);
    let methods = typed.methods()?;
    let bindings = table::bindings(&methods);
    let calls = table::calls(&methods);
    Ok(quote!(#items #rows #bindings #calls))
}
