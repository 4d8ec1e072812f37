//! Opens a thread, gives it its owner, and closes it.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use dexly_base::process::lock;
use dexly_readonly::agents::codex::thread as confined;
use dexly_schema::codex::{
    self, AbsolutePathBuf, SandboxMode, ThreadForkParams, ThreadGoalGetParams, ThreadGoalStatus, ThreadResumeParams,
    ThreadStartParams, ThreadStartResponse, ThreadUnsubscribeParams,
};
use dexly_schema::extensions::StopCause;
use serde_json::Value;

use super::{
    access::Access,
    config::Configured,
    control::{Control, set_goal_status},
    event::Observer,
    grant::Grant,
    host_tools::HostTools,
    model_store::{ModelChoice, ModelStore},
    overrides::Overrides,
    owner, permission_profile,
    server::Server,
    server_folders,
    stored_work::StoredWork,
    thread_file::StoredThread,
    thread_log::ThreadLog,
};

pub(super) const ANCESTOR_LIMIT: usize = 100;
const DEFAULT_PROVIDER: &str = "openai";

#[derive(Clone)]
pub enum Origin {
    New,
    Stored { id: String, wants_history: bool },
    Fork { id: String, end: ForkEnd },
}

/// How much of its parent a fork has.
#[derive(Clone, PartialEq)]
pub enum ForkEnd {
    Whole,
    AfterTurn(String),
    BeforeTurn(String),
}

impl Origin {
    /// The thread that is resumed or forked.
    pub fn thread_id(&self) -> Option<&str> {
        match self {
            Self::New => None,
            Self::Stored { id, .. } | Self::Fork { id, .. } => Some(id),
        }
    }
}

/// What a thread is opened with.
#[derive(Clone, Default)]
pub struct Settings {
    /// Its folder, then any others. A stored thread with none keeps its folder.
    pub roots: Vec<String>,
    pub model: Option<String>,
    pub base_instructions: Option<String>,
    pub developer_instructions: Option<String>,
    pub overrides: Overrides,
    /// In place of its shell and its files.
    pub host_tools: Option<HostTools>,
    /// Has the model that a stored thread or a fork keeps.
    pub model_store: Option<ModelStore>,
}

/// Its holder runs one piece of work at a time. Anyone may use a copy of `control`.
pub struct Thread {
    pub control: Control,
    pub grant: Grant,
}

/// What Codex says of a thread as it opens it.
pub struct Opened {
    pub stored: codex::Thread,
    pub model: String,
    pub effort: Option<String>,
    pub service_tier: Option<String>,
    /// The model that it has had before, or that its parent has.
    pub kept: Option<ModelChoice>,
    cwd: String,
    access: Access,
}

/// What a stored thread or a fork takes over. Left to itself, Codex gives a fork the config's model and provider, and so
/// sends its whole history there.
#[derive(Default)]
struct Inherited {
    provider: Option<String>,
    model: Option<ModelChoice>,
}

/// Codex's answers about the config in one folder.
struct FolderConfig {
    folder: Option<String>,
    config: Value,
    requirements: Value,
}

impl FolderConfig {
    async fn read(server: &Server, folder: Option<String>) -> Result<Self> {
        let (config, requirements) =
            tokio::try_join!(server.read_config(folder.as_deref()), server.read_requirements())?;
        Ok(Self { folder, config, requirements })
    }
}

impl From<ThreadStartResponse> for Opened {
    fn from(answer: ThreadStartResponse) -> Self {
        let profile_id = answer.active_permission_profile.map(|profile| profile.id);
        Self {
            stored: answer.thread,
            model: answer.model,
            effort: answer.reasoning_effort.map(Into::into),
            service_tier: answer.service_tier,
            kept: None,
            cwd: answer.cwd.into(),
            access: Access {
                sandbox: answer.sandbox,
                profile: profile_id.filter(|id| !permission_profile::is_built_in(id)),
                approval: answer.approval_policy,
                reviewer: answer.approvals_reviewer,
            },
        }
    }
}

impl Thread {
    pub async fn open(
        server: &Arc<Server>,
        origin: Origin,
        mut settings: Settings,
        observer: Arc<impl Observer>,
    ) -> Result<(Self, Opened)> {
        if let Origin::Stored { id, wants_history: true } = &origin
            && settings.host_tools.is_some()
        {
            index_ancestors(server, id).await?;
        }
        let stored = match &origin {
            Origin::New => None,
            // Resuming it gives the better error.
            Origin::Stored { id, .. } => StoredThread::read(server, id).await.ok(),
            Origin::Fork { id, .. } => Some(StoredThread::read(server, id).await?),
        };
        let folder = settings.roots.first().cloned().or_else(|| stored.as_ref()?.cwd.clone());
        let config = FolderConfig::read(server, folder).await?;
        if let Some(folder) = &config.folder {
            settings.overrides = server_folders::anchored(&settings.overrides, &config.config, Path::new(folder));
        }
        let inherited = match &stored {
            Some(stored) => inherit(stored, &origin, &settings, &config).await,
            None => Inherited::default(),
        };
        let mut opened = match (&origin, &stored) {
            (Origin::Stored { id, .. }, _) => resume(server, id, &origin, &settings, &inherited).await?,
            (Origin::Fork { end, .. }, Some(parent)) => {
                fork(server, parent, end.clone(), &settings, &inherited).await?
            }
            _ => ask_to_open(server, &origin, &settings, &inherited).await?,
        };
        opened.kept = inherited.model;
        lock(&server.threads_opened).insert(opened.stored.id.clone());
        let control = Control::new(server, opened.stored.id.clone(), settings.host_tools);
        let incoming = lock(&server.routes).claim(&control.id);
        let place = owner::Place { cwd: opened.cwd.clone(), file: opened.stored.path.clone().map(Into::into) };
        tokio::spawn(owner::own(control.clone(), place, observer, incoming));

        // Only Codex knows the folder of a stored thread that was given none.
        let mut roots = vec![opened.cwd.clone()];
        roots.extend(settings.roots.into_iter().skip(1));
        match read_grant(&control, roots, config, &settings.overrides, opened.access.clone()).await {
            Ok(grant) => Ok((Self { control, grant }, opened)),
            Err(error) => {
                server.unload(&control.id).await;
                Err(error)
            }
        }
    }

    /// False once Codex has been restarted.
    pub fn is_on(&self, server: &Arc<Server>) -> bool {
        Arc::ptr_eq(&self.control.server, server) && !self.control.is_closed()
    }

    pub async fn close(&self) {
        self.control.close(StopCause::SessionClosed).await;
    }

    /// Left unset, the config's `writable_roots` become workspace roots, and are writable under any sandbox that writes.
    pub(super) fn workspace_roots(&self) -> Vec<AbsolutePathBuf> {
        absolute(&self.grant.roots)
    }
}

/// In Codex 0.177.4 a fork's history refers to its parent's, which is shown only if the databases have it. Those of a
/// confined Codex start empty, and take in a thread as it is resumed.
async fn index_ancestors(server: &Server, id: &str) -> Result<()> {
    let mut parent = StoredThread::read(server, id).await.ok().and_then(|thread| thread.forked_from_id);
    for _ in 0..ANCESTOR_LIMIT {
        // A parent that is gone has left its forks a copy.
        let Some(id) = parent else { return Ok(()) };
        let Ok(thread) = StoredThread::read(server, &id).await else { return Ok(()) };
        if thread.history_mode.as_deref() == Some("paginated") && !lock(&server.routes).owners.contains_key(&id) {
            let params = ThreadResumeParams {
                sandbox: Some(SandboxMode::ReadOnly),
                exclude_turns: Some(true),
                ..ThreadResumeParams::new(id.clone())
            };
            server.call(params).await.context("The session that it was forked from cannot be read")?;
            server.unload(&id).await;
        }
        parent = thread.forked_from_id;
    }
    bail!("It descends from more than {ANCESTOR_LIMIT} forks. Resume it, which shows no history")
}

/// Codex takes up an active goal as soon as its thread is resumed, so that is paused first.
async fn resume(
    server: &Server,
    id: &str,
    origin: &Origin,
    settings: &Settings,
    inherited: &Inherited,
) -> Result<Opened> {
    ensure!(lock(&server.routes).sub_agents.root_of(id) == id, "It is a sub-agent of a thread that is open");
    // It refuses where goals are switched off.
    let goal = server.call(ThreadGoalGetParams { thread_id: id.to_owned() }).await.ok().and_then(|answer| answer.goal);
    let has_active_goal = goal.is_some_and(|goal| goal.status == ThreadGoalStatus::Active);
    if has_active_goal {
        set_goal_status(server, id, ThreadGoalStatus::Paused).await?;
    }
    // What it said before it was last closed is no news.
    lock(&server.routes).take_unclaimed(id);
    let opened = ask_to_open(server, origin, settings, inherited).await;
    if opened.is_err() && has_active_goal {
        // Another program has the thread, and the goal is that program's.
        let _ = set_goal_status(server, id, ThreadGoalStatus::Active).await;
    }
    opened
}

/// A review needs care, since it starts under one turn's id and ends under another.
async fn fork(
    server: &Server,
    parent: &StoredThread,
    mut end: ForkEnd,
    settings: &Settings,
    inherited: &Inherited,
) -> Result<Opened> {
    // Codex gives the better error for a file that cannot be read.
    let log = ThreadLog::with_ancestors(server, parent.path.clone()).await;
    let turns = StoredWork::read(&log).await.unwrap_or_default().turns;
    let last_place = match &end {
        ForkEnd::AfterTurn(id) => turns.iter().position(|turn| turn.has_id(id)),
        _ => turns.len().checked_sub(1),
    };
    let review_place = last_place.filter(|place| turns[*place].review_id.is_some());
    // Codex 0.147.0 refuses to end a fork at either id.
    if let Some(place) = review_place
        && parent.history_mode.as_deref() != Some("paginated")
    {
        end = turns.get(place + 1).map_or(ForkEnd::Whole, |next| ForkEnd::BeforeTurn(next.id.clone()));
    }
    let origin = Origin::Fork { id: parent.id.clone(), end };
    if !review_place.is_some_and(|place| turns[place].is_finished) {
        return ask_to_open(server, &origin, settings, inherited).await;
    }

    // Codex takes it for a turn that still runs, and would tell the fork's model that the user has interrupted it.
    let mut silent = settings.clone();
    silent.overrides.set("agents.interrupt_message", false.into());
    let id = ask_to_open(server, &origin, &silent, inherited).await?.stored.id;
    // Opened again, it tells the model of real interruptions.
    server.call(ThreadUnsubscribeParams { thread_id: id.clone() }).await?;
    ask_to_open(server, &Origin::Stored { id, wants_history: false }, settings, inherited).await
}

async fn ask_to_open(server: &Server, origin: &Origin, settings: &Settings, inherited: &Inherited) -> Result<Opened> {
    // A thread that starts with the right to write makes Codex trust its folder, and run that folder's config.
    let sandbox = Some(SandboxMode::ReadOnly);
    let kept = inherited.model.as_ref();
    let mut overrides = settings.overrides.clone();
    if let Some(effort) = kept.and_then(|kept| kept.effort.as_deref()) {
        overrides.set("model_reasoning_effort", effort.into());
    }
    let config = Some(overrides.dotted());
    let cwd = settings.roots.first().cloned();
    let runtime_workspace_roots = (!settings.roots.is_empty()).then(|| absolute(&settings.roots));
    let model = settings.model.clone().or(kept.map(|kept| kept.model.clone()));
    let service_tier = kept.and_then(|kept| kept.service_tier.clone());
    let base_instructions = settings.base_instructions.clone();
    let developer_instructions = settings.developer_instructions.clone();

    // The three answers have the same fields.
    let answer: ThreadStartResponse = match origin {
        Origin::New => {
            let params = ThreadStartParams {
                sandbox,
                config,
                cwd,
                runtime_workspace_roots,
                model,
                base_instructions,
                developer_instructions,
                environments: settings.host_tools.is_some().then(confined::environments),
                dynamic_tools: settings.host_tools.as_ref().map(HostTools::specs),
            };
            server.call(params).await?
        }
        Origin::Stored { id, wants_history } => {
            let params = ThreadResumeParams {
                sandbox,
                config,
                cwd,
                runtime_workspace_roots,
                // Codex restores the model, its provider and its effort, but none of them if it is given one.
                model_provider: inherited.provider.clone().filter(|_| model.is_some()),
                model,
                service_tier,
                base_instructions,
                developer_instructions,
                exclude_turns: Some(!wants_history),
                thread_id: id.clone(),
            };
            server.call_reading(params).await?
        }
        Origin::Fork { id, end } => {
            let provider = inherited.provider.clone().context("Codex does not name the thread's provider")?;
            let params = ThreadForkParams {
                sandbox,
                config,
                cwd,
                runtime_workspace_roots,
                model,
                model_provider: Some(provider),
                service_tier,
                base_instructions,
                developer_instructions,
                exclude_turns: Some(true),
                last_turn_id: if let ForkEnd::AfterTurn(id) = end { Some(id.clone()) } else { None },
                before_turn_id: if let ForkEnd::BeforeTurn(id) = end { Some(id.clone()) } else { None },
                thread_id: id.clone(),
            };
            server.call_reading(params).await?
        }
    };
    Ok(answer.into())
}

async fn inherit(stored: &StoredThread, origin: &Origin, settings: &Settings, config: &FolderConfig) -> Inherited {
    let provider = stored.model_provider.clone();
    let configured_provider = config.config["config"]["model_provider"].as_str().unwrap_or(DEFAULT_PROVIDER);
    // A confined Codex knows only the config's provider, to which another's model means nothing.
    let is_confined_resume = settings.host_tools.is_some() && matches!(origin, Origin::Stored { .. });
    if is_confined_resume && provider.as_deref() != Some(configured_provider) {
        return Inherited::default();
    }
    let last = match &settings.model_store {
        Some(store) => store.last(stored).await,
        None => None,
    };
    let named_by_codex = stored.model.clone().filter(|_| matches!(origin, Origin::Fork { .. }));
    let model = last.or(named_by_codex.map(|model| ModelChoice { model, effort: None, service_tier: None }));
    Inherited { provider, model }
}

async fn read_grant(
    control: &Control,
    roots: Vec<String>,
    mut config: FolderConfig,
    overrides: &Overrides,
    current: Access,
) -> Result<Grant> {
    let cwd = &roots[0];
    if config.folder.as_ref() != Some(cwd) {
        config = FolderConfig::read(&control.server, Some(cwd.clone())).await?;
    }
    let configured = Configured::read(&config.config, &config.requirements, overrides, Path::new(cwd));
    let mut grant = Grant { roots, configured, current, is_unused: true };
    grant.select_profile(control).await?;
    Ok(grant)
}

fn absolute(roots: &[String]) -> Vec<AbsolutePathBuf> {
    roots.iter().cloned().map(Into::into).collect()
}
