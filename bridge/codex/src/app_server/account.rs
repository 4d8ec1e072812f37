//! Codex's own sign-in. We at most pass a credential on, and Codex stores it.

use std::time::Duration;

use anyhow::{Result, bail};
use dexly_agents::codex::{login::StoredLogin, sign_in_advice};
use dexly_base::process::lock;
use dexly_schema::codex::{
    Account, AccountLoginCompletedNotification, CancelLoginAccountParams, GetAccountParams, GetAccountResponse,
    LoginAccountParams, LoginAccountResponse,
};
use serde_json::Value;
use tokio::{sync::oneshot, time};

use super::{
    errors::{Refused, SignInRequired},
    router::PendingLogin,
    server::Server,
};

/// For a person to sign in in their browser.
const BROWSER_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq)]
pub enum Login {
    /// Whatever Codex is content with, which for a custom provider is none.
    Any,
    ChatGpt,
}

/// Whether Codex works with a login that has a token to renew.
pub(super) enum Renewable {
    Yes,
    No,
}

/// A sign-in that waits for the user at `url`.
pub struct BrowserLogin {
    pub id: String,
    pub url: String,
    completed: oneshot::Receiver<AccountLoginCompletedNotification>,
}

impl Server {
    pub(super) async fn check_login(&self, login: Login) -> Result<()> {
        let mut is_signed_in = self.is_signed_in.lock().await;
        if *is_signed_in {
            return Ok(());
        }
        let advice = match login {
            Login::Any => self.check_any_login().await,
            Login::ChatGpt => self.check_chatgpt_login().await?,
        };
        let Some(advice) = advice else {
            *is_signed_in = true;
            return Ok(());
        };
        // With a broken config Codex runs on its defaults, which need a login.
        if let Err(error) = self.read_config(None).await
            && let Some(Refused(error)) = error.downcast_ref()
        {
            bail!("Codex cannot read its config. Correct it, and try again: {error}");
        }
        Err(SignInRequired(advice).into())
    }

    /// Returns what to do, if a sign-in is needed.
    async fn check_any_login(&self) -> Option<String> {
        let needs_sign_in = match self.call(GetAccountParams { refresh_token: Some(false) }).await {
            Ok(answer) => answer.account.is_none() && answer.requires_openai_auth,
            // Newer versions ask their backend here, which may fail while the login is fine.
            Err(error) => self.is_due_to_damaged_login(&error),
        };
        needs_sign_in.then(sign_in_advice)
    }

    /// Returns what to do, if a sign-in is needed.
    async fn check_chatgpt_login(&self) -> Result<Option<String>> {
        match self.read_account(false).await {
            Ok(GetAccountResponse { account: Some(Account::Chatgpt { .. }), .. }) => Ok(None),
            Ok(_) => Ok(Some("Codex is not signed in with ChatGPT. Run `codex login` in a terminal.".to_owned())),
            Err(error) if self.is_due_to_damaged_login(&error) => Ok(Some(sign_in_advice())),
            Err(error) => {
                Err(error
                    .context("Codex could not confirm a ChatGPT login; check the network and `codex login status`"))
            }
        }
    }

    /// Codex takes a file with no credential for a ChatGPT login that it cannot describe.
    fn is_due_to_damaged_login(&self, error: &anyhow::Error) -> bool {
        error.is::<Refused>() && self.login_at_start == StoredLogin::Damaged
    }

    /// Fails with `SignInRequired` if the token server has refused the login. Codex reports no other failure to renew.
    pub(super) async fn renew_login(&self) -> Result<Renewable> {
        match self.read_account(true).await {
            Ok(answer) => match answer.account {
                Some(Account::Chatgpt { .. }) => Ok(Renewable::Yes),
                None if answer.requires_openai_auth => Err(SignInRequired(sign_in_advice()).into()),
                _ => Ok(Renewable::No),
            },
            // Newer versions ask their backend here, which says nothing about the renewal.
            Err(error) if error.is::<Refused>() => Ok(Renewable::Yes),
            Err(error) => Err(error),
        }
    }

    /// Codex 0.177.4 fails the call in which it learns that its login is dead, and answers the next.
    async fn read_account(&self, should_renew: bool) -> Result<GetAccountResponse> {
        match self.call(GetAccountParams { refresh_token: Some(should_renew) }).await {
            Err(error) if error.is::<Refused>() => self.call(GetAccountParams { refresh_token: Some(false) }).await,
            answer => answer,
        }
    }

    pub async fn sign_in_with_key(&self, api_key: String) -> Result<()> {
        self.call(LoginAccountParams::ApiKey(api_key)).await?;
        Ok(())
    }

    pub async fn start_browser_login(&self) -> Result<BrowserLogin> {
        let LoginAccountResponse::Chatgpt { auth_url: url, login_id: id } =
            self.call(LoginAccountParams::Chatgpt).await?
        else {
            bail!("Codex offered no page to sign in on. Run `codex login` in a terminal.");
        };
        let (waiter, completed) = oneshot::channel();
        lock(&self.routes).login = Some(PendingLogin { id: id.clone(), completed: waiter });
        Ok(BrowserLogin { id, url, completed })
    }

    pub async fn finish_browser_login(&self, login: BrowserLogin, given_up: impl Future<Output = ()>) -> Result<()> {
        let cause = tokio::select! {
            completed = login.completed => match completed {
                Ok(completed) if completed.success => return Ok(()),
                Ok(AccountLoginCompletedNotification { error: Some(error), .. }) => error,
                _ => "it was ended".into(),
            },
            () = given_up => "it was cancelled".into(),
            () = time::sleep(BROWSER_LIMIT) => "it took too long".into(),
        };
        let _ = self.call(CancelLoginAccountParams { login_id: login.id }).await;
        Err(SignInRequired(format!("The sign-in failed: {cause}. Try again, or run `codex login`.")).into())
    }

    pub(super) async fn sign_out(&self) -> Result<()> {
        *self.is_signed_in.lock().await = false;
        self.call_as::<Value>("account/logout", Value::Null).await?;
        Ok(())
    }
}
