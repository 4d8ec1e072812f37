//! The user's Codex login: what is stored, and when it is due for renewal. No token is kept.

use std::{
    fs, io,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use dexly_base::machine::{Machine, files};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::package;

pub const LOGIN: &str = "auth.json";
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

impl Tokens {
    fn is_empty(&self) -> bool {
        self.access_token.is_empty() && self.refresh_token.is_empty()
    }
}

/// Of an access token, in seconds since 1970.
#[derive(Deserialize)]
struct Claims {
    #[serde(rename = "exp")]
    expires_at: u64,
    #[serde(rename = "iat")]
    issued_at: Option<u64>,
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
        if let Some(tokens) = tokens
            && !tokens.is_empty()
        {
            let account = files::short_digest(tokens.account_id.unwrap_or_default().as_bytes());
            return Self::ChatGpt { account, digest, renew_at: renewal_time(&tokens.access_token) };
        }
        // Any other field with a value counts, since newer versions have more kinds of credential.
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
    let Claims { expires_at, issued_at } = serde_json::from_slice(&claims).ok()?;
    let life = expires_at.saturating_sub(issued_at.unwrap_or_default());
    let margin = MARGIN.as_secs().min(life / 2);
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(expires_at - margin))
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
}
