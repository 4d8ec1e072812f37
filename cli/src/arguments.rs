//! The command line and its help.

use clap::{Parser, Subcommand};
use dexly_bridge::setup::{registration, version};

#[derive(Parser)]
#[command(name = "dexly", version = version::current(), about)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Install or repair the companion, and register it with your browsers
    Install {
        /// Also allow this extension; repeat for more. Later installs keep it
        #[arg(long = "extension-id", value_name = "ID", value_parser = registration::extension_id)]
        extension_ids: Vec<String>,
    },
    /// Install the pinned Codex with `npm install -g`; also upgrades, downgrades and repairs it
    InstallCodex,
    /// Install a private copy of the pinned OpenCode, unless that version is already there
    InstallOpencode,
    /// Install a private copy of the pinned DeepSeek Harness
    InstallDeepseek,
    /// Print the version
    Version,
    /// Be the native-messaging host on stdin and stdout; browsers start this
    Host {
        #[arg(hide = true, allow_hyphen_values = true)]
        from_browser: Vec<String>,
    },
}

impl Command {
    /// Servers stop their agents in good order on a signal, by themselves.
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Host { .. })
    }
}
