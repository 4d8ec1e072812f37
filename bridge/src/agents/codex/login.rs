//! The user's Codex login: what is stored, and how a confined Codex gets it. No token is kept.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::package;
use crate::machine::{
    Machine,
    files::{self, Transient},
    layout::{CODEX_ACP, LOGIN_LOCK},
    os::Os,
};

pub const LOGIN: &str = "auth.json";
/// What a confined Codex may read of the user's home.
const SHARED: [&str; 2] = [LOGIN, ".env"];
/// A token is renewed when it has less than this left, so that it outlasts a turn.
const MARGIN: Duration = Duration::from_secs(60 * 60);
/// The fields of the file that hold no credential.
const LABELS: [&str; 2] = ["auth_mode", "last_refresh"];

/// What the user's `auth.json` holds, with digests in place of its secrets.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum StoredLogin {
    /// Codex may have one in a keyring.
    #[default]
    Absent,
    /// Empty, cut, or with no credential in it.
    Damaged,
    ChatGpt {
        account: String,
        digest: String,
        renew_at: Option<SystemTime>,
    },
    /// An API key, or another credential that is not renewed.
    Key {
        digest: String,
    },
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    refresh_token: String,
    account_id: Option<String>,
}

#[derive(Deserialize)]
struct Claims {
    exp: u64,
    iat: Option<u64>,
}

impl StoredLogin {
    pub fn read(machine: &Machine) -> Self {
        match fs::read(package::home(machine).join(LOGIN)) {
            Ok(bytes) => Self::parse(&bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Absent,
            Err(_) => Self::Damaged,
        }
    }

    /// As strict as Codex, which takes a file with a BOM for no login.
    fn parse(bytes: &[u8]) -> Self {
        let Ok(mut fields) = serde_json::from_slice::<Map<String, Value>>(bytes) else { return Self::Damaged };
        let digest = files::short_digest(bytes);
        let tokens = fields.remove("tokens").and_then(|tokens| serde_json::from_value::<Tokens>(tokens).ok());
        if let Some(tokens) =
            tokens.filter(|tokens| !(tokens.access_token.is_empty() && tokens.refresh_token.is_empty()))
        {
            let account = files::short_digest(tokens.account_id.unwrap_or_default().as_bytes());
            return Self::ChatGpt { account, digest, renew_at: renewal_time(&tokens.access_token) };
        }
        // By exclusion, since newer versions have more kinds of credential.
        let is_credential =
            |(name, value): (&String, &Value)| !LABELS.contains(&name.as_str()) && !value.is_null() && value != "";
        if fields.iter().any(is_credential) { Self::Key { digest } } else { Self::Damaged }
    }

    /// Names the credential. There is none in a file that is absent or damaged.
    pub fn digest(&self) -> Option<&str> {
        match self {
            Self::ChatGpt { digest, .. } | Self::Key { digest } => Some(digest),
            Self::Absent | Self::Damaged => None,
        }
    }

    pub fn is_chatgpt(&self) -> bool {
        matches!(self, Self::ChatGpt { .. })
    }

    pub fn is_due_for_renewal(&self) -> bool {
        matches!(self, Self::ChatGpt { renew_at: Some(time), .. } if *time <= SystemTime::now())
    }

    /// Whether a Codex that holds this login may go on with it, now that `stored` is in the file.
    pub fn can_stand_for(&self, stored: &Self) -> bool {
        match (self, stored) {
            _ if self == stored => true,
            (Self::ChatGpt { account, .. }, Self::ChatGpt { account: stored_account, .. }) => {
                account == stored_account && !self.is_due_for_renewal()
            }
            _ => false,
        }
    }
}

/// A token with a short life gets half of it, or each new one would be due at once.
fn renewal_time(access_token: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(access_token.split('.').nth(1)?).ok()?;
    let Claims { exp: runs_out_at, iat: issued_at } = serde_json::from_slice(&claims).ok()?;
    let life = runs_out_at.saturating_sub(issued_at.unwrap_or_default());
    let margin = MARGIN.as_secs().min(life / 2);
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(runs_out_at - margin))
}

/// Links the user's login into the home of a confined Codex. Returns the files that it must be allowed to read.
/// On Windows `lend` takes the place of the links.
pub fn share(users_home: &Path, own_home: &Path) -> Result<Vec<PathBuf>> {
    if !gets_copies(Os::CURRENT) {
        for name in SHARED {
            files::share(&users_home.join(name), &own_home.join(name))?;
        }
    }
    Ok(SHARED.map(|name| users_home.join(name)).to_vec())
}

/// On Windows a symbolic link needs a privilege, and Codex 0.177.4 cannot store a login in a file with a hard link.
pub fn gets_copies(os: Os) -> bool {
    os == Os::Windows
}

/// Copies the login for a confined Codex, which reads it as it starts. The copies go when they are dropped, and
/// nothing is taken back from them. The caller holds `LOGIN_LOCK` until then, since all confined Codexes have one home.
pub fn lend(machine: &Machine) -> Result<Vec<Transient>> {
    remove_unused_copies(machine)?;
    let mut copies = Vec::new();
    for name in SHARED {
        let original = package::home(machine).join(name);
        let copy = confined_home(machine).join(name);
        match fs::read(&original) {
            Ok(bytes) => copies.push(Transient::write(&copy, &bytes)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", original.display())),
        }
    }
    Ok(copies)
}

/// Removes the hard links that version 2.1.0 made on Windows, and copies that outlasted a loss of power.
pub fn remove_leftovers(machine: &Machine) -> Result<()> {
    // While the lock is taken, they may be the copies of a Codex that is starting.
    if !copies(machine).is_empty()
        && let Some(_lock) = files::try_lock(&machine.layout, LOGIN_LOCK)?
    {
        remove_unused_copies(machine)?;
    }
    Ok(())
}

/// The same for a caller that holds `LOGIN_LOCK`.
pub fn remove_unused_copies(machine: &Machine) -> Result<()> {
    copies(machine).iter().try_for_each(|copy| files::remove(copy))
}

/// Hard links too, and no symbolic ones.
fn copies(machine: &Machine) -> Vec<PathBuf> {
    let paths = SHARED.map(|name| confined_home(machine).join(name));
    paths.into_iter().filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file())).collect()
}

fn confined_home(machine: &Machine) -> PathBuf {
    machine.layout.web().join(CODEX_ACP).join("home")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOUR: u64 = 60 * 60;

    fn chatgpt(account: &str, age: u64, life: u64) -> StoredLogin {
        let issued_at = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - age;
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "iat": issued_at, "exp": issued_at + life }).to_string());
        let tokens = json!({ "access_token": format!("e30.{claims}.x"), "refresh_token": "r", "account_id": account });
        StoredLogin::parse(json!({ "OPENAI_API_KEY": null, "tokens": tokens }).to_string().as_bytes())
    }

    /// A machine whose user has a login, and the places of that login and of a confined Codex's.
    fn signed_in(home: &Path) -> (Machine, PathBuf, PathBuf) {
        let machine = Machine::new(Os::CURRENT, home.to_owned(), [("PATH", "")]);
        let original = package::home(&machine).join(LOGIN);
        let confined = confined_home(&machine).join(LOGIN);
        files::write(&original, b"LOGIN").unwrap();
        files::create_private_folder(&confined_home(&machine)).unwrap();
        (machine, original, confined)
    }

    #[test]
    fn a_file_with_no_credential_is_damaged() {
        for text in [
            "",
            "\r\n",
            "{}",
            "[]",
            r#"{"tokens":{"access_token":"e30"#,
            r#"{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"tokens":null}"#,
            r#"{"OPENAI_API_KEY":""}"#,
            r#"{"tokens":{"access_token":"","refresh_token":""}}"#,
        ] {
            assert_eq!(StoredLogin::parse(text.as_bytes()), StoredLogin::Damaged, "{text}");
        }
    }

    #[test]
    fn any_kind_of_key_is_a_login() {
        for text in ["{\r\n \"OPENAI_API_KEY\": \"sk-1\"\r\n}\r\n", r#"{"personal_access_token":"at-1"}"#] {
            assert!(matches!(StoredLogin::parse(text.as_bytes()), StoredLogin::Key { .. }), "{text}");
        }
    }

    #[test]
    fn a_token_is_due_in_its_last_hour_or_the_second_half_of_a_short_life() {
        assert!(!chatgpt("a", 238 * HOUR, 240 * HOUR).is_due_for_renewal());
        assert!(chatgpt("a", 239 * HOUR + 1, 240 * HOUR).is_due_for_renewal());
        assert!(!chatgpt("a", 60, HOUR).is_due_for_renewal());
        assert!(chatgpt("a", HOUR / 2 + 1, HOUR).is_due_for_renewal());
    }

    #[test]
    fn a_good_token_stands_only_for_a_newer_one_of_its_account() {
        let held = chatgpt("a", HOUR, 240 * HOUR);
        assert!(held.can_stand_for(&chatgpt("a", 0, 240 * HOUR)));
        assert!(!held.can_stand_for(&chatgpt("b", 0, 240 * HOUR)));
        assert!(!held.can_stand_for(&StoredLogin::Absent));
        assert!(!chatgpt("a", 240 * HOUR, 240 * HOUR).can_stand_for(&held));
    }

    #[test]
    fn a_lent_login_replaces_an_old_link_with_a_file_of_its_own() {
        let home = tempfile::tempdir().unwrap();
        let (machine, original, confined) = signed_in(home.path());
        fs::hard_link(&original, &confined).unwrap();

        let copies = lend(&machine).unwrap();
        assert_eq!(fs::read(&confined).unwrap(), b"LOGIN");
        fs::write(&confined, "CHANGED").unwrap();
        drop(copies);
        assert!(!confined.exists());
        assert_eq!(fs::read(&original).unwrap(), b"LOGIN");
    }

    #[test]
    fn a_leftover_is_removed_unless_a_codex_is_starting() {
        let home = tempfile::tempdir().unwrap();
        let (machine, original, confined) = signed_in(home.path());
        fs::hard_link(&original, &confined).unwrap();

        let starting = files::lock(&machine.layout, LOGIN_LOCK, &|_| {}).unwrap();
        remove_leftovers(&machine).unwrap();
        assert!(confined.exists());
        // A child that another test is starting may still share the file.
        #[cfg(unix)]
        starting.unlock().unwrap();
        drop(starting);
        remove_leftovers(&machine).unwrap();
        assert!(!confined.exists());
        assert!(original.exists());
    }
}
