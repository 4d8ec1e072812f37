//! The part of an agent's protocol that has Rust types: the pinned schema, cut down to what `typed.json` lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    bundle::{Bundle, read_json, reference, walk},
    methods::{Method, Sender},
    protocols::{Family, Protocol, Protocols, split_field},
    selection::Selection,
};

pub const SELECTION_FILE: &str = "typed.json";
pub const KEPT_FILE: &str = "kept.json";

/// Earlier shapes that stand in for the pinned ones. They work with the pin, and our code is written for them.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Kept {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub methods: BTreeMap<String, Signature>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_force: Option<Box<BeforeForce>>,
}

/// What `pin` needs to undo a forced move, which has changed the Rust types.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct BeforeForce {
    /// Of the definitions that were pinned.
    pub digest: String,
    pub kept: Kept,
}

impl Kept {
    pub fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.definitions.is_empty() && self.before_force.is_none()
    }
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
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
    pub kept: Kept,
    pub selection: Selection,
}

/// What has types, and what keeps the rest from having them.
pub struct Survey {
    pub methods: Vec<Method>,
    pub bundle: Bundle,
    /// The definitions that are gone, or do not fit their lists.
    pub misfits: BTreeSet<String>,
    problems: Vec<String>,
}

/// Names every break in both protocols at once.
pub fn ensure_all_fit(schemas: &Path, protocols: &Protocols) -> Result<()> {
    let mut problems = Vec::new();
    for family in [Family::Codex, Family::Acp] {
        problems.extend(Typed::load(schemas, family, protocols.of(family))?.survey().problems);
    }
    ensure_none(&problems)
}

fn ensure_none(problems: &[String]) -> Result<()> {
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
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
        let survey = self.survey_methods();
        ensure_none(&survey.problems)?;
        Ok(survey.methods)
    }

    fn survey_methods(&self) -> Survey {
        let file = &self.protocol.bundle.file;
        let mut survey = self.empty_survey();
        for name in self.protocol.list.in_use().filter(|name| self.protocol.method(name).is_none()) {
            survey.problems.push(format!("methods.json lists {name}, which {file} does not have"));
        }
        for mut method in self.protocol.typed_methods().cloned() {
            if let Some(signature) = self.kept.methods.get(&method.name) {
                method.params = signature.params.clone();
                method.result = signature.result.clone();
            }
            if method.is_request && method.result.is_none() {
                let name = &method.name;
                survey
                    .problems
                    .push(format!("{file}: no definition is the result of {name}; name one in methods.json"));
            }
            survey.methods.push(method);
        }
        survey
    }

    /// All that the typed methods reach. A relayed field's own types are among them, for building its parts.
    pub fn definitions(&mut self) -> Result<Bundle> {
        let survey = self.survey();
        ensure_none(&survey.problems)?;
        Ok(survey.bundle)
    }

    /// Goes on after a break.
    pub fn survey(&mut self) -> Survey {
        let mut survey = self.survey_methods();
        let mut sent = Vec::new();
        let mut read = Vec::new();
        for method in survey.methods.clone() {
            let is_ours = [self.side, Sender::Either].contains(&method.sender);
            let (with_params, with_result) = if is_ours { (&mut sent, &mut read) } else { (&mut read, &mut sent) };
            with_params.extend(method.params.map(|name| (name, method.name.clone())));
            with_result.extend(method.result.map(|name| (name, method.name)));
        }
        for (roots, is_sent) in [(sent, true), (read, false)] {
            for (name, method) in roots {
                self.add(&mut survey, name, &method, is_sent);
            }
        }
        survey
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
        let mut survey = self.empty_survey();
        for name in names {
            self.add(&mut survey, name.clone(), "extensions.schema.json", false);
        }
        ensure_none(&survey.problems)?;
        Ok(survey.bundle)
    }

    fn empty_survey(&self) -> Survey {
        let bundle = Bundle { file: self.protocol.bundle.file.clone(), definitions: BTreeMap::new() };
        Survey { methods: Vec::new(), bundle, misfits: BTreeSet::new(), problems: Vec::new() }
    }

    /// `user` is what reaches `root`, for the problems.
    fn add(&mut self, survey: &mut Survey, root: String, user: &str, is_sent: bool) {
        let place = format!("{}: in {user}", survey.bundle.file);
        let mut waiting = vec![root];
        while let Some(name) = waiting.pop() {
            if survey.bundle.definitions.contains_key(&name) {
                continue;
            }
            let kept = self.kept.definitions.get(&name);
            let Some(mut schema) = kept.or(self.protocol.bundle.definitions.get(&name)).cloned() else {
                survey.problems.push(format!("{place}: there is no definition {name}"));
                survey.misfits.insert(name);
                continue;
            };
            let hint = kept.map(|_| format!("{KEPT_FILE} has an earlier {name}; delete it to use the pin's: "));
            for problem in self.selection.apply(&name, &mut schema, is_sent) {
                survey.problems.push(format!("{place}: {}{problem}", hint.as_deref().unwrap_or_default()));
                survey.misfits.insert(name.clone());
            }
            walk(&mut schema, &mut |inner| waiting.extend(reference(inner).map(str::to_owned)));
            survey.bundle.definitions.insert(name, schema);
        }
    }
}

/// One protocol's entry in a file that has one for each.
fn part_of<T: DeserializeOwned + Default>(path: &Path, family: Family) -> Result<T> {
    let mut parts: BTreeMap<String, T> = read_json(path)?;
    Ok(parts.remove(family.name()).unwrap_or_default())
}
