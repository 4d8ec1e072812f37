//! The access of a thread's last turn, from Codex's file of the thread. It stands in for a choice that we have not stored.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy};
use serde::Deserialize;
use serde_json::Value;

use super::access::Access;
use crate::wire::fields;

pub struct LastTurn {
    pub access: Access,
    pub is_planning: bool,
}

/// `None` unless the last turn's access can be read whole: an earlier turn's may be wider.
pub fn last_turn(thread_file: &Path) -> Option<LastTurn> {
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

fn access(context: &Value) -> Option<Access> {
    let saved = &context["sandbox_policy"];
    let flag = |name: &str| saved[name] == true;
    let sandbox = match saved["type"].as_str()? {
        "danger-full-access" => SandboxPolicy::DangerFullAccess,
        "workspace-write" => SandboxPolicy::WorkspaceWrite {
            exclude_slash_tmp: flag("exclude_slash_tmp"),
            exclude_tmpdir_env_var: flag("exclude_tmpdir_env_var"),
            network_access: flag("network_access"),
            writable_roots: Vec::deserialize(&saved["writable_roots"]).unwrap_or_default(),
        },
        _ => SandboxPolicy::ReadOnly { network_access: flag("network_access") },
    };
    Some(Access {
        sandbox,
        profile: None,
        approval: AskForApproval::deserialize(&context["approval_policy"]).ok()?,
        reviewer: ApprovalsReviewer::deserialize(&context["approvals_reviewer"]).unwrap_or(ApprovalsReviewer::User),
    })
}
