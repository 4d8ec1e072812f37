//! A row of `schema/ask-profiles.json`: all that the profile knows of one agent.
//!
//! Its texts may hold the placeholders that `places.rs` lists. A setting is named by its JSON pointer.

use std::{collections::BTreeMap, sync::LazyLock};

use dexly_agents::capabilities::ASK_PROFILES;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

pub static ROWS: LazyLock<Vec<Row>> =
    LazyLock::new(|| serde_json::from_str(ASK_PROFILES).expect("a test reads the file"));

pub fn by_id(id: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.id == id)
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Row {
    /// As in `schema/known-agents.json`.
    pub id: &'static str,
    #[serde(rename = "capabilities")]
    _capabilities: IgnoredAny,
    /// Its npm package.
    pub package: String,
    /// From the one that the tests ran on, since an older one may ignore an option in silence.
    pub versions: String,
    /// The programs that it starts, each in a package that it depends on.
    #[serde(default)]
    pub executables: Vec<String>,
    /// After those that start it in the `code` profile.
    #[serde(default)]
    pub arguments: Vec<String>,
    pub folder: UsersFolder,
    pub system_folder: SystemFolder,
    pub settings: Settings,
    pub variables: Variables,
    /// Written into our folder, where the agent cannot change them.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The `_meta` of each request that opens a session.
    pub session_meta: Option<Value>,
    /// For an agent whose own tools can only be switched off one by one: the method that lists those that are left.
    pub tool_query: Option<String>,
    /// It answers `session/new` before it has asked for the tools, and would run a quick prompt with none.
    #[serde(default)]
    pub lists_tools_late: bool,
    #[serde(borrow)]
    pub modes: Vec<&'static str>,
    /// It has `session/list`.
    pub lists_sessions: bool,
    /// What it could load from its own folder. The host removes these at each start.
    pub cleared: Vec<String>,
    /// Patterns of the names of files that hold a session's text and not its id.
    #[serde(default)]
    pub erased_with_any: Vec<String>,
    pub login: Login,
    pub reads: Vec<ExtraRead>,
    pub denials: DenialRules,
}

/// Where the user's settings and login are.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UsersFolder {
    /// In the user's home, and in a project.
    pub name: String,
    /// Names another folder.
    pub variable: Option<String>,
    /// Names another home.
    pub home_variable: Option<String>,
}

/// Where an administrator's settings are.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SystemFolder {
    pub linux: String,
    pub mac_os: String,
    pub windows: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The weakest first.
    pub files: Vec<SettingsFile>,
    /// Of macOS's managed preferences, which are the strongest.
    pub mac_os_domain: Option<String>,
    /// All that the agent gets of those files.
    pub carried: Vec<String>,
    /// Those that choose the provider, with `/env/NAME` for a variable. A project may not differ from the user in them.
    pub provider: Vec<String>,
    /// Keys whose values reach the agent as variables, so that they are not written to disk.
    #[serde(default)]
    pub secrets: Vec<String>,
    pub fixed: Map<String, Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    /// A file, or a folder of JSON files.
    pub path: String,
    /// Names another file.
    pub variable: Option<String>,
}

/// A pattern of names may have one `*`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Variables {
    /// The user's `.env` files, the strongest first.
    #[serde(default)]
    pub files: Vec<String>,
    /// The setting that holds variables.
    pub in_settings: Option<String>,
    /// That setting overrides the environment. Otherwise it is the weakest source.
    #[serde(default)]
    pub settings_win: bool,
    /// Patterns of the host's own variables that the agent does not get, unless they are carried.
    pub removed: Vec<String>,
    /// Patterns of those that choose the model, its address and the login, or switch off a call home.
    pub carried: Vec<String>,
    pub fixed: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// In the user's folder. Using them must not use them up.
    #[serde(default)]
    pub files: Vec<String>,
    /// For a login whose refresh token works once.
    pub renewal: Option<Renewal>,
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Renewal {
    Claude,
}

/// A kind of login that cannot work in the profile.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Refusal {
    pub setting: String,
    /// Any value, if there is none here.
    pub is: Option<Value>,
    /// It is only the kernel that stands in its way.
    #[serde(default)]
    pub is_for_kernel: bool,
    pub unless_variable: Option<String>,
    /// In the user's folder.
    pub unless_file: Option<String>,
    pub advice: String,
}

/// What the kernel lets it read while `variable` is set.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtraRead {
    pub variable: String,
    /// The variable's value, if there is none here.
    pub path: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DenialRules {
    /// What the user knows them as.
    pub name: String,
    /// The settings in a project's folder of the agent.
    pub project_files: Vec<String>,
    /// Lists of `Tool` and `Tool(path)`, which are denied or need an approval.
    pub rules: Vec<String>,
    /// Lists of denied paths.
    #[serde(default)]
    pub paths: Vec<String>,
    /// The list of the only tools that are allowed.
    pub only_tools: Option<String>,
    /// The list of further ignore files.
    pub ignore_files: Option<String>,
    #[serde(default)]
    pub has_gemini_policies: bool,
    pub tools: ToolNames,
}

/// The agent's names for what each of the host's tools does.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolNames {
    pub read: Vec<String>,
    pub glob: Vec<String>,
    pub grep: Vec<String>,
    pub list: Vec<String>,
}

pub fn matches_any(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.as_ref().split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern.as_ref() == name,
    })
}
