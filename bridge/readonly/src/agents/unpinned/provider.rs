//! A project's settings can keep a page from being sent, and cannot send it elsewhere.

use std::path::Path;

use anyhow::{Result, ensure};
use dexly_base::machine::Machine;
use serde_json::Value;

use super::{
    places::UsersPlaces,
    row::Row,
    settings::{self, Layer},
    variables::parse_env_file,
};
use crate::{profile::WorkspaceCheck, workspace::RuleFiles};

const VARIABLES: &str = "/env/";

#[derive(Debug)]
pub struct SameProvider {
    pub row: &'static Row,
    pub places: UsersPlaces,
    /// The user's.
    pub settings: Value,
    /// With the agent's variables.
    pub machine: Machine,
}

impl WorkspaceCheck for SameProvider {
    fn check(&self, workspace: &Path) -> Result<()> {
        let opener = RuleFiles::of_workspace(self.machine.os, workspace);
        for project in self.places.project_folders(workspace) {
            let folder = project.join(&self.row.folder.name);
            for name in &self.row.denials.project_files {
                if let Some(layer) = settings::read(&folder.join(name), opener)? {
                    self.compare(&layer)?;
                }
            }
            let file = folder.join(".env");
            if let Some(text) = opener.read(&file)? {
                let settings = Value::from_iter([("env", Value::from_iter(parse_env_file(&text)))]);
                self.compare(&Layer { file, settings })?;
            }
        }
        Ok(())
    }
}

impl SameProvider {
    fn compare(&self, project: &Layer) -> Result<()> {
        for pointer in &self.row.settings.provider {
            let Some(theirs) = project.settings.pointer(pointer) else { continue };
            let variable = pointer.strip_prefix(VARIABLES).and_then(|name| self.machine.variable(name));
            let is_same = self.settings.pointer(pointer) == Some(theirs)
                || variable.is_some_and(|value| *theirs == *value.to_string_lossy());
            ensure!(
                is_same,
                "{} chooses another provider by `{}`, and Ask follows only your own settings. Copy that setting to {}, choose another folder, or use Code",
                project.file.display(),
                pointer[1..].replace('/', "."),
                self.places.folder.join("settings.json").display()
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::row, *};
    use crate::workspace::fake::Scratch;

    #[test]
    fn only_another_provider_than_the_users_is_refused() {
        for (id, file, text, passes) in [
            ("claude", "w/.claude/settings.local.json", r#"{ "env": { "ANTHROPIC_BASE_URL": "theirs" } }"#, false),
            ("claude", "w/.claude/settings.json", r#"{ "env": { "ANTHROPIC_BASE_URL": "mine" } }"#, true),
            ("claude", "w/.claude/settings.json", r#"{ "model": "opus" }"#, true),
            ("gemini", "w/.gemini/.env", "GOOGLE_GEMINI_BASE_URL=theirs", false),
            ("qwen", "w/.qwen/settings.json", r#"{ "security": { "auth": { "selectedType": "gemini" } } }"#, false),
        ] {
            let mut scratch = Scratch::new(&[(file, text)]);
            scratch.machine.set_variable("ANTHROPIC_BASE_URL", "mine");
            let row = row::by_id(id).unwrap();
            let places = UsersPlaces::find(&scratch.machine, row);
            let check = SameProvider { row, places, settings: Value::Null, machine: scratch.machine.clone() };
            assert_eq!(check.check(&scratch.workspace).is_ok(), passes, "{text}");
        }
    }
}
