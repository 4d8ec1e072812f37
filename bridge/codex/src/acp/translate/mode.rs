//! The permission modes.

use anyhow::Result;
use dexly_schema::codex::{ApprovalsReviewer, AskForApproval, SandboxPolicy};

use crate::app_server::{
    Configured, FULL_ACCESS_MODE,
    access::{Access, READ_ONLY},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    ReadOnly,
    Ask,
    AutoReview,
    FullAccess,
    Config,
}

/// Which of the config's limits hold in the sandboxed modes.
#[derive(Clone, Copy, PartialEq)]
pub enum ConfigLimits {
    /// The user chooses the mode, knowing that `config` is narrower.
    Reading,
    /// The client has no `config` mode to offer.
    All,
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::ReadOnly, Self::Ask, Self::AutoReview, Self::FullAccess, Self::Config];

    pub fn first(configured: &Configured) -> Self {
        if configured.is_narrower() { Self::Config } else { Self::Ask }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.id() == id)
    }

    pub fn name(self) -> &'static str {
        self.labels()[1]
    }

    pub fn id(self) -> &'static str {
        self.labels()[0]
    }

    /// Its id, name and description.
    pub fn labels(self) -> [&'static str; 3] {
        match self {
            Self::ReadOnly => ["read-only", "Read only", "Codex reads, and asks you before any write."],
            Self::Ask => {
                ["ask", "Ask for approval", "Codex works in the workspace, and asks you before it goes further."]
            }
            Self::AutoReview => [
                "auto-review",
                "Approve for me",
                "Codex works in the workspace, and a reviewing model decides whether it goes further.",
            ],
            Self::FullAccess => [FULL_ACCESS_MODE, "Full access", "Codex runs with no sandbox, and never asks."],
            Self::Config => ["config", "As in config.toml", "Codex's config.toml decides, as in a terminal."],
        }
    }

    pub fn access(self, configured: &Configured, limits: ConfigLimits, roots: &[String]) -> Result<Access> {
        let ask = Access::asking(configured.confined_workspace());
        let wanted = match self {
            Self::ReadOnly => Access::asking(READ_ONLY),
            Self::Ask => ask,
            Self::AutoReview => Access { reviewer: ApprovalsReviewer::AutoReview, ..ask },
            Self::FullAccess => {
                return Ok(Access { sandbox: SandboxPolicy::DangerFullAccess, approval: AskForApproval::Never, ..ask });
            }
            Self::Config => return configured.keep_read_limits(configured.access(None), roots),
        };
        match limits {
            ConfigLimits::Reading => configured.keep_read_limits(wanted, roots),
            ConfigLimits::All => configured.keep_all_limits(wanted, roots),
        }
    }
}
