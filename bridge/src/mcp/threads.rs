//! Starts and continues Codex threads for tool calls.

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
};

use anyhow::{Context, Result, bail, ensure};
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxMode, UserInput};
use rmcp::model::JsonObject;

use super::{
    caller::Caller,
    saved_access,
    tools::{self, ApprovalPolicy, Reply, Sandbox, Start},
};
use crate::{
    codex::{
        Codex, Grant, Origin, Overrides, Server, Settings,
        access::{Access, READ_ONLY},
    },
    process::{Budget, Lease, lock},
};

const ACCESS_LOST: &str = "The thread's earlier access could not be read, so it is now read-only. \
                           For more, start a new thread with `codex`.";
/// Idle threads that stay loaded in Codex. An older one is resumed from disk when it is needed.
const LOADED_LIMIT: usize = 32;

pub struct Threads {
    codex: Arc<Codex>,
    cwd: PathBuf,
    /// The one used longest ago comes first.
    known: Mutex<VecDeque<Arc<Thread>>>,
    /// Each thread's `config`, which Codex forgets with the thread. It may hold secrets, so it is never stored.
    configs: Mutex<HashMap<String, Overrides>>,
}

struct Thread {
    id: String,
    /// Has room while no call uses the thread.
    users: Budget,
    /// Held for a whole turn, so replies to one thread take turns.
    loaded: tokio::sync::Mutex<Option<Loaded>>,
}

struct Loaded {
    server: Weak<Server>,
    grant: Grant,
    /// What each of its turns gets.
    access: Access,
}

impl Threads {
    pub fn new(codex: Arc<Codex>, cwd: PathBuf) -> Self {
        Self { codex, cwd, known: Mutex::default(), configs: Mutex::default() }
    }

    pub async fn start(&self, arguments: JsonObject, caller: &Caller) -> Result<()> {
        let input: Start = tools::read(arguments)?;
        let cwd = self.cwd.join(input.cwd.unwrap_or_default());
        let cwd = dunce::canonicalize(&cwd)
            .ok()
            .filter(|cwd| cwd.is_dir())
            .with_context(|| format!("`cwd` must be a folder, and {} is not", cwd.display()))?;
        let mut overrides = Overrides::from_iter(input.config.unwrap_or_default());
        if let Some(prompt) = input.compact_prompt {
            overrides.set("compact_prompt", prompt.into());
        }
        let settings = Settings {
            cwd: Some(cwd.to_string_lossy().into_owned()),
            model: input.model,
            base_instructions: input.base_instructions,
            developer_instructions: input.developer_instructions,
            overrides: overrides.clone(),
        };
        let server = self.codex.server().await?;
        let grant = server.open_thread(Origin::New, settings).await?.grant;
        let (thread, _lease) = self.thread(grant.thread_id.clone(), &server);
        let mut access = grant.configured.access(input.sandbox.map(|sandbox| match sandbox {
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
        let access = grant.configured.keep_read_limits(access, &grant.cwd)?;
        lock(&self.configs).extend((!overrides.0.is_empty()).then(|| (thread.id.clone(), overrides)));
        let mut loaded = thread.loaded.lock().await;
        run(&server, loaded.insert(Loaded { server: Arc::downgrade(&server), grant, access }), input.prompt, caller)
            .await
    }

    pub async fn reply(&self, arguments: JsonObject, caller: &Caller) -> Result<()> {
        let input: Reply = tools::read(arguments)?;
        if let Some(name) = input.others.keys().next() {
            bail!("`codex-reply` takes no `{name}`: a thread keeps its settings. Start a new one with `codex`");
        }
        let id = input
            .thread_id
            .or(input.conversation_id)
            .context("`threadId` is missing; take it from the result of `codex`")?;
        let (thread, _lease) = self.thread(id, &*self.codex.server().await?);
        let mut loaded = thread.loaded.lock().await;
        // Asked again, since Codex may have crashed during the wait for the thread.
        let server = self.codex.server().await?;
        let current = match loaded.take().filter(|loaded| loaded.server.ptr_eq(&Arc::downgrade(&server))) {
            Some(current) => current,
            None => self.resume(&server, &thread.id, caller).await?,
        };
        run(&server, loaded.insert(current), input.prompt, caller).await
    }

    async fn resume(&self, server: &Arc<Server>, id: &str, caller: &Caller) -> Result<Loaded> {
        let overrides = lock(&self.configs).get(id).cloned().unwrap_or_default();
        let origin = Origin::Stored { id: id.to_owned(), wants_history: false };
        let opened = server.open_thread(origin, Settings { overrides, ..Settings::default() }).await;
        let opened =
            opened.context("The thread cannot be resumed; check `threadId`, or start a new one with `codex`")?;
        let (path, grant) = (opened.thread.path, opened.grant);
        let saved = tokio::task::spawn_blocking(move || saved_access::read(path?.as_ref())).await?;
        let access = saved.unwrap_or_else(|| {
            caller.set_note(ACCESS_LOST);
            Access::asking(READ_ONLY)
        });
        let access = grant.configured.keep_read_limits(access, &grant.cwd)?;
        Ok(Loaded { server: Arc::downgrade(server), grant, access })
    }

    /// Marks the thread as in use while the lease is held, and unloads the oldest idle one past the limit.
    fn thread(&self, id: String, server: &Arc<Server>) -> (Arc<Thread>, Lease) {
        let mut known = lock(&self.known);
        let earlier = known.iter().position(|thread| thread.id == id).and_then(|index| known.remove(index));
        let thread = earlier.unwrap_or_else(|| Arc::new(Thread { id, loaded: None.into(), users: Budget::new(1) }));
        let lease = thread.users.lease(1);
        known.push_back(Arc::clone(&thread));
        let idle = known.iter().position(|thread| thread.users.has_room()).filter(|_| known.len() > LOADED_LIMIT);
        if let Some(oldest) = idle.and_then(|index| known.remove(index)) {
            let server = Arc::clone(server);
            tokio::spawn(async move { server.unload(&oldest.id).await });
        }
        (thread, lease)
    }
}

async fn run(server: &Server, Loaded { grant, access, .. }: &mut Loaded, text: String, caller: &Caller) -> Result<()> {
    caller.set_thread(&grant.thread_id);
    ensure!(!caller.has_cancelled(), "The call was cancelled.");
    let input = vec![UserInput::Text { text, text_elements: Vec::new() }];
    let params = server.prepare_turn(grant, access.clone(), input).await?;
    let ending = server.run_turn(grant, params, caller, caller.cancelled()).await?;
    // After the result the caller can neither see nor stop them.
    server.stop_sub_agents(&grant.thread_id).await;
    ensure!(!ending.was_interrupted, "The turn was stopped before it finished. Continue it with `codex-reply`.");
    Ok(())
}
