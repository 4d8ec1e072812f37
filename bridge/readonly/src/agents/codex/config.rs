//! What a confined Codex gets of the user's `config.toml`: the choice of model, and the way to its provider.

use std::{fs, io, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_agents::codex::login::LOGIN;
use dexly_base::machine::files;
use toml::{Table, Value};

use super::{catalog::PERSISTENT_EFFORT, layers};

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

pub struct CarriedConfig {
    pub settings: Table,
    /// The values that may be keys, by the variable that `settings` names in their place.
    pub secrets: Vec<(String, String)>,
}

/// What the profile takes of the config in `home`.
pub fn carried(home: &Path) -> Result<CarriedConfig> {
    let path = home.join("config.toml");
    let all = read(&path).map_err(|error| anyhow!("{error:#}. Fix it: without it, pages could go to another model"))?;
    ensure!(!all.contains_key("profile"), "{} sets `profile`, which Codex no longer reads. Remove it", path.display());
    let mut kept: Table = CARRIED.iter().filter_map(|key| Some(((*key).to_owned(), all.get(*key)?.clone()))).collect();
    if kept.get("model_reasoning_effort").and_then(Value::as_str) == Some(PERSISTENT_EFFORT) {
        kept.remove("model_reasoning_effort");
    }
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
    let Some(mut provider) = provider else { return Ok(CarriedConfig { settings: kept, secrets: Vec::new() }) };
    ensure!(
        !provider.contains_key("auth"),
        "the provider `{id}` gets its key from a command, and none runs here. Give it an `env_key`"
    );
    let secrets = move_keys(&mut provider);
    kept.insert("model_providers".into(), Table::from_iter([(id.to_owned(), provider.into())]).into());
    Ok(CarriedConfig { settings: kept, secrets })
}

fn read(path: &Path) -> Result<Table> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(Table::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    layers::parse(files::without_bom(&text), &path.to_string_lossy())
}

/// Moves the provider's keys into variables, so that none is written to disk. Their names depend on the address, so that
/// a port which is already open never sends its key to a provider that was configured later.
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
