//! Claude's login, whose refresh token works once. Whoever uses that token must be able to store the next.
//!
//! An unconfined Claude shares the user's own store, which on macOS is the keychain. A confined one gets only the access
//! token. When that runs out, a second Claude renews it, which runs on the user's own folder and sees no prompt.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use dexly_base::{
    machine::{Machine, files},
    process::{Launch, Tree},
};
use serde_json::Value;

use super::{places::UsersPlaces, settings};
use crate::{kernel::Confinement, profile::LoginRenewal, workspace::RuleFiles};

pub const FILE: &str = ".credentials.json";
const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// Where Claude keeps its login. Empty, it means the usual place, and the usual name in the keychain.
const STORE_VARIABLE: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
/// With one of these, Claude does not use its stored login.
const OTHER_LOGINS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];
const ACCOUNT: &str = "claudeAiOauth";
/// Claude renews a token no earlier.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);
/// Longer than Claude itself waits for the server, so that it is not stopped with the token spent.
const RENEWAL_LIMIT: Duration = Duration::from_secs(40);
/// For it to end by itself afterwards, and give back its lock on the login.
const EXIT_LIMIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// It renews the login while it waits for a prompt, and loads nothing of the user's. Its shorter commands either renew
/// nothing, or end before the server has answered.
const RENEWAL_ARGUMENTS: [&str; 10] = [
    "--cli",
    "--print",
    "--safe-mode",
    "--setting-sources=",
    "--strict-mcp-config",
    "--no-session-persistence",
    "--tools=",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
];

#[derive(Debug)]
pub struct AccessToken {
    users_file: PathBuf,
    own_file: PathBuf,
    renewal: Launch,
}

/// Adds to `own`, the agent's variables. `adapter` starts it unconfined, with the variables that the user has set.
pub fn arrange(
    machine: &Machine,
    places: &UsersPlaces,
    own_folder: PathBuf,
    own: &mut Machine,
    adapter: Launch,
) -> Result<Option<AccessToken>> {
    if OTHER_LOGINS.iter().any(|name| own.variable(name).is_some()) {
        files::remove(&own_folder.join(FILE))?;
        return Ok(None);
    }
    let users_folder = machine.variable(FOLDER_VARIABLE);
    let users_file = places.folder.join(FILE);
    if account(&users_file)?.is_none() {
        // Signing in with a Console account leaves a key among Claude's other state.
        let state = if users_folder.is_some() { &places.folder } else { &places.home }.join(".claude.json");
        let state = files::read_json::<Value>(&state).unwrap_or_default();
        if let Some(key) = state["primaryApiKey"].as_str() {
            own.set_variable("ANTHROPIC_API_KEY", key);
        }
    }
    if Confinement::of_this_system() == Confinement::None {
        own.set_variable(STORE_VARIABLE, users_folder.unwrap_or_default());
        return Ok(None);
    }
    let mut renewal = adapter.args(RENEWAL_ARGUMENTS);
    if let Some(folder) = users_folder {
        renewal = renewal.env(FOLDER_VARIABLE, folder);
    }
    let token = AccessToken { users_file, own_file: own_folder.join(FILE), renewal };
    token.lend(account(&token.users_file)?)?;
    Ok(Some(token))
}

impl LoginRenewal for AccessToken {
    fn renew(&self) -> Result<()> {
        if self.is_due()? {
            self.run_renewal()?;
        }
        let current = account(&self.users_file)?;
        // Claude removes a login that the server has refused. The confined one then asks for a sign-in.
        ensure!(
            !current.as_ref().is_some_and(|account| ends_within(account, Duration::ZERO)),
            "Claude's login has run out, and was not renewed. Check your network, or sign in again in a terminal"
        );
        self.lend(current)
    }
}

impl AccessToken {
    fn is_due(&self) -> Result<bool> {
        Ok(account(&self.users_file)?.is_some_and(|account| ends_within(&account, RENEWAL_MARGIN)))
    }

    fn run_renewal(&self) -> Result<()> {
        let (tree, pipes) = Tree::spawn(&self.renewal).context("cannot start Claude to renew its login")?;
        let deadline = Instant::now() + RENEWAL_LIMIT;
        // A file that is being written cannot be read, and counts as not renewed yet.
        while self.is_due().unwrap_or(true) && Instant::now() < deadline && tree.wait(POLL_INTERVAL).is_none() {}
        drop(pipes.stdin);
        tree.wait(EXIT_LIMIT);
        tree.stop();
        Ok(())
    }

    fn lend(&self, account: Option<Value>) -> Result<()> {
        let Some(mut account) = account else { return files::remove(&self.own_file) };
        account["refreshToken"] = Value::Null;
        files::write(&self.own_file, Value::from_iter([(ACCOUNT, account)]).to_string().as_bytes())
    }
}

fn account(file: &Path) -> Result<Option<Value>> {
    let stored = settings::read(file, RuleFiles::USERS)?;
    let is_login = |account: &Value| account["accessToken"].as_str().is_some_and(|token| !token.is_empty());
    Ok(stored.map(|mut layer| layer.settings[ACCOUNT].take()).filter(is_login))
}

fn ends_within(account: &Value, margin: Duration) -> bool {
    let end = account["expiresAt"].as_u64().map(|ms| SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
    end.is_some_and(|end| end <= SystemTime::now() + margin)
}
