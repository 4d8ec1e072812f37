//! Opens the files that say what may be read. One that is there and cannot be used is an error, never an empty file.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use dexly_base::{
    machine::{files, os::Os},
    wire::MIB,
};

use super::servers;

const SIZE_LIMIT: usize = 4 * MIB;

#[derive(Clone, Copy)]
pub struct RuleFiles<'a> {
    /// The workspace whose server no path may leave, where that matters.
    stays_with: Option<&'a Path>,
    /// A path that is known to have no link in it, so that its folders are not looked at again for each file.
    without_links: Option<&'a Path>,
}

impl<'a> RuleFiles<'a> {
    /// For the user's own settings, which may be wherever they like.
    pub const USERS: Self = Self { stays_with: None, without_links: None };

    /// For paths that a workspace brings or names. It may be a stranger's.
    pub fn of_workspace(os: Os, workspace: &'a Path) -> Self {
        Self { stays_with: (os == Os::Windows).then_some(workspace), without_links: None }
    }

    /// The same within one call of a tool, which has begun by checking that `workspace` is a real path.
    pub fn of_real_workspace(os: Os, workspace: &'a Path) -> Self {
        Self { without_links: Some(workspace), ..Self::of_workspace(os, workspace) }
    }

    /// Comes before any other use of `path`.
    pub fn refuse_other_servers(self, path: &Path) -> Result<()> {
        self.stays_with.map_or(Ok(()), |workspace| servers::refuse_other_servers(path, workspace, self.without_links))
    }

    /// A path on another server stays as it is.
    pub fn real_path(self, path: &Path) -> PathBuf {
        if self.refuse_other_servers(path).is_ok() { files::real_path(path) } else { path.to_owned() }
    }

    /// The text without its byte order mark, or `None` if there is no such file. No error quotes the text.
    pub fn read(self, path: &Path) -> Result<Option<String>> {
        // The usual way to tell git of no file.
        if path == Path::new("/dev/null") {
            return Ok(None);
        }
        self.refuse_other_servers(path)?;
        let unreadable = || format!("{} cannot be read", path.display());
        let metadata = match path.symlink_metadata() {
            Err(error) if files::is_absent(&error) => return Ok(None),
            // A link to nothing is a file that has gone missing.
            Ok(link) if link.is_symlink() => path.metadata().with_context(unreadable)?,
            metadata => metadata.with_context(unreadable)?,
        };
        if metadata.is_dir() {
            return Ok(None);
        }
        // A repository can bring a link to `/dev/zero`.
        ensure!(metadata.is_file(), "{} is not a regular file", path.display());
        let mut bytes = Vec::new();
        let file = File::open(path).with_context(unreadable)?;
        file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes).with_context(unreadable)?;
        ensure!(bytes.len() <= SIZE_LIMIT, "{} is larger than {} MiB", path.display(), SIZE_LIMIT / MIB);
        // What PowerShell's `>>` appends is UTF-16 with no mark, which passes for UTF-8 with zeros.
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.with_context(|| format!("{} is not UTF-8 text; save it as UTF-8", path.display()))?;
        Ok(Some(files::without_bom(&text).to_owned()))
    }
}
