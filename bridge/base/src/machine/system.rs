//! The user's machine as a value: its system, variables and folders.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    io,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{files, layout::Layout, os::Os};
use crate::{privacy::Identity, process::Launch};

pub const HOME_VARIABLE: &str = "DEXLY_COMPANION_HOME";
const FOLDER_NAME: &str = "dexly-companion";

/// The system cannot tell whether a folder is there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnreadableFolder(String);

#[derive(Clone, Debug)]
pub struct Machine {
    pub os: Os,
    pub variables: BTreeMap<OsString, OsString>,
    pub user_home: PathBuf,
    pub layout: Layout,
    /// The Node, npm and editor that `install` saw, while they exist.
    pub tools: BTreeMap<String, PathBuf>,
    /// Variables that say where a model is, which the shell had at `install` and this process lacks.
    pub shell_only: Vec<String>,
    pub probing: Probing,
}

/// When a program is run to learn what is not remembered of it, such as its version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probing {
    Never,
    UnlessItHung,
    Always,
}

impl Machine {
    /// The machine as this process's own environment shows it.
    pub fn from_process() -> Result<Self> {
        let user_home = env::home_dir().context("cannot find your home folder; set HOME")?;
        let mut machine = Self::new(Os::CURRENT, path::absolute(user_home)?, env::vars_os());
        let installed = || Layout::root_around(&dunce::canonicalize(env::current_exe().ok()?).ok()?);
        let root = machine.path_variable(HOME_VARIABLE).or_else(installed).unwrap_or(machine.layout.root);
        machine.layout = Layout::new(files::real_path(&root), machine.os);
        Ok(machine)
    }

    pub fn new(
        os: Os,
        user_home: PathBuf,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables =
            variables.into_iter().map(|(name, value)| (variable_name(os, name.into()), value.into())).collect();
        let mut machine = Self {
            os,
            variables,
            user_home,
            layout: Layout::new(PathBuf::new(), os),
            tools: BTreeMap::new(),
            shell_only: Vec::new(),
            probing: Probing::UnlessItHung,
        };
        let data = match os {
            Os::Linux => machine.folder("XDG_DATA_HOME", ".local/share"),
            Os::MacOs => machine.in_home("Library/Application Support"),
            Os::Windows => machine.folder("LOCALAPPDATA", "AppData/Local"),
        };
        machine.layout = Layout::new(os.join(&data, FOLDER_NAME), os);
        machine
    }

    /// A copy of the machine with this rule for probing.
    pub fn probing(&self, probing: Probing) -> Self {
        Self { probing, ..self.clone() }
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(&variable_name(self.os, name.into()))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(variable_name(self.os, name.into()), value.into());
    }

    /// Absolute, because children start in another folder.
    pub fn path_variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.variable(name)?;
        if self.os == Os::CURRENT { path::absolute(value).ok() } else { Some(value.into()) }
    }

    pub fn in_home(&self, relative: &str) -> PathBuf {
        self.os.join(&self.user_home, relative)
    }

    /// The folder that `variable` names, or else `default` under the user's home.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.path_variable(variable).unwrap_or_else(|| self.in_home(default))
    }

    /// The folder that a person has typed or pasted.
    pub fn typed_folder(&self, typed: &str) -> Result<PathBuf> {
        // Windows' "Copy as path" adds quotes.
        let typed = Path::new(typed.trim().trim_matches('"'));
        let path = match typed.strip_prefix("~") {
            Ok(relative) => self.user_home.join(relative),
            Err(_) => typed.to_owned(),
        };
        ensure!(path.is_absolute(), "Give the folder's whole path, such as ~/projects/site.");
        let real = dunce::canonicalize(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => anyhow!("There is no folder {}.", path.display()),
            _ => anyhow!(UnreadableFolder(format!("Cannot open {}: {error}.", path.display()))),
        })?;
        ensure!(real.is_dir(), "{} is a file. Give its folder.", path.display());
        Ok(real)
    }

    /// PATH without relative entries, which would run programs from whatever folder is current.
    pub fn search_path(&self) -> Vec<PathBuf> {
        env::split_paths(self.variable("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
    }

    pub fn set_search_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let mut unique = Vec::new();
        for folder in folders {
            if !unique.contains(&folder) && env::join_paths([&folder]).is_ok() {
                unique.push(folder);
            }
        }
        self.set_variable("PATH", env::join_paths(unique).expect("each folder was checked"));
    }

    pub fn prepend_to_search_path(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        self.set_search_path(folders.into_iter().chain(self.search_path()));
    }

    /// Each program of this name on PATH, in order. On Windows only an `.exe` counts: a `.cmd` or `.ps1` needs a shell.
    pub fn programs(&self, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let file = self.os.executable(name);
        self.search_path().into_iter().map(move |folder| folder.join(&file)).filter(|path| files::is_executable(path))
    }

    pub fn identity(&self) -> Identity {
        let variable = |name| self.variable(name).map(|value| value.to_string_lossy().into_owned());
        #[cfg(unix)]
        let computer = Some(rustix::system::uname().nodename().to_string_lossy().into_owned());
        #[cfg(windows)]
        let computer = variable("COMPUTERNAME");
        let homes = vec![files::real_path(&self.user_home), self.user_home.clone()];
        Identity { homes, user: variable("USER").or_else(|| variable("USERNAME")), computer }
    }

    /// `program` with this machine's variables, started in our work folder.
    pub fn launch(&self, program: &Path) -> Launch {
        let work = self.layout.work();
        let cwd = if files::create_private_folder(&work).is_ok() { work } else { env::temp_dir() };
        Launch { program: program.to_owned(), env: self.variables.clone(), cwd, ..Launch::default() }
    }
}

fn variable_name(os: Os, name: OsString) -> OsString {
    if os == Os::Windows { name.to_ascii_uppercase() } else { name }
}
