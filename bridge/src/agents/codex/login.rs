//! When the user's Codex login was stored, and when it runs out. No token is kept.

use std::time::{Duration, SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;

use super::package;
use crate::machine::{Machine, files};

pub const LOGIN: &str = "auth.json";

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
