//! Opens, lists, names, closes and deletes sessions.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use anyhow::Result;
use dexly_base::{process::lock, wire::rpc::RpcError};
use dexly_schema::{
    Meta,
    acp::*,
    codex::{
        ThreadDeleteParams, ThreadListCwdFilter, ThreadListParams, ThreadSetNameParams, ThreadSortKey,
        ThreadSourceKind, Turn,
    },
    extensions::{PromptFacts, StopCause},
};

use super::{
    agent::Agent,
    client::invalid,
    session::{Session, Setup},
    translate::{
        listing,
        mode::Mode,
        options::{self, Choices},
    },
    watcher::Watcher,
};
use crate::app_server::{Configured, ForkEnd, InUse, Origin, ThreadLog, is_missing};

pub const NOT_FOUND: i64 = -32002;

/// A session is announced once the client has had the answer that names it.
type Opening<T> = Result<(T, Arc<Session>)>;

impl Agent {
    pub async fn new_session(&self, request: NewSessionRequest) -> Opening<NewSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, request.additional_directories)?;
        let (session, _) = self.open(setup, Origin::New).await?;
        let response = NewSessionResponse {
            modes: Some(modes_of(&session)),
            config_options: Some(self.options_of(&session)),
            ..NewSessionResponse::new(session.id.clone().into())
        };
        Ok((response, session))
    }

    pub async fn load(&self, request: LoadSessionRequest) -> Opening<LoadSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, request.additional_directories)?;
        let origin = Origin::Stored { id: request.session_id.into(), wants_history: true };
        let (session, history) = self.open(setup, origin).await?;
        session.replay(history).await;
        let response = LoadSessionResponse {
            modes: Some(modes_of(&session)),
            config_options: Some(self.options_of(&session)),
            meta: None,
        };
        Ok((response, session))
    }

    pub async fn resume(&self, request: ResumeSessionRequest) -> Opening<ResumeSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, request.additional_directories)?;
        let origin = Origin::Stored { id: request.session_id.into(), wants_history: false };
        let (session, _) = self.open(setup, origin).await?;
        let response = ResumeSessionResponse {
            modes: Some(modes_of(&session)),
            config_options: Some(self.options_of(&session)),
            meta: None,
        };
        Ok((response, session))
    }

    pub async fn fork(&self, request: ForkSessionRequest) -> Opening<ForkSessionResponse> {
        let setup = Setup::new(request.cwd, &request.mcp_servers, request.additional_directories)?;
        let last_turn_id = PromptFacts::read(&request.meta).and_then(|facts| facts.turn_id);
        let end = last_turn_id.map_or(ForkEnd::Whole, ForkEnd::AfterTurn);
        let (session, _) = self.open(setup, Origin::Fork { id: request.session_id.into(), end }).await?;
        let response = ForkSessionResponse {
            modes: Some(modes_of(&session)),
            config_options: Some(self.options_of(&session)),
            ..ForkSessionResponse::new(session.id.clone().into())
        };
        Ok((response, session))
    }

    /// Returns the session, and its history if that was asked for.
    async fn open(&self, setup: Setup, origin: Origin) -> Result<(Arc<Session>, Vec<Turn>)> {
        let mut _session_lock = None;
        if let Origin::Stored { id, .. } = &origin {
            _session_lock = Some(self.lock_session(id).await);
            // Releasing a thread that Codex has not stored would lose it.
            if let Some(unused) = self.session(id).ok().filter(|session| !session.is_stored.load(Relaxed)) {
                if unused.setup != setup {
                    return Err(invalid("The session has had no prompt, so its set-up cannot change. Open a new one."));
                }
                let saved = unused.saved_choice.lock().await.clone();
                if saved.is_some() {
                    self.take_up_choice(&unused, saved).await;
                }
                return Ok((unused, Vec::new()));
            }
            // Codex applies new settings only to a thread that nobody has open.
            self.release(id).await;
        }
        let watcher = Arc::new(Watcher::new(Arc::clone(&self.client), &setup.roots[0]));
        let open = |server: InUse| {
            let setup = &setup;
            let watcher = &watcher;
            let origin = origin.clone();
            async move {
                let last_choice = match &origin {
                    Origin::New => None,
                    Origin::Stored { id, .. } | Origin::Fork { id, .. } => self.last_choice(&server, id).await,
                };
                let opening = setup.open(self, &server, origin, last_choice.as_ref(), watcher);
                let (opened, models) = tokio::join!(biased; opening, self.models_of(&server));
                let (thread, opened) = opened?;
                Ok((thread, opened, last_choice, models.ok()))
            }
        };
        let (thread, opened, last_choice, models) = self.codex.retry_once(origin.thread_id(), open).await?;
        if let Some(title) = listing::title_of(&opened.stored) {
            watcher.set_title(title).await;
        }
        let choices =
            Choices::first(self.first_mode(&thread.grant.configured), &opened, self.options.host_tools.is_some());
        if let Some(store) = &self.options.choice_store {
            let _ = watcher.note_file.set(store.note_file(&opened.stored.id));
        }
        let log = ThreadLog::with_ancestors(&thread.control.server, opened.stored.path.map(Into::into)).await;
        let session = Arc::new(Session {
            id: opened.stored.id,
            log,
            setup,
            choices: choices.into(),
            saved_choice: Default::default(),
            saved_model: Default::default(),
            narrowing: Default::default(),
            configured: thread.grant.configured.clone(),
            models,
            watcher,
            control: thread.control.clone().into(),
            thread: thread.into(),
            is_stored: (!matches!(origin, Origin::New)).into(),
        });
        match origin {
            Origin::New => {}
            Origin::Stored { .. } => self.take_up_choice(&session, last_choice).await,
            Origin::Fork { id, end } => {
                self.inherit_notes(&session, &id, end == ForkEnd::Whole).await;
                if let Some(choice) = &last_choice {
                    self.write_choice(&session, choice).await;
                }
                self.save_model(&session).await;
                self.take_up_choice(&session, last_choice).await;
            }
        }
        if session.is_stored.load(Relaxed) {
            session.recall_deliveries().await;
        }
        lock(&self.sessions).insert(session.id.clone(), Arc::clone(&session));
        Ok((session, opened.stored.turns))
    }

    fn first_mode(&self, configured: &Configured) -> Mode {
        if self.options.host_tools.is_some() { Mode::confined() } else { Mode::first(configured) }
    }

    pub async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let params = ThreadListParams {
            cursor: request.cursor,
            cwd: request.cwd.map(ThreadListCwdFilter::String),
            // Left out, it means the current provider alone.
            model_providers: Some(Vec::new()),
            sort_key: Some(ThreadSortKey::UpdatedAt),
            // Left out, it lacks those of `codex exec`.
            source_kinds: Some(vec![ThreadSourceKind::Cli, ThreadSourceKind::Vscode, ThreadSourceKind::Exec]),
            // Otherwise Codex reads every thread's file. A confined one has to, since its databases start empty.
            use_state_db_only: Some(!self.codex.is_confined),
        };
        let page = self.codex.server().await?.call(params).await?;
        Ok(ListSessionsResponse {
            next_cursor: page.next_cursor,
            ..ListSessionsResponse::new(page.data.into_iter().map(listing::session_info).collect())
        })
    }

    pub async fn set_title(&self, request: SetSessionTitleRequest) -> Result<SetSessionTitleResponse> {
        let title = listing::title(&request.title).ok_or_else(|| invalid("The title is empty."))?;
        let server = self.codex.server_for(Some(&request.session_id)).await?;
        let params = ThreadSetNameParams { name: title.clone(), thread_id: request.session_id.into() };
        match server.call(params).await {
            Err(error) if is_missing(&error) => Err(RpcError::new(NOT_FOUND, "There is no such session.").into()),
            outcome => outcome.map(|_| SetSessionTitleResponse::new(title)),
        }
    }

    pub async fn close(&self, request: CloseSessionRequest) -> Result<CloseSessionResponse> {
        let _session_lock = self.lock_session(&request.session_id).await;
        self.session(&request.session_id)?;
        self.release(&request.session_id).await;
        self.stop_codex_after_last_session().await;
        Ok(CloseSessionResponse::default())
    }

    pub async fn delete(&self, request: DeleteSessionRequest) -> Result<DeleteSessionResponse> {
        let _session_lock = self.lock_session(&request.session_id).await;
        let was_open = self.release(&request.session_id).await;
        let thread_id = String::from(request.session_id);
        let params = ThreadDeleteParams { thread_id: thread_id.clone() };
        let outcome = self.codex.running_for(Some(&thread_id)).await?.call(params).await;
        if self.codex.is_confined && lock(&self.sessions).values().all(|session| session.is_stored.load(Relaxed)) {
            // Its databases still have the text, and go with it. The next prompt of another session starts it again.
            self.codex.stop_if_unused().await;
        } else if was_open {
            self.stop_codex_after_last_session().await;
        }
        if let Err(error) = outcome
            && !is_missing(&error)
        {
            return Err(error);
        }
        if let Some(store) = &self.options.choice_store {
            store.remove(&thread_id)?;
        }
        if let Some(store) = &self.codex.model_store {
            store.remove(&thread_id)?;
        }
        Ok(DeleteSessionResponse::default())
    }

    /// A running Codex keeps a closed thread's MCP servers, and its lock on the thread, for a minute or more.
    async fn stop_codex_after_last_session(&self) {
        if lock(&self.sessions).is_empty() {
            self.codex.stop_if_unused().await;
        } else {
            self.codex.stop_unneeded().await;
        }
    }

    /// If the session is open, ends all that it runs and lets Codex unload its thread. Returns whether it was open.
    async fn release(&self, id: &str) -> bool {
        self.cancel_prompts(id);
        let Some(session) = lock(&self.sessions).remove(id) else { return false };
        session.control().expect_stop(StopCause::SessionClosed);
        session.thread.lock().await.close().await;
        session.watcher.close();
        true
    }
}

fn modes_of(session: &Session) -> SessionModeState {
    options::modes(&lock(&session.choices))
}
