//! The settings of a thread's last turn, from Codex's file of the thread. Codex does not tell them.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::wire::fields;
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy, ThreadReadParams};
use serde::Deserialize;
use serde_json::Value;
use tokio::task;

use super::{access::Access, config_values::workspace_write_of, server::Server};

/// Just enough of the answer to `thread/read`, so that what a newer Codex adds cannot hide it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredThread {
    /// In Codex's own spelling.
    pub id: String,
    pub path: Option<PathBuf>,
    pub model_provider: Option<String>,
    /// Codex 0.149.1 leaves it out.
    pub model: Option<String>,
    pub forked_from_id: Option<String>,
    pub history_mode: Option<String>,
}

#[derive(Deserialize)]
struct ThreadRead {
    thread: StoredThread,
}

impl StoredThread {
    pub async fn read(server: &Server, id: &str) -> Result<Self> {
        let answer: ThreadRead = server.call_reading(ThreadReadParams::new(id.to_owned())).await?;
        Ok(answer.thread)
    }

    /// `None` unless it can be read whole: an earlier turn's access may be wider.
    pub async fn last_turn(&self) -> Option<LastTurn> {
        let path = self.path.clone()?;
        task::spawn_blocking(move || last_turn(&path)).await.ok()?
    }
}

pub struct LastTurn {
    pub access: Access,
    pub is_planning: bool,
    pub model: Option<String>,
}

fn last_turn(thread_file: &Path) -> Option<LastTurn> {
    let mut last = None;
    for line in BufReader::new(File::open(thread_file).ok()?).lines() {
        let line = line.ok()?;
        let ([kind, payload], _) = fields::pick(&line, ["type", "payload"]);
        if fields::read::<String>(kind).is_some_and(|kind| kind == "turn_context") {
            last = fields::read::<Value>(payload);
        }
    }
    let context = last?;
    Some(LastTurn {
        access: access(&context)?,
        is_planning: context["collaboration_mode"]["mode"] == "plan",
        model: context["model"].as_str().map(str::to_owned),
    })
}

fn access(context: &Value) -> Option<Access> {
    let saved = &context["sandbox_policy"];
    let sandbox = match saved["type"].as_str()? {
        "danger-full-access" => SandboxPolicy::DangerFullAccess,
        "workspace-write" => workspace_write_of(saved),
        _ => SandboxPolicy::ReadOnly { network_access: saved["network_access"] == true },
    };
    Some(Access {
        sandbox,
        profile: None,
        approval: AskForApproval::deserialize(&context["approval_policy"]).ok()?,
        reviewer: ApprovalsReviewer::deserialize(&context["approvals_reviewer"]).unwrap_or(ApprovalsReviewer::User),
    })
}
