//! The files that a patch would write through a symbolic link. Codex names only the link.

use std::{
    fs,
    path::{Path, PathBuf},
};

use dexly_schema::codex::{FileUpdateChange, PatchChangeKind};

use super::items::touched_paths;

/// Links that are followed, one after the other.
const LINK_LIMIT: usize = 40;

pub struct Link {
    pub path: String,
    pub target: String,
}

/// Reads the disk. That `cwd` itself lies behind a link is no news.
pub fn find(changes: &[FileUpdateChange], cwd: &str) -> Vec<Link> {
    let cwd = Path::new(cwd);
    let real_cwd = resolve(cwd, LINK_LIMIT);
    let mut links = Vec::new();
    for change in changes {
        let is_removal =
            matches!(change.kind, PatchChangeKind::Delete | PatchChangeKind::Update { move_path: Some(_) });
        for path in touched_paths(change) {
            let named = Path::new(path);
            // Removing a link leaves its target.
            let target = if is_removal && *path == change.path {
                resolve_folder(named, LINK_LIMIT)
            } else {
                resolve(named, LINK_LIMIT)
            };
            let expected = named.strip_prefix(cwd).map_or(named.to_owned(), |rest| real_cwd.join(rest));
            if target != expected {
                links.push(Link { path: path.clone(), target: target.to_string_lossy().into_owned() });
            }
        }
    }
    links
}

/// Unlike `canonicalize`, it takes a file that does not exist yet.
fn resolve(path: &Path, links_left: usize) -> PathBuf {
    let path = resolve_folder(path, links_left);
    match (fs::read_link(&path), path.parent()) {
        (Ok(target), Some(folder)) if links_left > 0 => resolve(&folder.join(target), links_left - 1),
        _ => path,
    }
}

fn resolve_folder(path: &Path, links_left: usize) -> PathBuf {
    let Some(folder) = path.parent() else { return path.to_owned() };
    let mut resolved = resolve(folder, links_left);
    match path.file_name() {
        Some(name) => resolved.push(name),
        // It ends in `..`.
        None => _ = resolved.pop(),
    }
    resolved
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Where a change of `name` leads, in a project with a link to a file and a link to a folder.
    fn target(name: &str, kind: PatchChangeKind) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("real")).unwrap();
        symlink("real", root.join("project")).unwrap();
        symlink("../notes", root.join("real/file")).unwrap();
        symlink("../outside", root.join("real/folder")).unwrap();
        let cwd = root.join("project");
        let change = FileUpdateChange { path: cwd.join(name).to_str().unwrap().into(), kind, diff: String::new() };
        let link = find(&[change], cwd.to_str().unwrap()).pop()?;
        Some(link.target.replace(root.to_str().unwrap(), ""))
    }

    #[test]
    fn a_write_follows_each_link_even_to_a_new_file() {
        assert_eq!(target("file", PatchChangeKind::Add).as_deref(), Some("/notes"));
        assert_eq!(target("folder/new/a", PatchChangeKind::Add).as_deref(), Some("/outside/new/a"));
        assert_eq!(target("plain", PatchChangeKind::Add), None);
    }

    #[test]
    fn a_removal_follows_only_links_to_folders() {
        assert_eq!(target("file", PatchChangeKind::Delete), None);
        assert_eq!(target("folder/a", PatchChangeKind::Delete).as_deref(), Some("/outside/a"));
    }
}
