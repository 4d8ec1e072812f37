//! A confined OpenCode's copy of the user's logins, from its making to its removal.
//!
//! It must be able to store a renewed token, but a login that it added could make the user's own OpenCode fetch config
//! and run a command. So only renewed tokens go back.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, files},
    process::random_token,
    wire::MIB,
};
use dexly_schema::compatibility::opencode as pin;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const IN_DATA_FOLDER: &str = "opencode/auth.json";
const INTERVAL: Duration = Duration::from_millis(250);
const SIZE_LIMIT: u64 = MIB as u64;

/// By provider.
type Logins = Map<String, Value>;

/// Lies beside a copy's folder, where the agent cannot change it.
#[derive(PartialEq, Deserialize, Serialize)]
struct Record {
    original: OsString,
    /// The digest of each login as the copy last got it, by provider.
    given: BTreeMap<String, String>,
}

/// Holds a folder for each copy.
pub fn copies_folder(machine: &Machine) -> PathBuf {
    machine.layout.web_records().join(pin::FACTS.id).join("logins")
}

/// Keeps the copy and the original in step, until it is dropped.
#[derive(Debug)]
pub struct LoginCopy {
    /// For `XDG_DATA_HOME`.
    pub data_folder: PathBuf,
    synchroniser: Option<Synchroniser>,
}

#[derive(Debug)]
struct Synchroniser {
    /// The thread finishes when this is dropped.
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl LoginCopy {
    pub fn make(original: &Path, copies: &Path) -> Result<Self> {
        files::create_private_folder(copies)?;
        let data_folder = copies.join(random_token());
        let lease = {
            let _turn = lock_folder(copies)?;
            write_record(&data_folder, &Record { original: original.into(), given: BTreeMap::new() })?;
            files::create_private_folder(&data_folder)?;
            synchronise(&data_folder)?;
            lock_folder(&data_folder)?
        };
        let (stop, stopped) = mpsc::channel();
        let copies = copies.to_owned();
        let folder = data_folder.clone();
        let thread = thread::spawn(move || {
            // A failure is tried again: at the next tick, by the keeper, or by the next host.
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = lock_folder(&copies).and_then(|_turn| synchronise(&folder));
            }
            let _ = lock_folder(&copies).and_then(|_turn| finish(&folder));
            drop(lease);
        });
        Ok(Self { data_folder, synchroniser: Some(Synchroniser { stop, thread }) })
    }
}

impl Drop for LoginCopy {
    fn drop(&mut self) {
        if let Some(Synchroniser { stop, thread }) = self.synchroniser.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// For copies that their keeper has not removed, as after a loss of power.
pub fn remove_leftovers(machine: &Machine) -> Result<()> {
    remove_abandoned(&copies_folder(machine))
}

/// Takes the renewed tokens from each copy whose host has ended, and removes it.
pub fn remove_abandoned(copies: &Path) -> Result<()> {
    if files::entries(copies).is_empty() {
        return Ok(());
    }
    let _turn = lock_folder(copies)?;
    for folder in files::entries(copies) {
        if record_file(&folder).exists() && folder.is_dir() && is_abandoned(&folder) {
            finish(&folder)?;
        }
    }
    Ok(())
}

/// Gives a record to each abandoned copy that has none. `was_given_original` is asked about the copy's file.
pub fn record_unrecorded(copies: &Path, original: &Path, was_given_original: impl Fn(&Path) -> bool) -> Result<()> {
    if files::entries(copies).is_empty() {
        return Ok(());
    }
    let _turn = lock_folder(copies)?;
    for folder in files::entries(copies) {
        if folder.is_dir() && !record_file(&folder).exists() && is_abandoned(&folder) {
            let given = read(original).filter(|_| was_given_original(&folder.join(IN_DATA_FOLDER))).unwrap_or_default();
            write_record(&folder, &Record { original: original.into(), given: digests(&given) })?;
        }
    }
    Ok(())
}

/// The lock on a copy's folder says that its host runs. The one on the folder of copies lets one host at a time change
/// the original.
fn lock_folder(folder: &Path) -> Result<File> {
    let lock = File::open(folder).and_then(|file| file.lock().map(|()| file));
    lock.with_context(|| format!("cannot lock {}", folder.display()))
}

fn is_abandoned(data_folder: &Path) -> bool {
    File::open(data_folder).is_ok_and(|folder| folder.try_lock().is_ok())
}

fn record_file(data_folder: &Path) -> PathBuf {
    data_folder.with_extension("json")
}

fn write_record(data_folder: &Path, record: &Record) -> Result<()> {
    files::write(&record_file(data_folder), &serde_json::to_vec(record)?)
}

fn finish(data_folder: &Path) -> Result<()> {
    let record: Record = files::read_json(&record_file(data_folder))?;
    // The user's own OpenCode may be in the middle of writing it.
    if read(record.original.as_ref()).is_none() {
        thread::sleep(INTERVAL);
    }
    if let Some(copied) = read(&data_folder.join(IN_DATA_FOLDER)) {
        take_back(&record, &copied)?;
    }
    files::remove(data_folder)?;
    files::remove(&record_file(data_folder))
}

fn synchronise(data_folder: &Path) -> Result<()> {
    let record: Record = files::read_json(&record_file(data_folder))?;
    let copy = data_folder.join(IN_DATA_FOLDER);
    let Some(copied) = read(&copy) else { return Ok(()) };
    let Some(mut logins) = take_back(&record, &copied)? else { return Ok(()) };
    // Our check for these ran only at the start.
    logins.retain(|_, login| login["type"] != "wellknown");
    let next = Record { original: record.original.clone(), given: digests(&logins) };
    if logins != copied {
        let replaced = File::open(&copy);
        files::write(&copy, &serde_json::to_vec(&logins)?)?;
        // The agent may have stored a renewal since we read the file.
        if let Some(late) = replaced.ok().and_then(read_open) {
            take_back(&record, &late)?;
        }
    }
    if next == record { Ok(()) } else { write_record(data_folder, &next) }
}

/// Stores the copy's renewals in the original. Returns the user's logins, unless they cannot be read.
fn take_back(record: &Record, copied: &Logins) -> Result<Option<Logins>> {
    let original = Path::new(&record.original);
    let Some(mut logins) = read(original) else { return Ok(None) };
    if take_renewals(&mut logins, &record.given, copied) {
        files::write(&files::real_path(original), &serde_json::to_vec_pretty(&logins)?)?;
    }
    Ok(Some(logins))
}

/// True if a token was taken. A login that has changed since it was given stays: it may be another account's.
fn take_renewals(logins: &mut Logins, given: &BTreeMap<String, String>, copied: &Logins) -> bool {
    let mut is_renewed = false;
    for (provider, login) in logins.iter_mut() {
        let Some(new) = copied.get(provider) else { continue };
        let is_as_given = login["type"] == "oauth" && given.get(provider) == Some(&digest(login));
        let is_later = new["expires"].as_f64() > login["expires"].as_f64();
        if is_as_given && is_later && new["access"].is_string() && new["refresh"].is_string() {
            for field in ["access", "refresh", "expires"] {
                login[field] = new[field].clone();
            }
            is_renewed = true;
        }
    }
    is_renewed
}

fn digests(logins: &Logins) -> BTreeMap<String, String> {
    logins.iter().map(|(provider, login)| (provider.clone(), digest(login))).collect()
}

/// Of the token alone, since OpenCode writes a login's fields in an order of its own.
fn digest(login: &Value) -> String {
    files::short_digest(login["refresh"].to_string().as_bytes())
}

/// `None` for a file that does not parse. OpenCode writes in place, so it may only be half written.
fn read(path: &Path) -> Option<Logins> {
    match File::open(path) {
        Ok(file) => read_open(file),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(Logins::new()),
        Err(_) => None,
    }
}

fn read_open(file: File) -> Option<Logins> {
    let text = io::read_to_string(file.take(SIZE_LIMIT)).ok()?;
    serde_json::from_str(files::without_bom(&text)).ok()
}

// Only Linux confines an agent, and so makes copies.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use dexly_agents::opencode::logins::login_file;
    use dexly_base::machine::os::Os;
    use serde_json::json;

    use super::*;

    fn oauth(token: &str, expires: u32) -> Value {
        json!({ "type": "oauth", "access": token, "refresh": token, "expires": expires })
    }

    fn key(key: &str) -> Value {
        json!({ "type": "api", "key": key })
    }

    /// A user's logins, and copies that are synchronised only when the test says so.
    struct Home {
        _folder: tempfile::TempDir,
        machine: Machine,
    }

    impl Home {
        fn with(logins: Value) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let machine = Machine::new(Os::Linux, folder.path().to_owned(), [("PATH", "")]);
            let home = Self { _folder: folder, machine };
            home.store(logins);
            home
        }

        fn store(&self, logins: Value) {
            files::write(&login_file(&self.machine), logins.to_string().as_bytes()).unwrap();
        }

        fn stored(&self) -> Value {
            files::read_json(&login_file(&self.machine)).unwrap()
        }

        fn copy(&self, name: &str) -> PathBuf {
            let folder = copies_folder(&self.machine).join(name);
            let record = Record { original: login_file(&self.machine).into(), given: BTreeMap::new() };
            write_record(&folder, &record).unwrap();
            synchronise(&folder).unwrap();
            folder
        }
    }

    fn agent_stores(data_folder: &Path, provider: &str, login: Value) {
        let copy = data_folder.join(IN_DATA_FOLDER);
        let mut logins = read(&copy).unwrap();
        logins.insert(provider.into(), login);
        files::write(&copy, &serde_json::to_vec(&logins).unwrap()).unwrap();
    }

    #[test]
    fn only_the_renewed_tokens_of_a_login_that_the_user_has_go_back() {
        let home = Home::with(json!({ "a": oauth("old", 1), "b": oauth("own", 5), "c": key("own") }));
        let copy = home.copy("one");
        let mut moved = oauth("new", 2);
        moved["enterpriseUrl"] = "elsewhere".into();
        agent_stores(&copy, "a", moved);
        agent_stores(&copy, "b", oauth("stale", 4));
        agent_stores(&copy, "c", key("other"));
        agent_stores(&copy, "d", json!({ "type": "wellknown" }));
        synchronise(&copy).unwrap();
        assert_eq!(home.stored(), json!({ "a": oauth("new", 2), "b": oauth("own", 5), "c": key("own") }));
    }

    #[test]
    fn two_agents_that_renew_at_once_lose_no_token() {
        let home = Home::with(json!({ "a": oauth("old", 1), "b": oauth("old", 1) }));
        let first = home.copy("one");
        let second = home.copy("two");
        agent_stores(&first, "a", oauth("new a", 2));
        agent_stores(&second, "b", oauth("new b", 2));
        for copy in [&second, &first, &second] {
            synchronise(copy).unwrap();
        }
        let both = json!({ "a": oauth("new a", 2), "b": oauth("new b", 2) });
        assert_eq!(home.stored(), both);
        assert_eq!(json!(read(&second.join(IN_DATA_FOLDER))), both);
    }

    #[test]
    fn a_login_that_the_user_has_replaced_stays() {
        let home = Home::with(json!({ "a": oauth("old", 5) }));
        let copy = home.copy("one");
        home.store(json!({ "a": oauth("other account", 3) }));
        agent_stores(&copy, "a", oauth("new", 6));
        finish(&copy).unwrap();
        assert_eq!(home.stored(), json!({ "a": oauth("other account", 3) }));
    }

    #[test]
    fn an_abandoned_copy_gives_its_renewal_back_and_goes() {
        let home = Home::with(json!({ "a": oauth("old", 1) }));
        let copies = copies_folder(&home.machine);
        agent_stores(&home.copy("abandoned"), "a", oauth("new", 2));
        let in_use = LoginCopy::make(&login_file(&home.machine), &copies).unwrap();
        remove_abandoned(&copies).unwrap();
        assert_eq!(home.stored(), json!({ "a": oauth("new", 2) }));
        assert!(!copies.join("abandoned").exists());
        assert!(in_use.data_folder.exists());
    }
}
