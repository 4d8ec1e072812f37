//! Which folder may be a Web session's workspace, and which of its files may be read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// These hold other processes' environments and the machine's devices.
const SYSTEM_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// The real path of the folder that a client selected.
pub fn open(cwd: &str) -> Result<PathBuf> {
    let real = Some(Path::new(cwd)).filter(|path| path.is_absolute()).and_then(|path| dunce::canonicalize(path).ok());
    let real = real.filter(|path| path.is_dir());
    let real = real.context("`cwd` must be the absolute path of a folder, such as `profileWorkingDirectory`")?;
    let is_system = real.parent().is_none() || SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder));
    ensure!(!is_system, "{} is no workspace; choose a project's folder", real.display());
    Ok(real)
}

/// Fails if one of `code_files` is in the workspace or above it. The same files in the user's home are their own settings.
pub fn refuse_code(workspace: &Path, code_files: &[&str], user_home: &Path) -> Result<()> {
    let is_home = |folder: &Path| dunce::canonicalize(user_home).is_ok_and(|home| home == folder);
    for folder in workspace.ancestors() {
        if let Some(file) =
            code_files.iter().map(|file| folder.join(file)).find(|file| file.exists() && !is_home(folder))
        {
            bail!("the agent would obey {}; choose another workspace", file.display());
        }
    }
    Ok(())
}

/// The real path of a file that may be read. `agents/confine.mjs` applies the same rule to the model's reads.
pub fn readable(workspace: &Path, path: &Path) -> Option<PathBuf> {
    let is_env_file = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        (name.ends_with(".env") || name.contains(".env.")) && !name.ends_with(".env.example")
    };
    // On Windows merely resolving a network path contacts its server.
    let is_remote = cfg!(windows)
        && path.components().next() != workspace.components().next()
        && path.to_string_lossy().starts_with(r"\\");
    let real = (!is_remote).then(|| dunce::canonicalize(path).ok())??;
    (real.starts_with(workspace) && !is_env_file(path) && !is_env_file(&real)).then_some(real)
}
