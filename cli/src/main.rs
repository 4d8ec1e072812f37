//! The `dexly` command.

mod arguments;
mod companion;
mod terminal;

use std::{env, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use dexly_bridge::{
    acp::{self, ConfigLimits},
    agents,
    codex::Login,
    host, mcp, process,
    setup::{capture, version},
};
use dexly_schema::bridge::AgentId;

use crate::arguments::{Arguments, Command};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

fn main() -> ExitCode {
    // A browser cannot pass a subcommand. It passes the extension's origin, and on Windows a window handle.
    let is_browser =
        env::args_os().nth(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"chrome-extension://"));
    let command = if is_browser { Command::Host { from_browser: Vec::new() } } else { Arguments::parse().command };
    let outcome = run(command);
    process::stop_all();
    outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    if !command.is_server() {
        process::on_stop_signal(|| {
            process::stop_all();
            std::process::exit(INTERRUPTED);
        })?;
    }
    match command {
        Command::Host { .. } => host::serve(capture::machine()?)?,
        Command::Mcp { check: false } => mcp::serve(capture::machine_for_caller()?)?,
        Command::Mcp { check: true } => {
            let codex = agents::find(agents::by_id(AgentId::Codex), &capture::machine_for_caller()?).usable()?;
            terminal::line(codex.path.display());
        }
        Command::Acp { require_chatgpt_login, within_config } => {
            acp::serve(
                capture::machine_for_caller()?,
                if require_chatgpt_login { Login::ChatGpt } else { Login::Any },
                if within_config { ConfigLimits::All } else { ConfigLimits::Reading },
            )?;
        }
        Command::Install { extension_ids } => return companion::install(&extension_ids),
        Command::InstallCodex => companion::install_agent(AgentId::Codex)?,
        Command::InstallOpencode => companion::install_agent(AgentId::Opencode)?,
        Command::InstallDeepseek => companion::install_agent(AgentId::Deepseek)?,
        Command::Doctor { json } => return companion::doctor(json),
        Command::Upgrade { target } => companion::upgrade(&target)?,
        Command::Rollback => companion::rollback()?,
        Command::Uninstall => companion::uninstall()?,
        Command::Record { folder, .. } => companion::record(folder.as_deref())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dexly", &mut script);
            terminal::line(String::from_utf8(script)?);
        }
        Command::Version => terminal::line(version::current()),
    }
    Ok(ExitCode::SUCCESS)
}
