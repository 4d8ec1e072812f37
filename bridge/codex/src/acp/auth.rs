//! `authenticate` and `logout`, through Codex's own login.

use std::future;

use anyhow::Result;
use dexly_base::{process::lock, wire::rpc::RequestId};
use dexly_schema::{
    Meta,
    acp::{AuthenticateRequest, AuthenticateResponse, CompleteElicitationNotification, LogoutResponse},
    extensions::ApiKeySignIn,
};
use tokio::sync::SetOnce;

use super::{
    agent::{Agent, Cancel},
    client::invalid,
    translate::{
        elicitation,
        sign_in::{API_KEY, BROWSER},
    },
};
use crate::app_server::{Login, Reply, SignInRequired};

impl Agent {
    pub async fn authenticate(&self, id: &RequestId, request: AuthenticateRequest) -> Result<AuthenticateResponse> {
        self.refuse_if_confined()?;
        match request.method_id.as_str() {
            BROWSER => self.cancellable(id, None, |cancel| self.sign_in_by_browser(id, cancel)).await?,
            API_KEY if self.codex.login == Login::Any => {
                let given = ApiKeySignIn::read(&request.meta).and_then(|sign_in| sign_in.api_key);
                let Some(key) = given.or(self.options.api_key.clone()).filter(|key| !key.trim().is_empty()) else {
                    let advice =
                        "There is no API key. Set CODEX_API_KEY or OPENAI_API_KEY for this agent, and restart it.";
                    return Err(SignInRequired(advice.into()).into());
                };
                self.codex.running().await?.sign_in_with_key(key.trim().to_owned()).await?;
            }
            _ => return Err(invalid("There is no such way to sign in. Choose one of `authMethods`.")),
        }
        *lock(&self.models) = None;
        // This fails unless Codex now has a login that it can use.
        self.codex.server().await?;
        Ok(AuthenticateResponse::default())
    }

    /// The client opens the page: a browser that we started would be ended with us.
    async fn sign_in_by_browser(&self, id: &RequestId, cancel: Cancel) -> Result<()> {
        match self.codex.confirmed_server().await {
            Ok(_) => return Ok(()),
            Err(error) if error.is::<SignInRequired>() => {}
            Err(error) => return Err(error),
        }
        let server = self.codex.running().await?;
        let login = server.start_browser_login().await?;
        if !self.client.abilities().opens_links {
            let advice =
                format!("Run `codex login` in a terminal, or sign in on this page. Then try again.\n{}", login.url);
            tokio::spawn(async move { server.finish_browser_login(login, future::pending()).await });
            return Err(SignInRequired(advice).into());
        }
        let login_id = login.id.clone();
        let link = elicitation::of_sign_in(id, &login.id, &login.url);
        let finished = SetOnce::new();
        let show = async {
            let reply = self.client.ask(link, finished.wait()).await;
            if !matches!(reply, Some(Reply::Accept { .. })) {
                let _ = cancel.set(());
            }
        };
        let finish = async {
            let outcome = server.finish_browser_login(login, async { *cancel.wait().await }).await;
            let _ = finished.set(());
            outcome
        };
        let ((), outcome) = tokio::join!(show, finish);
        self.client.notify(CompleteElicitationNotification::new(login_id.into())).await;
        outcome
    }

    /// A confined Codex cannot store a login, and must not revoke the user's.
    fn refuse_if_confined(&self) -> Result<()> {
        if self.codex.is_confined {
            return Err(invalid("This profile only reads the login. Use `codex` in a terminal, or the code profile."));
        }
        Ok(())
    }

    pub async fn logout(&self) -> Result<LogoutResponse> {
        self.refuse_if_confined()?;
        self.codex.sign_out().await?;
        *lock(&self.models) = None;
        Ok(LogoutResponse::default())
    }
}
