//! Keeps us off other servers. On Windows merely resolving `\\server\share` contacts it, with the user's credentials.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

/// Links in one path. Windows follows no more.
const LINK_LIMIT: usize = 63;

/// Follows the links in `path` one at a time, and fails before the first that leaves the workspace's own server.
/// `without_links` and the folders above it are known to be none.
pub fn refuse_other_servers(path: &Path, workspace: &Path, without_links: Option<&Path>) -> Result<()> {
    let workspace = workspace.to_string_lossy();
    let is_remote = |path: &Path| is_on_another_server(&path.to_string_lossy(), &workspace);
    ensure!(!is_remote(path), "{} is on another server, and this read-only session contacts none", path.display());
    let may_be_link = |start: &&Path| !without_links.is_some_and(|real| real.starts_with(start));
    let mut current = without_steps_up(path);
    for _ in 0..=LINK_LIMIT {
        let starts: Vec<_> = current.ancestors().take_while(may_be_link).collect();
        let Some(link) = starts.into_iter().rev().find(|start| start.is_symlink()) else { return Ok(()) };
        let target = fs::read_link(link).with_context(|| format!("a link in {} cannot be read", path.display()))?;
        ensure!(
            !is_remote(&target),
            "{} links to another server, and this read-only session contacts none",
            path.display()
        );
        current = without_steps_up(&link.with_file_name("").join(target).join(current.strip_prefix(link)?));
    }
    bail!("{} leads through more than {LINK_LIMIT} links", path.display())
}

/// By the text alone, as Windows does it. `outside/../workspace` must not tell whether `outside` exists.
pub fn without_steps_up(path: &Path) -> PathBuf {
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

/// Devices count too.
fn is_on_another_server(path: &str, workspace: &str) -> bool {
    let share = |path: &str| {
        let path = path.replace('/', "\\").to_lowercase();
        let rest = path.strip_prefix(r"\\?\unc\").or(path.strip_prefix(r"\\")).or(path.strip_prefix(r"\??\"))?;
        Some(rest.split('\\').take(2).map(str::to_owned).collect::<Vec<_>>())
    };
    !is_on_a_volume(path) && share(path).is_some_and(|theirs| Some(theirs) != share(workspace))
}

/// The spellings in which a junction names a local folder.
fn is_on_a_volume(path: &str) -> bool {
    let volume = path.strip_prefix(r"\\?\").and_then(|rest| rest.split('\\').next());
    let is_local = volume.is_some_and(|name| (name.len() == 2 && name.ends_with(':')) || name.starts_with("Volume{"));
    is_local && !path.split(['\\', '/']).any(|name| name == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_on_another_server_is_known_by_its_text() {
        for (path, workspace, expected) in [
            (r"\\server\share\a", r"C:\w", true),
            ("//server/share", r"C:\w", true),
            (r"\\?\UNC\server\share", r"C:\w", true),
            (r"\??\UNC\server\share", r"C:\w", true),
            (r"\\?\C:\..\UNC\server\share", r"C:\w", true),
            (r"\\?\GLOBALROOT\Device\Mup\server\share", r"C:\w", true),
            (r"\\.\pipe\a", r"C:\w", true),
            (r"\\other\share\w", r"\\?\UNC\server\share\w", true),
            (r"\\Server\share\w\a", r"\\?\UNC\server\share\w", false),
            (r"\\wsl$\Debian\home\a", r"\\?\UNC\wsl$\Debian\home", false),
            (r"C:\w\a", r"C:\w", false),
            (r"\\?\C:\w\a", r"C:\w", false),
            ("src/a", r"\\server\share", false),
        ] {
            assert_eq!(is_on_another_server(path, workspace), expected, "{path}");
        }
    }
}
