//! The rules about reading in an agent's settings: the user's, an administrator's, and those of the workspace's project.
//!
//! A rule that asks counts as a denial, since nobody is asked here. No rule that allows undoes one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dexly_base::machine::{Machine, os::Os};
use globset::GlobSet;

use super::{
    gemini_policy::Policies,
    places::UsersPlaces,
    row::{Row, matches_any},
    settings::{self, Layer},
};
use crate::workspace::{Action, DenialSource, Denials, DeniedGlobs, Dialect, IgnoreFile, RuleFiles};

#[derive(Debug)]
pub struct SettingsDenials {
    pub machine: Machine,
    pub row: &'static Row,
}

struct Loaded {
    row: &'static Row,
    /// Patterns of the tools that are denied whatever their input.
    denied_tools: Vec<String>,
    /// Each is a list of the only tools that are allowed.
    only_tools: Vec<Vec<String>>,
    paths: GlobSet,
    /// With the folder that each starts at.
    ignore_files: Vec<(PathBuf, IgnoreFile)>,
    policies: Policies,
}

/// A file of settings, and the folders that a relative path in it may start at.
struct Source {
    layer: Layer,
    starts: Vec<PathBuf>,
}

impl DenialSource for SettingsDenials {
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>> {
        let Self { machine, row } = self;
        let rules = &row.denials;
        let places = UsersPlaces::find(machine, row);
        let opener = RuleFiles::of_real_workspace(machine.os, workspace);
        let sources = self.sources(workspace, &places, opener)?;
        let tools = &rules.tools;
        let reading_tools = [&tools.read, &tools.glob, &tools.grep, &tools.list];

        let mut denied_tools = Vec::new();
        let mut only_tools = Vec::new();
        let mut paths = DeniedGlobs::new(machine.os);
        let mut ignore_files = Vec::new();
        for Source { layer, starts } in &sources {
            let mut deny = |pattern: &str| {
                let added = add_pattern(&mut paths, pattern, starts, machine, opener);
                added.with_context(|| layer.file.display().to_string())
            };
            for rule in lists(layer, &rules.rules)? {
                match split_rule(&rule) {
                    (tool, None) => denied_tools.push(tool.to_owned()),
                    (tool, Some(pattern)) if reading_tools.iter().any(|names| is_among(tool, names)) => deny(pattern)?,
                    _ => {}
                }
            }
            for path in lists(layer, &rules.paths)? {
                deny(&path)?;
            }
            let only = lists(layer, rules.only_tools.as_slice())?;
            if !only.is_empty() {
                only_tools.push(only.iter().map(|rule| split_rule(rule).0.to_owned()).collect());
            }
            for name in lists(layer, rules.ignore_files.as_slice())? {
                for start in starts {
                    let file = start.join(&name);
                    let Some(text) = opener.read(&file)? else { continue };
                    let ignores_case = machine.os != Os::Linux;
                    let dialect = Dialect { ignores_case, has_choices: true, skips_catch_alls: false };
                    ignore_files.push((start.clone(), IgnoreFile::parse(&file, &text, start, dialect)?));
                }
            }
        }
        let mut policies = Policies::default();
        if rules.has_gemini_policies {
            let layers: Vec<_> = sources.iter().map(|source| &source.layer).collect();
            policies = Policies::load(row, &places, &layers, workspace, opener)?;
        }
        Ok(Box::new(Loaded { row, denied_tools, only_tools, paths: paths.build()?, ignore_files, policies }))
    }
}

impl SettingsDenials {
    /// The agent may be started in any folder of a project, so what it would deny from there stays denied.
    fn sources(&self, workspace: &Path, places: &UsersPlaces, opener: RuleFiles<'_>) -> Result<Vec<Source>> {
        let project_folders = places.project_folders(workspace);
        let mut sources = Vec::new();
        for layer in settings::users_layers(&self.machine, self.row)? {
            sources.push(Source { layer, starts: project_folders.clone() });
        }
        for folder in &project_folders {
            for name in &self.row.denials.project_files {
                let layer = settings::read(&folder.join(&self.row.folder.name).join(name), opener)?;
                let starts = project_folders.iter().filter(|below| below.starts_with(folder)).cloned().collect();
                sources.extend(layer.map(|layer| Source { layer, starts }));
            }
        }
        Ok(sources)
    }
}

/// The items of the lists that these settings hold.
pub fn lists(layer: &Layer, pointers: &[impl AsRef<str>]) -> Result<Vec<String>> {
    let mut items = Vec::new();
    for pointer in pointers.iter().map(AsRef::as_ref) {
        let Some(list) = layer.settings.pointer(pointer) else { continue };
        let list: Option<Vec<String>> = serde_json::from_value(list.clone()).ok().with_context(|| {
            format!("`{}` in {} is no list of texts; correct it", pointer[1..].replace('/', "."), layer.file.display())
        })?;
        items.extend(list.into_iter().flatten());
    }
    Ok(items)
}

/// `Read(./a)` is a tool and a pattern. `Read`, `Read()` and `Read(*)` are the whole tool.
fn split_rule(rule: &str) -> (&str, Option<&str>) {
    let Some((tool, rest)) = rule.trim().split_once('(') else { return (rule.trim(), None) };
    let pattern = rest.strip_suffix(')').unwrap_or(rest).trim();
    (tool.trim(), Some(pattern).filter(|pattern| !["", "*"].contains(pattern)))
}

fn is_among(tool_pattern: &str, names: &[String]) -> bool {
    names.iter().any(|name| matches_any(&[tool_pattern], name))
}

/// `//a` is absolute, `~/a` is in the home, and a bare name holds at any depth. People write `/a` both for the top of a
/// project and for an absolute path, so it holds for both.
fn add_pattern(
    paths: &mut DeniedGlobs,
    pattern: &str,
    starts: &[PathBuf],
    machine: &Machine,
    opener: RuleFiles<'_>,
) -> Result<()> {
    // A rule of that form only takes something out of another.
    if pattern.starts_with('!') {
        return Ok(());
    }
    if let Some(in_home) = pattern.strip_prefix("~/") {
        return paths.add(&machine.user_home, in_home, opener);
    }
    let relative = pattern.trim_start_matches('/');
    if relative != pattern {
        let top = starts.first().and_then(|start| start.ancestors().last()).unwrap_or(Path::new("/"));
        paths.add(top, &with_drive(relative, machine.os), opener)?;
    }
    if pattern.starts_with("//") {
        return Ok(());
    }
    let is_bare_name = !pattern.trim_end_matches('/').contains(['/', '\\']);
    let relative = relative.strip_prefix("./").unwrap_or(relative);
    let relative = if is_bare_name { format!("**/{relative}") } else { relative.to_owned() };
    starts.iter().try_for_each(|start| paths.add(start, &relative, opener))
}

/// On Windows these agents write `C:\a` as `//c/a`.
fn with_drive(path: &str, os: Os) -> String {
    match path.split_once('/') {
        Some((drive, rest)) if os == Os::Windows && drive.len() == 1 && drive != "*" => format!("{drive}:/{rest}"),
        _ => path.to_owned(),
    }
}

impl Loaded {
    fn denies_tool(&self, names: &[String]) -> bool {
        let has_it = |tools: &Vec<String>| tools.iter().any(|tool| is_among(tool, names));
        has_it(&self.denied_tools) || !self.only_tools.iter().all(has_it)
    }

    fn is_ignored(&self, path: &Path) -> bool {
        self.ignore_files.iter().any(|(start, file)| {
            let mut below_start = path.ancestors().take_while(|above| above.starts_with(start) && above != start);
            below_start.any(|above| file.verdict(above, above != path).is_ignore())
        })
    }
}

impl Denials for Loaded {
    fn name(&self) -> &str {
        &self.row.denials.name
    }

    fn denies_path(&self, path: &Path) -> bool {
        let read = &self.row.denials.tools.read;
        self.denies_tool(read)
            || self.paths.is_match(path)
            || self.is_ignored(path)
            || self.policies.denies_path(read, "file_path", path)
    }

    fn denies_action(&self, action: Action<'_>) -> bool {
        let tools = &self.row.denials.tools;
        match action {
            Action::List { folder } => {
                self.denies_tool(&tools.list) || self.policies.denies_path(&tools.list, "dir_path", folder)
            }
            Action::Glob { pattern } => {
                self.denies_tool(&tools.glob) || self.policies.denies(&tools.glob, "pattern", pattern)
            }
            Action::Grep { pattern } => {
                self.denies_tool(&tools.grep) || self.policies.denies(&tools.grep, "pattern", pattern)
            }
        }
    }
}

#[cfg(test)]
mod tests;
