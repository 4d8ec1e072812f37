//! When the user's Codex login was stored, and when it runs out. No token is kept.

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;

use super::package;
use crate::machine::{Machine, files};

pub const LOGIN: &str = "auth.json";
/// What a confined Codex may read of the user's home.
const SHARED: [&str; 2] = [LOGIN, ".env"];

/// Gives the home of a confined Codex the user's login. Returns the files that it must be allowed to read.
pub fn share(users_home: &Path, own_home: &Path) -> Result<Vec<PathBuf>> {
    for name in SHARED {
        files::share(&users_home.join(name), &own_home.join(name))?;
    }
    Ok(SHARED.map(|name| users_home.join(name)).to_vec())
}

pub fn stored_at(machine: &Machine) -> Option<SystemTime> {
    package::home(machine).join(LOGIN).metadata().and_then(|file| file.modified()).ok()
}

/// Only a ChatGPT login does.
pub fn runs_out_at(machine: &Machine) -> Option<SystemTime> {
    let login: Value = files::read_json(&package::home(machine).join(LOGIN)).ok()?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(login["tokens"]["access_token"].as_str()?.split('.').nth(1)?).ok()?;
    let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}
