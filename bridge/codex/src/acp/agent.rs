//! The agent's state, and what it tells a client of itself.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Once, Weak},
};

use anyhow::Result;
use dexly_base::{machine::version, process::lock, wire::rpc::RequestId};
use dexly_schema::{
    Meta,
    acp::*,
    codex::{Model, ModelListParams},
    extensions::{ListModelsResponse, SteeringSupport},
};
use tokio::sync::{OwnedMutexGuard, SetOnce};

use super::{
    client::{Client, invalid},
    session::Session,
    translate::{Abilities, mode::ConfigLimits, sign_in},
};
use crate::app_server::{ChoiceStore, Codex, HostTools, Server};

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
    session_locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    cancellable_requests: Mutex<Vec<CancellableRequest>>,
    /// The catalog depends on the login.
    pub models: Mutex<Option<Catalog>>,
    fetching_models: tokio::sync::Mutex<()>,
    warm_up: Once,
}

/// The models of one Codex process. Another may have been started with another config.
pub struct Catalog {
    server: Weak<Server>,
    models: Arc<Vec<Model>>,
}

struct CancellableRequest {
    id: RequestId,
    /// Set if it is a prompt.
    session_id: Option<String>,
    cancel: Cancel,
}

impl Agent {
    pub fn new(codex: Arc<Codex>, client: Client, options: Options) -> Self {
        Self {
            codex,
            client: Arc::new(client),
            options,
            sessions: Mutex::default(),
            session_locks: Mutex::default(),
            cancellable_requests: Mutex::default(),
            models: Mutex::default(),
            fetching_models: tokio::sync::Mutex::default(),
            warm_up: Once::new(),
        }
    }

    pub fn initialize(self: &Arc<Self>, request: &InitializeRequest) -> InitializeResponse {
        let abilities = Abilities::of(&request.client_capabilities);
        *lock(&self.client.abilities) = abilities;
        // Codex starts while the client reads this. Whatever goes wrong shows again at the first session.
        let agent = Arc::clone(self);
        self.warm_up.call_once(|| {
            tokio::spawn(async move { agent.models().await });
        });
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
            meta: SteeringSupport { supported: true }.to_meta(),
            ..InitializeResponse::new(1.into())
        }
    }

    async fn models(&self) -> Result<Arc<Vec<Model>>> {
        self.codex.retry_once(None, |server| async move { self.models_of(&server).await }).await
    }

    pub async fn models_of(&self, server: &Arc<Server>) -> Result<Arc<Vec<Model>>> {
        let _fetching = self.fetching_models.lock().await;
        if let Some(known) = &*lock(&self.models)
            && known.server.ptr_eq(&Arc::downgrade(server))
        {
            return Ok(Arc::clone(&known.models));
        }
        let models = Arc::new(catalog(server).await?);
        *lock(&self.models) = Some(Catalog { server: Arc::downgrade(server), models: Arc::clone(&models) });
        Ok(models)
    }

    pub async fn list_models(&self) -> Result<ListModelsResponse> {
        Ok(ListModelsResponse { models: self.models().await?.to_vec() })
    }

    pub fn known_models(&self, session: &Session) -> Arc<Vec<Model>> {
        let latest = || lock(&self.models).as_ref().map(|catalog| Arc::clone(&catalog.models));
        session.models.clone().or_else(latest).unwrap_or_default()
    }

    pub fn session(&self, id: &str) -> Result<Arc<Session>> {
        lock(&self.sessions)
            .get(id)
            .cloned()
            .ok_or_else(|| invalid("No such session is open. Create, load or resume it first."))
    }

    /// Held while a session is opened or closed, so that a close cannot undo the opening that follows it.
    pub async fn lock_session(&self, id: &str) -> OwnedMutexGuard<()> {
        let session_lock = {
            let mut locks = lock(&self.session_locks);
            locks.retain(|_, session_lock| session_lock.strong_count() > 0);
            let session_lock = locks.get(id).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(id.to_owned(), Arc::downgrade(&session_lock));
            session_lock
        };
        session_lock.lock_owned().await
    }

    /// Runs `work` with a signal that a cancel of its request, or of its session's prompts, sets.
    pub async fn cancellable<F: Future>(
        &self,
        id: &RequestId,
        session_id: Option<&str>,
        work: impl FnOnce(Cancel) -> F,
    ) -> F::Output {
        let cancel = Cancel::default();
        lock(&self.cancellable_requests).push(CancellableRequest {
            id: id.clone(),
            session_id: session_id.map(str::to_owned),
            cancel: Arc::clone(&cancel),
        });
        let outcome = work(Arc::clone(&cancel)).await;
        lock(&self.cancellable_requests).retain(|request| !Arc::ptr_eq(&request.cancel, &cancel));
        outcome
    }

    pub fn cancel_request(&self, id: &RequestId) {
        self.cancel_where(|request| request.id == *id);
    }

    pub fn cancel_prompts(&self, session_id: &str) {
        self.cancel_where(|request| request.session_id.as_deref() == Some(session_id));
    }

    fn cancel_where(&self, matches: impl Fn(&CancellableRequest) -> bool) {
        for request in lock(&self.cancellable_requests).iter().filter(|request| matches(request)) {
            let _ = request.cancel.set(());
        }
    }

    pub fn has_open_prompt(&self) -> bool {
        lock(&self.cancellable_requests).iter().any(|request| request.session_id.is_some())
    }

    /// Counts the prompt that runs, and those that wait behind it.
    pub fn open_prompts(&self, session_id: &str) -> usize {
        let requests = lock(&self.cancellable_requests);
        requests.iter().filter(|request| request.session_id.as_deref() == Some(session_id)).count()
    }
}

async fn catalog(server: &Server) -> Result<Vec<Model>> {
    let mut models = Vec::new();
    let mut cursor = None;
    for _ in 0..MODEL_PAGE_LIMIT {
        let page = server.call(ModelListParams { cursor }).await?;
        models.extend(page.data);
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok(models)
}
