//! OpenCode in the `web-readonly` profile. docs/security.md gives the reason for each measure.

use std::{fs, path::PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value, json};

use super::{OpenCode, config, login_file};
use crate::{
    agents::{
        Agent, Program,
        web_profile::{CONFINE_SCRIPT, WebFolder, WebLaunch, WebRules},
    },
    process::Launch,
    setup::{files, machine::Machine, os::Os},
};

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
    let carried = config::carried(machine);
    let mut inline =
        carried.map_err(|error| anyhow!("{error:#}. Fix it: without your config, pages would go to a hosted model"))?;
    refuse_later_config(machine)?;
    inline.extend(policy());

    folder.write(CONFINE_SCRIPT)?;
    folder.write(("opencode/tools.mjs", include_str!("tools.mjs")))?;
    for tool in TOOLS {
        let export = format!("export {{ {tool} as default }} from \"../../../opencode/tools.mjs\";\n");
        folder.write((&format!("config/opencode/tool/{tool}.js"), &export))?;
    }

    let mut machine = machine.clone();
    machine.variables.retain(|name, _| {
        !name.to_string_lossy().starts_with("OPENCODE_") || INHERITED.iter().any(|kept| name == kept)
    });
    // The one folder for which OpenCode looks for no workspace plugins: its own config folder.
    let session_folder = folder.root.join("config").join("opencode");
    let launch = Launch { cwd: session_folder.clone(), ..OpenCode.server(&machine, program) }
        .env("XDG_CONFIG_HOME", folder.root.join("config"))
        .env("OPENCODE_TEST_HOME", folder.root.join("home"))
        .env("OPENCODE_DB", folder.root.join("sessions.db"))
        .env(config::INLINE, config::inline(&inline.into()))
        .env("OPENCODE_EXPERIMENTAL_LSP_TOOL", "1")
        .env("npm_config_offline", "true")
        // A repository above our folder would count as the project, and get a file written into it.
        .env("GIT_DIR", folder.root.join("no-repository"));
    let launch = SWITCHES.iter().fold(launch, |launch, switch| launch.env(switch, "1"));
    Ok(WebLaunch {
        launch,
        rules: WebRules { modes: &["build", "plan"], session_folder: Some(session_folder), ..WebRules::default() },
    })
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

/// OpenCode merges these sources whatever we set, and they can add tools.
fn refuse_later_config(machine: &Machine) -> Result<()> {
    let folder: PathBuf = match machine.os {
        Os::Linux => "/etc/opencode".into(),
        Os::MacOs => "/Library/Application Support/opencode".into(),
        Os::Windows => {
            machine.path_variable("PROGRAMDATA").unwrap_or_else(|| r"C:\ProgramData".into()).join("opencode")
        }
    };
    for path in config::FILES.map(|name| folder.join(name)) {
        for (key, value) in config::read(machine, &path)? {
            let is_harmless = HARMLESS.contains(&key.as_str()) || policy().get(&key) == Some(&value);
            ensure!(
                is_harmless,
                "{} sets `{key}`, which overrides the read-only policy. Ask your administrator, or use the code profile",
                path.display()
            );
        }
    }

    // OpenCode passes over a damaged entry and still uses the others.
    let logins = fs::read_to_string(login_file(machine)).unwrap_or_default();
    let logins: Map<String, Value> = serde_json::from_str(files::without_bom(&logins)).unwrap_or_default();
    ensure!(
        logins.values().all(|login| login["type"] != "wellknown"),
        "an OpenCode login fetches remote config, which can add tools. Remove it with `opencode auth logout`, or use the code profile"
    );
    Ok(())
}
