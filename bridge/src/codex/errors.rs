//! The failures that a front door treats apart.

use crate::wire::rpc::RpcError;

/// Codex answered with an error.
#[derive(Debug, thiserror::Error)]
#[error("Codex refused: {0}")]
pub struct Refused(pub RpcError);

/// Codex needs `codex login`. The text says why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignInRequired(pub String);
