//! The part of an agent's protocol that has Rust types: the pinned schema, cut down to what `typed.json` lists.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    bundle::{Bundle, read_json, reference, walk},
    methods::{Method, Sender},
    protocols::{Family, Protocol, split_field},
    selection::Selection,
};

pub const SELECTION_FILE: &str = "typed.json";
pub const KEPT_FILE: &str = "kept.json";

/// Earlier shapes that stand in for the pinned ones. They work with the pin, and our code is written for them.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kept {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub methods: BTreeMap<String, Signature>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<String, Value>,
}

impl Kept {
    pub fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.definitions.is_empty()
    }
}

#[derive(Deserialize, PartialEq, Serialize)]
pub struct Signature {
    pub params: Option<String>,
    pub result: Option<String>,
}

impl Signature {
    pub fn of(method: &Method) -> Self {
        Self { params: method.params.clone(), result: method.result.clone() }
    }
}

pub struct Typed<'a> {
    protocol: &'a Protocol,
    /// The side that our Rust code is.
    side: Sender,
    kept: Kept,
    pub selection: Selection,
}

impl<'a> Typed<'a> {
    pub fn load(schemas: &Path, family: Family, protocol: &'a Protocol) -> Result<Self> {
        Ok(Self {
            protocol,
            side: if family == Family::Codex { Sender::Client } else { Sender::Agent },
            kept: part_of(&schemas.join(KEPT_FILE), family)?,
            selection: part_of(&schemas.join(SELECTION_FILE), family)?,
        })
    }

    /// Fails if a method that we use is gone.
    pub fn methods(&self) -> Result<Vec<Method>> {
        let file = &self.protocol.bundle.file;
        for name in self.protocol.list.in_use() {
            ensure!(self.protocol.method(name).is_some(), "methods.json lists {name}, which {file} does not have");
        }
        let mut methods: Vec<_> = self.protocol.typed_methods().cloned().collect();
        for method in &mut methods {
            if let Some(signature) = self.kept.methods.get(&method.name) {
                method.params = signature.params.clone();
                method.result = signature.result.clone();
            }
            ensure!(
                method.result.is_some() || !method.is_request,
                "{file}: no definition is the result of {}; name one in methods.json",
                method.name
            );
        }
        Ok(methods)
    }

    /// All that the typed methods reach. A relayed field's own types are among them, for building its parts.
    pub fn definitions(&mut self) -> Result<Bundle> {
        let mut sent = Vec::new();
        let mut read = Vec::new();
        for method in self.methods()? {
            let is_ours = [self.side, Sender::Either].contains(&method.sender);
            let (with_params, with_result) = if is_ours { (&mut sent, &mut read) } else { (&mut read, &mut sent) };
            with_params.extend(method.params.map(|name| (name, method.name.clone())));
            with_result.extend(method.result.map(|name| (name, method.name)));
        }
        let mut typed = self.empty_bundle();
        for (roots, is_sent) in [(sent, true), (read, false)] {
            for (name, method) in roots {
                self.add(&mut typed, name, is_sent).with_context(|| format!("{}: in {method}", typed.file))?;
            }
        }
        Ok(typed)
    }

    /// `definitions`, with the relayed fields as plain JSON.
    pub fn for_typify(&mut self) -> Result<Bundle> {
        let mut typed = self.definitions()?;
        for path in &self.protocol.list.relayed_fields {
            let (name, field) = split_field(path)?;
            let schema = typed.definitions.get_mut(name).and_then(|owner| owner["properties"].get_mut(field));
            *schema.with_context(|| format!("methods.json: no typed method has {path}"))? = true.into();
        }
        Ok(typed)
    }

    /// The definitions of `names`, and all that they reach.
    pub(crate) fn reached_by(&mut self, names: &[String]) -> Result<Bundle> {
        let mut typed = self.empty_bundle();
        for name in names {
            self.add(&mut typed, name.clone(), false)?;
        }
        Ok(typed)
    }

    fn empty_bundle(&self) -> Bundle {
        Bundle { file: self.protocol.bundle.file.clone(), definitions: BTreeMap::new() }
    }

    fn add(&mut self, typed: &mut Bundle, root: String, is_sent: bool) -> Result<()> {
        let mut waiting = vec![root];
        while let Some(name) = waiting.pop() {
            if typed.definitions.contains_key(&name) {
                continue;
            }
            let mut schema = match self.kept.definitions.get(&name) {
                Some(kept) => kept.clone(),
                None => self.protocol.bundle.get(&name)?.clone(),
            };
            let selected = self.selection.apply(&name, &mut schema, is_sent);
            if self.kept.definitions.contains_key(&name) {
                selected.with_context(|| format!("{KEPT_FILE} has an earlier {name}; delete it to use the pin's"))?;
            } else {
                selected?;
            }
            walk(&mut schema, &mut |inner| waiting.extend(reference(inner).map(str::to_owned)));
            typed.definitions.insert(name, schema);
        }
        Ok(())
    }
}

/// One protocol's entry in a file that has one for each.
fn part_of<T: DeserializeOwned + Default>(path: &Path, family: Family) -> Result<T> {
    let mut parts: BTreeMap<String, T> = read_json(path)?;
    Ok(parts.remove(family.name()).unwrap_or_default())
}
