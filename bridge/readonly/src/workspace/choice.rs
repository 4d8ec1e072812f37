//! Which folder may be a workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::{files, os::Os};

use super::{credentials, rule_files::RuleFiles};

/// These hold other processes' environments, the machine's devices and its keys.
const SYSTEM_FOLDERS: [&str; 5] = ["/proc", "/sys", "/dev", "/etc", "/private/etc"];

/// The real path of the folder that a client selected.
pub fn open(cwd: &str, user_home: &Path) -> Result<PathBuf> {
    let real = Some(Path::new(cwd)).filter(|path| path.is_absolute()).and_then(|path| dunce::canonicalize(path).ok());
    let real = real.filter(|path| path.is_dir());
    let real = real.context("`cwd` must be the absolute path of a folder, such as `profileWorkingDirectory`")?;
    let is_system = real.parent().is_none() || SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder));
    ensure!(!is_system, "{} is no workspace; choose a project's folder", real.display());

    let resolved = |path: PathBuf| dunce::canonicalize(&path).unwrap_or(path);
    let home = resolved(user_home.to_owned());
    // `~/.ssh` and the like may be links to anywhere.
    let mut stores =
        credentials::IN_HOME.iter().chain(&[".ssh", ".aws", ".gnupg"]).map(|store| resolved(home.join(store)));
    let has_credentials = home.starts_with(&real)
        || credentials::is_in_store(&real)
        || stores.any(|store| real.starts_with(&store) || store.starts_with(&real));
    ensure!(!has_credentials, "{} holds your credentials; choose a project's folder", real.display());
    Ok(real)
}

/// Fails if one of `code_files` is in the workspace or above it. The same files in the user's home are their own settings.
pub fn refuse_code(workspace: &Path, code_files: &[&str], user_home: &Path) -> Result<()> {
    let home = files::real_path(user_home);
    for folder in workspace.ancestors().filter(|folder| *folder != home) {
        for file in code_files.iter().map(|file| folder.join(file)) {
            RuleFiles::of_workspace(Os::CURRENT, workspace).refuse_other_servers(&file)?;
            ensure!(!file.exists(), "the agent would obey {}; choose another workspace", file.display());
        }
    }
    Ok(())
}
