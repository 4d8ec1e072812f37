//! The access that a stored thread last ran with.
//!
//! Codex 0.147.0 resumes a thread with the defaults of config.toml, so a read-only thread can come back with full
//! access. Its thread file still has the truth. Codex 0.177.4 restores access by itself.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy};
use serde::Deserialize;
use serde_json::Value;

use crate::wire::fields;

#[derive(Default)]
pub struct Access {
    pub sandbox: Option<SandboxPolicy>,
    pub approval: Option<AskForApproval>,
    pub reviewer: Option<ApprovalsReviewer>,
}

pub fn read(thread_file: &Path) -> Option<Access> {
    let lines = BufReader::new(File::open(thread_file).ok()?).lines().map_while(Result::ok);
    let contexts = lines.filter_map(|line| {
        let ([kind, payload], _) = fields::pick(&line, ["type", "payload"]);
        (fields::read::<String>(kind)? == "turn_context").then(|| fields::read::<Value>(payload))?
    });
    access(&contexts.last()?)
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
        sandbox: Some(sandbox),
        approval: Option::deserialize(&context["approval_policy"]).unwrap_or_default(),
        reviewer: Option::deserialize(&context["approvals_reviewer"]).unwrap_or_default(),
    })
}
