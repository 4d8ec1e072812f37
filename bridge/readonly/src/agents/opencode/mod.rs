//! OpenCode in the `web-readonly` profile. docs/security.md gives the reason for each measure.

mod agent_files;
mod choice;
pub mod config;
mod confined;
mod erase;
pub mod login_copy;
mod permission;

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, ensure};
use dexly_agents::{opencode::logins::login_file, program::Program};
use dexly_base::{
    machine::{Machine, files},
    process::Launch,
};
use dexly_schema::compatibility::opencode as pin;
use serde_json::{Map, Value, json};

use self::{choice::ModelChoice, erase::DatabaseEraser, permission::Permission};
use crate::{
    kernel::{Confinement, program},
    profile::{WebFolder, WebLaunch, WebRules},
    workspace::managed_preferences,
};

/// Stands for our own `{env:` while those in the user's text are escaped.
const REFERENCE: &str = "<dexly-variable:";
/// A file of models that no port has started with for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const TOOLS: [&str; 3] = ["read", "glob", "grep"];
/// The only inherited `OPENCODE_*` variables: a credential, and two that keep it off the network.
const INHERITED: [&str; 3] = ["OPENCODE_API_KEY", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_MODELS_PATH"];
const SWITCHES: [&str; 7] = [
    "OPENCODE_PURE",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_SHARE",
];
/// The settings that an administrator's config may hold without loosening the policy.
const HARMLESS: [&str; 8] = [
    "$schema",
    "provider",
    "model",
    "small_model",
    "enabled_providers",
    "disabled_providers",
    "autoupdate",
    "username",
];

pub fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    let choice = ModelChoice::read(machine)
        .map_err(|error| anyhow!("{error:#}. Fix it: without your config, pages would go to a hosted model"))?;
    refuse_later_config(machine)?;
    let choice = Arc::new(choice);
    let denials = Some(Arc::new(Permission(machine.clone())) as _);
    let (models_file, private_values) = write_models(folder, choice.config.clone())?;

    folder.write_forwarder()?;
    folder.write(("opencode/tools.mjs", include_str!("tools.mjs")))?;
    for tool in TOOLS {
        let export = format!("export {{ {tool} as default }} from \"../../../opencode/tools.mjs\";\n");
        folder.write((&format!("config/opencode/tool/{tool}.js"), &export))?;
    }

    let program = past_any_wrapper(machine, program);
    let mut machine = machine.clone();
    machine.variables.retain(|name, _| {
        !name.to_string_lossy().starts_with("OPENCODE_") || INHERITED.iter().any(|kept| name == kept)
    });
    // The one folder for which OpenCode looks for no workspace plugins: its own config folder.
    let session_folder = folder.root.join("config").join("opencode");
    let launch = Launch { cwd: session_folder.clone(), ..program.launch(&machine).args(pin::ARGUMENTS) }
        .env("XDG_CONFIG_HOME", folder.root.join("config"))
        .env("OPENCODE_TEST_HOME", folder.root.join("home"))
        .env("OPENCODE_DB", folder.root.join(confined::DATABASE))
        .env("OPENCODE_CONFIG", models_file)
        .env(config::INLINE, Value::from(policy()).to_string())
        .env("OPENCODE_EXPERIMENTAL_LSP_TOOL", "1")
        .env("npm_config_offline", "true")
        // A repository above our folder would count as the project, and get a file written into it.
        .env("GIT_DIR", folder.root.join("no-repository"));
    let launch = SWITCHES.iter().fold(launch, |launch, switch| launch.env(switch, "1"));
    let launch = private_values.iter().fold(launch, |launch, (value, variable)| launch.env(variable, value));
    let (session_folder, models) = (Some(session_folder), Some(choice.clone() as _));
    let eraser = DatabaseEraser { machine: machine.clone(), program, folder: folder.clone() };
    let eraser = Some(Arc::new(eraser) as _);
    let rules = WebRules { modes: &["build", "plan"], session_folder, models, denials, eraser, ..WebRules::default() };
    let web = WebLaunch { launch, rules, rights: None };
    if Confinement::of_this_system() == Confinement::None {
        Ok(web)
    } else {
        confined::confine(&machine, folder, &choice, web)
    }
}

fn past_any_wrapper(machine: &Machine, program: &Program) -> Program {
    // With this variable OpenCode's binary is plain Bun.
    let ask = || program::runtime_behind(program.launch(machine).env("BUN_BE_BUN", "1"));
    let real = program::is_wrapper(&program.path, pin::EXECUTABLE).then(ask).flatten();
    Program { path: real.unwrap_or_else(|| program.path.clone()), ..program.clone() }
}

/// A variable cannot hold a long list of models, and a file must hold no key. So the list goes into a file, and each
/// value that may be a key into a variable that the file names. Returns the file, and the variables by their values.
fn write_models(folder: &WebFolder, mut models: Value) -> Result<(PathBuf, BTreeMap<String, String>)> {
    let mut variables = BTreeMap::new();
    move_private_values(&mut models, false, &mut variables);
    // Without it, OpenCode rewrites the file.
    models["$schema"] = "https://opencode.ai/config.json".into();
    let text = config::settled(&models.to_string()).replace(REFERENCE, "{env:");

    // Named by content, since a port that is already open may have another config.
    let is_stale = |file: &PathBuf| {
        file.metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    files::entries(&folder.root.join("models"))
        .iter()
        .filter(|file| is_stale(file))
        .try_for_each(|file| files::remove(file))?;
    Ok((folder.write((&format!("models/{}.json", files::short_digest(text.as_bytes())), &text))?, variables))
}

fn move_private_values(value: &mut Value, is_private: bool, variables: &mut BTreeMap<String, String>) {
    match value {
        Value::String(text) if is_private => {
            let next = format!("DEXLY_OPENCODE_SECRET_{}", variables.len());
            let variable = variables.entry(config::settled(&config::escaped(text))).or_insert(next);
            *text = format!("{REFERENCE}{variable}}}");
        }
        Value::Array(items) => items.iter_mut().for_each(|item| move_private_values(item, is_private, variables)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let may_hold_keys = matches!(name.as_str(), "options" | "headers" | "api" | "variants");
                move_private_values(field, is_private || may_hold_keys, variables);
            }
        }
        _ => {}
    }
}

/// The last matching rule wins, so `*` comes first. There is no `lsp` server: one would run the workspace's own binaries.
fn policy() -> Map<String, Value> {
    let permission = json!({
        "*": "deny",
        "read": { "*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow" },
        "glob": "allow", "grep": "allow", "lsp": "allow", "external_directory": "deny",
    });
    let settings = [
        ("share", "disabled".into()),
        ("autoupdate", false.into()),
        ("snapshot", false.into()),
        ("formatter", false.into()),
    ];
    settings.into_iter().chain([("permission", permission)]).map(|(key, value)| (key.to_owned(), value)).collect()
}

fn refuse_widening(source: &str, config: &Map<String, Value>) -> Result<()> {
    for (key, value) in config {
        let is_harmless = HARMLESS.contains(&key.as_str()) || policy().get(key) == Some(value);
        ensure!(
            is_harmless,
            "{source} sets `{key}`, which overrides the read-only policy. Ask your administrator, or use the code profile"
        );
    }
    Ok(())
}

/// OpenCode merges these sources whatever we set, and they can add tools.
fn refuse_later_config(machine: &Machine) -> Result<()> {
    for path in config::managed_files(machine) {
        refuse_widening(&path.to_string_lossy(), &config::read(machine, &path)?)?;
    }
    let mut preferences = managed_preferences(machine, config::MANAGED_DOMAIN)?;
    // These describe the profile that installed them.
    preferences.retain(|key, _| !key.starts_with("Payload") && key != "_manualProfile");
    refuse_widening(&format!("The managed preference {}", config::MANAGED_DOMAIN), &preferences)?;

    // OpenCode passes over a damaged entry and still uses the others.
    let logins = fs::read_to_string(login_file(machine)).unwrap_or_default();
    let logins: Map<String, Value> = serde_json::from_str(files::without_bom(&logins)).unwrap_or_default();
    ensure!(
        logins.values().all(|login| login["type"] != "wellknown"),
        "an OpenCode login fetches remote config, which can add tools. Remove it with `opencode auth logout`, or use the code profile"
    );
    Ok(())
}
