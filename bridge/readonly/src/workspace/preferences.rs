//! The settings that an administrator has installed on a Mac, which may deny files too.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, os::Os},
    process,
};
use serde_json::{Map, Value};

const FOLDER: &str = "/Library/Managed Preferences";
const CONVERSION_LIMIT: Duration = Duration::from_secs(5);

/// The user's for `domain`, or else the computer's. Empty on other systems.
pub fn managed_preferences(machine: &Machine, domain: &str) -> Result<Map<String, Value>> {
    if machine.os != Os::MacOs {
        return Ok(Map::new());
    }
    let users = machine.variable("USER").map(|user| Path::new(FOLDER).join(user));
    let mut files = users.into_iter().chain([FOLDER.into()]).map(|folder| folder.join(format!("{domain}.plist")));
    let Some(file) = files.find(|file| file.exists()) else { return Ok(Map::new()) };
    let launch = machine.launch(Path::new("/usr/bin/plutil")).args(["-convert", "json", "-o", "-"]).args([&file]);
    let convert =
        || -> Result<_> { Ok(serde_json::from_str(&process::run(&launch, CONVERSION_LIMIT)?.success("`plutil`")?)?) };
    convert().with_context(|| format!("{} cannot be read", file.display()))
}
