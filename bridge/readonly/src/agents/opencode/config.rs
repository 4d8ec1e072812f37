//! Reads OpenCode's config files as OpenCode 1.18.18 does.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::{
    machine::{Machine, files, os::Os},
    wire::tables::merge,
};
use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};

use super::agent_files::{self, AgentFile};
use crate::workspace::{Repository, RuleFiles};

pub const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// Of an administrator's preferences on a Mac, which OpenCode merges last.
pub const MANAGED_DOMAIN: &str = "ai.opencode.managed";
pub const INLINE: &str = "OPENCODE_CONFIG_CONTENT";
/// The parser's defaults accept much that OpenCode refuses.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Stands for `{env:NAME}` while NAME is not set, where OpenCode would put nothing. The name and `>` follow.
const UNSET: &str = "<unset:";

/// Why an agent's Markdown file cannot be used, by the agent's name. No later config takes a problem away.
pub type AgentProblems = BTreeMap<String, String>;

#[derive(Default)]
pub struct Config {
    pub settings: Map<String, Value>,
    pub agent_problems: AgentProblems,
}

impl Config {
    /// Merges the Markdown files of a config folder.
    fn add_agent_files(&mut self, folder: &Path, opener: RuleFiles<'_>) -> Result<()> {
        let mut agents = Map::new();
        for AgentFile { name, settings, problem } in agent_files::read(folder, opener)? {
            if let Some(problem) = problem {
                self.agent_problems.insert(name.clone(), format!("{problem:#}"));
            }
            let agent = Value::from_iter([(name, settings)]);
            merge(&mut agents, normalised(Map::from_iter([("agent".to_owned(), agent)])));
        }
        merge(&mut self.settings, agents);
        Ok(())
    }
}

/// The configs of a workspace, or of a folder above it. Each list has the weakest first.
pub struct ProjectFolder {
    pub path: PathBuf,
    pub plain: Vec<(PathBuf, Map<String, Value>)>,
    /// Those in its `.opencode`.
    pub hidden: Vec<(PathBuf, Map<String, Value>)>,
    pub agent_problems: AgentProblems,
}

/// All of the user's config, merged.
pub fn users(machine: &Machine) -> Result<Map<String, Value>> {
    Ok(merged(machine, &[])?.settings)
}

/// The same with a project's, which has the nearest folder first.
pub fn merged(machine: &Machine, project: &[ProjectFolder]) -> Result<Config> {
    let own = machine.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let named = machine.path_variable("OPENCODE_CONFIG");
    if let Some(path) = named.as_ref().filter(|path| !path.exists()) {
        bail!("OPENCODE_CONFIG names {}, which does not exist", path.display());
    }
    let mut merged = Config::default();
    for path in ["config.json"].into_iter().chain(FILES).map(|name| own.join(name)).chain(named) {
        merge(&mut merged.settings, read(machine, &path)?);
    }
    for (_, config) in project.iter().rev().flat_map(|folder| &folder.plain) {
        merge(&mut merged.settings, config.clone());
    }
    merged.add_agent_files(&own, RuleFiles::USERS)?;
    // Of these OpenCode lets the farthest win.
    for (_, config) in project.iter().flat_map(|folder| &folder.hidden) {
        merge(&mut merged.settings, config.clone());
    }
    for folder in project {
        merged.agent_problems.extend(folder.agent_problems.clone());
    }
    // Beyond its own folder, OpenCode takes config from these, in this order.
    for folder in [machine.in_home(".opencode")].into_iter().chain(machine.path_variable("OPENCODE_CONFIG_DIR")) {
        for name in FILES {
            merge(&mut merged.settings, read(machine, &folder.join(name))?);
        }
        merged.add_agent_files(&folder, RuleFiles::USERS)?;
    }
    if let Some(text) = machine.variable(INLINE) {
        merge(&mut merged.settings, parse(machine, INLINE.as_ref(), &text.to_string_lossy())?);
    }
    for path in managed_files(machine) {
        merge(&mut merged.settings, read(machine, &path)?);
    }
    Ok(merged)
}

/// An administrator's config, which OpenCode merges after all else.
pub fn managed_files(machine: &Machine) -> [PathBuf; 2] {
    let folder: PathBuf = match machine.os {
        Os::Linux => "/etc/opencode".into(),
        Os::MacOs => "/Library/Application Support/opencode".into(),
        Os::Windows => {
            machine.path_variable("PROGRAMDATA").unwrap_or_else(|| r"C:\ProgramData".into()).join("opencode")
        }
    };
    FILES.map(|name| folder.join(name))
}

/// Each config in a workspace and above it, up to its repository's top, nearest first. Nothing is substituted in them:
/// a workspace must not make us read a variable or a file.
pub fn project(workspace: &Path, opener: RuleFiles<'_>, user_home: &Path) -> Result<Vec<ProjectFolder>> {
    let configs_in = |folder: &Path| -> Result<Vec<_>> {
        let mut configs = Vec::new();
        for path in FILES.map(|name| folder.join(name)) {
            if let Some(text) = opener.read(&path)? {
                configs.push((path.clone(), normalised(parse_jsonc(&path, &text)?)));
            }
        }
        Ok(configs)
    };
    let own = files::real_path(user_home).join(".opencode");
    let mut found = Vec::new();
    for path in workspace.ancestors() {
        let mut folder = ProjectFolder {
            path: path.to_owned(),
            plain: configs_in(path)?,
            hidden: Vec::new(),
            agent_problems: AgentProblems::new(),
        };
        let hidden = path.join(".opencode");
        if hidden != own {
            folder.hidden = configs_in(&hidden)?;
            let mut agents = Config::default();
            agents.add_agent_files(&hidden, opener)?;
            folder.agent_problems = agents.agent_problems;
            if !agents.settings.is_empty() {
                folder.hidden.push((hidden, agents.settings));
            }
        }
        if !folder.plain.is_empty() || !folder.hidden.is_empty() {
            found.push(folder);
        }
        if Repository::at(path, opener)?.is_some() {
            break;
        }
    }
    Ok(found)
}

/// Before it merges a file, OpenCode spells out each `permission`, and moves an agent's `tools` into it.
pub fn normalised(mut config: Map<String, Value>) -> Map<String, Value> {
    if let Some(permission) = config.get_mut("permission") {
        *permission = with_tools(&Value::Null, permission);
    }
    let tables = config.iter_mut().filter(|(key, _)| ["agent", "mode"].contains(&key.as_str()));
    let agents = tables.filter_map(|(_, agents)| agents.as_object_mut()).flat_map(Map::values_mut);
    for agent in agents.filter(|agent| agent.is_object()) {
        agent["permission"] = with_tools(&agent["tools"], &agent["permission"]);
    }
    config
}

/// `permission` as a table, over what the older `tools` says.
pub fn with_tools(tools: &Value, permission: &Value) -> Value {
    let action = |is_on: &Value| Value::from(if is_on == true { "allow" } else { "deny" });
    let mut table: Map<_, _> =
        tools.as_object().into_iter().flatten().map(|(tool, is_on)| (tool.clone(), action(is_on))).collect();
    match permission {
        Value::Null => {}
        Value::Object(rules) => table.extend(rules.clone()),
        Value::String(_) => table.extend([("*".to_owned(), permission.clone())]),
        other => return other.clone(),
    }
    table.into()
}

/// An absent or empty file is an empty config.
pub fn read(machine: &Machine, path: &Path) -> Result<Map<String, Value>> {
    let text = match fs::read_to_string(path) {
        // A link to nothing is a config that has gone missing.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(Map::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    parse(machine, path, &text)
}

fn parse(machine: &Machine, path: &Path, text: &str) -> Result<Map<String, Value>> {
    let lines = files::without_bom(text).lines().enumerate().map(|(index, line)| {
        substitute(machine, path, line).with_context(|| format!("{} line {}", path.display(), index + 1))
    });
    parse_jsonc(path, &lines.collect::<Result<Vec<_>>>()?.join("\n")).map(normalised)
}

fn parse_jsonc(path: &Path, text: &str) -> Result<Map<String, Value>> {
    // The parser's own message is not passed on, since it may quote a key.
    let config: Option<Value> = jsonc_parser::parse_to_serde_value(text, &JSONC).map_err(|error| {
        let line = error.line_display();
        let column = error.column_display();
        let unset = text.lines().nth(line - 1).and_then(unset_variable);
        let cause = unset.map_or(String::new(), |name| format!(" while {name} is not set"));
        anyhow!("{} line {line}, column {column}, is not valid JSONC{cause}", path.display())
    })?;
    match config {
        None => Ok(Map::new()),
        Some(Value::Object(config)) => Ok(config),
        Some(_) => bail!("{} line 1 does not start an object", path.display()),
    }
}

/// The first variable that was not set when `text` was read.
pub fn unset_variable(text: &str) -> Option<&str> {
    Some(text.split_once(UNSET)?.1.split_once('>')?.0)
}

/// The variables that the user's config refers to.
pub fn variables_named(machine: &Machine) -> Vec<String> {
    let mut bare = machine.clone();
    bare.variables
        .retain(|name, _| ["XDG_", "OPENCODE_CONFIG"].iter().any(|kept| name.to_string_lossy().starts_with(kept)));
    let text = Value::from(users(&bare).unwrap_or_default()).to_string();
    text.split(UNSET).skip(1).filter_map(|rest| Some(rest.split_once('>')?.0.to_owned())).collect()
}

/// `{env:NAME}` is replaced as text, unescaped. Then `{file:PATH}` is, trimmed and escaped, except on comment lines.
fn substitute(machine: &Machine, config: &Path, line: &str) -> Result<String> {
    let line = replace(line, "{env:", '}', |name| {
        Ok(machine.variable(name).map_or_else(|| format!("{UNSET}{name}>"), |value| value.to_string_lossy().into()))
    })?;
    if line.trim_start().starts_with("//") {
        return Ok(line);
    }
    replace(&line, "{file:", '}', |name| {
        let path: PathBuf =
            name.strip_prefix("~/").map_or_else(|| config.with_file_name("").join(name), |name| machine.in_home(name));
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(escaped(files::without_bom(&text).trim()))
    })
}

/// `text` as it stands between the quotes of a JSON string.
pub fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn replace(mut text: &str, opening: &str, closing: char, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut replaced = String::new();
    while let Some((before, rest)) = text.split_once(opening)
        && let Some((name, after)) = rest.split_once(closing)
    {
        replaced += before;
        replaced += &value_of(name)?;
        text = after;
    }
    Ok(replaced + text)
}

/// JSON text in which OpenCode substitutes nothing a second time. Outside a string a brace is never followed by a letter.
pub fn settled(json: &str) -> String {
    let json = replace(json, UNSET, '>', |_| Ok(String::new())).expect("nothing is read");
    json.replace("{env:", r"\u007benv:").replace("{file:", r"\u007bfile:")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn carry(files: &[(&str, &str)]) -> Result<Value, String> {
        let home = tempfile::tempdir().unwrap();
        files::write(&home.path().join("named.json"), b"").unwrap();
        for (name, text) in files {
            files::write(&home.path().join(name), text.as_bytes()).unwrap();
        }
        let root = home.path().display().to_string();
        let named = home.path().join("named.json").display().to_string();
        let variables = [("XDG_CONFIG_HOME", &*root), ("OPENCODE_CONFIG", &named), ("N", "7"), ("QUOTE", "\"")];
        users(&Machine::new(Os::CURRENT, home.path().into(), variables))
            .map(|config| config.into_iter().filter(|(key, _)| key.ends_with("model") || key == "provider").collect())
            .map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn files_merge_in_opencodes_order() {
        let carried = carry(&[
            ("opencode/config.json", r#"{"model":"a","small_model":"a","provider":{"p":{"x":[1,2],"y":1}},"mcp":{}}"#),
            (
                "opencode/opencode.json",
                "\u{feff}// mine\r\n\r\n{\"model\":\"b\", /* why */ \"provider\":{\"p\":{\"x\":[3]}},}\r\n",
            ),
            ("opencode/opencode.jsonc", r#"{"model":"c","small_model":"c","permission":"allow"}"#),
            ("named.json", r#"{"model":"d","provider":{"q":{}},"plugin":["x"]}"#),
        ]);
        assert_eq!(
            carried.unwrap(),
            json!({"model": "d", "small_model": "c", "provider": {"p": {"x": [3], "y": 1}, "q": {}}})
        );
    }

    #[test]
    fn substitutions_are_made_once_and_relative_to_their_file() {
        let config = "// {file:absent}\n{\"provider\":{\"n\":{env:N},\"u\":\"{env:UNSET}\",\"k\":\"{file:./k}\",\"h\":\"{file:~/h}\"}}";
        let carried =
            carry(&[("opencode/opencode.json", config), ("opencode/k", " a\"{env:N}\r\n"), ("h", "home")]).unwrap();
        let text = carried.to_string();
        assert_eq!(unset_variable(&text), Some("UNSET"));
        assert!(!settled(&text).contains("{env:"));
        assert_eq!(
            serde_json::from_str::<Value>(&settled(&text)).unwrap(),
            json!({"provider": {"n": 7, "u": "", "k": "a\"{env:N}", "h": "home"}})
        );
    }

    #[test]
    fn an_unreadable_config_is_named_with_its_line() {
        for broken in [
            "{\n\"a\": 1 \"b\": 2}",
            "{\n'a': 1}",
            "{\nmodel: 1}",
            "{\n\"a\": \"{env:QUOTE}\"}",
            "{\n\"a\": \"{file:gone}\"}",
        ] {
            let error = carry(&[("opencode/opencode.jsonc", broken)]).unwrap_err();
            assert!(error.contains("opencode.jsonc line 2"), "{broken}: {error}");
        }
    }
}
