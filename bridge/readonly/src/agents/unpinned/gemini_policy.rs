//! Gemini CLI's policies: rules in TOML, of which the strongest that matches a call decides.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{
    denials::lists,
    places::UsersPlaces,
    row::Row,
    settings::{Layer, files_in},
};
use crate::workspace::RuleFiles;

/// The mode in which Ask runs.
const MODE: &str = "default";

#[derive(Default)]
pub struct Policies {
    rules: Vec<Rule>,
    workspace: PathBuf,
}

/// The weakest first.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Tier {
    Project,
    User,
    Administrator,
}

struct Rule {
    tier: Tier,
    priority: u32,
    tools: Vec<String>,
    arguments: Option<Regex>,
    is_denial: bool,
}

#[derive(Deserialize)]
struct PolicyFile {
    #[serde(default)]
    rule: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenRule {
    tool_name: Option<OneOrMore>,
    mcp_name: Option<String>,
    subagent: Option<String>,
    args_pattern: Option<String>,
    command_prefix: Option<OneOrMore>,
    command_regex: Option<String>,
    tool_annotations: Option<Value>,
    decision: String,
    #[serde(default)]
    priority: u32,
    modes: Option<Vec<String>>,
    interactive: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl Policies {
    pub fn load(
        row: &Row,
        places: &UsersPlaces,
        layers: &[&Layer],
        workspace: &Path,
        opener: RuleFiles<'_>,
    ) -> Result<Self> {
        let mut sources =
            vec![(Tier::Administrator, places.system.join("policies")), (Tier::User, places.folder.join("policies"))];
        let projects: Vec<_> = workspace.ancestors().map(|folder| folder.join(&row.folder.name)).collect();
        sources.extend(projects.iter().map(|folder| (Tier::Project, folder.join("policies"))));
        for layer in layers {
            let is_a_projects =
                !layer.file.starts_with(&places.folder) && projects.iter().any(|folder| layer.file.starts_with(folder));
            for (setting, tier) in [("/policyPaths", Tier::User), ("/adminPolicyPaths", Tier::Administrator)] {
                let tier = if is_a_projects { Tier::Project } else { tier };
                sources.extend(lists(layer, &[setting])?.iter().map(|path| (tier, workspace.join(places.path(path)))));
            }
        }

        let tools = &row.denials.tools;
        let reading_tools = [&tools.read[..], &tools.glob, &tools.grep, &tools.list].concat();
        let mut rules = Vec::new();
        for (tier, path) in sources {
            let opener = if tier == Tier::Project { opener } else { RuleFiles::USERS };
            opener.refuse_other_servers(&path)?;
            for file in if path.is_dir() { files_in(&path, "toml")? } else { vec![path] } {
                let Some(text) = opener.read(&file)? else { continue };
                let unusable = || format!("{} has a rule that cannot be used; correct it", file.display());
                let written: PolicyFile = toml::from_str(&text).ok().with_context(unusable)?;
                for rule in written.rule.into_iter().filter(WrittenRule::may_apply) {
                    rules.extend(rule.compile(tier, &reading_tools).ok().with_context(unusable)?);
                }
            }
        }
        Ok(Self { rules, workspace: workspace.to_owned() })
    }

    /// A model may name a file in either way, so a rule against one of them holds.
    pub fn denies_path(&self, tool: &[String], argument: &str, path: &Path) -> bool {
        let mut spellings = [path].into_iter().chain(path.strip_prefix(&self.workspace));
        !self.rules.is_empty() && spellings.any(|path| self.denies(tool, argument, &path.to_string_lossy()))
    }

    /// `tool` are the names of one tool.
    pub fn denies(&self, tool: &[String], argument: &str, value: &str) -> bool {
        let pair = format!("{}:{}", Value::from(argument), Value::from(value));
        // Gemini CLI puts a zero around each argument, and people's patterns are written with and without those.
        let spellings = [format!("{{\0{pair}\0}}"), format!("{{{pair}}}")];
        let matches = |rule: &&Rule| {
            let has_arguments = |pattern: &Regex| spellings.iter().any(|call| pattern.is_match(call));
            rule.tools.iter().any(|name| name == "*" || tool.contains(name))
                && rule.arguments.as_ref().is_none_or(has_arguments)
        };
        let matching = self.rules.iter().filter(matches);
        matching.max_by_key(|rule| (rule.tier, rule.priority, rule.is_denial)).is_some_and(|rule| rule.is_denial)
    }
}

impl WrittenRule {
    /// Whether it can be about a call of a built-in tool that reads, by the main agent.
    fn may_apply(&self) -> bool {
        let is_for_commands = self.command_prefix.is_some() || self.command_regex.is_some();
        let is_for_others = self.mcp_name.is_some() || self.subagent.is_some() || self.tool_annotations.is_some();
        let is_in_our_mode = self.modes.as_ref().is_none_or(|modes| modes.is_empty() || modes.contains(&MODE.into()));
        !is_for_commands && !is_for_others && is_in_our_mode && self.interactive != Some(false)
    }

    fn compile(self, tier: Tier, reading_tools: &[String]) -> Result<Option<Rule>> {
        let tools = match self.tool_name {
            Some(OneOrMore::One(name)) => vec![name],
            Some(OneOrMore::More(names)) => names,
            None => vec!["*".to_owned()],
        };
        if !tools.iter().any(|name| name == "*" || reading_tools.contains(name)) {
            return Ok(None);
        }
        let arguments = self.args_pattern.map(|pattern| Regex::new(&pattern)).transpose()?;
        Ok(Some(Rule { tier, priority: self.priority, tools, arguments, is_denial: self.decision != "allow" }))
    }
}
