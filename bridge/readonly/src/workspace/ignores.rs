//! The ignore files that are in force in one folder: git's, and those that people write for agents and searches.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use dexly_base::machine::{Machine, os::Os};
use ignore::Match;

use super::{
    git_config::GitConfig,
    ignore_file::{Dialect, IgnoreFile},
    repository::Repository,
    rule_files::RuleFiles,
};

/// Each is a kind by itself: a `!` line re-allows only what its own kind holds back.
const KINDS: [&str; 8] = [
    ".cursorignore",
    ".aiignore",
    ".aiexclude",
    ".agentignore",
    ".geminiignore",
    ".qwenignore",
    ".codexignore",
    ".ignore",
];

/// Of one kind, the weakest first.
type Stack = Vec<Arc<IgnoreFile>>;

#[derive(Clone, Default)]
pub struct Ignores {
    git: Stack,
    others: [Stack; KINDS.len()],
    /// Git sets `core.ignoreCase` on a disk that ignores case.
    repository_ignores_case: bool,
}

pub enum Ignored<'a> {
    ByGit(&'a Path),
    By(&'a Path),
}

impl Ignores {
    /// The file that ignores `path`, which lies in this folder.
    pub fn find(&self, path: &Path, is_folder: bool) -> Option<Ignored<'_>> {
        let by_git = find_in(&self.git, path, is_folder).map(Ignored::ByGit);
        by_git.or_else(|| self.others.iter().find_map(|stack| find_in(stack, path, is_folder)).map(Ignored::By))
    }
}

fn find_in<'a>(stack: &'a Stack, path: &Path, is_folder: bool) -> Option<&'a Path> {
    for file in stack.iter().rev() {
        match file.verdict(path, is_folder) {
            Match::Ignore(()) => return Some(&file.path),
            Match::Whitelist(()) => return None,
            Match::None => {}
        }
    }
    None
}

/// Adds the ignore files of each folder on the way down.
pub struct IgnoreLoader<'a> {
    pub machine: &'a Machine,
    pub files: RuleFiles<'a>,
    /// The real path of the user's home.
    pub home: &'a Path,
}

impl IgnoreLoader<'_> {
    /// `may_have` spares the look for a name that the folder's listing lacks.
    pub fn add_git_files(&self, ignores: &mut Ignores, folder: &Path, may_have: impl Fn(&str) -> bool) -> Result<()> {
        if may_have(".git") {
            let mut common_folder = folder.join(".git");
            // To git, the rules of a repository end where another begins.
            if let Some(repository) = Repository::at(folder, self.files)? {
                ignores.git.clear();
                self.add_excludes_file(ignores, folder, Some(&repository))?;
                common_folder = repository.common_folder;
            }
            ignores.git.extend(self.git_file(ignores, &common_folder.join("info/exclude"), folder, self.files)?);
        }
        if may_have(".gitignore") {
            ignores.git.extend(self.git_file(ignores, &folder.join(".gitignore"), folder, self.files)?);
        }
        Ok(())
    }

    /// Adds `core.excludesFile`, with patterns that start at `top`.
    pub fn add_excludes_file(&self, ignores: &mut Ignores, top: &Path, repository: Option<&Repository>) -> Result<()> {
        let config = GitConfig::read(self.machine, repository, self.files)?;
        ignores.repository_ignores_case = config.ignores_case;
        let Some(named) = config.excludes_file else { return Ok(()) };
        let files = if named.has_root() { config.excludes_opener } else { self.files };
        if let Some(file) = self.git_file(ignores, &top.join(named), top, files)? {
            ignores.git.insert(0, file);
        }
        Ok(())
    }

    pub fn add_other_files(&self, ignores: &mut Ignores, folder: &Path, may_have: impl Fn(&str) -> bool) -> Result<()> {
        let dialect = Dialect { ignores_case: self.ignores_case(ignores), has_choices: true, skips_catch_alls: false };
        for (name, stack) in KINDS.iter().zip(&mut ignores.others).filter(|(name, _)| may_have(name)) {
            let path = folder.join(name);
            if let Some(text) = self.files.read(&path)? {
                stack.push(Arc::new(IgnoreFile::parse(&path, &text, folder, dialect)?));
            }
        }
        Ok(())
    }

    fn git_file(
        &self,
        ignores: &Ignores,
        path: &Path,
        root: &Path,
        files: RuleFiles<'_>,
    ) -> Result<Option<Arc<IgnoreFile>>> {
        let Some(text) = files.read(path)? else { return Ok(None) };
        // A home folder that is a repository of dotfiles ignores `*` to keep the projects out of it, not to hide them.
        let skips_catch_alls = self.home.starts_with(root);
        let dialect = Dialect { ignores_case: self.ignores_case(ignores), has_choices: false, skips_catch_alls };
        Ok(Some(Arc::new(IgnoreFile::parse(path, &text, root, dialect)?)))
    }

    fn ignores_case(&self, ignores: &Ignores) -> bool {
        self.machine.os != Os::Linux || ignores.repository_ignores_case
    }
}
