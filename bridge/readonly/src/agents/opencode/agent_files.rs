//! The agents that are defined in Markdown files, as the config that OpenCode 1.18.18 makes of their front matter.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::workspace::RuleFiles;

/// What decides on the model, on the default agent and on what it may read.
const KEPT: [&str; 7] = ["name", "model", "permission", "tools", "mode", "hidden", "disable"];
/// Below one config folder. It also ends a circle of links.
const ENTRY_LIMIT: usize = 10_000;

pub struct AgentFile {
    pub name: String,
    /// Of a file with a problem, at most its model.
    pub settings: Map<String, Value>,
    /// Why the file cannot be used.
    pub problem: Option<anyhow::Error>,
}

/// The agents of one config folder, the weakest first.
pub fn read(folder: &Path, files: RuleFiles<'_>) -> Result<Vec<AgentFile>> {
    let mut agents = Vec::new();
    for parent in ["agent", "agents", "mode", "modes"].map(|name| folder.join(name)) {
        for file in markdown_files(&parent, files)? {
            let mut settings = Map::new();
            let problem = read_front_matter(&file, files, &mut settings).err();
            let from_path = file.strip_prefix(&parent)?.with_extension("").to_string_lossy().replace('\\', "/");
            let name = settings.get("name").and_then(Value::as_str).map_or(from_path, str::to_owned);
            agents.push(AgentFile { name, settings, problem });
        }
    }
    Ok(agents)
}

fn markdown_files(parent: &Path, files: RuleFiles<'_>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut waiting = vec![parent.to_owned()];
    let mut count = 0;
    while let Some(path) = waiting.pop() {
        files.refuse_other_servers(&path)?;
        if path.is_dir() {
            let entries = fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            let entries = entries.with_context(|| format!("{} cannot be listed", path.display()))?;
            count += entries.len();
            ensure!(count <= ENTRY_LIMIT, "{} holds more than {ENTRY_LIMIT} files", parent.display());
            waiting.extend(entries.iter().map(fs::DirEntry::path));
        } else if path.extension().is_some_and(|ending| ending == "md") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn read_front_matter(file: &Path, files: RuleFiles<'_>, agent: &mut Map<String, Value>) -> Result<()> {
    let text = files.read(file)?.unwrap_or_default();
    let Some(yaml) = text.strip_prefix("---").and_then(|rest| rest.split("\n---").next()) else { return Ok(()) };
    // The parser's own message is not passed on, since it quotes the text.
    let parse = |yaml: &str| serde_saphyr::from_str::<Option<Map<String, Value>>>(&format!("{yaml}\n")).ok();
    let settings = parse(yaml).or_else(|| parse(&with_colons_quoted(yaml)));
    let Some(settings) = settings else {
        // No other model may get the page just because another line is wrong.
        let model_line = yaml.lines().find(|line| line.starts_with("model:"));
        agent.extend(model_line.and_then(parse).flatten().unwrap_or_default());
        bail!("the front matter of {} is not valid YAML", file.display());
    };
    agent.extend(settings.into_iter().flatten().filter(|(key, _)| KEPT.contains(&key.as_str())));
    Ok(())
}

/// OpenCode forgives a line such as `description: Use it for: reviews`.
fn with_colons_quoted(yaml: &str) -> String {
    let quote = |line: &str| match line.split_once(':') {
        Some((key, value)) if !key.starts_with([' ', '\t', '#']) && value.contains(':') => {
            format!("{key}: {}", Value::from(value.trim()))
        }
        _ => line.to_owned(),
    };
    yaml.lines().map(quote).collect::<Vec<_>>().join("\n")
}
