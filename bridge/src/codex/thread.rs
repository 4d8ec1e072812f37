//! Opens a thread, and changes its access.

use std::path::Path;

use anyhow::{Context, Result};
use dexly_schema::{
    Params,
    codex::{
        AbsolutePathBuf, SandboxMode, SandboxPolicy, Thread, ThreadForkParams, ThreadResumeParams,
        ThreadSettingsUpdateParams, ThreadSettingsUpdatedNotification, ThreadStartParams, TurnStartParams, UserInput,
    },
};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time};

use super::{
    access::{Access, Reported, is_within},
    config::{Configured, Overrides},
    router::Incoming,
    server::Server,
};
use crate::process::lock;

pub enum Origin {
    New,
    Stored { id: String, wants_history: bool },
    Fork { id: String, last_turn_id: Option<String> },
}

/// What a thread is opened with.
#[derive(Clone, Default)]
pub struct Settings {
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub base_instructions: Option<String>,
    pub developer_instructions: Option<String>,
    pub overrides: Overrides,
}

pub struct Opened {
    pub thread: Thread,
    pub model: String,
    pub effort: Option<String>,
    pub grant: Grant,
}

/// An open thread's access: what its config gives, and what it has now.
pub struct Grant {
    pub thread_id: String,
    pub cwd: String,
    pub configured: Configured,
    pub current: Access,
    /// No turn has run yet, so nothing is left that could keep an earlier access.
    is_unused: bool,
}

impl Server {
    pub async fn open_thread(&self, origin: Origin, settings: Settings) -> Result<Opened> {
        let Settings { cwd, model, base_instructions, developer_instructions, mut overrides } = settings;
        // A goal makes Codex start turn after turn, which no client would see.
        overrides.set("features.goals", false.into());
        // A thread that starts with the right to write makes Codex trust its folder, and run that folder's config.
        let (sandbox, config) = (Some(SandboxMode::ReadOnly), Some(overrides.0.clone()));
        let runtime_workspace_roots = cwd.as_deref().map(only_root);
        // The three calls have the same fields in types of their own.
        macro_rules! open {
            ($params:ident { $($field:ident: $value:expr),* }, $base:expr) => {{
                let params = $params { cwd, model, base_instructions, developer_instructions, sandbox, config, runtime_workspace_roots, $($field: $value,)* ..$base };
                let opened = self.call(params).await?;
                let current = Access {
                    sandbox: opened.sandbox,
                    profile: opened.active_permission_profile.map(|profile| profile.id).filter(|id| !id.starts_with(':')),
                    approval: opened.approval_policy,
                    reviewer: opened.approvals_reviewer,
                };
                (opened.thread, opened.model, opened.reasoning_effort.map(String::from), String::from(opened.cwd), current)
            }};
        }
        let (thread, model, effort, cwd, current) = match origin {
            Origin::New => open!(ThreadStartParams {}, ThreadStartParams::default()),
            Origin::Stored { id, wants_history } => {
                open!(ThreadResumeParams { exclude_turns: Some(!wants_history) }, ThreadResumeParams::new(id))
            }
            Origin::Fork { id, last_turn_id } => {
                open!(
                    ThreadForkParams { last_turn_id: last_turn_id, exclude_turns: Some(true) },
                    ThreadForkParams::new(id)
                )
            }
        };
        let (config, requirements) = tokio::try_join!(
            self.call_as::<Value>("config/read", json!({ "cwd": cwd, "includeLayers": true })),
            self.call_as::<Value>("configRequirements/read", Value::Null),
        )?;
        let configured = Configured::read(&config, &requirements["requirements"], &overrides, Path::new(&cwd));
        let mut grant = Grant { thread_id: thread.id.clone(), cwd, configured, current, is_unused: true };
        self.select_profile(&mut grant).await?;
        Ok(Opened { thread, model, effort, grant })
    }

    /// Gives the thread `access`, and returns its next turn.
    pub async fn prepare_turn(
        &self,
        grant: &mut Grant,
        access: Access,
        input: Vec<UserInput>,
    ) -> Result<TurnStartParams> {
        let earlier = grant.current.clone();
        // A sandbox setting keeps the denied paths that the thread has, and full access has dropped them.
        let needs_profile = access.profile.is_some() || (access.is_sandboxed() && !earlier.is_sandboxed());
        if needs_profile {
            self.select_profile(grant).await?;
        }
        // In full, because Codex carries a turn's settings into the next.
        let sandbox_policy = access.profile.is_none().then(|| access.sandbox.clone());
        let (approval_policy, approvals_reviewer) = (Some(access.approval.clone()), Some(access.reviewer));
        if !grant.is_unused && access != earlier {
            let profile = grant.configured.profile.as_ref().filter(|_| needs_profile);
            let blank = ThreadSettingsUpdateParams::new(grant.thread_id.clone());
            let steps = [
                ThreadSettingsUpdateParams { permissions: profile.map(|profile| profile.id.clone()), ..blank.clone() },
                ThreadSettingsUpdateParams {
                    sandbox_policy: sandbox_policy.clone(),
                    approval_policy: approval_policy.clone(),
                    approvals_reviewer,
                    ..blank
                },
            ];
            let gains_limits = access.profile.is_some() && earlier.profile.is_none();
            if gains_limits || !is_within(&earlier.sandbox, &access.sandbox, &grant.cwd) {
                self.stop_background_work(&grant.thread_id).await?;
            }
            self.update_sub_agents(&grant.thread_id, &steps).await?;
        }
        (grant.current, grant.is_unused) = (access, false);
        let turn = TurnStartParams::new(input, grant.thread_id.clone());
        let runtime_workspace_roots = Some(only_root(&grant.cwd));
        Ok(TurnStartParams { sandbox_policy, approval_policy, approvals_reviewer, runtime_workspace_roots, ..turn })
    }

    /// Puts the thread under the config's permission profile, if there is one, and notes Codex's summary of it.
    async fn select_profile(&self, grant: &mut Grant) -> Result<()> {
        let Some(profile) = &mut grant.configured.profile else { return Ok(()) };
        if grant.current.profile.as_ref() != Some(&profile.id) {
            let selected = self.switch_to_profile(&grant.thread_id, &profile.id).await;
            grant.current.sandbox =
                selected.with_context(|| format!("Codex's permission profile `{}` cannot be applied", profile.id))?;
            grant.current.profile = Some(profile.id.clone());
        }
        profile.sandbox = grant.current.sandbox.clone();
        Ok(())
    }

    async fn switch_to_profile(&self, thread_id: &str, id: &str) -> Result<SandboxPolicy> {
        let (route, mut incoming) = mpsc::channel(1);
        lock(&self.routes).turns.insert(thread_id.to_owned(), route);
        let report = async move {
            while let Some(message) = incoming.recv().await {
                if let Incoming::Notification(call) = message
                    && call.method == ThreadSettingsUpdatedNotification::METHOD
                {
                    let reported: Reported = call.param("threadSettings").context("its report cannot be read")?;
                    if reported.active_permission_profile.is_some_and(|active| active.id == id) {
                        return Ok(reported.sandbox_policy);
                    }
                }
            }
            Err(self.exit_error())
        };
        let update = ThreadSettingsUpdateParams {
            permissions: Some(id.to_owned()),
            ..ThreadSettingsUpdateParams::new(thread_id.to_owned())
        };
        let outcome =
            time::timeout(self.limits.confirmation, async { tokio::try_join!(self.call(update), report) }).await;
        lock(&self.routes).turns.remove(thread_id);
        Ok(outcome.context("Codex did not confirm it")??.1)
    }
}

/// Left unset, the config's `writable_roots` become workspace roots, and are writable under any sandbox that writes.
fn only_root(cwd: &str) -> Vec<AbsolutePathBuf> {
    vec![cwd.to_owned().into()]
}
