//! Starts the confined Codex behind `dexly acp`, with every feature off that would give the model a tool.

use anyhow::{Context, Result};
use dexly_agents::{
    codex::{Codex, package},
    finding::find,
    program::Program,
};
use dexly_base::{
    machine::{Machine, Probing, files, layout::CODEX_ACP},
    process::{self, Launch, Leftovers, Started},
};
use dexly_schema::compatibility::codex as pin;
use toml::Value;

use super::{
    catalog,
    config::{self, CarriedConfig},
    databases::Databases,
    instructions, login,
};
use crate::{
    folder::WebFolder,
    kernel::{Rights, program},
};

/// On the command line, so that they win over the system's config.
const SETTINGS: [&str; 28] = [
    "web_search=\"disabled\"",
    "cli_auth_credentials_store=\"file\"",
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "notify=[]",
    "project_root_markers=[]",
    // These explain a sandbox, approvals and a plan mode, and the profile has none.
    "include_permissions_instructions=false",
    "include_collaboration_mode_instructions=false",
    "tools.update_plan.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "orchestrator.mcp.enabled=false",
    "orchestrator.skills.enabled=false",
    "skills.bundled.enabled=false",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "features.apps=false",
    "features.current_time_reminder=false",
    "features.goals=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.multi_agent=false",
    "features.multi_agent_v2=false",
    "features.plugins=false",
    "features.shell_snapshot=false",
    "features.shell_tool=false",
    "features.sleep_tool=false",
    "features.view_image=false",
];

/// Starts Codex itself, for `dexly acp`.
pub fn start(machine: &Machine) -> Result<Started> {
    let program = find(&Codex, &machine.probing(Probing::Always)).usable()?;
    let (launch, databases) = server(machine, &program, &WebFolder::create(machine, CODEX_ACP)?)?;
    let started = process::spawn(&Launch { leftovers: Leftovers::All, ..launch }).context("cannot start Codex")?;
    Ok(started.after_stop(move || databases.remove()))
}

/// Also returns the databases that are to go when it ends.
fn server(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<(Launch, Databases)> {
    let users_home = package::home(machine);
    let own_home = folder.home();
    let CarriedConfig { mut settings, secrets } = config::carried(&users_home)?;
    let catalog = catalog::without_tools(machine, program)?;
    let catalog_file = folder.write("home/catalog.json", &catalog.to_string())?;
    let personality = settings.get("personality").and_then(Value::as_str);
    let instructions_file = instructions::write(folder, &catalog, personality)?;
    settings.insert("model_catalog_json".into(), catalog_file.to_string_lossy().as_ref().into());
    settings.insert("model_instructions_file".into(), instructions_file.to_string_lossy().as_ref().into());
    folder.write("home/config.toml", &settings.to_string())?;
    let mut read = login::share(&users_home, &own_home)?;
    // It may write its home, and these would instruct every later session.
    for name in ["AGENTS.md", "AGENTS.override.md"] {
        files::remove(&own_home.join(name))?;
    }

    let mut launch = Launch { cwd: folder.empty(), ..program.launch(machine).args(pin::ARGUMENTS) }
        .args(SETTINGS.map(|setting| format!("--config={setting}")))
        .env("CODEX_HOME", &own_home)
        // A renewal uses the old login up, and this Codex could not store the new one.
        .env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", "nowhere:");
    let databases = Databases::create(machine, folder, &launch)?;
    launch = launch.env("CODEX_SQLITE_HOME", &databases.path);
    for (name, value) in secrets {
        launch = launch.env(&name, value);
    }

    if settings.get("model_provider").and_then(Value::as_str) == Some("amazon-bedrock") {
        read.extend(files::with_entries(&machine.in_home(".aws")));
    }
    let rights = Rights { read, write: vec![own_home, databases.path.clone()], execute: Vec::new() };
    Ok((program::confined(machine, launch, folder, rights)?, databases))
}
