//! Which files git would ignore. `.gitignore` also counts where there is no repository.

use std::{path::Path, sync::Arc};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository::{Repository, read_text};

pub const IGNORE_FILE: &str = ".gitignore";

/// The rules for the entries of one folder.
#[derive(Clone, Default)]
pub struct Rules {
    pub repository: Option<Arc<Repository>>,
    /// The last one that matches decides.
    files: Vec<Arc<Gitignore>>,
    /// The folder is ignored, and is entered only for its tracked files.
    ignores_untracked: bool,
}

impl Rules {
    /// At the top of a repository, where no outer rule counts.
    pub fn of_repository(repository: Repository, global_excludes: Option<&Path>) -> Self {
        let mut rules = Self::default();
        if let Some(global_excludes) = global_excludes {
            rules.add_file(global_excludes, &repository.top);
        }
        rules.add_file(&repository.exclude_file(), &repository.top);
        rules.repository = Some(Arc::new(repository));
        rules
    }

    /// What `folder` gets from the repository around it.
    pub fn around(folder: &Path, global_excludes: Option<&Path>) -> Self {
        let Some(repository) = folder.ancestors().skip(1).find_map(Repository::at) else { return Self::default() };
        let mut current = repository.top.clone();
        let steps = folder.iter().skip(current.iter().count());
        let mut rules = Self::of_repository(repository, global_excludes);
        for step in steps {
            rules.add_file(&current.join(IGNORE_FILE), &current);
            current.push(step);
            // The user has chosen this folder, so its files matter whatever the outer repository thinks.
            if rules.matches(&current, true) {
                rules.files.clear();
                break;
            }
        }
        rules
    }

    /// Git too passes over a file or a line that it cannot use. More is then kept, never less.
    pub fn add_file(&mut self, file: &Path, root: &Path) {
        let Some(text) = read_text(file) else { return };
        let mut builder = GitignoreBuilder::new(root);
        for line in text.lines() {
            let _unusable = builder.add_line(None, line);
        }
        if let Ok(matcher) = builder.build()
            && !matcher.is_empty()
        {
            self.files.push(Arc::new(matcher));
        }
    }

    pub fn inside(&self, subfolder: &Path) -> Self {
        Self { ignores_untracked: self.matches(subfolder, true), ..self.clone() }
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && !self.tracks(path)
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path))
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.matched(path, is_folder));
        self.ignores_untracked || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|last| last.is_ignore())
    }
}
