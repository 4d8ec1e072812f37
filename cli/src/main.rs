//! The `dexly` command.

mod agents;
mod arguments;
mod companion;
mod panel;
mod terminal;

use std::{env, process::ExitCode, sync::Arc};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use dexly_base::{
    machine::{Machine, version},
    process::{self, Transport},
};
use dexly_codex::{
    acp::{self, ConfigLimits},
    app_server::{ChoiceStore, Codex, HostTools, Login},
    mcp,
};
use dexly_install::environment;
#[cfg(unix)]
use dexly_readonly::leftovers;
use dexly_schema::{
    compatibility::{codex, deepseek, opencode},
    host::PANEL_ADDON_ID,
};

use crate::arguments::{AgentCommand, Arguments, Command, Defaults};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

fn main() -> ExitCode {
    process::give_large_buffers_back();
    // A browser cannot pass a subcommand. Chromium passes the extension's origin; Firefox a path, then the add-on's id.
    let argument = |index| env::args_os().nth(index).unwrap_or_default();
    let is_browser =
        argument(1).as_encoded_bytes().starts_with(b"chrome-extension://") || argument(2) == PANEL_ADDON_ID;
    let command = if is_browser { Command::Host { from_browser: Vec::new() } } else { Arguments::parse().command };
    let outcome = run(command);
    process::stop_all();
    outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    if !command.handles_signals() {
        process::on_stop_signal(|| {
            process::stop_all();
            std::process::exit(INTERRUPTED);
        })?;
    }
    match command {
        Command::Host { .. } => {
            dexly_host::serve(
                environment::machine()?,
                Transport::stdio()?,
                Arc::new(process::spawn),
                dexly_host::Limits::default(),
            )?;
        }
        #[cfg(unix)]
        Command::Keep { mark } => process::keeper::keep(mark, leftovers::remove_entrusted),
        Command::Mcp { check: false, defaults } => {
            let (codex, choice_store) = callers_codex(Login::Any, defaults)?;
            mcp::serve(codex, choice_store, Transport::stdio()?, env::current_dir()?)?
        }
        Command::Mcp { check: true, .. } => {
            let machine = environment::machine_for_caller()?;
            terminal::line(agents::by_id(&machine, codex::FACTS.id)?.program_path(&machine)?.display());
        }
        Command::Acp { login: true, defaults, .. } => agents::codex_login(&defaults.settings())?,
        Command::Acp { is_for_the_web: true, .. } => {
            let host_tools = Some(HostTools::connect()?);
            let options = acp::Options { limits: ConfigLimits::Reading, api_key: None, host_tools, choice_store: None };
            acp::serve(Codex::confined(environment::machine()?), Transport::stdio()?, options)?;
        }
        Command::Acp { require_chatgpt_login, within_config, defaults, .. } => {
            let login = if require_chatgpt_login { Login::ChatGpt } else { Login::Any };
            let limits = if within_config { ConfigLimits::All } else { ConfigLimits::Reading };
            let api_key = ["CODEX_API_KEY", "OPENAI_API_KEY"].into_iter().find_map(|name| env::var(name).ok());
            let (codex, choice_store) = callers_codex(login, defaults)?;
            let options = acp::Options { limits, api_key, host_tools: None, choice_store: Some(choice_store) };
            acp::serve(codex, Transport::stdio()?, options)?;
        }
        Command::Browser => dexly_tools::browser::serve(&Machine::from_process()?, Transport::stdio()?)?,
        Command::Agent(AgentCommand::Add { id, env, command }) => agents::add(&id, command, env.into_iter().collect())?,
        Command::Agent(AgentCommand::List) => agents::list()?,
        Command::Agent(AgentCommand::Remove { id }) => agents::remove(&id)?,
        Command::Install { extension_ids, removed_ids, system: true } => {
            companion::install_for_all(&extension_ids, &removed_ids)?
        }
        Command::Install { extension_ids, removed_ids, .. } => return companion::install(&extension_ids, &removed_ids),
        Command::InstallCodex => agents::install(codex::FACTS.id)?,
        Command::InstallOpencode => agents::install(opencode::FACTS.id)?,
        Command::InstallDeepseek => agents::install(deepseek::FACTS.id)?,
        Command::Doctor { json } => return companion::doctor(json),
        Command::Upgrade { target } => companion::upgrade(&target)?,
        Command::Panel { check } => return panel::write(check),
        Command::Rollback => companion::rollback()?,
        Command::Uninstall { system: true } => companion::uninstall_for_all()?,
        Command::Uninstall { .. } => companion::uninstall()?,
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

fn callers_codex(login: Login, defaults: Defaults) -> Result<(Codex, ChoiceStore)> {
    let machine = environment::machine_for_caller()?;
    let choice_store = ChoiceStore::new(&machine);
    Ok((Codex::new(machine, env::current_dir()?, login, defaults.settings()), choice_store))
}
