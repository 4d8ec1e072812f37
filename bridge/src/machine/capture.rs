//! Carries the terminal's environment to a host that a browser starts with a bare one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{files, node, system::Machine};

/// Variables that name a file or folder. Nothing else is captured, so no secret is.
const PATH_VARIABLES: &[&str] = &[
    "CODEX_HOME",
    "CURSOR_CONFIG_DIR",
    "DSH_HOME",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "NVM_DIR",
    "VOLTA_HOME",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_PREFIX",
    "npm_config_prefix",
    "DEXLY_COMPANION_CODEX_PATH",
    "DEXLY_COMPANION_CURSOR_PATH",
    "DEXLY_COMPANION_DEEPSEEK_PATH",
    "DEXLY_COMPANION_OPENCODE_PATH",
];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Captured {
    /// The folders of PATH.
    pub path: Vec<PathBuf>,
    /// Where `node` and `npm` were.
    pub tools: BTreeMap<String, PathBuf>,
    /// The agents' and tools' home variables.
    pub variables: BTreeMap<String, PathBuf>,
    /// The names of variables that say where a model is. Their values may be secret, and are not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

impl Captured {
    pub fn from(machine: &Machine) -> Self {
        let is_text = |path: &PathBuf| path.to_str().is_some();
        let mut machine = machine.clone();
        let folders = machine.search_path().into_iter().map(lasting);
        machine.set_search_path(folders.filter(|folder| is_text(folder) && !is_lent_by_npx(folder)));
        let tools: BTreeMap<_, _> = ["node", "npm"]
            .into_iter()
            .filter_map(|tool| Some((tool.to_owned(), machine.programs(tool).next()?)))
            .collect();
        // npx always sets the prefix. The default one belongs to this Node and goes stale with it.
        let default_prefix = tools.get("node").and_then(|node| node::default_prefix(machine.os, node));
        let variables = PATH_VARIABLES
            .iter()
            .filter_map(|name| Some(((*name).to_owned(), machine.path_variable(name).filter(is_text)?)))
            .filter(|(name, path)| {
                !name.eq_ignore_ascii_case("npm_config_prefix") || Some(path) != default_prefix.as_ref()
            })
            .collect();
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
        let gone = self.tools.get("node").filter(|node| !node.exists());
        let successor =
            gone.and_then(|node| node::successor(machine, node)).and_then(|node| node.parent().map(Path::to_owned));
        machine.set_search_path(successor.into_iter().chain(self.path.iter().cloned()).chain(machine.search_path()));
        machine.tools = self
            .tools
            .iter()
            .filter(|(_, path)| path.exists())
            .map(|(name, path)| (name.clone(), path.clone()))
            .collect();
    }
}

/// fnm puts a link on PATH that lasts only as long as one shell.
fn lasting(folder: PathBuf) -> PathBuf {
    if folder.iter().any(|part| part == "fnm_multishells") { files::real_path(&folder) } else { folder }
}

fn is_lent_by_npx(folder: &Path) -> bool {
    folder.ends_with("node_modules/.bin") || folder.ends_with("node-gyp-bin")
}
