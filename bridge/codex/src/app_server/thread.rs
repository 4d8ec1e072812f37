//! Opens a thread, gives it its owner, and closes it.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use dexly_base::process::lock;
use dexly_schema::codex::{
    self, AbsolutePathBuf, SandboxMode, ThreadForkParams, ThreadGoalGetParams, ThreadGoalStatus, ThreadResumeParams,
    ThreadStartParams,
};
use serde_json::Value;

use super::{
    access::Access,
    config::{Configured, Overrides},
    control::{Control, set_goal_status},
    event::Observer,
    grant::Grant,
    host_tools::HostTools,
    owner,
    server::Server,
    thread_file::StoredThread,
};

const ANCESTOR_LIMIT: usize = 100;

#[derive(Clone)]
pub enum Origin {
    New,
    Stored { id: String, wants_history: bool },
    Fork { id: String, last_turn_id: Option<String> },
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
    cwd: String,
    access: Access,
}

impl Thread {
    pub async fn open(
        server: &Arc<Server>,
        origin: Origin,
        settings: Settings,
        observer: Arc<impl Observer>,
    ) -> Result<(Self, Opened)> {
        let (mut roots, overrides) = (settings.roots.clone(), settings.overrides.clone());
        let host_tools = settings.host_tools.clone();
        if let (Origin::Stored { id, wants_history: true }, Some(_)) = (&origin, &host_tools) {
            index_ancestors(server, id).await?;
        }
        let opened = match &origin {
            Origin::Stored { id, .. } => resume(server, &id.clone(), origin, settings).await?,
            _ => ask_to_open(server, origin, settings).await?,
        };
        let control = Control::new(server, opened.stored.id.clone(), host_tools);
        tokio::spawn(owner::own(control.clone(), observer, lock(&server.routes).claim(&control.id)));
        roots.splice(..roots.len().min(1), [opened.cwd.clone()]);
        match read_grant(&control, roots, &overrides, opened.access.clone()).await {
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
        self.control.close().await;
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
        // One that is gone has left its forks a copy.
        let Some(id) = parent else { return Ok(()) };
        let Ok(thread) = StoredThread::read(server, &id).await else { return Ok(()) };
        if thread.history_mode.as_deref() == Some("paginated") && !lock(&server.routes).owners.contains_key(&id) {
            let (sandbox, exclude_turns) = (Some(SandboxMode::ReadOnly), Some(true));
            let resumed =
                server.call(ThreadResumeParams { sandbox, exclude_turns, ..ThreadResumeParams::new(id.clone()) });
            resumed.await.context("The session that it was forked from cannot be read")?;
            server.unload(&id).await;
        }
        parent = thread.forked_from_id;
    }
    bail!("It descends from more than {ANCESTOR_LIMIT} forks. Resume it, which shows no history")
}

/// Codex takes up an active goal as soon as its thread is resumed, so that is paused first.
async fn resume(server: &Server, id: &str, origin: Origin, settings: Settings) -> Result<Opened> {
    ensure!(lock(&server.routes).sub_agents.root_of(id) == id, "It is a sub-agent of a thread that is open");
    // It refuses where goals are switched off.
    let goal = server.call(ThreadGoalGetParams { thread_id: id.to_owned() }).await.ok().and_then(|answer| answer.goal);
    let has_active_goal = goal.is_some_and(|goal| goal.status == ThreadGoalStatus::Active);
    if has_active_goal {
        set_goal_status(server, id, ThreadGoalStatus::Paused).await?;
    }
    // What it said before it was last closed is no news.
    lock(&server.routes).take_unclaimed(id);
    let opened = ask_to_open(server, origin, settings).await;
    if opened.is_err() && has_active_goal {
        // Another program has the thread, and the goal is that program's.
        drop(set_goal_status(server, id, ThreadGoalStatus::Active).await);
    }
    opened
}

async fn ask_to_open(server: &Server, origin: Origin, settings: Settings) -> Result<Opened> {
    let Settings { roots, mut model, base_instructions, developer_instructions, overrides, host_tools } = settings;
    // A thread that starts with the right to write makes Codex trust its folder, and run that folder's config.
    let (sandbox, config) = (Some(SandboxMode::ReadOnly), Some(overrides.dotted()));
    let (cwd, runtime_workspace_roots) = (roots.first().cloned(), (!roots.is_empty()).then(|| absolute(&roots)));
    // The three calls have the same fields in types of their own.
    macro_rules! open {
        ($params:ident { $($field:ident: $value:expr),* }, $base:expr) => {{
            let params = $params { cwd, model, base_instructions, developer_instructions, sandbox, config, runtime_workspace_roots, $($field: $value,)* ..$base };
            let answer = server.call(params).await?;
            let access = Access {
                sandbox: answer.sandbox,
                profile: answer.active_permission_profile.map(|profile| profile.id).filter(|id| !id.starts_with(':')),
                approval: answer.approval_policy,
                reviewer: answer.approvals_reviewer,
            };
            let (effort, cwd) = (answer.reasoning_effort.map(String::from), answer.cwd.into());
            Opened { stored: answer.thread, model: answer.model, effort, service_tier: answer.service_tier, cwd, access }
        }};
    }
    Ok(match origin {
        Origin::New => {
            let (environments, dynamic_tools) = host_tools.map(|tools| (Vec::new(), tools.specs())).unzip();
            open!(ThreadStartParams {}, ThreadStartParams { environments, dynamic_tools, ..Default::default() })
        }
        Origin::Stored { id, wants_history } => {
            open!(ThreadResumeParams { exclude_turns: Some(!wants_history) }, ThreadResumeParams::new(id))
        }
        Origin::Fork { id, last_turn_id } => {
            let (provider, its_model) = provider_of(server, &id, cwd.as_deref()).await?;
            model = model.or(its_model);
            let base = ThreadForkParams { last_turn_id, model_provider: Some(provider), ..ThreadForkParams::new(id) };
            open!(ThreadForkParams { exclude_turns: Some(true) }, base)
        }
    })
}

/// Left to itself, Codex sends a fork's whole history to the config's provider. Where that is another than the
/// thread's, the thread's model is returned too.
async fn provider_of(server: &Server, id: &str, cwd: Option<&str>) -> Result<(String, Option<String>)> {
    let stored = StoredThread::read(server, id).await?;
    let provider = stored.model_provider.clone().context("Codex does not name the thread's provider")?;
    if server.read_config(cwd).await?["config"]["model_provider"].as_str().unwrap_or("openai") == provider {
        return Ok((provider, None));
    }
    if stored.model.is_some() {
        return Ok((provider, stored.model));
    }
    Ok((provider, stored.last_turn().await.and_then(|turn| turn.model)))
}

async fn read_grant(control: &Control, roots: Vec<String>, overrides: &Overrides, current: Access) -> Result<Grant> {
    let (config, requirements) = tokio::try_join!(
        control.server.read_config(Some(&roots[0])),
        control.server.call_as::<Value>("configRequirements/read", Value::Null),
    )?;
    let configured = Configured::read(&config, &requirements["requirements"], overrides, Path::new(&roots[0]));
    let mut grant = Grant { roots, configured, current, is_unused: true };
    grant.select_profile(control).await?;
    Ok(grant)
}

fn absolute(roots: &[String]) -> Vec<AbsolutePathBuf> {
    roots.iter().cloned().map(Into::into).collect()
}
