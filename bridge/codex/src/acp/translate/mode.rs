//! The permission modes.

use anyhow::Result;
use dexly_readonly::agents::codex::thread;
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
    /// Only those on what may be read. The user chooses the mode, knowing that `config` is narrower.
    Reading,
    /// All of them, since the client has no `config` mode to offer.
    All,
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::ReadOnly, Self::Ask, Self::AutoReview, Self::FullAccess, Self::Config];

    /// The mode of a new session.
    pub fn first(configured: &Configured) -> Self {
        if configured.is_narrower() { Self::Config } else { Self::Ask }
    }

    /// The only mode of a session in `web-readonly`.
    pub fn confined() -> Self {
        Self::from_id(thread::MODE).expect("the profile names one of our modes")
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.id() == id)
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Ask => "ask",
            Self::AutoReview => "auto-review",
            Self::FullAccess => FULL_ACCESS_MODE,
            Self::Config => "config",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "Read only",
            Self::Ask => "Ask for approval",
            Self::AutoReview => "Approve for me",
            Self::FullAccess => "Full access",
            Self::Config => "As in config.toml",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::ReadOnly => "Reads, and runs commands that only read. Asks before every edit.",
            Self::Ask => "Edits this folder and runs commands without asking. Asks to write elsewhere or go online.",
            Self::AutoReview => {
                "Edits this folder and runs commands without asking. A model, not you, approves the rest."
            }
            Self::FullAccess => "Edits any file, runs any command and goes online, without asking.",
            Self::Config => "Does without asking what your config.toml allows, as in a terminal.",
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
