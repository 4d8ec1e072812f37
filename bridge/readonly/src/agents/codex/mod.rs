//! Codex in the `web-readonly` profile: `dexly acp`, on a Codex home of the profile's own.
//!
//! That home has the user's login and choice of model, and none of their servers, hooks, skills or sessions.

mod catalog;
pub mod databases;
mod layers;
pub mod login;
mod permissions;

use std::{fs, io, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_agents::{
    codex::{Codex, login::LOGIN, package},
    finding::find,
    own_program,
    program::Program,
};
use dexly_base::{
    machine::{Machine, Probing, files, layout::CODEX_ACP},
    process::{self, Launch, Leftovers, Started},
};
use dexly_schema::compatibility::codex as pin;
use toml::{Table, Value};

use self::databases::{Databases, SharedDatabases};
use crate::{
    kernel::{Rights, program},
    profile::{WebFolder, WebLaunch, WebRules},
};

/// Of `dexly acp`.
pub const WEB_OPTION: &str = "web-readonly";
/// The settings that choose and reach the model.
const CARRIED: [&str; 16] = [
    "model",
    "model_provider",
    "model_context_window",
    "model_auto_compact_token_limit",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_supports_reasoning_summaries",
    "model_verbosity",
    "personality",
    "service_tier",
    "oss_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "hide_agent_reasoning",
];
/// On the command line, so that they win over the system's config.
const SETTINGS: [&str; 23] = [
    "web_search=\"disabled\"",
    "cli_auth_credentials_store=\"file\"",
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "notify=[]",
    "project_root_markers=[]",
    "orchestrator.mcp.enabled=false",
    "orchestrator.skills.enabled=false",
    "skills.bundled.enabled=false",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "features.apps=false",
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

/// What the host starts: `dexly`, our own program. It confines Codex by itself, at each of Codex's starts.
pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    // So that what is wrong refuses the connection.
    refuse_wrapper(program)?;
    carried(&package::home(machine))?;
    let launch = machine.launch(&own_program(machine)?).args(["acp", &format!("--{WEB_OPTION}")]);
    let denials = Some(Arc::new(permissions::Permissions(machine.clone())) as _);
    let rules = WebRules {
        modes: &["read-only"],
        session_folder: Some(folder.empty()),
        denials,
        can_delete: true,
        eraser: Some(Arc::new(SharedDatabases(folder.root.join("home")))),
        ..WebRules::default()
    };
    Ok(WebLaunch { launch, rules, rights: None })
}

fn refuse_wrapper(program: &Program) -> Result<()> {
    ensure!(
        !program::is_wrapper(&program.path, pin::EXECUTABLE),
        "{} only starts Codex, and cannot be confined. Run `npm install -g {}`, or name Codex's own binary in DEXLY_COMPANION_CODEX_PATH",
        program.path.display(),
        pin::PACKAGE
    );
    Ok(())
}

/// Starts Codex itself, for `dexly acp`.
pub fn start(machine: &Machine) -> Result<Started> {
    let program = find(&Codex, &machine.probing(Probing::Always)).usable()?;
    let (launch, databases) = server(machine, &program, &WebFolder::create(machine, CODEX_ACP)?)?;
    let started = process::spawn(&Launch { leftovers: Leftovers::All, ..launch }).context("cannot start Codex")?;
    Ok(started.after_stop(move || databases.remove()))
}

/// Also returns the databases that are to go when it ends.
fn server(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<(Launch, Databases)> {
    let (users, own) = (package::home(machine), folder.root.join("home"));
    let (mut config, variables) = carried(&users)?;
    config.insert(
        "model_catalog_json".into(),
        catalog::write(machine, program, folder)?.to_string_lossy().as_ref().into(),
    );
    folder.write(("home/config.toml", &config.to_string()))?;
    let mut read = login::share(&users, &own)?;
    // It may write its home, and these would instruct every later session.
    ["AGENTS.md", "AGENTS.override.md"].iter().try_for_each(|name| files::remove(&own.join(name)))?;

    let launch = Launch { cwd: folder.empty(), ..program.launch(machine).args(pin::ARGUMENTS) }
        .args(SETTINGS.map(|setting| format!("--config={setting}")))
        .env("CODEX_HOME", &own)
        // A renewal uses the old login up, and this Codex could not store the new one.
        .env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", "nowhere:");
    let databases = Databases::create(machine, folder, &launch)?;
    let launch = launch.env("CODEX_SQLITE_HOME", &databases.path);
    let launch = variables.iter().fold(launch, |launch, (name, value)| launch.env(name, value));

    if config.get("model_provider").and_then(Value::as_str) == Some("amazon-bedrock") {
        read.extend(files::with_entries(&machine.in_home(".aws")));
    }
    let rights = Rights { read, write: vec![own, databases.path.clone()], execute: Vec::new() };
    Ok((program::confined(machine, launch, folder, rights)?, databases))
}

/// What the profile takes of the config in `home`, and the variables that hold its keys.
fn carried(home: &Path) -> Result<(Table, Vec<(String, String)>)> {
    let path = home.join("config.toml");
    let all = read(&path).map_err(|error| anyhow!("{error:#}. Fix it: without it, pages could go to another model"))?;
    ensure!(!all.contains_key("profile"), "{} sets `profile`, which Codex no longer reads. Remove it", path.display());
    let mut kept: Table = CARRIED.iter().filter_map(|key| Some(((*key).to_owned(), all.get(*key)?.clone()))).collect();
    let id = all.get("model_provider").and_then(Value::as_str).unwrap_or("openai");
    let provider = all.get("model_providers").and_then(|providers| providers.get(id)?.as_table().cloned());
    let needs_login =
        provider.as_ref().map_or(id == "openai", |provider| provider.get("requires_openai_auth") == Some(&true.into()));
    let uses_keyring = all.get("cli_auth_credentials_store").is_some_and(|store| store.as_str() != Some("file"));
    ensure!(
        !(needs_login && uses_keyring) || home.join(LOGIN).is_file(),
        "Codex keeps its login in the system's keyring, which this profile cannot reach. Set \
         `cli_auth_credentials_store = \"file\"` in {}, and run `codex login`",
        path.display()
    );
    let Some(mut provider) = provider else { return Ok((kept, Vec::new())) };
    ensure!(
        !provider.contains_key("auth"),
        "the provider `{id}` gets its key from a command, and none runs here. Give it an `env_key`"
    );
    let variables = move_keys(&mut provider);
    kept.insert("model_providers".into(), Table::from_iter([(id.to_owned(), provider.into())]).into());
    Ok((kept, variables))
}

fn read(path: &Path) -> Result<Table> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(Table::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let text = files::without_bom(&text);
    // The parser's own message is not passed on, since it quotes the line.
    text.parse().map_err(|error: toml::de::Error| {
        let line = text.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{} line {line} is not valid TOML", path.display())
    })
}

/// No key is written to disk. The names depend on the address, so that a port which is already open never sends its
/// key to a provider that was configured later.
fn move_keys(provider: &mut Table) -> Vec<(String, String)> {
    let address = files::short_digest(provider.get("base_url").and_then(Value::as_str).unwrap_or_default().as_bytes());
    let mut variables = Vec::new();
    let mut variable_for = |value: &Value| {
        let name = format!("DEXLY_CODEX_SECRET_{}_{}", address.to_uppercase(), variables.len());
        variables.push((name.clone(), value.as_str().unwrap_or_default().to_owned()));
        Value::from(name)
    };
    if let Some(token) = provider.remove("experimental_bearer_token") {
        provider.entry("env_key").or_insert_with(|| variable_for(&token));
    }
    if let Some(Value::Table(headers)) = provider.remove("http_headers") {
        let mut named: Table = headers.into_iter().map(|(header, value)| (header, variable_for(&value))).collect();
        named.extend(provider.get("env_http_headers").and_then(Value::as_table).cloned().unwrap_or_default());
        provider.insert("env_http_headers".into(), named.into());
    }
    variables
}
