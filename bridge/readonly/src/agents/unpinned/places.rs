//! The folders that a row's placeholders stand for.
//!
//! | Placeholder | Stands for |
//! |---|---|
//! | `~`, `{user}`, `{system}` | The user's home, the agent's folder there, and an administrator's |
//! | `{root}`, `{home}`, `{own}`, `{temporary}` | Our folder, the home in it, the agent's folder there, and its temporary one |
//! | `{instructions}` | What the model is told |

use std::path::{Path, PathBuf};

use dexly_base::machine::{Machine, files, os::Os};
use serde_json::Value;

use super::row::Row;
use crate::folder::WebFolder;

/// Those that Codex gets, without its name.
pub fn instructions() -> String {
    include_str!("../codex/instructions.md").replacen("Codex, ", "", 1)
}

#[derive(Clone, Debug)]
pub struct UsersPlaces {
    pub home: PathBuf,
    pub folder: PathBuf,
    pub system: PathBuf,
}

impl UsersPlaces {
    pub fn find(machine: &Machine, row: &Row) -> Self {
        let named_by = |variable: &Option<String>| machine.path_variable(variable.as_deref()?);
        let home = named_by(&row.folder.home_variable).unwrap_or_else(|| machine.user_home.clone());
        let folder = named_by(&row.folder.variable).unwrap_or_else(|| home.join(&row.folder.name));
        let system = match machine.os {
            Os::Linux => &row.system_folder.linux,
            Os::MacOs => &row.system_folder.mac_os,
            Os::Windows => &row.system_folder.windows,
        };
        Self { home, folder, system: system.into() }
    }

    /// The workspace and the folders above it, short of the home and what that lies in.
    pub fn project_folders(&self, workspace: &Path) -> Vec<PathBuf> {
        let home = files::real_path(&self.home);
        workspace.ancestors().take_while(|folder| !home.starts_with(folder)).map(Path::to_owned).collect()
    }

    pub fn path(&self, template: &str) -> PathBuf {
        let starts = [("~/", &self.home), ("{user}/", &self.folder), ("{system}/", &self.system)];
        let below = starts.into_iter().find_map(|(name, start)| Some(start.join(template.strip_prefix(name)?)));
        below.unwrap_or_else(|| template.into())
    }
}

/// What the agent gets in place of its folder in the user's home.
pub fn own_folder(folder: &WebFolder, row: &Row) -> PathBuf {
    folder.home().join(&row.folder.name)
}

/// A placeholder of our own folders stands at the start of a text.
pub fn fill(template: &str, folder: &WebFolder, row: &Row) -> String {
    if template == "{instructions}" {
        return instructions();
    }
    let places = [
        ("{root}", folder.root.clone()),
        ("{home}", folder.home()),
        ("{own}", own_folder(folder, row)),
        ("{temporary}", folder.temporary()),
    ];
    let filled =
        places.iter().find_map(|(name, path)| Some(format!("{}{}", path.display(), template.strip_prefix(name)?)));
    filled.unwrap_or_else(|| template.to_owned())
}

pub fn fill_json(template: &Value, folder: &WebFolder, row: &Row) -> Value {
    match template {
        Value::String(text) => fill(text, folder, row).into(),
        Value::Array(items) => items.iter().map(|item| fill_json(item, folder, row)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, fill_json(value, folder, row))).collect(),
        other => other.clone(),
    }
}
