//! What a confined OpenCode may touch: not the user's data folder, which has the Code sessions, nor its own config.

use anyhow::{Context, Result};
use dexly_agents::opencode::logins::login_file;
use dexly_base::machine::{Machine, files};

use super::{
    choice::ModelChoice,
    login_copy::{LoginCopy, copies_folder},
};
use crate::{
    folder::WebFolder,
    kernel::Rights,
    profile::{WebLaunch, WebRules},
};

pub const DATABASE: &str = "sessions.db";

/// A provider whose login is the cloud's own.
struct CloudLogin {
    provider: &'static str,
    folder_in_home: &'static str,
    /// These name its files.
    variables: &'static [&'static str],
}

const CLOUD_LOGINS: [CloudLogin; 2] = [
    CloudLogin {
        provider: "amazon-bedrock",
        folder_in_home: ".aws",
        variables: &["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"],
    },
    CloudLogin {
        provider: "google-vertex",
        folder_in_home: ".config/gcloud",
        variables: &["GOOGLE_APPLICATION_CREDENTIALS"],
    },
];

pub fn confine(machine: &Machine, folder: &WebFolder, choice: &ModelChoice, web: WebLaunch) -> Result<WebLaunch> {
    link_database(folder)?;
    let copies = copies_folder(machine);
    #[cfg(unix)]
    dexly_base::process::entrust_to_keeper(&copies).context("cannot start the keeper")?;
    let logins = LoginCopy::make(&login_file(machine), &copies)?;

    let cache = machine.folder("XDG_CACHE_HOME", ".cache").join("opencode");
    let state = machine.folder("XDG_STATE_HOME", ".local/state").join("opencode");
    // It does not start unless these are there.
    files::create_private_folder(&state.join("locks"))?;
    files::create_private_folder(&cache.join("bin"))?;
    // Its cache has packages that Code sessions run, so it only reads that.
    let mut read = vec![cache, state.join("model.json")];
    read.extend(machine.path_variable("OPENCODE_MODELS_PATH"));
    for login in CLOUD_LOGINS.iter().filter(|login| choice.uses(login.provider)) {
        read.extend(files::with_entries(&machine.in_home(login.folder_in_home)));
        read.extend(login.variables.iter().filter_map(|name| machine.path_variable(name)));
    }
    let write = vec![folder.sessions(), logins.data_folder.clone(), state.join("locks")];
    Ok(WebLaunch {
        launch: web.launch.env("XDG_DATA_HOME", &logins.data_folder),
        rules: WebRules { login_copy: Some(logins), ..web.rules },
        rights: Some(Rights { read, write, execute: Vec::new() }),
    })
}

/// SQLite makes its journals beside the real file, so that lies in a folder which the agent may write.
fn link_database(folder: &WebFolder) -> Result<()> {
    let database = folder.sessions().join(DATABASE);
    files::create_private_folder(&folder.sessions())?;
    files::private_file().write(true).open(&database).context("cannot create OpenCode's database")?;
    files::share(&database, &folder.root.join(DATABASE))
}
