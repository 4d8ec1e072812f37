//! Tells our files from others in our folder. `DEXLY_COMPANION_HOME` may name one that has a `logs` or `versions` of its own.

use std::path::{Path, PathBuf};

use dexly_base::machine::{
    files::{self, DRAFT_PREFIX},
    layout::{
        AGENTS_LOCK, CACHED_VERSION, CODEX_ACP, FIRST_START_LOCK, LOCK, LOGIN_LOCK, Layout, SOCKET_SUFFIX,
        UNDO_FORMAT_PREFIX, WEB_LOCK,
    },
};
use dexly_schema::host::AGENT_IDS;
use semver::Version;

use super::panel;

/// The folders of our binaries.
pub fn versions(layout: &Layout) -> Vec<PathBuf> {
    let holds_only_ours = |name: &str| {
        let binary = layout.binary(name);
        entries_named(&layout.versions().join(name), |name| !is_draft(name)).iter().all(|file| *file == binary)
    };
    entries_named(&layout.versions(), |name| is_version(name) && holds_only_ours(name))
}

pub fn cached_versions(layout: &Layout) -> Vec<PathBuf> {
    entries_named(&layout.cache(), |name| name.starts_with(CACHED_VERSION))
}

/// All that we have written, in the order that `uninstall` removes it.
pub fn all(layout: &Layout) -> Vec<PathBuf> {
    let mut paths = vec![layout.manifest(), layout.firefox_manifest(), layout.launcher()];
    paths.extend(layout.panels().into_iter().filter(|folder| panel::is_ours(folder)));
    paths.push(panel::firefox_zip(layout));
    paths.extend(versions(layout));
    paths.extend(entries_named(&layout.agents(), is_agent).iter().flat_map(|agent| entries_named(agent, is_version)));
    paths.extend(entries_named(&layout.web(), |name| is_agent(name) || name == CODEX_ACP));
    paths.push(layout.web_records());
    paths.extend(entries_named(&layout.browser_sockets(), |name| name.ends_with(SOCKET_SUFFIX)));
    paths.extend(entries_named(&layout.undo(), |name| name.starts_with(UNDO_FORMAT_PREFIX)));
    paths.extend(cached_versions(layout));
    paths.push(layout.refused_login());
    paths.extend(folders(layout).iter().flat_map(|folder| entries_named(folder, is_draft)));
    paths.extend([layout.codex_prefix(), layout.log(), layout.old_log(), layout.recording_switch()]);
    paths.extend([layout.damaged_state(), layout.replaced(), layout.state()]);
    paths.extend(entries_named(&layout.locks(), |name| {
        [LOCK, AGENTS_LOCK, FIRST_START_LOCK, LOGIN_LOCK, WEB_LOCK].contains(&name) || is_agent(name)
    }));
    paths
}

/// The folders that we make, innermost first. They are removed only when empty: what an agent has left in `work` is
/// the user's.
pub fn folders(layout: &Layout) -> Vec<PathBuf> {
    let mut folders = entries_named(&layout.agents(), is_agent);
    folders.extend(layout.firefox_manifest().parent().map(Path::to_owned));
    folders.extend([
        layout.agents(),
        layout.bin(),
        layout.browser_sockets(),
        layout.cache(),
        layout.locks(),
        layout.logs(),
    ]);
    folders.extend([
        layout.staging(),
        layout.undo(),
        layout.versions(),
        layout.web(),
        layout.work(),
        layout.root.clone(),
    ]);
    folders
}

fn entries_named(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut entries = files::entries(folder);
    entries.retain(|path| path.file_name().is_some_and(|name| is_ours(&name.to_string_lossy())));
    entries
}

fn is_agent(name: &str) -> bool {
    AGENT_IDS.contains(&name)
}

fn is_draft(name: &str) -> bool {
    name.starts_with(DRAFT_PREFIX)
}

fn is_version(name: &str) -> bool {
    Version::parse(name).is_ok()
}
