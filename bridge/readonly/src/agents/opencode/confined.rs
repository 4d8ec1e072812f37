//! What a confined OpenCode may touch: not the user's data folder, which has the Code sessions, nor its own config.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result};
use dexly_agents::opencode::logins::login_file;
use dexly_base::machine::{Machine, files, layout::WEB_LOCK};

use super::{
    choice::ModelChoice,
    login_copy::{LoginCopy, copies_folder},
};
use crate::{
    kernel::Rights,
    profile::{WebFolder, WebLaunch, WebRules},
};

pub const DATABASE: &str = "sessions.db";
/// Providers whose login is the cloud's own: its folder in the home, and the variables that name its files.
const CLOUD_LOGINS: [(&str, &str, &[&str]); 2] = [
    ("amazon-bedrock", ".aws", &["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"]),
    ("google-vertex", ".config/gcloud", &["GOOGLE_APPLICATION_CREDENTIALS"]),
];

pub fn confine(machine: &Machine, folder: &WebFolder, choice: &ModelChoice, web: WebLaunch) -> Result<WebLaunch> {
    let _turn = files::lock(&machine.layout, WEB_LOCK, &|_| {})?;
    let sessions = folder.root.join("sessions");
    move_database(&folder.root, &sessions)?;
    let copies = copies_folder(machine);
    #[cfg(unix)]
    dexly_base::process::entrust_to_keeper(&copies).context("cannot start the keeper")?;
    let logins = LoginCopy::make(&login_file(machine), &copies)?;

    let [cache, state] = [("XDG_CACHE_HOME", ".cache"), ("XDG_STATE_HOME", ".local/state")]
        .map(|(variable, default)| machine.folder(variable, default).join("opencode"));
    // It does not start unless these are there. Its cache has packages that Code sessions run, so it only reads that.
    [state.join("locks"), cache.join("bin")].iter().try_for_each(|needed| files::create_private_folder(needed))?;
    let mut read = vec![cache, state.join("model.json")];
    read.extend(machine.path_variable("OPENCODE_MODELS_PATH"));
    for (_, store, variables) in CLOUD_LOGINS.iter().filter(|(provider, ..)| choice.uses(provider)) {
        read.extend(files::with_entries(&machine.in_home(store)));
        read.extend(variables.iter().filter_map(|name| machine.path_variable(name)));
    }
    let write = vec![sessions, logins.data_folder.clone(), state.join("locks")];
    Ok(WebLaunch {
        launch: web.launch.env("XDG_DATA_HOME", &logins.data_folder),
        rules: WebRules { companion: Some(Arc::new(logins)), ..web.rules },
        rights: Some(Rights { read, write, execute: Vec::new() }),
    })
}

/// SQLite makes its journals beside the real file, so that needs a folder which the agent may write.
fn move_database(root: &Path, sessions: &Path) -> Result<()> {
    files::create_private_folder(sessions)?;
    for name in ["-wal", "-shm", ""].map(|ending| format!("{DATABASE}{ending}")) {
        let old = root.join(&name);
        if old.exists() && !old.is_symlink() {
            fs::rename(&old, sessions.join(name)).with_context(|| format!("cannot move {}", old.display()))?;
        }
    }
    files::private_file().write(true).open(sessions.join(DATABASE))?;
    files::share(&sessions.join(DATABASE), &root.join(DATABASE))
}
