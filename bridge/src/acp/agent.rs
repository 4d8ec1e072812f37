//! The agent's methods, prompts aside.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Once, atomic::Ordering::Relaxed},
};

use anyhow::Result;
use dexly_schema::{
    acp::*,
    codex::{Model, ModelListParams, ThreadListCwdFilter, ThreadListParams, ThreadSortKey, Turn},
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{
    client::{Client, invalid},
    session::{Loaded, Session, Setup},
    translate::{
        self,
        mode::{ConfigLimits, Mode},
        options::{self, Choices},
        updates,
    },
};
use crate::{
    codex::{self, Codex, Origin},
    machine::version,
    process::lock,
    wire::rpc::RequestId,
};

/// Pages of the model catalog that are read.
const MODEL_PAGE_LIMIT: usize = 20;

pub struct Agent {
    warm_up: Once,
    pub codex: Arc<Codex>,
    pub client: Client,
    pub limits: ConfigLimits,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    models: OnceCell<Arc<Vec<Model>>>,
}

/// What every way of opening a session answers.
struct Opened {
    id: SessionId,
    history: Vec<Turn>,
    modes: Option<SessionModeState>,
    config_options: Option<Vec<SessionConfigOption>>,
}

impl Agent {
    pub fn new(codex: Arc<Codex>, client: Client, limits: ConfigLimits) -> Self {
        Self { warm_up: Once::new(), codex, client, limits, sessions: Mutex::default(), models: OnceCell::new() }
    }

    pub fn initialize(self: &Arc<Self>) -> Value {
        // Codex starts while the client reads this. Whatever goes wrong shows again at the first session.
        let agent = Arc::clone(self);
        self.warm_up.call_once(|| drop(tokio::spawn(async move { agent.models().await })));
        let capabilities = AgentCapabilities {
            load_session: true,
            mcp_capabilities: McpCapabilities { http: true, ..Default::default() },
            prompt_capabilities: PromptCapabilities { image: true, embedded_context: true, ..Default::default() },
            session_capabilities: SessionCapabilities {
                close: Some(Default::default()),
                list: Some(Default::default()),
                resume: Some(Default::default()),
                ..Default::default()
            },
            ..Default::default()
        };
        let description = Some("Run `codex login` in a terminal, then try again.".to_owned());
        let mut answer = json!(InitializeResponse {
            agent_capabilities: capabilities,
            agent_info: Some(Implementation {
                title: Some("Codex".into()),
                ..Implementation::new("dexly".into(), version::current().into())
            }),
            auth_methods: vec![AuthMethod::Agent {
                id: "codex-login".to_owned().into(),
                name: "Codex login".into(),
                description,
                meta: None
            }],
            ..InitializeResponse::new(1.into())
        });
        // Forking is only in ACP's unstable schema.
        answer["agentCapabilities"]["sessionCapabilities"]["fork"] = json!({});
        answer
    }

    /// Codex signs in by itself. This only says whether it has.
    pub async fn authenticate(&self) -> Result<AuthenticateResponse> {
        self.codex.server().await.map(|_| AuthenticateResponse::default())
    }

    pub async fn models(&self) -> Result<Arc<Vec<Model>>> {
        let fetch = async || {
            let (server, mut models, mut cursor) = (self.codex.server().await?, Vec::new(), None);
            for _ in 0..MODEL_PAGE_LIMIT {
                let page = server.call(ModelListParams { cursor, ..Default::default() }).await?;
                models.extend(page.data);
                cursor = page.next_cursor;
                if cursor.is_none() {
                    break;
                }
            }
            Ok(Arc::new(models))
        };
        self.models.get_or_try_init(fetch).await.cloned()
    }

    pub fn session(&self, id: &str) -> Result<Arc<Session>> {
        lock(&self.sessions)
            .get(id)
            .cloned()
            .ok_or_else(|| invalid("No such session is open. Create, load or resume it first."))
    }

    pub async fn new_session(&self, request: NewSessionRequest) -> Result<NewSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, &request.additional_directories)?;
        let Opened { id, modes, config_options, .. } = self.open(setup, Origin::New).await?;
        Ok(NewSessionResponse { modes, config_options, ..NewSessionResponse::new(id) })
    }

    pub async fn load(&self, request: LoadSessionRequest) -> Result<LoadSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, &request.additional_directories)?;
        let Opened { id, history, modes, config_options } =
            self.open(setup, Origin::Stored { id: request.session_id.into(), wants_history: true }).await?;
        for turn in history {
            for update in turn.items.into_iter().flat_map(updates::history) {
                self.update(&id, Some(&turn.id), update).await;
            }
        }
        Ok(LoadSessionResponse { modes, config_options, meta: None })
    }

    pub async fn resume(&self, request: ResumeSessionRequest) -> Result<ResumeSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, &request.additional_directories)?;
        let Opened { modes, config_options, .. } =
            self.open(setup, Origin::Stored { id: request.session_id.into(), wants_history: false }).await?;
        Ok(ResumeSessionResponse { modes, config_options, meta: None })
    }

    pub async fn fork(&self, request: ForkSessionRequest) -> Result<ForkSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, &request.additional_directories)?;
        let last_turn_id = json!(request.meta)[translate::META_KEY]["turnId"].as_str().map(str::to_owned);
        let Opened { id, modes, config_options, .. } =
            self.open(setup, Origin::Fork { id: request.session_id.into(), last_turn_id }).await?;
        Ok(ForkSessionResponse { modes, config_options, ..ForkSessionResponse::new(id) })
    }

    async fn open(&self, setup: Setup, origin: Origin) -> Result<Opened> {
        if let Origin::Stored { id, .. } = &origin {
            // Releasing a thread that Codex has not stored would lose it.
            if let Some(blank) = self.session(id).ok().filter(|session| !session.is_stored.load(Relaxed)) {
                if blank.setup != setup {
                    return Err(invalid("The session has had no prompt, so its set-up cannot change. Open a new one."));
                }
                lock(&blank.choices).mode = Mode::first(&blank.configured);
                return Ok(self.opened(&blank, Vec::new()));
            }
            // Codex applies new settings only to a thread that nobody has open.
            self.release(id).await;
        }
        let (server, is_stored) = (self.codex.server().await?, !matches!(origin, Origin::New));
        let (opened, _models) = tokio::join!(setup.open(&server, origin), self.models());
        let codex::Opened { thread, model, effort, grant } = opened?;
        let session = Arc::new(Session {
            id: thread.id,
            setup,
            choices: Choices { mode: Mode::first(&grant.configured), model, effort }.into(),
            configured: grant.configured.clone(),
            loaded: Loaded { server: Arc::downgrade(&server), grant }.into(),
            is_stored: is_stored.into(),
            prompt: Mutex::default(),
        });
        lock(&self.sessions).insert(session.id.clone(), Arc::clone(&session));
        Ok(self.opened(&session, thread.turns))
    }

    fn opened(&self, session: &Session, history: Vec<Turn>) -> Opened {
        let (choices, models) = (lock(&session.choices), self.models.get().cloned().unwrap_or_default());
        let (modes, config_options) = (Some(options::modes(&choices)), Some(options::list(&choices, &models)));
        Opened { id: session.id.clone().into(), history, modes, config_options }
    }

    pub async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let (cursor, cwd) = (request.cursor, request.cwd.map(ThreadListCwdFilter::String));
        let params = ThreadListParams { cursor, cwd, sort_key: Some(ThreadSortKey::UpdatedAt), ..Default::default() };
        let page = self.codex.server().await?.call(params).await?;
        Ok(ListSessionsResponse {
            next_cursor: page.next_cursor,
            ..ListSessionsResponse::new(page.data.into_iter().map(translate::session_info).collect())
        })
    }

    pub async fn close(&self, request: CloseSessionRequest) -> Result<CloseSessionResponse> {
        self.session(&request.session_id)?;
        self.release(&request.session_id).await;
        // A running Codex keeps a closed thread's MCP servers, and its lock on the thread, for a minute or more.
        if lock(&self.sessions).is_empty() {
            self.codex.stop_if_unused().await;
        }
        Ok(CloseSessionResponse::default())
    }

    /// If the session is open, ends all that it runs and lets Codex unload its thread.
    async fn release(&self, id: &str) {
        self.cancel(|session, _| session == id);
        let Some(session) = lock(&self.sessions).remove(id) else { return };
        if let Some(server) = session.loaded.lock().await.server.upgrade() {
            server.unload(id).await;
        }
    }

    /// Cancels the prompts that match, by session id and request id.
    pub fn cancel(&self, matches: impl Fn(&str, &RequestId) -> bool) {
        for session in lock(&self.sessions).values() {
            lock(&session.prompt)
                .iter()
                .filter(|(request, _)| matches(&session.id, request))
                .for_each(|(_, cancel)| cancel.notify_one());
        }
    }

    /// Also between turns, when only its sub-agents may be running.
    pub async fn cancel_session(&self, id: &str) {
        self.cancel(|session, _| session == id);
        let idle = self.session(id).ok().and_then(|session| session.loaded.try_lock().ok()?.server.upgrade());
        if let Some(server) = idle {
            server.stop_sub_agents(id).await;
        }
    }

    pub async fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        let config_options = self.choose(&request.session_id, options::MODE, &request.mode_id)?;
        self.update(
            &request.session_id,
            None,
            SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(config_options)),
        )
        .await;
        Ok(SetSessionModeResponse::default())
    }

    pub async fn set_option(&self, request: SetSessionConfigOptionRequest) -> Result<SetSessionConfigOptionResponse> {
        let SetSessionConfigOptionRequest::ValueId { session_id, config_id, value, .. } = request else {
            return Err(invalid("No option is a boolean. Send one of the option's values."));
        };
        let config_options = self.choose(&session_id, &config_id, &value)?;
        if *config_id == options::MODE {
            self.update(&session_id, None, SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(value.0.into())))
                .await;
        }
        Ok(SetSessionConfigOptionResponse::new(config_options))
    }

    /// Waits for nothing before the choice is made, so a prompt sent right behind it gets it.
    fn choose(&self, session: &str, option: &str, value: &str) -> Result<Vec<SessionConfigOption>> {
        let (session, models) = (self.session(session)?, self.models.get().cloned().unwrap_or_default());
        let mut choices = lock(&session.choices);
        let mut chosen = choices.clone();
        options::choose(&mut chosen, &models, option, value).map_err(invalid)?;
        let access = chosen.mode.access(&session.configured, self.limits, &session.setup.cwd);
        access.map_err(|error| invalid(format!("{error:#}")))?;
        *choices = chosen;
        Ok(options::list(&choices, &models))
    }

    pub async fn update(&self, session: &str, turn_id: Option<&str>, update: SessionUpdate) {
        let meta = turn_id.and_then(|id| translate::meta(json!({ "turnId": id })));
        self.client.notify(SessionNotification { meta, session_id: session.to_owned().into(), update }).await;
    }
}
