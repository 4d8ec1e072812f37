//! Removes the empty folders that the sandbox of a review's command has left in the project, on Linux.
//!
//! A sandbox removes them itself unless it is killed. Codex kills a review's as the review ends, and gives no warning.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

/// The sandbox makes those that are missing, to mount on.
const NAMES: [&str; 4] = [".agents", ".aws", ".codex", ".git"];
const SANDBOX_PROGRAM: &str = "codex-linux-sandbox";
/// For the killed sandboxes to be gone.
const EXIT_LIMIT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(5);

/// Those that did not exist as a review began.
#[derive(Default)]
pub struct ReviewFolders(Vec<PathBuf>);

impl ReviewFolders {
    pub fn missing_in(roots: &[String]) -> Self {
        if !cfg!(target_os = "linux") {
            return Self::default();
        }
        let all = roots.iter().flat_map(|root| NAMES.map(|name| Path::new(root).join(name)));
        Self(all.filter(|folder| folder.symlink_metadata().is_err()).collect())
    }

    /// Leaves those that have content, and those that another sandbox still needs to protect the project.
    pub fn remove(self) {
        let deadline = Instant::now() + EXIT_LIMIT;
        for folder in self.0.iter().filter(|folder| folder.is_dir()) {
            let Some(root) = folder.parent() else { continue };
            while may_have_sandbox(root) && Instant::now() < deadline {
                thread::sleep(POLL);
            }
            if !may_have_sandbox(root) {
                let _ = fs::remove_dir(folder);
            }
        }
    }
}

/// A sandbox's arguments name each folder that it may write.
fn may_have_sandbox(root: &Path) -> bool {
    let (Ok(processes), Ok(real_root)) = (fs::read_dir("/proc"), root.canonicalize()) else { return true };
    processes.flatten().any(|process| {
        let arguments = fs::read(process.path().join("cmdline")).unwrap_or_default();
        let arguments = String::from_utf8_lossy(&arguments);
        let names = |path: &Path| arguments.contains(&*path.to_string_lossy());
        arguments.contains(SANDBOX_PROGRAM) && (names(root) || names(&real_root))
    })
}
