//! Which paths of a workspace the model may have.

use std::{
    mem,
    path::{Component, Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Result, anyhow, bail, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::{privacy::credentials, process::lock};

/// Not searched unless the search starts in it.
const DEPENDENCIES: &str = "node_modules";

/// The real path of `asked`, if that may be read. A missing file and one outside get the same refusal.
pub fn resolve(workspace: &Path, asked: &str) -> Result<PathBuf> {
    let outside = || {
        anyhow!(
            "{asked} is not in the workspace {}, and this read-only session reads nothing else",
            workspace.display()
        )
    };
    if cfg!(windows) && is_on_another_server(asked, &workspace.to_string_lossy()) {
        return Err(outside());
    }
    let joined = without_steps_up(&workspace.join(asked));
    let real = dunce::canonicalize(&joined).map_err(|_| outside())?;
    ensure!(real.starts_with(workspace), outside());
    let is_held = credentials::is_in_store(&real)
        || (!real.is_dir() && (credentials::is_named_so(&joined) || credentials::is_named_so(&real)));
    ensure!(!is_held, "{asked} may hold credentials, and this read-only session does not read such files");
    let is_reached = !entries(workspace, &real, 0)?.is_empty();
    ensure!(is_reached, "git ignores {asked}, so it may be private, and this read-only session does not read it");
    Ok(real)
}

/// By the text alone: `outside/../workspace` must not tell whether `outside` exists.
fn without_steps_up(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// What may be seen `levels` below `start`.
pub fn entries(workspace: &Path, start: &Path, levels: usize) -> Result<Vec<DirEntry>> {
    let (depth, found) = (start.components().count() - workspace.components().count() + levels, Mutex::new(Vec::new()));
    // The serial walker also opens the rules of the folders that it skips.
    walker(workspace, start)?.max_depth(Some(depth)).threads(1).build_parallel().run(|| {
        Box::new(|entry| {
            lock(&found).extend(entry.ok().filter(|entry| entry.depth() == depth));
            WalkState::Continue
        })
    });
    Ok(mem::take(&mut lock(&found)))
}

/// Walks from the workspace to `start` and through it, so that the rules of every folder on the way apply. It follows no
/// link, and leaves out credentials and what git ignores.
pub fn walker(workspace: &Path, start: &Path) -> Result<WalkBuilder> {
    if let Some(folder) = workspace.ancestors().find(|folder| has_endless_rules(folder)) {
        bail!("the .gitignore in {} is not a regular file, so what it holds back is unknown", folder.display());
    }
    let start = start.to_owned();
    let start_depth = start.components().count() - workspace.components().count();
    let is_wanted = move |entry: &DirEntry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        let is_wanted = if entry.depth() <= start_depth {
            start.starts_with(path)
        } else {
            let is_skipped = if is_folder { entry.file_name() == DEPENDENCIES } else { credentials::is_named_so(path) };
            // Its folders have passed, so only its last two names can tell.
            let is_dotted =
                |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let may_be_store = is_dotted(path) || path.parent().is_some_and(is_dotted);
            !(is_skipped || (may_be_store && credentials::is_in_store(path)))
        };
        is_wanted && !(is_folder && has_endless_rules(path))
    };
    // Outside a repository nothing would stop the search for rules before the root.
    let repository = workspace.ancestors().find(|folder| folder.join(".git").exists());
    let mut walker = WalkBuilder::new(workspace);
    walker
        .current_dir(repository.unwrap_or(workspace))
        .hidden(false)
        .ignore(false)
        .ignore_case_insensitive(cfg!(any(windows, target_os = "macos")))
        .parents(repository.is_some())
        .require_git(repository.is_some())
        .filter_entry(is_wanted);
    Ok(walker)
}

/// A repository can bring a `.gitignore` that links to `/dev/zero`.
fn has_endless_rules(folder: &Path) -> bool {
    folder.join(".gitignore").metadata().is_ok_and(|rules| !rules.is_file() && !rules.is_dir())
}

/// On Windows merely resolving such a path contacts its server, with the user's credentials. Devices count too.
pub fn is_on_another_server(path: &str, workspace: &str) -> bool {
    let share = |path: &str| {
        let path = path.replace('/', "\\").to_lowercase();
        let rest = path.strip_prefix(r"\\?\unc\").or(path.strip_prefix(r"\\")).or(path.strip_prefix(r"\??\"))?;
        Some(rest.split('\\').take(2).map(str::to_owned).collect::<Vec<_>>())
    };
    share(path).is_some_and(|theirs| Some(theirs) != share(workspace))
}
