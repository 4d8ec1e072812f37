//! The agent's state, and what it tells a client of itself.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Once, Weak},
};

use anyhow::Result;
use dexly_base::{machine::version, process::lock, wire::rpc::RequestId};
use dexly_schema::{
    acp::*,
    codex::{Model, ModelListParams},
};
use serde_json::{Map, json};
use tokio::sync::{OwnedMutexGuard, SetOnce};

use super::{
    client::{Client, invalid},
    session::Session,
    translate::{Abilities, mode::ConfigLimits, sign_in},
};
use crate::app_server::{ChoiceStore, Codex, HostTools, InUse};

/// Pages of the model catalog that are read.
const MODEL_PAGE_LIMIT: usize = 20;

pub struct Options {
    pub limits: ConfigLimits,
    /// From our environment. It goes to Codex only if the client chooses to sign in with it.
    pub api_key: Option<String>,
    /// Set in the `web-readonly` profile.
    pub host_tools: Option<HostTools>,
    /// Not set in that profile, which has one mode.
    pub choice_store: Option<ChoiceStore>,
}

pub type Cancel = Arc<SetOnce<()>>;

pub struct Agent {
    pub codex: Arc<Codex>,
    pub client: Arc<Client>,
    pub options: Options,
    pub sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// One for each session that is being opened or closed.
    turnstiles: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// The requests that can be cancelled, with the session of those that are prompts.
    requests: Mutex<Vec<(RequestId, Option<String>, Cancel)>>,
    /// The catalog depends on the login.
    pub models: Mutex<Option<Arc<Vec<Model>>>>,
    fetching_models: tokio::sync::Mutex<()>,
    warm_up: Once,
}

impl Agent {
    pub fn new(codex: Arc<Codex>, client: Client, options: Options) -> Self {
        let (sessions, turnstiles, requests, models, fetching_models) = Default::default();
        let client = Arc::new(client);
        Self { codex, client, options, sessions, turnstiles, requests, models, fetching_models, warm_up: Once::new() }
    }

    pub fn initialize(self: &Arc<Self>, request: &InitializeRequest) -> InitializeResponse {
        let abilities = Abilities::of(&request.client_capabilities);
        *lock(&self.client.abilities) = abilities;
        // Codex starts while the client reads this. Whatever goes wrong shows again at the first session.
        let agent = Arc::clone(self);
        self.warm_up.call_once(|| drop(tokio::spawn(async move { agent.models().await })));
        let capabilities = AgentCapabilities {
            auth: AgentAuthCapabilities { logout: Some(Default::default()), ..Default::default() },
            load_session: true,
            mcp_capabilities: McpCapabilities { http: true, ..Default::default() },
            prompt_capabilities: PromptCapabilities { image: true, embedded_context: true, ..Default::default() },
            session_capabilities: SessionCapabilities {
                additional_directories: Some(Default::default()),
                close: Some(Default::default()),
                delete: Some(Default::default()),
                fork: Some(Default::default()),
                list: Some(Default::default()),
                resume: Some(Default::default()),
                title: Some(Default::default()),
                ..Default::default()
            },
            ..Default::default()
        };
        InitializeResponse {
            agent_capabilities: capabilities,
            agent_info: Some(Implementation {
                title: Some("Codex".into()),
                ..Implementation::new("dexly".into(), version::current().into())
            }),
            // A confined Codex cannot store a new login.
            auth_methods: if self.options.host_tools.is_some() {
                Vec::new()
            } else {
                sign_in::methods(abilities, self.codex.login)
            },
            meta: Some(Map::from_iter([("steering".to_owned(), json!({ "supported": true }))])),
            ..InitializeResponse::new(1.into())
        }
    }

    pub async fn models(&self) -> Result<Arc<Vec<Model>>> {
        let _alone = self.fetching_models.lock().await;
        if let Some(known) = lock(&self.models).clone() {
            return Ok(known);
        }
        let models = Arc::new(self.codex.retry_once(catalog).await?);
        *lock(&self.models) = Some(Arc::clone(&models));
        Ok(models)
    }

    pub fn known_models(&self) -> Arc<Vec<Model>> {
        lock(&self.models).clone().unwrap_or_default()
    }

    pub fn session(&self, id: &str) -> Result<Arc<Session>> {
        lock(&self.sessions)
            .get(id)
            .cloned()
            .ok_or_else(|| invalid("No such session is open. Create, load or resume it first."))
    }

    /// Held while a session is opened or closed, so that a close cannot undo the opening that follows it.
    pub async fn alone_with(&self, id: &str) -> OwnedMutexGuard<()> {
        let turnstile = {
            let mut all = lock(&self.turnstiles);
            all.retain(|_, turnstile| turnstile.strong_count() > 0);
            let turnstile = all.get(id).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(id.to_owned(), Arc::downgrade(&turnstile));
            turnstile
        };
        turnstile.lock_owned().await
    }

    /// Runs `work` where a cancel finds it.
    pub async fn cancellable<F: Future>(
        &self,
        id: &RequestId,
        session: Option<&str>,
        work: impl FnOnce(Cancel) -> F,
    ) -> F::Output {
        let cancel = Cancel::default();
        lock(&self.requests).push((id.clone(), session.map(str::to_owned), Arc::clone(&cancel)));
        let outcome = work(Arc::clone(&cancel)).await;
        lock(&self.requests).retain(|(.., other)| !Arc::ptr_eq(other, &cancel));
        outcome
    }

    pub fn cancel(&self, matches: impl Fn(&RequestId, Option<&str>) -> bool) {
        for (.., cancel) in lock(&self.requests).iter().filter(|(id, session, _)| matches(id, session.as_deref())) {
            let _ = cancel.set(());
        }
    }

    /// The one that runs, and those that wait behind it.
    pub fn prompts_of(&self, id: &str) -> usize {
        lock(&self.requests).iter().filter(|(_, session, _)| session.as_deref() == Some(id)).count()
    }
}

async fn catalog(server: InUse) -> Result<Vec<Model>> {
    let (mut models, mut cursor) = (Vec::new(), None);
    for _ in 0..MODEL_PAGE_LIMIT {
        let page = server.call(ModelListParams { cursor, ..Default::default() }).await?;
        models.extend(page.data);
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok(models)
}
