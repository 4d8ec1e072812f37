//! What is where in our folder.

use std::path::{Path, PathBuf};

use super::os::Os;

pub const EXECUTABLE: &str = "dexly";
pub const CACHED_VERSION: &str = "agent-version-";
/// The lock that covers the state, the versions, the launcher and the registrations.
pub const LOCK: &str = "companion";
/// The lock that covers the user's own agents.
pub const AGENTS_LOCK: &str = "agents";
/// Held while Codex sets up a new home.
pub const FIRST_START_LOCK: &str = "codex-home";
/// Held while Codex's login is renewed, or lent to a confined Codex.
pub const LOGIN_LOCK: &str = "codex-login";
/// Held while the Web sessions of earlier releases are migrated.
pub const WEB_LOCK: &str = "web";
/// The id of Codex behind `dexly acp`, and the name of its Web folder.
pub const CODEX_ACP: &str = "codex-acp";
/// Ends the name of each file in `browser_sockets`.
pub const SOCKET_SUFFIX: &str = ".sock";
/// Starts the name of each store in `undo`.
pub const UNDO_FORMAT_PREFIX: &str = "format-";
const STATE: &str = "install.json";

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
    os: Os,
}

impl Layout {
    pub fn new(root: PathBuf, os: Os) -> Self {
        Self { root, os }
    }

    /// The folder that an installed binary lies in. A browser does not have the variables that chose it.
    pub fn root_around(executable: &Path) -> Option<PathBuf> {
        // It is `bin/dexly` or `versions/VERSION/dexly`.
        let mut two_above = executable.ancestors().skip(1).take(2);
        let root = two_above.find(|folder| folder.ends_with("versions") || folder.ends_with("bin"))?.parent()?;
        let is_ours = root.join(STATE).is_file() && root.join("versions").is_dir();
        is_ours.then(|| root.to_owned())
    }

    fn at(&self, relative: &str) -> PathBuf {
        self.os.join(&self.root, relative)
    }

    pub fn state(&self) -> PathBuf {
        self.at(STATE)
    }

    /// Where `install` moves a state file that it cannot read.
    pub fn damaged_state(&self) -> PathBuf {
        self.at("install.damaged.json")
    }

    pub fn replaced(&self) -> PathBuf {
        self.at("replaced.json")
    }

    /// The user's own agents. It is theirs, so `uninstall` leaves it.
    pub fn added_agents(&self) -> PathBuf {
        self.at("agents.json")
    }

    pub fn bin(&self) -> PathBuf {
        self.at("bin")
    }

    pub fn launcher(&self) -> PathBuf {
        self.os.join(&self.bin(), &self.os.executable(EXECUTABLE))
    }

    /// The manifest that Chromium browsers' registry keys name, on Windows.
    pub fn manifest(&self) -> PathBuf {
        self.os.join(&self.bin(), &format!("{}.json", dexly_schema::host::NAME))
    }

    pub fn firefox_manifest(&self) -> PathBuf {
        self.at(&format!("bin/Mozilla/{}.json", dexly_schema::host::NAME))
    }

    pub fn chromium_panel(&self) -> PathBuf {
        self.at("extension")
    }

    pub fn firefox_panel(&self) -> PathBuf {
        self.at("extension-firefox")
    }

    pub fn panels(&self) -> [PathBuf; 2] {
        [self.chromium_panel(), self.firefox_panel()]
    }

    pub fn versions(&self) -> PathBuf {
        self.at("versions")
    }

    pub fn binary(&self, version: &str) -> PathBuf {
        self.os.join(&self.versions(), &format!("{version}/{}", self.os.executable(EXECUTABLE)))
    }

    pub fn agents(&self) -> PathBuf {
        self.at("agents")
    }

    /// Names the npm prefix that `install-codex` last used.
    pub fn codex_prefix(&self) -> PathBuf {
        self.os.join(&self.agents(), "codex-prefix")
    }

    /// Has a file for each host that serves the browser tools.
    pub fn browser_sockets(&self) -> PathBuf {
        self.at("sockets")
    }

    pub fn cache(&self) -> PathBuf {
        self.at("cache")
    }

    pub fn cached_version(&self, key: &str) -> PathBuf {
        self.os.join(&self.cache(), &format!("{CACHED_VERSION}{key}.json"))
    }

    /// Holds a digest of the Codex login that was last refused.
    pub fn refused_login(&self) -> PathBuf {
        self.os.join(&self.cache(), "refused-codex-login")
    }

    pub fn locks(&self) -> PathBuf {
        self.at("locks")
    }

    pub fn logs(&self) -> PathBuf {
        self.at("logs")
    }

    pub fn log(&self) -> PathBuf {
        self.os.join(&self.logs(), "host.log")
    }

    pub fn old_log(&self) -> PathBuf {
        self.os.join(&self.logs(), "host.old.log")
    }

    pub fn recording_switch(&self) -> PathBuf {
        self.at("record-into")
    }

    pub fn staging(&self) -> PathBuf {
        self.at("staging")
    }

    /// Copies of the files that turns have changed, or may change.
    pub fn undo(&self) -> PathBuf {
        self.at("undo")
    }

    pub fn web(&self) -> PathBuf {
        self.at("web")
    }

    pub fn web_records(&self) -> PathBuf {
        self.at("web/records")
    }

    /// Where children start. No upgrade deletes it.
    pub fn work(&self) -> PathBuf {
        self.at("work")
    }
}
