//! What Codex's permission profile, and an administrator's `deny_read`, keep from being read.
//!
//! The most specific path decides, and of two equal ones the denial. In a denied folder only `write` opens a path
//! again, as in 0.147.0 and 0.177.4 on Linux. A denied glob is denied whatever else matches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dexly_base::{
    machine::{Machine, files, os::Os},
    wire::tables::merge,
};
use globset::GlobSet;
use serde_json::Value;

use super::layers::{self, Layers, Table};
use crate::workspace::{DenialSource, Denials, DeniedGlobs, Repository, RuleFiles};

/// Profiles that extend one another, before the chain counts as a circle.
const CHAIN_LIMIT: usize = 32;
const WORKSPACE_ROOTS: [&str; 2] = [":workspace_roots", ":project_roots"];
const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

#[derive(Debug)]
pub struct Permissions(pub Machine);

struct Denied {
    globs: GlobSet,
    /// A path must pass each.
    policies: Vec<Policy>,
    os: Os,
}

/// The paths of one profile, as far as they bear on the workspace.
#[derive(PartialEq)]
struct Policy {
    is_workspace_readable: bool,
    /// Those below the workspace, the decisive first.
    inside: Vec<Entry>,
}

#[derive(Clone, PartialEq)]
struct Entry {
    path: PathBuf,
    access: Access,
    /// It is under `:workspace_roots`, so the user did not name this place.
    follows_workspace: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Deny,
    Read,
    Write,
}

struct Builder<'a> {
    machine: &'a Machine,
    workspace: &'a Path,
    files: RuleFiles<'a>,
    globs: DeniedGlobs,
}

impl DenialSource for Permissions {
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>> {
        let machine = &self.0;
        let files = RuleFiles::of_real_workspace(machine.os, workspace);
        let layers = Layers::read(machine)?;
        let users = layers.config(&[]);
        let top = Repository::around(workspace, files)?.map(|repository| repository.top);
        let has_own_markers = !users["project_root_markers"].is_null();
        let projects = layers::projects(machine, workspace, top.as_deref().filter(|_| !has_own_markers))?;

        // What is denied from the top of a project stays denied when a folder in it is the workspace.
        let home = files::real_path(&machine.user_home);
        let is_project = |folder: &&Path| {
            Some(*folder) == top.as_deref()
                || projects.iter().any(|project| project.folder == *folder)
                || users["projects"].get(folder.to_string_lossy().as_ref()).is_some()
        };
        let above = workspace.ancestors().skip(1).filter(is_project).filter(|folder| !home.starts_with(folder));
        let starts: Vec<_> = above.chain([workspace]).collect();

        let mut builder = Builder { machine, workspace, files, globs: DeniedGlobs::new(machine.os) };
        let mut policies = Vec::new();
        let requirements = layers.merged_requirements();
        // The user's config alone is one of them, so that a project's can only take away.
        let with_projects = (!projects.is_empty()).then(|| layers.config(&projects));
        for config in [&users].into_iter().chain(&with_projects) {
            let Some(profile) = profile(config, &requirements)? else { continue };
            for start in &starts {
                let policy = builder.policy(&profile, start).context("Codex's permission profile")?;
                if !policies.contains(&policy) {
                    policies.push(policy);
                }
            }
        }
        for requirements in &layers.requirements {
            builder.add_deny_read(requirements).context("`deny_read` in Codex's requirements")?;
        }
        Ok(Box::new(Denied { globs: builder.globs.build()?, policies, os: machine.os }))
    }
}

impl Denials for Denied {
    fn name(&self) -> &str {
        "Codex's permission profile"
    }

    fn denies_path(&self, path: &Path) -> bool {
        let comparable = comparable(path, self.os);
        let denies = |policy: &Policy| {
            let decisive = policy.inside.iter().find(|entry| comparable.starts_with(&entry.path));
            !decisive.map_or(policy.is_workspace_readable, |entry| entry.access != Access::Deny)
        };
        self.globs.is_match(path) || self.policies.iter().any(denies)
    }
}

/// The profile in force, merged with those that it extends. `None` for a built-in one, which reads everything.
fn profile(config: &Value, requirements: &Value) -> Result<Option<Value>> {
    let allowed = &requirements["allowed_permission_profiles"];
    let chosen = config["default_permissions"].as_str().filter(|name| allowed.is_null() || allowed[*name] == true);
    let name = chosen.or(requirements["default_permissions"].as_str());
    let Some(mut name) = name.filter(|name| !name.starts_with(':')) else { return Ok(None) };
    let mut chain = Vec::new();
    loop {
        let table = if name.starts_with(':') {
            built_in(name)
        } else {
            requirements["permissions"][name].as_object().or(config["permissions"][name].as_object()).cloned()
        };
        chain.push(table.with_context(|| {
            format!("Codex's permission profile `{name}` is not defined. Define it in config.toml")
        })?);
        ensure!(chain.len() <= CHAIN_LIMIT, "Codex's permission profile `{name}` extends itself. Correct config.toml");
        let defined = requirements["permissions"].get(name).or(config["permissions"].get(name));
        let Some(parent) = defined.and_then(|table| table["extends"].as_str()) else { break };
        name = parent;
    }
    let mut profile = Table::new();
    for table in chain.into_iter().rev() {
        merge(&mut profile, table);
    }
    Ok(Some(profile.into()))
}

/// What a profile inherits from one of Codex's own.
fn built_in(name: &str) -> Option<Table> {
    let filesystem = match name {
        ":read-only" => serde_json::json!({ ":root": "read" }),
        ":workspace" => serde_json::json!({
            ":root": "read", ":workspace_roots": { ".": "write" }, ":slash_tmp": "write", ":tmpdir": "write",
        }),
        _ => return None,
    };
    Some(Table::from_iter([("filesystem".to_owned(), filesystem)]))
}

impl Builder<'_> {
    /// `start` is the folder in which Codex would run.
    fn policy(&mut self, profile: &Value, start: &Path) -> Result<Policy> {
        let mut roots = vec![start.to_owned()];
        let more_roots = profile["workspace_roots"].as_object().into_iter().flatten();
        roots.extend(more_roots.filter(|(_, is_enabled)| **is_enabled == true).map(|(root, _)| self.path(start, root)));
        let mut entries = Vec::new();
        let settings = profile["filesystem"].as_object().into_iter().flatten();
        for (key, setting) in settings.filter(|(key, _)| *key != "glob_scan_max_depth") {
            let parts = match setting.as_object() {
                Some(table) => table.iter().map(|(part, access)| (part.as_str(), access)).collect(),
                None => vec![(".", setting)],
            };
            for (part, access) in parts {
                let access = match access.as_str() {
                    Some("read") => Access::Read,
                    Some("write") => Access::Write,
                    _ => Access::Deny,
                };
                let follows_workspace = WORKSPACE_ROOTS.contains(&key.as_str());
                for (folder, pattern) in self.places(key, part, access, &roots)? {
                    if access == Access::Deny && pattern.contains(WILDCARDS) {
                        self.globs.add(&folder, &pattern, self.files)?;
                    } else {
                        let paths = self.spellings(&folder, &pattern, access);
                        entries.extend(paths.into_iter().map(|path| Entry { path, access, follows_workspace }));
                    }
                }
            }
        }
        let denials: Vec<_> = entries.iter().filter(|entry| entry.access == Access::Deny).cloned().collect();
        entries.retain(|entry| !denials.iter().any(|denial| self.overrules(denial, entry)));
        entries.sort_by_key(|entry| (std::cmp::Reverse(entry.path.components().count()), entry.access != Access::Deny));
        let workspace = comparable(self.workspace, self.machine.os);
        let around = entries.iter().find(|entry| workspace.starts_with(&entry.path));
        let is_workspace_readable = around.is_some_and(|entry| entry.access != Access::Deny);
        entries.retain(|entry| entry.path.starts_with(&workspace) && entry.path != workspace);
        Ok(Policy { is_workspace_readable, inside: entries })
    }

    /// Each folder that `key` stands for, with the pattern that starts there.
    fn places(&self, key: &str, part: &str, access: Access, roots: &[PathBuf]) -> Result<Vec<(PathBuf, String)>> {
        let folders = match key {
            _ if WORKSPACE_ROOTS.contains(&key) => roots.to_vec(),
            ":root" => Vec::from_iter(self.workspace.ancestors().last().map(Path::to_owned)),
            ":tmpdir" => Vec::from_iter(self.machine.path_variable("TMPDIR")),
            ":slash_tmp" => vec!["/tmp".into()],
            // The system's own programs and libraries.
            ":minimal" => Vec::new(),
            _ if key.starts_with(':') && access != Access::Deny => Vec::new(),
            _ if key.starts_with(':') => bail!("it denies `{key}`, which this version of dexly does not know"),
            _ => {
                let (folder, pattern) = self.split_home(Path::new(""), key);
                ensure!(
                    folder.join(pattern).is_absolute(),
                    "a path in it is not absolute. Put it under `:workspace_roots`"
                );
                let pattern =
                    if part == "." { pattern.to_owned() } else { Path::new(pattern).join(part).display().to_string() };
                return Ok(vec![(folder, pattern)]);
            }
        };
        Ok(folders.into_iter().map(|folder| (folder, part.to_owned())).collect())
    }

    fn spellings(&self, folder: &Path, pattern: &str, access: Access) -> Vec<PathBuf> {
        let path = self.files.real_path(folder).join(pattern.strip_suffix("/**").unwrap_or(pattern));
        // A link in the workspace must not carry an allowance into a denied folder.
        let follows_links = access == Access::Deny || !path.starts_with(self.workspace);
        let real = follows_links.then(|| self.files.real_path(&path));
        real.iter().chain([&path]).map(|path| comparable(path, self.machine.os)).collect()
    }

    /// Whether `denial` holds in spite of a more specific `entry`.
    fn overrules(&self, denial: &Entry, entry: &Entry) -> bool {
        let is_root = denial.path.parent().is_none();
        if is_root || !entry.path.starts_with(&denial.path) {
            return false;
        }
        match entry.access {
            Access::Deny => false,
            Access::Read => true,
            // Codex opens whatever folder it starts in. Choosing a workspace must not lift a denial, unless that is
            // of the whole home, and so means all but the workspace.
            Access::Write => {
                let home = comparable(&files::real_path(&self.machine.user_home), self.machine.os);
                entry.follows_workspace && !denial.follows_workspace && !home.starts_with(&denial.path)
            }
        }
    }

    fn add_deny_read(&mut self, requirements: &layers::Requirements) -> Result<()> {
        let permissions = requirements.table.get("permissions").unwrap_or(&Value::Null);
        let patterns: Option<Vec<String>> = serde_json::from_value(permissions["filesystem"]["deny_read"].clone())
            .ok()
            .context("it is no list of paths")?;
        for pattern in patterns.unwrap_or_default() {
            let (folder, pattern) = self.split_home(&requirements.folder, &pattern);
            self.globs.add(&folder, pattern, self.files)?;
        }
        Ok(())
    }

    fn path(&self, folder: &Path, written: &str) -> PathBuf {
        let (folder, rest) = self.split_home(folder, written);
        folder.join(rest)
    }

    /// Where `written` starts, which is `folder` unless it has a `~`, and the rest of it.
    fn split_home<'a>(&self, folder: &Path, written: &'a str) -> (PathBuf, &'a str) {
        match written.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
            Some(rest) => (self.machine.user_home.clone(), rest.trim_start_matches(['/', '\\'])),
            None => (folder.to_owned(), written),
        }
    }
}

fn comparable(path: &Path, os: Os) -> PathBuf {
    if os == Os::Linux { path.to_owned() } else { path.to_string_lossy().to_lowercase().into() }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::workspace::fake::Scratch;

    const OWN: &str = "home/.codex/config.toml";
    const PROJECT: &str = "w/.codex/config.toml";
    const FILES: [&str; 2] = ["open/a", "shut/deep/b.db"];
    const DENIAL: &str = r#"":workspace_roots" = { shut = "deny" }"#;

    fn config(filesystem: &str) -> String {
        format!(
            "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n[permissions.p.filesystem]\n{filesystem}\n"
        )
    }

    fn scratch(saved: &[(&str, &str)]) -> Scratch {
        let mut scratch = Scratch::new(saved);
        scratch.denials = |machine| Some(Arc::new(Permissions(machine.clone())));
        scratch.write("w/.git/HEAD", "ref: refs/heads/main");
        scratch.fill(&FILES);
        scratch
    }

    #[test]
    fn each_way_of_denying_a_path_holds() {
        assert_eq!(scratch(&[(OWN, &config("glob_scan_max_depth = 3"))]).readable(&FILES), FILES);
        for filesystem in [
            DENIAL,
            r#""ROOT/w/shut" = "none""#,
            r#""ROOT/w" = { "shut/deep" = "deny" }"#,
            r#""ROOT/**/*.db" = "deny""#,
            r#"":workspace_roots" = { "*.db" = "deny" }"#,
            r#"":workspace_roots" = { "." = "deny", "open/**" = "write" }"#,
            r#"":workspace_roots" = { shut = "deny", "shut/deep" = "read" }"#,
            r#"":workspace_roots" = { "**/deep" = "deny", "shut/deep/b.db" = "read" }"#,
        ] {
            for place in [OWN, PROJECT] {
                assert_eq!(scratch(&[(place, &config(filesystem))]).readable(&FILES), ["open/a"], "{filesystem}");
            }
        }
    }

    #[test]
    fn a_profile_reads_only_what_it_lists_or_inherits() {
        let listing =
            "default_permissions = 'p'\n[permissions.p.filesystem]\n':minimal' = 'read'\n'ROOT/w/open' = 'read'";
        assert_eq!(scratch(&[(OWN, listing)]).readable(&FILES), ["open/a"]);
        let child = config(DENIAL).replacen("'p'", "'child'", 1) + "[permissions.child]\nextends = 'p'";
        assert_eq!(scratch(&[(OWN, &child)]).readable(&FILES), ["open/a"]);
        let unused = config(DENIAL).replacen("'p'", "':workspace'", 1);
        assert_eq!(scratch(&[(OWN, &unused)]).readable(&FILES), FILES);
    }

    #[test]
    fn a_project_allows_nothing_that_the_user_denies() {
        for project in ["default_permissions = ':workspace'", &config(&DENIAL.replace("deny", "read"))] {
            assert_eq!(
                scratch(&[(OWN, &config(DENIAL)), (PROJECT, project)]).readable(&FILES),
                ["open/a"],
                "{project}"
            );
        }
    }

    #[test]
    fn a_workspace_inside_a_denied_folder_is_denied() {
        for (filesystem, workspace) in [(DENIAL, "w/shut/deep"), (r#""ROOT/private" = "deny""#, "private/app")] {
            let mut scratch = scratch(&[(OWN, &config(filesystem))]);
            scratch.choose(workspace);
            scratch.fill(&FILES);
            assert_eq!(scratch.readable(&FILES), [""; 0], "{filesystem}");
        }
    }

    #[test]
    fn a_denial_of_the_whole_home_leaves_the_workspace() {
        let mut scratch = scratch(&[(OWN, &config(r#""~" = "deny""#))]);
        scratch.choose("home/app");
        scratch.fill(&FILES);
        assert_eq!(scratch.readable(&FILES), FILES);
    }

    #[cfg(unix)]
    #[test]
    fn a_denial_that_names_a_link_holds_for_its_target() {
        for filesystem in [r#""~/alias" = "deny""#, r#""~/alias/**/*.db" = "deny""#] {
            let scratch = scratch(&[(OWN, &config(filesystem))]);
            std::os::unix::fs::symlink(scratch.workspace.join("shut"), scratch.root.join("home/alias")).unwrap();
            assert_eq!(scratch.readable(&FILES), ["open/a"], "{filesystem}");
        }
    }

    #[test]
    fn an_organisations_requirements_hold() {
        let denying = "[permissions.filesystem]\ndeny_read = ['ROOT/w/shut']".to_owned();
        let choosing = format!("allowed_permission_profiles = {{ p = true }}\n{}", config(DENIAL));
        for contents in [denying, choosing] {
            let bundle =
                serde_json::json!({ "requirements_toml": { "enterprise_managed": [{ "contents": contents }] } });
            let cache = serde_json::json!({ "signed_payload": { "bundle": bundle } }).to_string();
            let saved =
                [(OWN, "default_permissions = ':workspace'"), ("home/.codex/cloud-config-bundle-cache.json", &cache)];
            assert_eq!(scratch(&saved).readable(&FILES), ["open/a"], "{contents}");
        }
    }

    #[test]
    fn rules_that_cannot_be_known_refuse_and_say_why() {
        for (text, reason) in [
            ("\ndefault_permissions = p".to_owned(), "config.toml line 2 is not valid TOML"),
            ("default_permissions = 'corp'".to_owned(), "`corp` is not defined"),
            (config("").replace(":workspace", "p"), "extends itself"),
            (config("':later' = 'deny'"), "does not know"),
            (config("shut = 'deny'"), "not absolute"),
            (config("'ROOT/[z-a]' = 'deny'"), "a glob cannot be used"),
        ] {
            let scratch = scratch(&[(OWN, &text)]);
            assert_eq!(scratch.readable(&FILES), [""; 0], "{text}");
            assert!(scratch.grep().contains(reason), "{}", scratch.grep());
        }
    }
}
