//! A scratch machine with a workspace, for the tests of what may be read.

use std::{
    fs,
    path::{MAIN_SEPARATOR, PathBuf},
    sync::{Arc, mpsc},
};

use dexly_base::machine::{Machine, os::Os};
use dexly_tools::{CallRequest, ToolService};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{DenialSource, Workspaces, tools};

/// The home is `home`, and the workspace at first `w`.
pub struct Scratch {
    _folder: TempDir,
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub machine: Machine,
    pub denials: fn(&Machine) -> Option<Arc<dyn DenialSource>>,
}

impl Scratch {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let machine = Machine::new(Os::CURRENT, root.join("home"), [("GIT_CONFIG_SYSTEM", root.join("gitconfig"))]);
        let scratch = Self { _folder: folder, workspace: root.join("w"), root, machine, denials: |_| None };
        fs::create_dir(&scratch.workspace).unwrap();
        for (name, content) in files {
            scratch.write(name, content.replace("ROOT", &scratch.root.to_string_lossy().replace('\\', "/")));
        }
        scratch
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), content).unwrap();
    }

    pub fn choose(&mut self, workspace: &str) {
        self.workspace = self.root.clone();
        self.workspace.extend(workspace.split('/'));
    }

    /// With the session `s` open.
    pub fn workspaces(&self) -> Arc<Workspaces> {
        let workspaces = Workspaces::new(self.machine.clone(), (self.denials)(&self.machine));
        workspaces.open("s", self.workspace.clone());
        Arc::new(workspaces)
    }

    /// The text or the error, with paths from the workspace.
    pub fn call(&self, tool: &str, input: Value) -> String {
        self.call_in(&self.workspaces(), tool, input)
    }

    pub fn call_in(&self, workspaces: &Arc<Workspaces>, tool: &str, input: Value) -> String {
        let (sender, answer) = mpsc::channel();
        let request = CallRequest { id: "1".into(), session: "s".into(), tool: tool.into(), input };
        ToolService::new(tools(workspaces)).start(request, move |outcome| sender.send(outcome).unwrap());
        let text = answer.recv().unwrap().unwrap_or_else(dexly_tools::Answer::error).text;
        text.replace(&format!("{}{MAIN_SEPARATOR}", self.workspace.display()), "").replace('\\', "/")
    }

    pub fn read(&self, path: &str) -> String {
        self.call("read", json!({ "filePath": path }))
    }

    pub fn grep(&self) -> String {
        self.call("grep", json!({ "pattern": "WORD" }))
    }

    /// Those of `names` that can be had, each of which holds `WORD`. All the ways to a file must agree.
    #[track_caller]
    pub fn readable<'a>(&self, names: &[&'a str]) -> Vec<&'a str> {
        let found = self.grep();
        let globbed = self.call("glob", json!({ "pattern": "*" }));
        let mut readable = Vec::new();
        for name in names {
            let is_read = self.read(name).starts_with("1: WORD");
            assert_eq!(found.lines().any(|line| line == format!("{name}:1: WORD")), is_read, "{name} in {found}");
            assert_eq!(globbed.lines().any(|line| line == *name), is_read, "{name} in {globbed}");
            let linked = self.workspaces().attachment(&self.workspace, &self.workspace.join(name));
            assert_eq!(linked.is_ok(), is_read, "a link to {name}");
            if is_read {
                readable.push(*name);
            } else {
                let (folder, own_name) = name.rsplit_once('/').unwrap_or((".", name));
                let is_listed = self.read(folder).lines().any(|line| line.ends_with(&format!(": {own_name}")));
                assert!(!is_listed, "{name} is listed");
            }
        }
        readable
    }

    /// Writes `WORD` into each of `names` in the workspace.
    pub fn fill(&self, names: &[&str]) {
        for name in names {
            self.write(&self.workspace.join(name).to_string_lossy(), "WORD");
        }
    }
}
