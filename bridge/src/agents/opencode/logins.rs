//! A confined OpenCode's copy of the user's logins.
//!
//! It must be able to store a renewed token, but a login that it added could make the user's own OpenCode fetch config
//! and run a command. So only renewed tokens go back.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::{machine::files, process::random_token};

const IN_DATA_FOLDER: &str = "opencode/auth.json";
const INTERVAL: Duration = Duration::from_millis(250);

/// Keeps the copy and the original in step, until it is dropped.
#[derive(Debug)]
pub struct LoginCopy {
    /// For `XDG_DATA_HOME`.
    pub data_folder: PathBuf,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl LoginCopy {
    /// No other host may do this in `parent` at the same time.
    pub fn make(original: PathBuf, parent: &Path) -> Result<Self> {
        let is_abandoned = |folder: &PathBuf| File::open(folder).is_ok_and(|folder| folder.try_lock().is_ok());
        files::entries(parent).into_iter().filter(is_abandoned).try_for_each(|folder| finish(&original, &folder))?;

        let data_folder = parent.join(random_token());
        files::create_private_folder(&data_folder)?;
        let lease = File::open(&data_folder)?;
        lease.lock()?;
        synchronise(&original, &data_folder)?;
        let ((stop, stopped), folder) = (mpsc::channel(), data_folder.clone());
        let thread = thread::spawn(move || {
            // A failure is tried again: at the next tick, or by the next host.
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = synchronise(&original, &folder);
            }
            let _ = finish(&original, &folder);
            drop(lease);
        });
        Ok(Self { data_folder, running: Some((stop, thread)) })
    }
}

impl Drop for LoginCopy {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn finish(original: &Path, data_folder: &Path) -> Result<()> {
    synchronise(original, data_folder)?;
    files::remove(data_folder)
}

fn synchronise(original: &Path, data_folder: &Path) -> Result<()> {
    let copy = data_folder.join(IN_DATA_FOLDER);
    // OpenCode writes in place, so a file that does not parse may be half written.
    let read = |path: &Path| if path.exists() { files::read_json(path).ok() } else { Some(Map::new()) };
    let (Some(mut logins), Some(copied)) = (read(original), read(&copy)) else { return Ok(()) };
    let changed_at = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if changed_at(&copy) >= changed_at(original) && take_renewals(&mut logins, &copied) {
        files::write(&files::real_path(original), &serde_json::to_vec_pretty(&logins)?)?;
    }
    // Our check for these ran only at the start.
    logins.retain(|_, login| login["type"] != "wellknown");
    if logins == copied { Ok(()) } else { files::write(&copy, &serde_json::to_vec(&logins)?) }
}

/// Whether there was any.
fn take_renewals(logins: &mut Map<String, Value>, copied: &Map<String, Value>) -> bool {
    let mut is_renewed = false;
    for (provider, login) in logins.iter_mut().filter(|(_, login)| login["type"] == "oauth") {
        let Some(new) = copied.get(provider) else { continue };
        if new["expires"].as_f64() > login["expires"].as_f64()
            && new["access"].is_string()
            && new["refresh"].is_string()
        {
            ["access", "refresh", "expires"].into_iter().for_each(|field| login[field] = new[field].clone());
            is_renewed = true;
        }
    }
    is_renewed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_renewed_tokens_of_a_login_that_the_user_has_go_back() {
        let oauth = |token: &str, expires: u32| json!({ "type": "oauth", "access": token, "refresh": token, "expires": expires });
        let key = |key: &str| json!({ "type": "api", "key": key });
        let mut moved = oauth("new", 2);
        moved["enterpriseUrl"] = "elsewhere".into();
        let logins = |value: Value| serde_json::from_value::<Map<String, Value>>(value).unwrap();
        let mut own = logins(json!({ "a": oauth("old", 1), "b": oauth("own", 5), "c": key("own"), "d": key("own") }));
        let copied =
            logins(json!({ "a": moved, "b": oauth("stale", 4), "c": key("other"), "e": { "type": "wellknown" } }));
        assert!(take_renewals(&mut own, &copied));
        assert_eq!(
            own,
            logins(json!({ "a": oauth("new", 2), "b": oauth("own", 5), "c": key("own"), "d": key("own") }))
        );
        assert!(!take_renewals(&mut own, &copied));
    }
}
