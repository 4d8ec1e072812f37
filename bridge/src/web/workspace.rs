//! The guard's only contact with the disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::Refusal;
use crate::{setup::files, wire::rpc};

/// These hold other processes' environments and the machine's devices.
const SYSTEM_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

pub struct Workspaces {
    pub bindings: PathBuf,
    pub selections: PathBuf,
    pub code_files: &'static [&'static str],
    pub user_home: PathBuf,
}

impl Workspaces {
    /// The real path of the folder that a client selected.
    pub fn open(&self, cwd: &Value) -> Result<PathBuf, Refusal> {
        let real = cwd
            .as_str()
            .map(Path::new)
            .filter(|path| path.is_absolute())
            .and_then(|path| dunce::canonicalize(path).ok());
        let real = real.filter(|path| path.is_dir());
        let real = real.ok_or_else(|| {
            Refusal::params("`cwd` must be the absolute path of a folder, such as `profileWorkingDirectory`")
        })?;
        if real.parent().is_none() || SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder)) {
            return Err(Refusal::params(format!("{} is no workspace; choose a project's folder", real.display())));
        }
        self.refuse_code(&real)?;
        Ok(real)
    }

    /// The same files in the user's home are the user's own settings.
    pub fn refuse_code(&self, workspace: &Path) -> Result<(), Refusal> {
        let is_home = |folder: &Path| dunce::canonicalize(&self.user_home).is_ok_and(|home| home == folder);
        let files = workspace
            .ancestors()
            .flat_map(|folder| self.code_files.iter().map(move |file| (folder, folder.join(file))));
        match files.into_iter().find(|(folder, file)| file.exists() && !is_home(folder)) {
            Some((_, file)) => {
                Err(Refusal::params(format!("the agent would obey {}; choose another workspace", file.display())))
            }
            None => Ok(()),
        }
    }

    pub fn bind(&self, session: &str, workspace: &Path) -> Result<(), Refusal> {
        store(&self.bindings, session, &workspace.to_string_lossy())
    }

    pub fn bound(&self, session: &str) -> Option<PathBuf> {
        fs::read_to_string(file_of(&self.bindings, session)?).ok().map(PathBuf::from)
    }

    pub fn select(&self, session: &str, model: &str) -> Result<(), Refusal> {
        store(&self.selections, session, model)
    }

    pub fn selected(&self, session: &str) -> Option<String> {
        fs::read_to_string(file_of(&self.selections, session)?).ok()
    }
}

fn store(folder: &Path, session: &str, text: &str) -> Result<(), Refusal> {
    let file = file_of(folder, session).ok_or_else(|| Refusal::params("the session id is not a plain name"))?;
    files::write(&file, text.as_bytes()).map_err(|error| Refusal(rpc::INTERNAL_ERROR, format!("{error:#}")))
}

fn file_of(folder: &Path, session: &str) -> Option<PathBuf> {
    let is_plain =
        !session.is_empty() && session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_plain.then(|| folder.join(session))
}

/// The real path of a file that may be read. `agents/confine.mjs` applies the same rule to the model's reads.
pub fn readable(workspace: &Path, path: &Path) -> Option<PathBuf> {
    let is_env_file = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        (name.ends_with(".env") || name.contains(".env.")) && !name.ends_with(".env.example")
    };
    // On Windows merely resolving a network path contacts its server.
    let is_remote = cfg!(windows)
        && path.components().next() != workspace.components().next()
        && path.to_string_lossy().starts_with(r"\\");
    let real = (!is_remote).then(|| dunce::canonicalize(path).ok())??;
    (real.starts_with(workspace) && !is_env_file(path) && !is_env_file(&real)).then_some(real)
}
