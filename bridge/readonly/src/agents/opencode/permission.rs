//! OpenCode's `permission`, as 1.18.18 evaluates it for its default agent: the last rule that matches decides.
//!
//! Nobody can answer `ask` in a Web session, so whatever is not `allow` denies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use dexly_base::{
    machine::{Machine, files, os::Os},
    wire::tables::merge,
};
use regex::{Regex, RegexSet};
use serde_json::{Map, Value, json};

use super::config::{self, AgentProblems, Config, ProjectFolder};
use crate::workspace::{Action, DenialSource, Denials, Repository, RuleFiles, managed_preferences};

const VARIABLE: &str = "OPENCODE_PERMISSION";
const BUILT_IN_AGENTS: [&str; 2] = ["build", "plan"];

#[derive(Debug)]
pub struct Permission(pub Machine);

/// A path must pass each. One is the user's config alone, so that a project's can only take away.
struct Policies(Vec<Policy>);

struct Policy {
    read: Rules,
    list: Rules,
    glob: Rules,
    grep: Rules,
}

struct Rules {
    patterns: RegexSet,
    allows: Vec<bool>,
}

struct Rule {
    /// A wildcard over the names of tools.
    tool: String,
    pattern: String,
    allows: bool,
}

/// Where patterns start.
struct Anchors<'a> {
    machine: &'a Machine,
    /// OpenCode matches a path from the top of its repository, or else from the root.
    worktree: &'a Path,
    /// A denial also holds from these, as its writer meant it: the workspace, and each folder with a config.
    others: Vec<&'a Path>,
}

impl DenialSource for Permission {
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>> {
        let machine = &self.0;
        ensure!(
            !machine.shell_only.iter().any(|name| name == config::INLINE),
            "{} may deny files, and only your shell has it. Write its settings into OpenCode's config",
            config::INLINE
        );
        let opener = RuleFiles::of_real_workspace(machine.os, workspace);
        let repository = Repository::around(workspace, opener)?;
        let root = workspace.ancestors().last().unwrap_or(workspace);
        let project = config::project(workspace, opener, &machine.user_home)?;
        let anchors = Anchors {
            machine,
            worktree: repository.as_ref().map_or(root, |repository| &repository.top),
            others: project.iter().map(|folder| folder.path.as_path()).chain([workspace]).collect(),
        };
        let mut policies = vec![Policy::new(&rules(machine, &[])?, &anchors)?];
        if !project.is_empty() {
            policies.push(Policy::new(&rules(machine, &project)?, &anchors)?);
        }
        Ok(Box::new(Policies(policies)))
    }
}

impl Denials for Policies {
    fn name(&self) -> &str {
        "OpenCode's `permission`"
    }

    fn denies_path(&self, path: &Path) -> bool {
        let path = with_slashes(path);
        self.0.iter().any(|policy| policy.read.denies(&path))
    }

    fn denies_action(&self, action: Action<'_>) -> bool {
        self.0.iter().any(|policy| match action {
            Action::List { folder } => policy.list.denies(&with_slashes(folder)),
            Action::Glob { pattern } => policy.glob.denies(&pattern.replace('\\', "/")),
            Action::Grep { pattern } => policy.grep.denies(&pattern.replace('\\', "/")),
        })
    }
}

impl Policy {
    fn new(rules: &[Rule], anchors: &Anchors<'_>) -> Result<Self> {
        let for_tool = |tool: &'static str| {
            let covers = move |rule: &&Rule| {
                Regex::new(&format!("^{}$", wildcard(&rule.tool))).map_or(!rule.allows, |key| key.is_match(tool))
            };
            rules.iter().filter(covers)
        };
        let on_path = |rule: &Rule| anchors.expression(rule);
        let on_input = |rule: &Rule| wildcard(&rule.pattern);
        let os = anchors.machine.os;
        Ok(Self {
            read: Rules::new(for_tool("read"), on_path, os)?,
            // OpenCode lists a folder with `read`, and accepts this key without using it.
            list: Rules::new(rules.iter().filter(|rule| rule.tool == "list"), on_path, os)?,
            glob: Rules::new(for_tool("glob"), on_input, os)?,
            grep: Rules::new(for_tool("grep"), on_input, os)?,
        })
    }
}

impl Rules {
    fn new<'a>(rules: impl Iterator<Item = &'a Rule>, expression: impl Fn(&Rule) -> String, os: Os) -> Result<Self> {
        let mut expressions = Vec::new();
        let mut allows = Vec::new();
        for rule in rules {
            if let Some(name) = config::unset_variable(&rule.pattern) {
                bail!(
                    "OpenCode's `permission` depends on {name}, which is not set here. Write its value into the config"
                );
            }
            ensure!(
                !rule.pattern.contains("{env:") && !rule.pattern.contains("{file:"),
                "the `permission` of the workspace's OpenCode config names a variable or a file. Write its value there"
            );
            let ignores_case = os == Os::Windows || (os == Os::MacOs && !rule.allows);
            expressions.push(format!("(?s{})^(?:{})$", if ignores_case { "i" } else { "" }, expression(rule)));
            allows.push(rule.allows);
        }
        let patterns =
            RegexSet::new(expressions).map_err(|_| anyhow!("OpenCode's `permission` has too many patterns"))?;
        Ok(Self { patterns, allows })
    }

    fn denies(&self, text: &str) -> bool {
        self.patterns.matches(text).iter().next_back().is_some_and(|last| !self.allows[last])
    }
}

impl Anchors<'_> {
    /// For a whole path. An allowance matches only what it does in OpenCode.
    fn expression(&self, rule: &Rule) -> String {
        let relative = |folder: &Path, pattern: &str| {
            format!("{}/{}", regex::escape(with_slashes(folder).trim_end_matches('/')), wildcard(pattern))
        };
        let mut spellings = vec![relative(self.worktree, &rule.pattern)];
        // The top itself is the empty path.
        if rule.pattern.chars().all(|character| character == '*') {
            spellings.push(regex::escape(&with_slashes(self.worktree)));
        }
        if !rule.allows {
            let pattern = rule.pattern.strip_prefix("./").unwrap_or(&rule.pattern);
            spellings.extend(self.others.iter().chain([&self.worktree]).map(|folder| relative(folder, pattern)));
            spellings.extend(self.absolute(pattern).iter().map(|path| wildcard(&with_slashes(path))));
        }
        spellings.sort();
        spellings.dedup();
        spellings.join("|")
    }

    /// A pattern that starts at the root or at the home folder, as written and with its links resolved.
    fn absolute(&self, pattern: &str) -> Vec<PathBuf> {
        let in_home = pattern.strip_prefix("~/").or(pattern.strip_prefix("$HOME/"));
        let path = in_home.map_or_else(|| pattern.into(), |rest| files::real_path(&self.machine.user_home).join(rest));
        if !path.is_absolute() {
            return Vec::new();
        }
        vec![RuleFiles::of_workspace(self.machine.os, self.worktree).real_path(&path), path]
    }
}

/// OpenCode's own rules, then the config's, then the default agent's.
fn rules(machine: &Machine, project: &[ProjectFolder]) -> Result<Vec<Rule>> {
    let Config { settings: mut config, agent_problems } = config::merged(machine, project)?;
    merge(&mut config, config::normalised(managed_preferences(machine, config::MANAGED_DOMAIN)?));
    if let Some(text) = machine.variable(VARIABLE) {
        let permission: Value = serde_json::from_str(&text.to_string_lossy())
            .map_err(|_| anyhow!("{VARIABLE} is not valid JSON. Correct it, and run `dexly install` again"))?;
        merge(&mut config, config::normalised(Map::from_iter([("permission".to_owned(), permission)])));
    }
    let config = Value::from(config);
    let own = json!({ "read": { "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" } });
    let mut rules = Vec::new();
    add_rules(&own, &mut rules)?;
    add_rules(&config::with_tools(&config["tools"], &config["permission"]), &mut rules)?;
    add_rules(&default_agent(&config, &agent_problems)?["permission"], &mut rules)?;
    Ok(rules)
}

fn default_agent(config: &Value, problems: &AgentProblems) -> Result<Value> {
    let mut agents: Map<_, _> = BUILT_IN_AGENTS.iter().map(|name| ((*name).to_owned(), json!({}))).collect();
    for key in ["agent", "mode"] {
        merge(&mut agents, config[key].as_object().cloned().unwrap_or_default());
    }
    let is_offered = |agent: &Value| agent["disable"] != true && agent["hidden"] != true && agent["mode"] != "subagent";
    let agent = match config["default_agent"].as_str() {
        Some(name) => agents.get_key_value(name),
        None => agents.iter().find(|(_, agent)| is_offered(agent)),
    };
    let (name, agent) =
        agent.context("OpenCode's default agent is not defined in its config. Define it, or change `default_agent`")?;
    if let Some(problem) = problems.get(name) {
        bail!("{problem}");
    }
    Ok(agent.clone())
}

fn add_rules(permission: &Value, rules: &mut Vec<Rule>) -> Result<()> {
    if permission.is_null() {
        return Ok(());
    }
    for (tool, setting) in permission.as_object().context("OpenCode's `permission` is neither an action nor a table")? {
        let mut patterns = match setting.as_object() {
            Some(table) => table.iter().map(|(pattern, action)| (pattern.as_str(), action)).collect(),
            None => vec![("*", setting)],
        };
        // JavaScript puts the keys that are numbers first.
        patterns.sort_by_key(|(pattern, _)| !pattern.parse::<u32>().is_ok_and(|number| number.to_string() == *pattern));
        for (pattern, action) in patterns {
            rules.push(Rule { tool: tool.clone(), pattern: pattern.to_owned(), allows: action == "allow" });
        }
    }
    Ok(())
}

/// As a regular expression. `*` crosses slashes, and a last ` *` may also be absent.
fn wildcard(pattern: &str) -> String {
    let plain = regex::escape(&pattern.replace('\\', "/"));
    let expression = plain.replace(r"\*", ".*").replace(r"\?", ".");
    expression.strip_suffix(" .*").map_or(expression.clone(), |start| format!("{start}(?: .*)?"))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::workspace::fake::Scratch;

    const OWN: &str = "home/.config/opencode/opencode.json";
    const BUILD: &str = "home/.config/opencode/agent/build.md";
    const FILES: [&str; 2] = ["open/a", "shut/b"];
    const DENIAL: &str = r#"{"permission":{"read":{"shut/*":"deny"}}}"#;

    fn scratch(saved: &[(&str, &str)]) -> Scratch {
        let mut scratch = Scratch::new(saved);
        scratch.denials = |machine| Some(Arc::new(Permission(machine.clone())));
        scratch.write("w/.git/HEAD", "ref: refs/heads/main");
        scratch.fill(&FILES);
        scratch
    }

    #[test]
    fn a_denial_holds_wherever_opencode_takes_it_from() {
        let markdown = "\u{feff}---\r\ndescription: Use for: all\r\npermission:\r\n  read:\r\n    \"shut/*\": deny # mine\r\n---\r\n";
        let cases: &[&[(&str, &str)]] = &[
            &[(OWN, DENIAL)],
            &[("w/opencode.jsonc", DENIAL)],
            &[("w/.opencode/opencode.json", DENIAL)],
            &[("home/.opencode/opencode.json", DENIAL)],
            &[(OWN, r#"{"permission":{"read":{"*/b":"ask"}}}"#)],
            &[(OWN, r#"{"permission":{"*":{"shut/?":"deny"}}}"#)],
            &[(OWN, r#"{"permission":{"read":{"*":"deny","open/*":"allow"}}}"#)],
            &[(OWN, r#"{"permission":{"read":{"ROOT/w/shut/*":"deny"}}}"#)],
            &[(OWN, r#"{"agent":{"build":{"permission":{"read":{"shut/*":"deny"}}}}}"#)],
            &[(OWN, r#"{"mode":{"build":{"permission":{"read":{"shut/*":"deny"}}}}}"#)],
            &[(BUILD, markdown)],
            &[("w/.opencode/agents/team/mine.md", markdown), ("w/opencode.json", r#"{"default_agent":"team/mine"}"#)],
            &[("home/.opencode/agent/plan.md", markdown), (OWN, r#"{"agent":{"build":{"disable":true}}}"#)],
        ];
        assert_eq!(scratch(&[]).readable(&FILES), FILES);
        for saved in cases {
            assert_eq!(scratch(saved).readable(&FILES), ["open/a"], "{saved:?}");
        }
        let mut with_variable = scratch(&[]);
        with_variable.machine.set_variable(VARIABLE, r#"{"read":{"shut/*":"deny"}}"#);
        assert_eq!(with_variable.readable(&FILES), ["open/a"]);
    }

    #[test]
    fn each_way_of_denying_everything_does() {
        for config in [
            r#"{"permission":"deny"}"#,
            r#"{"permission":{"*":"deny"}}"#,
            r#"{"permission":{"read":"allow","*":"ask"}}"#,
            r#"{"permission":{"read":"deny"}}"#,
            r#"{"tools":{"read":false}}"#,
            r#"{"agent":{"build":{"tools":{"*":false}}}}"#,
            r#"{"agent":{"build":{"permission":"deny"}}}"#,
        ] {
            let scratch = scratch(&[(OWN, config)]);
            assert_eq!(scratch.readable(&FILES), [""; 0], "{config}");
            assert!(scratch.read(".").contains("`permission` does not allow"), "{config}");
        }
    }

    #[test]
    fn a_later_allowance_of_the_users_own_wins() {
        let cases: &[&[(&str, &str)]] = &[
            &[(OWN, r#"{"permission":{"*":"deny","read":"allow","glob":"allow","grep":"allow"}}"#)],
            &[(OWN, r#"{"tools":{"read":false},"permission":{"read":"allow"}}"#)],
            &[(OWN, DENIAL), (BUILD, "---\npermission: allow\n---")],
            &[(OWN, r#"{"permission":{"edit":"deny"},"agent":{"plan":{"permission":"deny"}}}"#), (BUILD, "---\n---")],
        ];
        for saved in cases {
            assert_eq!(scratch(saved).readable(&FILES), FILES, "{saved:?}");
        }
    }

    #[test]
    fn a_project_allows_nothing_that_the_user_denies() {
        for project in [r#"{"permission":{"read":"allow"}}"#, r#"{"agent":{"build":{"permission":"allow"}}}"#] {
            assert_eq!(
                scratch(&[(OWN, DENIAL), ("w/opencode.json", project)]).readable(&FILES),
                ["open/a"],
                "{project}"
            );
        }
    }

    #[test]
    fn each_tool_has_its_own_key() {
        let scratch =
            scratch(&[(OWN, r#"{"permission":{"grep":{"WO*":"deny"},"glob":"ask","list":{"shut":"deny"}}}"#)]);
        assert!(scratch.grep().contains("does not allow this call"));
        assert_eq!(scratch.call("grep", json!({ "pattern": "RD", "path": "open" })), "open/a:1: WORD");
        assert!(scratch.call("glob", json!({ "pattern": "*" })).contains("does not allow this call"));
        assert!(scratch.read("shut").contains("does not allow this call"));
        assert_eq!(scratch.read("open"), "1: a\n(1 lines in all)");
    }

    #[test]
    fn a_workspace_inside_a_denied_folder_is_denied() {
        for place in [OWN, "w/opencode.json"] {
            let mut scratch = scratch(&[(place, DENIAL)]);
            scratch.choose("w/shut");
            assert_eq!(scratch.readable(&["b"]), [""; 0], "{place}");
        }
    }

    #[test]
    fn the_answer_does_not_tell_whether_a_denied_file_exists() {
        let scratch = scratch(&[(OWN, DENIAL)]);
        assert_eq!(scratch.read("shut/b").replace("shut/b", "shut/c"), scratch.read("shut/c"));
        let search = |path: &str| scratch.call("grep", json!({ "pattern": "WORD", "path": path })).replace(path, "");
        assert_eq!(search("shut/b"), search("shut/c"));
    }

    #[test]
    fn no_later_config_takes_away_the_problem_of_an_agents_file() {
        let broken = "---\npermission:\n  read: [\n---";
        for file in [BUILD, "w/.opencode/agent/build.md"] {
            let scratch = scratch(&[(file, broken), ("home/.opencode/opencode.json", r#"{"agent":{"build":null}}"#)]);
            assert!(scratch.grep().contains("build.md is not valid YAML"), "{}", scratch.grep());
        }
    }

    #[test]
    fn a_broken_file_of_another_agent_denies_nothing() {
        let scratch = scratch(&[("w/.opencode/agent/review.md", "---\npermission:\n  read: [\n---")]);
        assert_eq!(scratch.readable(&FILES), FILES);
    }

    #[test]
    fn rules_that_cannot_be_known_refuse_and_say_why() {
        for (file, text, reason) in [
            (OWN, "{", "opencode.json line 1"),
            (OWN, r#"{"permission":{"read":{"{env:SHUT}/*":"deny"}}}"#, "depends on SHUT"),
            (OWN, r#"{"default_agent":"of-a-plugin"}"#, "default agent is not defined"),
            (BUILD, "---\npermission:\n  read: [\n---", "build.md is not valid YAML"),
            ("w/opencode.json", r#"{"permission":{"read":{"{file:list}":"deny"}}}"#, "names a variable or a file"),
        ] {
            let scratch = scratch(&[(file, text)]);
            assert_eq!(scratch.readable(&FILES), [""; 0], "{text}");
            assert!(scratch.grep().contains(reason), "{}", scratch.grep());
        }
    }
}
