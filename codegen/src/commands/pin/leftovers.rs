//! What a move of a pin leaves for a person.

use std::fs;

use anyhow::Result;
use dexly_codegen::{protocols::Protocol, typed::Kept};

use crate::commands::{files, tables::VERSION_MARKER};

pub fn kept_shapes(kept: &Kept) -> Option<String> {
    let names: Vec<_> = kept.methods.keys().chain(kept.definitions.keys()).map(String::as_str).collect();
    (!names.is_empty()).then(|| {
        format!(
            "schema/kept.json keeps the Rust types of {}, whose shapes have changed compatibly. \
             To take up a new shape, delete its entry and mend what the compiler names.",
            names.join(", ")
        )
    })
}

/// The new requests whose result breaks the convention for names.
pub fn unknown_results(old: &Protocol, new: &Protocol) -> Option<String> {
    let requests = new.methods.iter().filter(|method| method.is_request && method.result.is_none());
    let names: Vec<_> = requests.map(|method| method.name.as_str()).filter(|name| old.method(name).is_none()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "The checker takes any result of {}. Name theirs in `results` in schema/methods.json.",
            names.join(", ")
        )
    })
}

/// The lines in the docs that say what was measured or seen on `version`. No program can make those true of another.
pub fn measured_on(version: &str) -> Result<Option<String>> {
    let mut places = Vec::new();
    for entry in fs::read_dir("docs")? {
        let path = entry?.path();
        if path.extension().is_none_or(|ending| ending != "md") {
            continue;
        }
        for (line, number) in files::read(&path)?.lines().zip(1..) {
            if line.contains(version) && !line.contains(VERSION_MARKER) {
                places.push(format!("{}:{number}", path.display()));
            }
        }
    }
    places.sort();
    Ok((!places.is_empty()).then(|| format!("Check what the docs say of {version}: {}", places.join(", "))))
}
