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

use super::{
    access::Access,
    config_values::workspace_write_of,
    model_store::{Dated, ModelChoice},
    server::Server,
};

/// Just enough of the answer to `thread/read`, so that what a newer Codex adds cannot hide it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredThread {
    /// In Codex's own spelling.
    pub id: String,
    pub path: Option<PathBuf>,
    pub cwd: Option<String>,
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

    /// What its last turn has used.
    pub(super) async fn last_model(&self) -> Option<Dated> {
        let path = self.path.clone()?;
        task::spawn_blocking(move || last_model(&path)).await.ok()?
    }
}

pub struct LastTurn {
    pub access: Access,
    pub is_planning: bool,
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
    Some(LastTurn { access: access(&context)?, is_planning: context["collaboration_mode"]["mode"] == "plan" })
}

fn last_model(thread_file: &Path) -> Option<Dated> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut last_context = None;
    let mut last_settings = Value::Null;
    for line in BufReader::new(File::open(thread_file).ok()?).lines().map_while(Result::ok) {
        let ([kind, payload, timestamp], _) = fields::pick(&line, ["type", "payload", "timestamp"]);
        match fields::read::<String>(kind).as_deref() {
            Some("turn_context") => {
                last_context = fields::read::<Value>(payload).zip(fields::read::<String>(timestamp))
            }
            Some("event_msg") if line.contains(r#""type":"thread_settings_applied""#) => {
                last_settings = fields::read(payload).unwrap_or_default();
            }
            _ => {}
        }
    }
    let (context, timestamp) = last_context?;
    let choice = ModelChoice {
        model: text(&context["model"])?,
        effort: text(&context["effort"]),
        service_tier: text(&last_settings["thread_settings"]["service_tier"]),
    };
    Some(Dated::new(choice, humantime::parse_rfc3339(&timestamp).ok()?))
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
