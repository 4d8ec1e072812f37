//! Which paths of a workspace the model may have. A view lasts for one call, so an edit of the rules holds from the next.

use std::{
    ffi::OsString,
    fs::{self, FileType},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_base::machine::{Machine, files};

use super::{
    credentials::{self, FolderContent},
    denials::{Action, DenialSource, Denials},
    ignores::{IgnoreLoader, Ignored, Ignores},
    repository::Repository,
    rule_files::RuleFiles,
    servers::without_steps_up,
};

const RULES_UNKNOWN: &str = "what is held back here is unknown, so this read-only session reads none of it";

pub struct View<'a> {
    workspace: &'a Path,
    machine: &'a Machine,
    home: PathBuf,
    denials: Option<Box<dyn Denials>>,
    /// What the folders above the workspace hand down to it.
    above: Scope,
}

/// The rules that a folder hands down to its entries.
#[derive(Clone, Default)]
pub struct Scope {
    ignores: Ignores,
    /// The folder, or one above it, is named for credentials.
    has_only_source: bool,
}

/// A real path that no ignore file and no credential's name holds back.
pub struct Place {
    pub path: PathBuf,
    pub kind: FileType,
    /// Of the folder that holds it.
    pub scope: Scope,
}

pub struct Folder {
    pub scope: Scope,
    /// All of them, also those that are held back.
    pub entries: Vec<(OsString, FileType)>,
}

enum Held<'a> {
    Credential,
    Ignored(Ignored<'a>),
}

impl Held<'_> {
    fn refusal(&self, subject: &str) -> anyhow::Error {
        match self {
            Self::Credential => {
                anyhow!("{subject} may hold credentials, and this read-only session does not read such files")
            }
            Self::Ignored(Ignored::ByGit(file)) => anyhow!(
                "git ignores {subject} (by {}), so it may be private, and this read-only session does not read it",
                file.display()
            ),
            Self::Ignored(Ignored::By(file)) => {
                anyhow!("{} holds back {subject}, so this read-only session does not read it", file.display())
            }
        }
    }
}

impl Scope {
    /// For an entry of this scope's folder. All that lies in a folder is held back with it.
    pub fn holds_back(&self, path: &Path, is_folder: bool) -> bool {
        self.reason(path, is_folder).is_some()
    }

    fn reason(&self, path: &Path, is_folder: bool) -> Option<Held<'_>> {
        let is_credential = if is_folder {
            credentials::folder_content(path) == FolderContent::Credentials
        } else {
            credentials::is_credential_file(path) || (self.has_only_source && !credentials::is_source_file(path))
        };
        // Its folders have passed, so only its last two names can tell.
        let is_dotted = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let may_be_store = is_dotted(path) || path.parent().is_some_and(is_dotted);
        if is_credential || (may_be_store && credentials::is_in_store(path)) {
            return Some(Held::Credential);
        }
        self.ignores.find(path, is_folder).map(Held::Ignored)
    }
}

impl<'a> View<'a> {
    /// Fails if the workspace itself is held back, or if the rules for it cannot be known.
    pub fn new(workspace: &'a Path, machine: &'a Machine, source: Option<&dyn DenialSource>) -> Result<Self> {
        RuleFiles::of_workspace(machine.os, workspace).refuse_other_servers(workspace)?;
        // A checkout may have put a link in its place since it was chosen.
        let is_in_place = dunce::canonicalize(workspace).is_ok_and(|real| real == workspace);
        ensure!(is_in_place, "the workspace {} is gone or has moved; choose it again", workspace.display());
        let denials = source.map(|source| source.load(workspace)).transpose().context(RULES_UNKNOWN)?;
        let home = files::real_path(&machine.user_home);
        let mut view = Self { workspace, machine, home, denials, above: Scope::default() };
        // Our own empty workspace may well lie in a folder that the user ignores.
        if !workspace.starts_with(files::real_path(&machine.layout.web())) {
            view.above = view.scope_above()?;
        }
        Ok(view)
    }

    fn scope_above(&self) -> Result<Scope> {
        let loader = self.loader();
        let repository = Repository::around(self.workspace, loader.files).context(RULES_UNKNOWN)?;
        let mut folders: Vec<_> = self.workspace.ancestors().collect();
        folders.reverse();
        let mut scope = Scope::default();
        for (folder, next) in folders.iter().zip(&folders[1..]) {
            let counts_for_git = match &repository {
                Some(repository) => folder.starts_with(&repository.top),
                // Outside a repository, `~/.gitignore` is a list for all repositories, if it is anything.
                None => !self.home.starts_with(folder),
            };
            if counts_for_git {
                loader.add_git_files(&mut scope.ignores, folder, |_| true).context(RULES_UNKNOWN)?;
            }
            loader.add_other_files(&mut scope.ignores, folder, |_| true).context(RULES_UNKNOWN)?;
            if let Some(held) = scope.reason(next, true) {
                return Err(held.refusal(&format!("the workspace {}", self.workspace.display())));
            }
            // The name of an account says nothing of its files.
            if !self.home.starts_with(next) {
                scope.has_only_source |= credentials::folder_content(next) == FolderContent::SourceOrCredentials;
            }
        }
        if repository.is_none() {
            loader.add_excludes_file(&mut scope.ignores, self.workspace, None).context(RULES_UNKNOWN)?;
        }
        Ok(scope)
    }

    fn loader(&self) -> IgnoreLoader<'_> {
        let files = RuleFiles::of_real_workspace(self.machine.os, self.workspace);
        IgnoreLoader { machine: self.machine, files, home: &self.home }
    }

    /// Lists a folder that `parent` does not hold back, and adds its own rules.
    pub fn open(&self, path: &Path, parent: &Scope) -> Result<Folder> {
        let list = || {
            let entry = |entry: fs::DirEntry| Ok((entry.file_name(), entry.file_type()?));
            fs::read_dir(path)?.map(|found| entry(found?)).collect::<std::io::Result<Vec<_>>>()
        };
        let entries = list().with_context(|| format!("{} cannot be listed", path.display()))?;
        let may_have = |wanted: &str| entries.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let mut scope = parent.clone();
        self.loader().add_git_files(&mut scope.ignores, path, may_have).context(RULES_UNKNOWN)?;
        self.loader().add_other_files(&mut scope.ignores, path, may_have).context(RULES_UNKNOWN)?;
        scope.has_only_source |= credentials::folder_content(path) == FolderContent::SourceOrCredentials;
        Ok(Folder { scope, entries })
    }

    /// What `asked` names, if that may be read.
    pub fn resolve(&self, asked: &str) -> Result<Place> {
        // By its text first, so that the answer does not tell whether a denied file exists.
        self.refuse_denied(&self.joined(asked), asked)?;
        let place = self.locate(asked)?;
        self.refuse_denied(&place.path, asked)?;
        Ok(place)
    }

    /// The same without the agent's denials. A missing file and one outside get the same refusal.
    pub fn locate(&self, asked: &str) -> Result<Place> {
        let outside = || {
            anyhow!(
                "{asked} is not in the workspace {}, and this read-only session reads nothing else",
                self.workspace.display()
            )
        };
        let joined = self.joined(asked);
        self.loader().files.refuse_other_servers(&joined)?;
        if let Some(place) = self.descend(&joined, asked)? {
            return Ok(place);
        }
        let real = dunce::canonicalize(&joined).map_err(|_| outside())?;
        self.descend(&real, asked)?.ok_or_else(outside)
    }

    fn joined(&self, asked: &str) -> PathBuf {
        without_steps_up(&self.workspace.join(asked))
    }

    /// Goes from the workspace to `path`, through the rules of each folder. `None` at a link, and at a name that is not
    /// spelled as in its folder's listing: a disk may accept other spellings, which the rules would not match.
    fn descend(&self, path: &Path, asked: &str) -> Result<Option<Place>> {
        let Ok(relative) = path.strip_prefix(self.workspace) else { return Ok(None) };
        let kind = self.workspace.metadata().context("the workspace cannot be opened")?.file_type();
        let mut place = Place { path: self.workspace.to_owned(), kind, scope: self.above.clone() };
        for name in relative {
            if !place.kind.is_dir() {
                return Ok(None);
            }
            let Folder { scope, entries } = self.open(&place.path, &place.scope)?;
            let next = place.path.join(name);
            let kind = entries.iter().find(|(listed, _)| listed == name).map(|(_, kind)| *kind);
            // A missing name gets the answer that it would get if it were there.
            let is_folder = kind.filter(|kind| !kind.is_symlink()).map_or(next != path, |kind| kind.is_dir());
            if let Some(held) = scope.reason(&next, is_folder) {
                return Err(held.refusal(asked));
            }
            let Some(kind) = kind.filter(|kind| !kind.is_symlink()) else { return Ok(None) };
            place = Place { path: next, kind, scope };
        }
        Ok(Some(place))
    }

    /// Whether the agent's own rules deny this one path.
    pub fn is_denied(&self, path: &Path) -> bool {
        let Some(denials) = &self.denials else { return false };
        // macOS may store a letter and its accent apart, where people type one character.
        let as_typed = || {
            let relative = path.strip_prefix(self.workspace).unwrap_or(path);
            self.workspace.join(gix_utils::str::precompose_path(relative.into()))
        };
        denials.denies_path(path) || (!path.as_os_str().is_ascii() && denials.denies_path(&as_typed()))
    }

    fn refuse_denied(&self, path: &Path, asked: &str) -> Result<()> {
        let Some(denials) = self.denials.as_ref().filter(|_| path.starts_with(self.workspace)) else { return Ok(()) };
        ensure!(
            !self.is_denied(path),
            "{} does not allow {asked}, so this read-only session does not read it",
            denials.name()
        );
        Ok(())
    }

    pub fn refuse_denied_action(&self, action: Action<'_>) -> Result<()> {
        let Some(denials) = &self.denials else { return Ok(()) };
        ensure!(!denials.denies_action(action), "{} does not allow this call without asking", denials.name());
        Ok(())
    }
}
