//! How the agent gets the user's login, which it must not be able to change or use up.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use dexly_base::machine::{Machine, files, os::Os};
use serde_json::Value;

use super::{
    claude_login,
    places::{UsersPlaces, own_folder},
    row::{Refusal, Row},
};
use crate::{folder::WebFolder, kernel::Confinement};

/// `own` has the agent's variables.
pub fn refuse_unusable(row: &Row, places: &UsersPlaces, settings: &Value, own: &Machine) -> Result<()> {
    let applies = |refusal: &&Refusal| {
        let Some(value) = settings.pointer(&refusal.setting) else { return false };
        let is_named = refusal.is.as_ref().map_or(!value.is_null() && value != "", |named| named == value);
        let has_variable = refusal.unless_variable.as_ref().is_some_and(|name| own.variable(name).is_some());
        let has_file = refusal.unless_file.as_ref().is_some_and(|name| places.folder.join(name).exists());
        let is_in_force = !refusal.is_for_kernel || Confinement::of_this_system() != Confinement::None;
        is_named && is_in_force && !has_variable && !has_file
    };
    match row.login.refusals.iter().find(applies) {
        Some(refusal) => bail!(refusal.advice.replace("{user}", &places.folder.to_string_lossy())),
        None => Ok(()),
    }
}

/// Returns the files that the agent must be allowed to read. Only the kernel keeps it from writing through a link, and
/// Windows makes none without a privilege, so without confinement it gets copies.
pub fn lend(machine: &Machine, row: &Row, places: &UsersPlaces, folder: &WebFolder) -> Result<Vec<PathBuf>> {
    let gets_links = machine.os == Os::Linux && Confinement::of_this_system() != Confinement::None;
    let mut originals = Vec::new();
    for name in &row.login.files {
        let original = places.folder.join(name);
        let lent = own_folder(folder, row).join(name);
        if gets_links || !original.exists() {
            files::share(&original, &lent)?;
        } else {
            files::write(&lent, &fs::read(&original).with_context(|| format!("cannot read {}", original.display()))?)?;
        }
        originals.push(original);
    }
    Ok(originals)
}

/// Also what the agent has put in their place when it renewed a token.
pub fn remove_lent(row: &Row, folder: &WebFolder) -> Result<()> {
    let names = row.login.files.iter().map(String::as_str).chain(row.login.renewal.map(|_| claude_login::FILE));
    for name in names {
        files::remove(&own_folder(folder, row).join(name))?;
    }
    Ok(())
}
