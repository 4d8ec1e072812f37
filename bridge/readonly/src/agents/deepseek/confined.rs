//! What a confined harness may touch.

use std::path::Path;

use anyhow::Result;
use dexly_agents::{deepseek::keys, program::Program};
use dexly_base::machine::files;

use crate::{folder::WebFolder, kernel::Rights};

/// In the harness's home.
const PROFILE: &str = "profiles/acp";
const REWRITTEN: &str = "profiles/acp/cordis.yml";
const SETTINGS: [&str; 4] = ["cordis.patch.yml", "settings.yaml", keys::FILE, ".env"];
/// Where it keeps images, and its list of those that it has uploaded.
const IMAGE_FOLDERS: [&str; 2] = ["attachments", "llm-deepseek"];

/// Its packages, profile, settings and key; not its Code sessions.
pub fn rights(home: &Path, program: &Program, folder: &WebFolder) -> Result<Rights> {
    let mut read: Vec<_> = SETTINGS.iter().chain(&["profiles"]).map(|name| home.join(name)).collect();
    read.extend(files::entries(&home.join(PROFILE)));
    let packages = program.path.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    read.push(packages.unwrap_or(&program.path).to_owned());
    // A plugin that was added from a folder is a link to it.
    let plugins = files::entries(&home.join(PROFILE).join("node_modules"));
    let scoped = plugins.iter().flat_map(|scope| files::entries(scope));
    read.extend(plugins.iter().cloned().chain(scoped).filter(|path| path.is_symlink()));
    let own_home = folder.home();
    let mut write = vec![folder.sessions()];
    write.extend(IMAGE_FOLDERS.map(|name| own_home.join(name)));
    write.iter().try_for_each(|store| files::create_private_folder(store))?;
    write.push(own_home.join(REWRITTEN));
    Ok(Rights { read, write, execute: Vec::new() })
}

/// At each start the harness rewrites its profile's `cordis.yml`, which says what a Code session runs too. So a confined
/// one gets a home of its own, with links to all else.
pub fn mirror_home(home: &Path, own: &Path) -> Result<()> {
    files::create_private_folder(&own.join(PROFILE))?;
    files::private_file().write(true).open(own.join(REWRITTEN))?;
    let in_profile = files::entries(&home.join(PROFILE)).into_iter().filter(|file| !file.ends_with(REWRITTEN));
    let others = SETTINGS.iter().chain(&["profiles/node_modules"]).map(|name| home.join(name));
    in_profile.chain(others).try_for_each(|file| files::share(&file, &own.join(file.strip_prefix(home)?)))
}
