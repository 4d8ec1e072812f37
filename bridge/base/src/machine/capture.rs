//! Carries the terminal's environment to a host that a browser starts with a bare one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{editor, files, node, system::Machine};
use crate::privacy::Scrubber;

/// Variables that name a file or folder.
const PATH_VARIABLES: &[&str] = &[
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "CURSOR_CONFIG_DIR",
    "DSH_HOME",
    "GEMINI_CLI_HOME",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    "QWEN_HOME",
    "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
    "QWEN_CODE_SYSTEM_SETTINGS_PATH",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "CODEX_SQLITE_HOME",
    "OPENCODE_MODELS_PATH",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "NVM_DIR",
    "PNPM_HOME",
    "VOLTA_HOME",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "NPM_CONFIG_PREFIX",
    "npm_config_prefix",
    "NPM_CONFIG_CAFILE",
    "npm_config_cafile",
    "NPM_CONFIG_USERCONFIG",
    "npm_config_userconfig",
    // npx sets the lower-case one, to a file that goes with its Node.
    "NPM_CONFIG_GLOBALCONFIG",
    "DEXLY_COMPANION_CODEX_PATH",
    "DEXLY_COMPANION_CURSOR_PATH",
    "DEXLY_COMPANION_DEEPSEEK_PATH",
    "DEXLY_COMPANION_OPENCODE_PATH",
];

/// Variables that say how the network is reached, in upper or lower case.
const NETWORK_SETTINGS: &[&str] = &[
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "WS_PROXY",
    "WSS_PROXY",
    "NODE_USE_ENV_PROXY",
    "NODE_USE_SYSTEM_CA",
    "NPM_CONFIG_HTTPS_PROXY",
    "NPM_CONFIG_NOPROXY",
    "NPM_CONFIG_PROXY",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_STRICT_SSL",
];

/// Variables that bear on which files the user has shut away.
const READ_RULES: &[&str] = &["GIT_CONFIG_NOSYSTEM", "OPENCODE_PERMISSION"];

/// Variables that choose an agent's model, or switch off its calls home.
const AGENT_SETTINGS: &[&str] = &[
    "ANTHROPIC_MODEL",
    "GEMINI_MODEL",
    "OPENAI_MODEL",
    "GOOGLE_CLOUD_PROJECT",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
    "QWEN_USAGE_STATISTICS_ENABLED",
];

/// Each variable that chooses a cloud for the model, and those that then say which account. By themselves these are not
/// captured, since the agent's commands would get them too.
const CLOUD_SWITCHES: &[(&str, &[&str])] = &[
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_PROFILE", "AWS_REGION"]),
    ("CLAUDE_CODE_USE_MANTLE", &["AWS_PROFILE", "AWS_REGION"]),
    ("CLAUDE_CODE_USE_FOUNDRY", &["ANTHROPIC_FOUNDRY_RESOURCE"]),
    ("CLAUDE_CODE_USE_VERTEX", &["ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS"]),
    ("GOOGLE_GENAI_USE_VERTEXAI", &["GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS"]),
];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Captured {
    /// The folders of PATH.
    pub path: Vec<PathBuf>,
    /// Where `node`, `npm` and the user's graphical `editor` were.
    pub tools: BTreeMap<String, PathBuf>,
    /// The agents' and tools' folders, certificates, proxies and registries. None holds a secret.
    pub variables: BTreeMap<String, String>,
    /// The names of variables that say where a model is. Their values may be secret, and are not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

impl Captured {
    pub fn from(machine: &Machine) -> Self {
        let mut machine = machine.clone();
        let folders = without_runner_folders(machine.search_path()).into_iter().map(without_fnm_link);
        machine.set_search_path(folders.filter(|folder| is_unicode(folder)));

        let mut tools = BTreeMap::new();
        for tool in ["node", "npm"] {
            if let Some(path) = machine.programs(tool).next() {
                tools.insert(tool.to_owned(), path);
            }
        }
        if let Some(path) = editor::named_by_variables(&machine).filter(|path| is_unicode(path)) {
            tools.insert(editor::TOOL.to_owned(), path);
        }

        let mut variables = path_variables(&machine, tools.get("node"));
        variables.extend(network_settings(&machine).filter(|(name, value)| !may_be_secret(name, value)));
        variables.extend(read_rules(&machine));
        variables.extend(agent_settings(&machine));

        let names = machine.variables.keys().filter_map(|name| name.to_str());
        let withheld = names
            .filter(|name| name.ends_with("_BASE_URL") || *name == "OPENCODE_CONFIG_CONTENT")
            .filter(|name| machine.variable(name).is_some())
            .map(str::to_owned)
            .collect();
        Self { path: machine.search_path(), tools, variables, withheld }
    }

    /// The captured PATH goes first. A variable that the process already has keeps its value.
    pub fn apply(&self, machine: &mut Machine) {
        for (name, value) in &self.variables {
            if machine.variable(name).is_none() {
                machine.set_variable(name, value);
            }
        }
        machine.shell_only = self.withheld.iter().filter(|name| machine.variable(name).is_none()).cloned().collect();

        let mut folders = Vec::new();
        if let Some(node) = self.tools.get("node")
            && !node.exists()
            && let Some(successor) = node::successor(machine, node)
        {
            folders.extend(successor.parent().map(Path::to_owned));
        }
        for folder in &self.path {
            let replacement = if folder.exists() { None } else { node::newer_folder(folder) };
            folders.push(replacement.unwrap_or_else(|| folder.clone()));
        }
        machine.prepend_to_search_path(folders);

        machine.tools = self.tools.clone();
        machine.tools.retain(|_, path| path.exists());
    }
}

/// The state is JSON, which can hold no other path.
fn is_unicode(path: &Path) -> bool {
    path.to_str().is_some()
}

/// fnm puts a link on PATH that lasts only as long as one shell.
fn without_fnm_link(folder: PathBuf) -> PathBuf {
    if folder.iter().any(|part| part == "fnm_multishells") { files::real_path(&folder) } else { folder }
}

/// Drops what npx, `pnpm dlx` or bunx has added to PATH for this one run. npx puts its own package's folder, then each
/// project's up to the root, and last `node-gyp-bin` in front of PATH.
fn without_runner_folders(folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let last_of_npx = folders.iter().rposition(|folder| folder.ends_with("node-gyp-bin"));
    let mut kept = Vec::new();
    for (index, folder) in folders.into_iter().enumerate() {
        let is_among_those_of_npx = last_of_npx.is_some_and(|last| index <= last);
        let is_in_a_runners_cache =
            folder.iter().any(|part| part == "_npx" || part == "dlx" || part.to_string_lossy().starts_with("bunx-"));
        let is_added_package_folder =
            folder.ends_with("node_modules/.bin") && (is_among_those_of_npx || is_in_a_runners_cache);
        if !is_added_package_folder && !folder.ends_with("node-gyp-bin") {
            kept.push(folder);
        }
    }
    kept
}

fn path_variables(machine: &Machine, node: Option<&PathBuf>) -> BTreeMap<String, String> {
    let default_prefix = node.and_then(|node| node::default_prefix(machine.os, node));
    let mut variables = BTreeMap::new();
    for name in PATH_VARIABLES {
        let Some(path) = machine.path_variable(name) else { continue };
        // npx always sets the prefix. The default one belongs to this Node and goes stale with it.
        let is_default_prefix =
            name.eq_ignore_ascii_case("npm_config_prefix") && Some(&path) == default_prefix.as_ref();
        if is_unicode(&path) && !is_default_prefix {
            variables.insert((*name).to_owned(), path.display().to_string());
        }
    }
    variables
}

/// The name and value of each that is set.
fn network_settings(machine: &Machine) -> impl Iterator<Item = (String, String)> {
    machine.variables.iter().filter_map(|(name, value)| {
        let name = name.to_str()?;
        let value = value.to_str()?;
        (is_network_setting(name) && !value.is_empty()).then(|| (name.to_owned(), value.to_owned()))
    })
}

fn is_network_setting(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_registry_of_a_scope = name.starts_with("NPM_CONFIG_@") && name.ends_with(":REGISTRY");
    is_registry_of_a_scope || NETWORK_SETTINGS.contains(&name.as_str())
}

/// Without these a page could go to another provider than the one that the terminal uses.
fn agent_settings(machine: &Machine) -> Vec<(String, String)> {
    let mut names = AGENT_SETTINGS.to_vec();
    for (switch, account) in CLOUD_SWITCHES {
        if machine.variable(switch).is_some() {
            names.push(switch);
            names.extend(*account);
        }
    }
    // A pasted key is JSON, where a path was meant.
    set_among(machine, &names).into_iter().filter(|(_, value)| !value.contains('{')).collect()
}

/// The name and value of each that is set.
fn set_among(machine: &Machine, names: &[&str]) -> Vec<(String, String)> {
    names.iter().filter_map(|name| Some(((*name).to_owned(), machine.variable(name)?.to_str()?.to_owned()))).collect()
}

/// Of the settings in `GIT_CONFIG_KEY_n`, only those that lead to ignore files are kept: another may be a token.
fn read_rules(machine: &Machine) -> Vec<(String, String)> {
    let text = |name: &str| Some(machine.variable(name)?.to_str()?.to_owned());
    let mut kept = set_among(machine, READ_RULES);
    let count: usize = text("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    let mut kept_count = 0;
    for index in 0..count {
        let Some(key) = text(&format!("GIT_CONFIG_KEY_{index}")) else { break };
        let is_rule = key.eq_ignore_ascii_case("core.excludesFile") || key.to_lowercase().starts_with("include");
        if is_rule && let Some(value) = text(&format!("GIT_CONFIG_VALUE_{index}")) {
            kept.push((format!("GIT_CONFIG_KEY_{kept_count}"), key));
            kept.push((format!("GIT_CONFIG_VALUE_{kept_count}"), value));
            kept_count += 1;
        }
    }
    if kept_count > 0 {
        kept.push(("GIT_CONFIG_COUNT".to_owned(), kept_count.to_string()));
    }
    kept
}

/// An address may have a user's name and password, or a token in its path.
fn may_be_secret(name: &str, value: &str) -> bool {
    let is_registry = name.to_ascii_uppercase().ends_with("REGISTRY");
    let holds_a_token = || Scrubber::new(&BTreeMap::new()).text(value) != value;
    value.contains(['@', '?']) || (is_registry && holds_a_token())
}

/// The names of the network settings that are not captured.
pub fn secret_settings(machine: &Machine) -> Vec<String> {
    network_settings(machine).filter(|(name, value)| may_be_secret(name, value)).map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::os::Os;

    #[test]
    fn a_clouds_account_is_captured_only_with_the_switch_that_chooses_that_cloud() {
        let names = |variables: &[(&str, &str)]| -> Vec<String> {
            let machine = Machine::new(Os::CURRENT, "/nowhere".into(), variables.iter().copied());
            Captured::from(&machine).variables.into_keys().collect()
        };
        assert_eq!(names(&[("AWS_PROFILE", "work"), ("DO_NOT_TRACK", "1")]), ["DO_NOT_TRACK"]);
        assert_eq!(
            names(&[("AWS_PROFILE", "work"), ("AWS_SECRET_ACCESS_KEY", "secret"), ("CLAUDE_CODE_USE_BEDROCK", "1")]),
            ["AWS_PROFILE", "CLAUDE_CODE_USE_BEDROCK"]
        );
    }

    #[test]
    fn the_rules_about_reading_are_captured_and_gits_other_settings_are_not() {
        let variables = [
            ("OPENCODE_PERMISSION", r#"{"read":"deny"}"#),
            ("GIT_CONFIG_COUNT", "2"),
            ("GIT_CONFIG_KEY_0", "http.extraHeader"),
            ("GIT_CONFIG_VALUE_0", "Authorization: token"),
            ("GIT_CONFIG_KEY_1", "core.excludesfile"),
            ("GIT_CONFIG_VALUE_1", "~/mine"),
        ];
        let captured = Captured::from(&Machine::new(Os::CURRENT, "/nowhere".into(), variables));
        let expected = [
            ("OPENCODE_PERMISSION", r#"{"read":"deny"}"#),
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "core.excludesfile"),
            ("GIT_CONFIG_VALUE_0", "~/mine"),
        ];
        assert_eq!(captured.variables, expected.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    }

    #[test]
    fn only_what_npx_has_added_is_dropped_from_path() {
        let own = ["/mine/node_modules/.bin", "/usr/bin"];
        let additions: [&[&str]; 3] = [
            &[],
            &["/h/.npm/_npx/1/node_modules/.bin"],
            &["/h/.npm/_npx/1/node_modules/.bin", "/project/node_modules/.bin", "/npm/node-gyp-bin"],
        ];
        for added in additions {
            let folders = added.iter().chain(&own).map(PathBuf::from).collect();
            assert_eq!(without_runner_folders(folders), own.map(PathBuf::from));
        }
    }
}
