//! The command line and its help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use dexly_base::machine::version;
use dexly_install::{registration, upgrade::Target};

const AFTER_HELP: &str = "\
Examples:
  dexly install                  Set up the companion, or repair it
  dexly doctor                   Find out why the extension cannot connect
  dexly upgrade beta             Move to the beta channel
  dexly completions zsh          Print completions for zsh

Exit codes:
  0    Done; for doctor, the install works
  1    Failed; for doctor, the install is broken
  2    The command line is wrong
  130  Interrupted";

#[derive(Parser)]
#[command(name = "dexly", version = version::current(), about, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Install or repair the companion, and register it with your browsers
    #[command(
        after_help = "Examples:\n  dexly install\n  dexly install --extension-id abcdefghijklmnopabcdefghijklmnop"
    )]
    Install {
        /// Also allow this extension; repeat for more. Later installs keep it
        #[arg(long = "extension-id", value_name = "ID", value_parser = registration::extension_id)]
        extension_ids: Vec<String>,
        /// No longer allow this extension
        #[arg(long = "remove-extension-id", value_name = "ID", value_parser = registration::added_extension_id)]
        removed_ids: Vec<String>,
        /// Install for all users, as an administrator, for browsers whose policy allows no other host
        #[arg(long)]
        system: bool,
    },
    /// Check the install, the browsers and the agents, and say how to fix each problem
    #[command(after_help = "Examples:\n  dexly doctor\n  dexly doctor --json > report.json")]
    Doctor {
        /// Print a report that is safe to paste into a bug report
        #[arg(long)]
        json: bool,
    },
    /// Download another version through npm, check it, and switch to it
    #[command(after_help = "Examples:\n  dexly upgrade\n  dexly upgrade beta\n  dexly upgrade 2.0.0")]
    Upgrade {
        /// latest, beta, canary, or an exact version, which may be older
        #[arg(default_value = "latest")]
        target: Target,
    },
    /// Switch back to the previous version
    Rollback,
    /// Remove the companion, its private agents and its Web sessions; Codex and your agents' own files stay
    Uninstall {
        /// Remove what `install --system` has written, and nothing else
        #[arg(long)]
        system: bool,
    },
    /// Install the pinned Codex with `npm install -g`; also upgrades, downgrades and repairs it
    InstallCodex,
    /// Install a private copy of the pinned OpenCode, unless that version is already there
    InstallOpencode,
    /// Install a private copy of the pinned DeepSeek Harness
    InstallDeepseek,
    /// Add, list or remove ACP agents of your own
    #[command(
        subcommand,
        after_help = "Examples:\n  dexly agent add qwen -- qwen --acp\n  dexly agent list\n  dexly agent remove qwen"
    )]
    Agent(AgentCommand),
    /// Serve Codex to an MCP client on stdin and stdout, as the tools `codex` and `codex-reply`
    Mcp {
        /// Only print the Codex that would be used, or fail with what to do
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        defaults: Defaults,
    },
    /// Serve Codex to an ACP client, such as an editor, on stdin and stdout
    Acp {
        /// Refuse to work on anything but a ChatGPT login, such as an API key that is billed by use
        #[arg(long)]
        require_chatgpt_login: bool,
        /// Keep every limit of Codex's config.toml in all modes but Full access
        #[arg(long)]
        within_config: bool,
        /// Only run `codex login`; an editor passes this to sign you in
        #[arg(long)]
        login: bool,
        #[arg(long = dexly_readonly::agents::codex::WEB_OPTION, hide = true)]
        is_for_the_web: bool,
        #[command(flatten)]
        defaults: Defaults,
    },
    /// Serve the tab that you share in the side panel to an MCP client on stdin and stdout
    #[command(name = dexly_tools::browser::COMMAND, after_help = "Example:\n  codex mcp add browser -- dexly browser")]
    Browser,
    /// Record each new port as a transcript, with secrets and your identity scrubbed
    #[command(after_help = "Examples:\n  dexly record ~/recordings\n  dexly record --stop")]
    Record {
        /// Where the transcripts go
        #[arg(required_unless_present = "stop")]
        folder: Option<PathBuf>,
        /// Record no more new ports
        #[arg(long, conflicts_with = "folder")]
        stop: bool,
    },
    /// Print a completion script
    #[command(after_help = "Example:\n  dexly completions bash > ~/.local/share/bash-completion/completions/dexly")]
    Completions { shell: clap_complete::Shell },
    /// Print the version
    Version,
    /// Be the native-messaging host on stdin and stdout; browsers start this
    Host {
        #[arg(hide = true, allow_hyphen_values = true)]
        from_browser: Vec<String>,
    },
    #[command(name = dexly_install::panel::COMMAND, hide = true)]
    Panel {
        #[arg(long)]
        check: bool,
    },
    #[cfg(unix)]
    #[command(name = dexly_base::process::keeper::COMMAND, hide = true)]
    Keep { mark: u64 },
}

/// Options that are spelled as Codex's own.
#[derive(Args)]
pub struct Defaults {
    /// The model, in place of the one in Codex's config.toml
    #[arg(short, long)]
    model: Option<String>,
    /// A setting in place of the one in Codex's config.toml, as for `codex -c`; repeat for more
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = variable)]
    config: Vec<(String, String)>,
}

impl Defaults {
    /// For Codex's `-c`, where the last one wins.
    pub fn settings(self) -> Vec<String> {
        let mut settings: Vec<_> = self.config.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if let Some(model) = self.model {
            // Codex reads the value as TOML, for which a JSON string will do.
            settings.push(format!("model={}", serde_json::Value::from(model)));
        }
        settings
    }
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Add an agent that speaks ACP on stdin and stdout, or change one
    Add {
        /// What clients call it
        id: String,
        /// Set a variable for it; repeat for more. It is stored in plain text
        #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
        env: Vec<(String, String)>,
        /// Its command and arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// List every agent, and what stands in its way
    List,
    /// Remove an agent that you added
    Remove { id: String },
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Command {
    /// Servers stop their agents in good order on a signal, by themselves.
    pub fn handles_signals(&self) -> bool {
        #[cfg(unix)]
        if matches!(self, Self::Keep { .. }) {
            return true;
        }
        matches!(self, Self::Host { .. } | Self::Mcp { check: false, .. } | Self::Acp { login: false, .. })
    }
}
