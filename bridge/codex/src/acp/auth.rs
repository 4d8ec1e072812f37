//! `authenticate` and `logout`, through Codex's own login.

use std::future;

use anyhow::Result;
use dexly_base::{process::lock, wire::rpc::RequestId};
use dexly_schema::acp::{AuthenticateRequest, AuthenticateResponse, CompleteElicitationNotification, LogoutResponse};
use serde_json::json;
use tokio::sync::SetOnce;

use super::{
    agent::{Agent, Cancel},
    client::{ELICIT, invalid},
    translate::sign_in::{API_KEY, BROWSER},
};
use crate::app_server::{Login, Reply, SignInRequired};

impl Agent {
    pub async fn authenticate(&self, id: &RequestId, request: AuthenticateRequest) -> Result<AuthenticateResponse> {
        self.refuse_if_confined()?;
        match request.method_id.as_str() {
            BROWSER => self.cancellable(id, None, |cancel| self.sign_in_by_browser(id, cancel)).await?,
            API_KEY if self.codex.login == Login::Any => {
                let given = json!(request.meta)[API_KEY]["apiKey"].as_str().map(str::to_owned);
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
        self.codex.server().await.map(|_| AuthenticateResponse::default())
    }

    /// The client opens the page: a browser that we started would be ended with us.
    async fn sign_in_by_browser(&self, id: &RequestId, cancel: Cancel) -> Result<()> {
        match self.codex.confirmed_server().await {
            Err(error) if error.is::<SignInRequired>() => {}
            outcome => return outcome.map(drop),
        }
        let server = self.codex.running().await?;
        let login = server.start_browser_login().await?;
        if !self.client.abilities().opens_links {
            let advice =
                format!("Run `codex login` in a terminal, or sign in on this page. Then try again.\n{}", login.url);
            tokio::spawn(async move { server.finish_browser_login(login, future::pending()).await });
            return Err(SignInRequired(advice).into());
        }
        let (login_id, finished) = (login.id.clone(), SetOnce::new());
        let link = json!({
            "mode": "url", "requestId": id, "elicitationId": login_id, "url": login.url,
            "message": "Sign in to Codex with ChatGPT",
        });
        let show = async {
            let reply = self.client.ask(ELICIT, link, finished.wait()).await;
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
        self.codex.running().await?.sign_out().await?;
        *lock(&self.models) = None;
        Ok(LogoutResponse::default())
    }
}
