//! Starts and continues Codex threads for tool calls.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use dexly_base::process::lock;

use super::{
    access::{access_to_resume_with, first_access},
    caller::Caller,
    loaded_thread::LoadedThread,
    observer::ThreadObserver,
    thread_cache::ThreadCache,
    tools::{Reply, Start},
};
use crate::app_server::{
    Choice, ChoiceStore, Codex, Ending, InUse, ModelChoice, Origin, Overrides, RecentNotices, Settings, Thread,
    ThreadUser, Work,
    access::{Access, READ_ONLY},
};

/// A thread that is resumed keeps the ones that it had last, which an editor may have changed.
const RESTORED_SETTINGS: [&str; 3] = ["model", "model_provider", "model_reasoning_effort"];

pub struct Threads {
    codex: Arc<Codex>,
    choice_store: ChoiceStore,
    cwd: PathBuf,
    cache: ThreadCache,
    /// Each thread's `config`, which Codex forgets with the thread. It may hold secrets, so only its limits are stored.
    configs: Mutex<HashMap<String, Overrides>>,
    recent_notices: Arc<Mutex<RecentNotices>>,
}

/// A thread that has no access yet.
struct OpenedThread {
    server: InUse,
    thread: Thread,
    observer: Arc<ThreadObserver>,
    model: ModelChoice,
}

/// One call, which has its thread to itself.
struct RunningCall<'a> {
    threads: &'a Threads,
    thread: &'a mut LoadedThread,
    caller: &'a Arc<Caller>,
}

impl Threads {
    pub fn new(codex: Arc<Codex>, choice_store: ChoiceStore, cwd: PathBuf) -> Self {
        Self {
            codex,
            choice_store,
            cwd,
            cache: ThreadCache::default(),
            configs: Mutex::default(),
            recent_notices: Arc::default(),
        }
    }

    pub async fn start(&self, input: Start, caller: &Arc<Caller>) -> Result<String> {
        let folder = self.folder(input.cwd.as_deref())?;
        let overrides = input.overrides()?;
        let settings = Settings {
            roots: vec![folder],
            model: input.model.clone(),
            base_instructions: input.base_instructions.clone(),
            developer_instructions: input.developer_instructions.clone(),
            overrides: overrides.clone(),
            ..Settings::default()
        };
        let OpenedThread { server, thread, observer, model } = self.open(Origin::New, settings, caller).await?;
        let reservation = self.cache.reserve(&thread.control.id);
        let mut loaded = reservation.lock().await;

        let access = first_access(&thread.grant.configured, &input, &overrides);
        let thread = LoadedThread::new(thread, observer, access).await?;
        tokio::join!(self.remember(&thread, overrides, caller), self.remember_model(&thread, model, caller));
        self.run(server, loaded.insert(thread), input.prompt, input.images, caller).await
    }

    pub async fn reply(&self, id: &str, input: Reply, caller: &Arc<Caller>) -> Result<String> {
        let reservation = self.cache.reserve(id);
        let mut loaded = reservation.lock().await;
        let server = self.codex.server_for(Some(id)).await?;
        let (server, thread) = match loaded.take() {
            Some(thread) if thread.is_on(&server) => (server, thread),
            _ => {
                drop(server);
                self.resume(id, caller).await?
            }
        };
        self.run(server, loaded.insert(thread), input.prompt, input.images, caller).await
    }

    pub async fn unload_oldest(&self) {
        self.cache.trim().await;
        self.codex.stop_unneeded().await;
    }

    fn folder(&self, cwd: Option<&str>) -> Result<String> {
        let path = self.cwd.join(cwd.unwrap_or_default());
        let folder = dunce::canonicalize(&path)
            .ok()
            .filter(|folder| folder.is_dir())
            .with_context(|| format!("`cwd` must be a folder, and {} is not", path.display()))?;
        Ok(folder.to_string_lossy().into_owned())
    }

    /// Keeps what `resume` needs.
    async fn remember(&self, thread: &LoadedThread, overrides: Overrides, caller: &Caller) {
        let choice = Choice { limits: overrides.limits(), ..Choice::of(thread.access().clone()) };
        if !overrides.0.is_empty() {
            lock(&self.configs).insert(thread.id().to_owned(), overrides);
        }
        if let Err(error) = self.choice_store.save(thread.id(), choice).await {
            caller.add_note(format!("The thread's access cannot be stored, and may differ after a restart: {error:#}"));
        }
    }

    async fn remember_model(&self, thread: &LoadedThread, model: ModelChoice, caller: &Caller) {
        if let Some(store) = &self.codex.model_store
            && let Err(error) = store.save(thread.id(), model).await
        {
            caller.add_note(format!("The thread's model cannot be stored, and may differ after a restart: {error:#}"));
        }
    }

    async fn run(
        &self,
        server: InUse,
        thread: &mut LoadedThread,
        prompt: String,
        images: Option<Vec<String>>,
        caller: &Arc<Caller>,
    ) -> Result<String> {
        let work = thread.prompt(prompt, images.unwrap_or_default())?;
        let mut call = RunningCall { threads: self, thread, caller };
        let (ending, _) = self.codex.run_until_accepted(&mut call, server, work).await?;
        caller.answer(ending.stop)
    }

    async fn open(&self, origin: Origin, mut settings: Settings, caller: &Arc<Caller>) -> Result<OpenedThread> {
        // A goal makes Codex start turn after turn, which no caller would see.
        settings.overrides.set("features.goals", false.into());
        settings.model_store = self.codex.model_store.clone();
        let open = |server: InUse| {
            let origin = origin.clone();
            let settings = settings.clone();
            let observer = Arc::new(ThreadObserver::new(caller, Arc::clone(&self.recent_notices)));
            async move {
                let (thread, opened) = Thread::open(&server, origin, settings, Arc::clone(&observer)).await?;
                let model = ModelChoice::new(opened.model, opened.effort, opened.service_tier);
                Ok(OpenedThread { server, thread, observer, model })
            }
        };
        self.codex.retry_once(origin.thread_id(), open).await
    }

    async fn resume(&self, id: &str, caller: &Arc<Caller>) -> Result<(InUse, LoadedThread)> {
        let last_choice = self
            .codex
            .retry_once(Some(id), |server| async move { Ok(self.choice_store.last(&server, id).await) })
            .await?;
        let stored_limits = last_choice.as_ref().map(|choice| choice.limits.clone());
        let mut overrides = lock(&self.configs).get(id).cloned().or(stored_limits).unwrap_or_default();
        overrides.0.retain(|key, _| !RESTORED_SETTINGS.contains(&key.as_str()));

        let origin = Origin::Stored { id: id.to_owned(), wants_history: false };
        let OpenedThread { server, thread, observer, .. } = self
            .open(origin, Settings { overrides, ..Settings::default() }, caller)
            .await
            .context("The thread cannot be resumed; check `threadId`, or start a new one with `codex`")?;
        let access = access_to_resume_with(last_choice, &thread.grant.configured).unwrap_or_else(|reason| {
            caller.add_note(format!("{reason}, so it is now read-only. For more, start a new thread with `codex`."));
            Access::asking(READ_ONLY)
        });
        Ok((server, LoadedThread::new(thread, observer, access).await?))
    }
}

impl ThreadUser for RunningCall<'_> {
    async fn run(&mut self, work: Work) -> Result<Ending> {
        self.thread.run(work, self.caller).await
    }

    fn rest_of(&self, work: Work) -> Work {
        self.thread.rest_of(work)
    }

    async fn reconnect(&mut self) -> Result<InUse> {
        let server = self.threads.codex.server_for(Some(self.thread.id())).await?;
        if self.thread.is_on(&server) {
            return Ok(server);
        }
        drop(server);
        let (server, thread) = self.threads.resume(self.thread.id(), self.caller).await?;
        *self.thread = thread;
        Ok(server)
    }
}
