//! The failures that `acp` and `mcp` treat apart.

use dexly_base::wire::rpc::RpcError;

/// Codex answered with an error.
#[derive(Debug, thiserror::Error)]
#[error("Codex refused: {0}")]
pub struct Refused(pub RpcError);

/// Codex needs `codex login`. The text says why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignInRequired(pub String);

/// Codex's process is gone. The text says how it ended.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Ended(pub String);

/// Codex 0.177.4 reloads its network policy when it finds a new login, and fails what is under way meanwhile.
pub fn is_policy_reload(message: &str) -> bool {
    ["application network policy is unavailable", "application network permission was revoked"]
        .iter()
        .any(|words| message.contains(words))
}

/// Whether a turn has failed on a file that the kernel keeps from Codex.
pub fn is_denied_by_kernel(error: &anyhow::Error) -> bool {
    error.to_string().contains("(os error 13)")
}

/// Whether Codex has refused because it has no such thread.
pub fn is_missing(error: &anyhow::Error) -> bool {
    let phrases = ["no rollout found", "thread not found", "invalid thread id", ".jsonl`: file does not exist"];
    error.downcast_ref().is_some_and(|Refused(error)| phrases.iter().any(|phrase| error.message.contains(phrase)))
}
