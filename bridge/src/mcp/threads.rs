//! Starts and continues Codex threads for tool calls.

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
};

use anyhow::{Context, Result, ensure};
use dexly_schema::codex::{
    ApprovalsReviewer, AskForApproval, SandboxMode, ThreadResumeParams, ThreadStartParams, TurnStartParams, UserInput,
};
use rmcp::model::JsonObject;

use super::{
    caller::Caller,
    saved_access::{self, Access},
    tools::{self, ApprovalPolicy, Reply, Sandbox, Start},
};
use crate::{
    codex::{Codex, Server},
    process::lock,
};

/// Idle threads that stay loaded in Codex. An older one is resumed from disk when it is needed.
const LOADED_LIMIT: usize = 32;

pub struct Threads {
    codex: Arc<Codex>,
    cwd: PathBuf,
    /// The one used longest ago comes first.
    known: Mutex<VecDeque<Arc<Thread>>>,
    /// Each thread's `config`, which Codex forgets with the thread. It may hold secrets, so it is never stored.
    configs: Mutex<HashMap<String, JsonObject>>,
}

struct Thread {
    id: String,
    /// The process that has it loaded. Held for a whole turn, so replies to one thread take turns.
    server: tokio::sync::Mutex<Weak<Server>>,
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
        let mut config = input.config.unwrap_or_default();
        config.extend(input.compact_prompt.map(|prompt| ("compact_prompt".to_owned(), prompt.into())));
        let params = ThreadStartParams {
            cwd: Some(cwd.to_string_lossy().into_owned()),
            model: input.model,
            sandbox: input.sandbox.map(|sandbox| match sandbox {
                Sandbox::ReadOnly => SandboxMode::ReadOnly,
                Sandbox::WorkspaceWrite => SandboxMode::WorkspaceWrite,
                Sandbox::DangerFullAccess => SandboxMode::DangerFullAccess,
            }),
            approval_policy: input.approval_policy.map(|policy| match policy {
                ApprovalPolicy::Untrusted => AskForApproval::Untrusted,
                ApprovalPolicy::OnRequest => AskForApproval::OnRequest,
                ApprovalPolicy::Never => AskForApproval::Never,
            }),
            // Newer versions hand approvals to a model unless they are told not to.
            approvals_reviewer: (!config.contains_key("approvals_reviewer")).then_some(ApprovalsReviewer::User),
            base_instructions: input.base_instructions,
            developer_instructions: input.developer_instructions,
            config: Some(config.clone()),
            ..Default::default()
        };
        let server = self.codex.server().await?;
        let thread = self.thread(server.call(params).await?.thread.id, &server);
        lock(&self.configs).extend((!config.is_empty()).then(|| (thread.id.clone(), config)));
        let mut loaded_in = thread.server.lock().await;
        *loaded_in = Arc::downgrade(&server);
        run(&server, turn(&thread, input.prompt), caller).await
    }

    pub async fn reply(&self, arguments: JsonObject, caller: &Caller) -> Result<()> {
        let input: Reply = tools::read(arguments)?;
        let id = input
            .thread_id
            .or(input.conversation_id)
            .context("`threadId` is missing; take it from the result of `codex`")?;
        let thread = self.thread(id, &self.codex.server().await?);
        let mut loaded_in = thread.server.lock().await;
        // Asked again, since Codex may have crashed during the wait for the thread.
        let server = self.codex.server().await?;
        let mut params = turn(&thread, input.prompt);
        if !loaded_in.ptr_eq(&Arc::downgrade(&server)) {
            let config = lock(&self.configs).get(&thread.id).cloned();
            let resumed = server
                .call(ThreadResumeParams {
                    config,
                    exclude_turns: Some(true),
                    ..ThreadResumeParams::new(thread.id.clone())
                })
                .await;
            let path = resumed
                .context("The thread cannot be resumed; check `threadId`, or start a new one with `codex`")?
                .thread
                .path;
            let saved =
                tokio::task::spawn_blocking(move || path.and_then(|path| saved_access::read(path.as_ref()))).await?;
            let Access { sandbox, approval, reviewer } = saved.unwrap_or_default();
            (params.sandbox_policy, params.approval_policy) = (sandbox, approval);
            params.approvals_reviewer = Some(reviewer.unwrap_or(ApprovalsReviewer::User));
        }
        run(&server, params, caller).await?;
        *loaded_in = Arc::downgrade(&server);
        Ok(())
    }

    /// Marks the thread as just used, and unloads the oldest idle one past the limit.
    fn thread(&self, id: String, server: &Arc<Server>) -> Arc<Thread> {
        let mut known = lock(&self.known);
        let earlier = known.iter().position(|thread| thread.id == id).and_then(|index| known.remove(index));
        let thread = earlier.unwrap_or_else(|| Arc::new(Thread { id, server: Weak::new().into() }));
        known.push_back(Arc::clone(&thread));
        let idle =
            known.iter().position(|thread| Arc::strong_count(thread) == 1).filter(|_| known.len() > LOADED_LIMIT);
        if let Some(oldest) = idle.and_then(|index| known.remove(index)) {
            let server = Arc::clone(server);
            tokio::spawn(async move { server.unload(&oldest.id).await });
        }
        thread
    }
}

fn turn(thread: &Thread, text: String) -> TurnStartParams {
    TurnStartParams::new(vec![UserInput::Text { text, text_elements: Vec::new() }], thread.id.clone())
}

async fn run(server: &Server, params: TurnStartParams, caller: &Caller) -> Result<()> {
    caller.set_thread(&params.thread_id);
    ensure!(!caller.has_cancelled(), "The call was cancelled.");
    let ending = server.run_turn(params, caller, caller.cancelled()).await?;
    ensure!(!ending.was_interrupted, "The turn was stopped before it finished. Continue it with `codex-reply`.");
    Ok(())
}
