//! Starts and continues Codex threads for tool calls.

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result, bail};
use dexly_base::process::{Budget, Lease, lock};
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode, UserInput};

use super::{
    caller::{Caller, CallerSlot},
    images,
    tools::{ApprovalPolicy, Reply, Sandbox, Start},
};
use crate::app_server::{
    Choice, ChoiceStore, Codex, Configured, FULL_ACCESS_MODE, InUse, Origin, Overrides, Preferences, RecentNotices,
    Settings, Stop, Thread, Work,
    access::{Access, READ_ONLY},
};

/// Idle threads that stay loaded in Codex. An older one is resumed from disk when it is needed.
const LOADED_LIMIT: usize = 32;

pub struct Threads {
    codex: Arc<Codex>,
    choice_store: ChoiceStore,
    cwd: PathBuf,
    /// The one used longest ago comes first.
    known: Mutex<VecDeque<Arc<Slot>>>,
    /// Each thread's `config`, which Codex forgets with the thread. It may hold secrets, so only its limits are stored.
    configs: Mutex<HashMap<String, Overrides>>,
    recent_notices: Arc<Mutex<RecentNotices>>,
}

struct Slot {
    id: String,
    /// Has room while nothing uses the slot.
    users: Budget,
    /// Held for a whole call, so replies to one thread take turns, and while the thread is unloaded.
    loaded: tokio::sync::Mutex<Option<Loaded>>,
}

struct Loaded {
    thread: Thread,
    caller_slot: Arc<CallerSlot>,
    /// What each of its turns gets.
    access: Access,
}

impl Threads {
    pub fn new(codex: Arc<Codex>, choice_store: ChoiceStore, cwd: PathBuf) -> Self {
        Self {
            codex,
            choice_store,
            cwd,
            known: Mutex::default(),
            configs: Mutex::default(),
            recent_notices: Arc::default(),
        }
    }

    pub async fn start(&self, input: Start, caller: &Arc<Caller>) -> Result<String> {
        let cwd = self.cwd.join(input.cwd.as_deref().unwrap_or_default());
        let cwd = dunce::canonicalize(&cwd)
            .ok()
            .filter(|cwd| cwd.is_dir())
            .with_context(|| format!("`cwd` must be a folder, and {} is not", cwd.display()))?;
        let overrides = input.overrides()?;
        let settings = Settings {
            roots: vec![cwd.to_string_lossy().into_owned()],
            model: input.model.clone(),
            base_instructions: input.base_instructions.clone(),
            developer_instructions: input.developer_instructions.clone(),
            overrides: overrides.clone(),
            host_tools: None,
        };
        let (_codex, thread, caller_slot) = self.open(Origin::New, settings, caller).await?;
        let (slot, _lease) = self.slot(thread.control.id.clone());
        let access = first_access(&thread, &input, &overrides);
        let limits = overrides.limits();
        lock(&self.configs).extend((!overrides.0.is_empty()).then(|| (slot.id.clone(), overrides)));
        let mut loaded = slot.loaded.lock().await;
        let current = Loaded::new(thread, caller_slot, access).await?;
        let choice = Choice { limits, ..Choice::of(current.access.clone()) };
        if let Err(error) = self.choice_store.save(&slot.id, choice).await {
            caller.add_note(format!("The thread's access cannot be stored, and may differ after a restart: {error:#}"));
        }
        loaded.insert(current).run(input.prompt, input.images, caller).await
    }

    pub async fn reply(&self, id: String, input: Reply, caller: &Arc<Caller>) -> Result<String> {
        let (slot, _lease) = self.slot(id);
        let mut loaded = slot.loaded.lock().await;
        let server = self.codex.server().await?;
        let (_codex, current) = match loaded.take().filter(|loaded| loaded.thread.is_on(&server)) {
            Some(current) => (server, current),
            None => self.resume(&slot.id, caller).await?,
        };
        loaded.insert(current).run(input.prompt, input.images, caller).await
    }

    async fn open(
        &self,
        origin: Origin,
        mut settings: Settings,
        caller: &Arc<Caller>,
    ) -> Result<(InUse, Thread, Arc<CallerSlot>)> {
        // A goal makes Codex start turn after turn, which no caller would see.
        settings.overrides.set("features.goals", false.into());
        let open = |server: InUse| {
            let (origin, settings) = (origin.clone(), settings.clone());
            let caller_slot = Arc::new(CallerSlot {
                caller: Some(Arc::clone(caller)).into(),
                recent_notices: Arc::clone(&self.recent_notices),
            });
            async move {
                let (thread, _) = Thread::open(&server, origin, settings, Arc::clone(&caller_slot)).await?;
                Ok((server, thread, caller_slot))
            }
        };
        self.codex.retry_once(open).await
    }

    async fn resume(&self, id: &str, caller: &Arc<Caller>) -> Result<(InUse, Loaded)> {
        let last_choice =
            self.codex.retry_once(|server| async move { Ok(self.choice_store.last(&server, id).await) }).await?;
        let stored_limits = last_choice.as_ref().map(|choice| choice.limits.clone());
        let mut overrides = lock(&self.configs).get(id).cloned().or(stored_limits).unwrap_or_default();
        // Codex restores these three itself, but none of them if it is given one.
        overrides.0.retain(|key, _| !["model", "model_provider", "model_reasoning_effort"].contains(&key.as_str()));
        let origin = Origin::Stored { id: id.to_owned(), wants_history: false };
        let opened = self.open(origin, Settings { overrides, ..Settings::default() }, caller).await;
        let (server, thread, caller_slot) =
            opened.context("The thread cannot be resumed; check `threadId`, or start a new one with `codex`")?;
        let access = access_to_resume_with(last_choice, &thread.grant.configured).unwrap_or_else(|reason| {
            caller.add_note(format!("{reason}, so it is now read-only. For more, start a new thread with `codex`."));
            Access::asking(READ_ONLY)
        });
        Ok((server, Loaded::new(thread, caller_slot, access).await?))
    }

    /// The slot is kept while the lease is held.
    fn slot(&self, id: String) -> (Arc<Slot>, Lease) {
        let mut known = lock(&self.known);
        let earlier = known.iter().position(|slot| slot.id == id).and_then(|index| known.remove(index));
        let slot = earlier.unwrap_or_else(|| Arc::new(Slot { id, loaded: None.into(), users: Budget::new(1) }));
        known.push_back(Arc::clone(&slot));
        let lease = slot.users.lease(1);
        (slot, lease)
    }

    /// Unloads the oldest idle threads past the limit. A reply to one waits for that, and then resumes it.
    pub async fn trim(&self) {
        while let Some((slot, _lease)) = self.surplus() {
            let mut loaded = slot.loaded.lock().await;
            if let Some(Loaded { thread, .. }) = loaded.take() {
                thread.close().await;
            }
        }
    }

    fn surplus(&self) -> Option<(Arc<Slot>, Lease)> {
        let mut known = lock(&self.known);
        known.retain(|slot| !(slot.users.has_room() && slot.loaded.try_lock().is_ok_and(|loaded| loaded.is_none())));
        let idle: Vec<_> = known.iter().filter(|slot| slot.users.has_room()).collect();
        idle.first().filter(|_| idle.len() > LOADED_LIMIT).map(|slot| (Arc::clone(slot), slot.users.lease(1)))
    }
}

impl Loaded {
    async fn new(thread: Thread, caller_slot: Arc<CallerSlot>, access: Access) -> Result<Self> {
        match thread.grant.configured.keep_read_limits(access, &thread.grant.roots) {
            Ok(access) => Ok(Self { thread, caller_slot, access }),
            Err(error) => {
                thread.close().await;
                Err(error)
            }
        }
    }

    async fn run(&mut self, text: String, images: Option<Vec<String>>, caller: &Arc<Caller>) -> Result<String> {
        let Self { thread, caller_slot, access } = self;
        let has_read_limits = access.is_sandboxed() && thread.grant.configured.limits_reading();
        let mut input = vec![UserInput::Text { text, text_elements: Vec::new() }];
        for image in images.unwrap_or_default() {
            input.push(images::input(image, &thread.grant.roots[0], has_read_limits)?);
        }
        lock(&caller.state).thread_id = Some(thread.control.id.clone());
        if let Some(reason) = caller.cancel.get() {
            bail!("{reason}");
        }
        *lock(&caller_slot.caller) = Some(Arc::clone(caller));
        let cancelled = async { _ = caller.cancel.wait().await };
        let ending =
            thread.run(Work::Prompt(input), access.clone(), Preferences::default(), &**caller_slot, cancelled).await;
        // After the result the caller can neither see nor stop anything.
        thread.control.stop().await;
        *lock(&caller_slot.caller) = None;
        let answer = &lock(&caller.state).answer;
        let (cause, advice) = match ending?.stop {
            Stop::Finished => return answer.whole(),
            Stop::Interrupted => {
                let reason = caller.cancel.get().map_or("The turn was stopped before it finished.", String::as_str);
                (reason.to_owned(), "Continue it with `codex-reply`.")
            }
            Stop::TokenLimit(cause) => {
                (format!("Codex met a token limit: {cause}"), "Ask for less, or start a new thread.")
            }
            Stop::Refusal(cause) => (format!("The model's provider refused: {cause}"), "Change the task."),
        };
        let so_far = Some(answer.text()).filter(|text| !text.is_empty()).map(|text| format!("\nIt had said: {text}"));
        bail!("{cause}\n{advice}{}", so_far.unwrap_or_default())
    }
}

/// The access that was chosen last, or the reason why the thread cannot have it.
fn access_to_resume_with(last_choice: Option<Choice>, configured: &Configured) -> Result<Access, &'static str> {
    let Some(Choice { access, mode, .. }) = last_choice else {
        return Err("The thread's earlier access could not be read");
    };
    if mode.as_deref() == Some(FULL_ACCESS_MODE) {
        return Err("The thread had Full access in an editor, which does not outlast its session");
    }
    let present_profile = configured.profile.as_ref().map(|profile| &profile.id);
    if access.profile.is_some() && access.profile.as_ref() != present_profile {
        return Err("The thread's permission profile is no longer the config's");
    }
    // The profile may have grown since. It comes back only if it is no wider than the sandbox that it gave then.
    Ok(Access { profile: None, ..access })
}

fn first_access(thread: &Thread, input: &Start, overrides: &Overrides) -> Access {
    let mut access = thread.grant.configured.access(input.sandbox.map(|sandbox| match sandbox {
        Sandbox::ReadOnly => SandboxMode::ReadOnly,
        Sandbox::WorkspaceWrite => SandboxMode::WorkspaceWrite,
        Sandbox::DangerFullAccess => SandboxMode::DangerFullAccess,
    }));
    access.approval = input.approval_policy.map_or(access.approval, |policy| match policy {
        ApprovalPolicy::Untrusted => AskForApproval::Untrusted,
        ApprovalPolicy::OnRequest => AskForApproval::OnRequest,
        ApprovalPolicy::Never => AskForApproval::Never,
    });
    if !overrides.has("approvals_reviewer") {
        access.reviewer = ApprovalsReviewer::User;
    }
    access
}
