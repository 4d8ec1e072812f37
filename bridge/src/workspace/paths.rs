//! Which paths of a workspace the model may have.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, ensure};
use ignore::{DirEntry, WalkBuilder};

use crate::privacy::credentials;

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
    let joined = workspace.join(asked);
    let real = dunce::canonicalize(&joined).map_err(|_| outside())?;
    let inside = real.strip_prefix(workspace).map_err(|_| outside())?;
    let is_named_so = |name: Option<&OsStr>| name.is_some_and(|name| credentials::is_named_so(&name.to_string_lossy()));
    let is_held = credentials::is_in_store(inside)
        || (!real.is_dir() && (is_named_so(joined.file_name()) || is_named_so(real.file_name())));
    ensure!(!is_held, "{asked} may hold credentials, and this read-only session does not read such files");
    let depth = inside.components().count();
    let is_reached =
        walker(workspace, &real).max_depth(Some(depth)).build().flatten().any(|entry| entry.path() == real);
    ensure!(is_reached, "git ignores {asked}, so it may be private, and this read-only session does not read it");
    Ok(real)
}

/// Walks from the workspace to `start` and through it, so that the rules of every folder on the way apply. It follows no
/// link, and leaves out credentials and what git ignores.
pub fn walker(workspace: &Path, start: &Path) -> WalkBuilder {
    // Outside a repository nothing would stop the search for rules before the root.
    let is_in_repository = workspace.ancestors().any(|folder| folder.join(".git").exists());
    let (root, start) = (workspace.to_owned(), start.to_owned());
    let start_depth = start.components().count() - root.components().count();
    let is_wanted = move |entry: &DirEntry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        if entry.depth() <= start_depth {
            return start.starts_with(path);
        }
        let name = entry.file_name().to_string_lossy();
        let is_skipped = if is_folder { name == DEPENDENCIES } else { credentials::is_named_so(&name) };
        // Its folders have passed, so only its last two names can tell.
        let is_dotted = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let may_be_store = is_dotted(path) || path.parent().is_some_and(is_dotted);
        !(is_skipped || (may_be_store && credentials::is_in_store(path.strip_prefix(&root).unwrap_or(path))))
    };
    let mut walker = WalkBuilder::new(workspace);
    walker.hidden(false).ignore(false).parents(is_in_repository).require_git(is_in_repository).filter_entry(is_wanted);
    walker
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
