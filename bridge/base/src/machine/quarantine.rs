//! macOS marks what a browser's descendants write, and then stalls or refuses to run it.

use std::path::Path;

use anyhow::Result;

/// Removes the mark from a file, or from a folder and all in it. Other systems have none.
pub fn clear(path: &Path) -> Result<()> {
    #[cfg(target_os = "macos")]
    for entry in walkdir::WalkDir::new(path) {
        const MARK: &str = "com.apple.quarantine";
        let entry = entry?;
        if !entry.path_is_symlink() && xattr::get(entry.path(), MARK)?.is_some() {
            anyhow::Context::with_context(xattr::remove(entry.path(), MARK), || {
                format!("cannot remove {MARK} from {}", entry.path().display())
            })?;
        }
    }
    #[cfg(not(target_os = "macos"))]
    let _ = path;
    Ok(())
}
