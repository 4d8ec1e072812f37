//! The access that a stored thread last ran with.
//!
//! Codex 0.147.0 does not restore it, and we open every thread read-only. Its thread file has the truth.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy};
use serde::Deserialize;
use serde_json::Value;

use crate::{codex::access::Access, wire::fields};

/// `None` unless the last turn's access can be read whole: an earlier turn's may be wider.
pub fn read(thread_file: &Path) -> Option<Access> {
    let mut last = None;
    for line in BufReader::new(File::open(thread_file).ok()?).lines() {
        let line = line.ok()?;
        let ([kind, payload], _) = fields::pick(&line, ["type", "payload"]);
        if fields::read::<String>(kind).is_some_and(|kind| kind == "turn_context") {
            last = fields::read::<Value>(payload);
        }
    }
    access(&last?)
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
