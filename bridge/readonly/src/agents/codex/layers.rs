//! The files from which Codex takes its config and an administrator's requirements.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use dexly_agents::codex::package;
use dexly_base::{
    machine::{Machine, files, os::Os},
    wire::tables::merge,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::workspace::{RuleFiles, managed_preferences};

const MANAGED_DOMAIN: &str = "com.openai.codex";
/// What Codex last fetched from the account's organisation.
const CLOUD_CACHE: &str = "cloud-config-bundle-cache.json";

pub type Table = Map<String, Value>;

/// All but a project's config. Each list has the weakest first.
#[derive(Default)]
pub struct Layers {
    below_project: Vec<Table>,
    above_project: Vec<Table>,
    pub requirements: Vec<Requirements>,
}

pub struct Requirements {
    /// Where its relative paths start.
    pub folder: PathBuf,
    pub table: Table,
}

pub struct Project {
    pub folder: PathBuf,
    pub config: Table,
}

impl Layers {
    pub fn read(machine: &Machine) -> Result<Self> {
        let home = package::home(machine);
        let system = match machine.os {
            Os::Windows => {
                machine.path_variable("PROGRAMDATA").unwrap_or_else(|| r"C:\ProgramData".into()).join("OpenAI/Codex")
            }
            _ => "/etc/codex".into(),
        };
        let managed = if machine.os == Os::Windows { &home } else { &system }.join("managed_config.toml");
        let read = |path: &Path| read_toml(path, RuleFiles::USERS);
        let cloud = cloud_bundle(&home.join(CLOUD_CACHE))?;
        let preferences = managed_preferences(machine, MANAGED_DOMAIN)?;

        let mut layers = Self::default();
        layers.below_project.extend(read(&system.join("config.toml"))?);
        layers.below_project.extend(cloud_layers(&cloud["config_toml"])?);
        layers.below_project.extend(read(&home.join("config.toml"))?);
        layers.above_project.extend(read(&managed)?);
        layers.above_project.extend(preference(&preferences, "config_toml_base64")?);
        layers.require(&system, read(&system.join("requirements.toml"))?);
        layers.require(&home, cloud_layers(&cloud["requirements_toml"])?);
        layers.require(&home, preference(&preferences, "requirements_toml_base64")?);
        Ok(layers)
    }

    fn require(&mut self, folder: &Path, tables: impl IntoIterator<Item = Table>) {
        self.requirements.extend(tables.into_iter().map(|table| Requirements { folder: folder.to_owned(), table }));
    }

    /// The config with `projects`, which has the farthest first.
    pub fn config(&self, projects: &[Project]) -> Value {
        let projects = projects.iter().map(|project| &project.config);
        merged(self.below_project.iter().chain(projects).chain(&self.above_project))
    }

    pub fn merged_requirements(&self) -> Value {
        merged(self.requirements.iter().map(|requirements| &requirements.table))
    }
}

/// Each config from `top`, or else from the root, down to the workspace. Here one can only take away, so it needs no trust.
pub fn projects(machine: &Machine, workspace: &Path, top: Option<&Path>) -> Result<Vec<Project>> {
    let own = [package::home(machine), machine.in_home(".codex")].map(|home| files::real_path(&home));
    let mut projects = Vec::new();
    for folder in workspace.ancestors().filter(|folder| top.is_none_or(|top| folder.starts_with(top))) {
        let hidden = folder.join(".codex");
        if own.contains(&hidden) {
            continue;
        }
        if let Some(config) =
            read_toml(&hidden.join("config.toml"), RuleFiles::of_real_workspace(machine.os, workspace))?
        {
            projects.insert(0, Project { folder: folder.to_owned(), config });
        }
    }
    Ok(projects)
}

fn merged<'a>(layers: impl Iterator<Item = &'a Table>) -> Value {
    let mut all = Table::new();
    for layer in layers {
        merge(&mut all, layer.clone());
    }
    all.into()
}

fn read_toml(path: &Path, files: RuleFiles<'_>) -> Result<Option<Table>> {
    files.read(path)?.map(|text| parse(&text, &path.to_string_lossy())).transpose()
}

/// The parser's own message is not passed on, since it quotes the line.
pub fn parse<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = text.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{origin} line {line} is not valid TOML")
    })
}

fn cloud_bundle(path: &Path) -> Result<Value> {
    let Some(text) = RuleFiles::USERS.read(path)? else { return Ok(Value::Null) };
    let bundle =
        serde_json::from_str::<Value>(&text).ok().and_then(|cache| cache.pointer("/signed_payload/bundle").cloned());
    bundle.with_context(|| {
        format!("{} is in a form that we do not know. Run `codex` once, or update dexly", path.display())
    })
}

/// The bundle lists the strongest first.
fn cloud_layers(part: &Value) -> Result<Vec<Table>> {
    let origin = "your organisation's Codex config";
    let fragments = part["enterprise_managed"].as_array().into_iter().flatten().rev();
    fragments
        .map(|fragment| parse(fragment["contents"].as_str().with_context(|| format!("{origin} has no text"))?, origin))
        .collect()
}

fn preference(preferences: &Table, key: &str) -> Result<Option<Table>> {
    let Some(encoded) = preferences.get(key) else { return Ok(None) };
    let origin = format!("the managed preference `{key}` of {MANAGED_DOMAIN}");
    let bytes = encoded.as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded.trim()).ok());
    let text =
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).with_context(|| format!("{origin} is not text"))?;
    parse(&text, &origin).map(Some)
}
