//! OpenCode in the `web-readonly` profile. docs/security.md gives the reason for each measure.

mod agent_files;
mod choice;
pub mod config;
mod confined;
mod erase;
pub(crate) mod login_copy;
mod models_file;
mod permission;
mod policy;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use dexly_agents::program::Program;
use dexly_base::{machine::Machine, process::Launch};
use dexly_schema::compatibility::opencode as pin;
use dexly_tools::browser::looking_tool_names;

pub(crate) use self::confined::DATABASE;
use self::{choice::ModelChoice, erase::DatabaseEraser, permission::Permission};
use crate::{
    folder::WebFolder,
    kernel::{Confinement, program},
    profile::{WebLaunch, WebRules},
    workspace::DenialSource,
    workspace::tool_names,
};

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

/// The user's own rules about what this agent may read.
pub(super) fn denials(machine: &Machine) -> Arc<dyn DenialSource> {
    Arc::new(Permission(machine.clone()))
}

pub(super) fn launch(machine: &Machine, program: &Program, folder: &WebFolder) -> Result<WebLaunch> {
    let choice = ModelChoice::read(machine)
        .map_err(|error| anyhow!("{error:#}. Fix it: without your config, pages would go to a hosted model"))?;
    policy::refuse_later_config(machine)?;
    let choice = Arc::new(choice);
    let denials = denials(machine);
    let models = models_file::write(folder, choice.config.clone())?;
    write_tools(folder)?;

    let program = past_any_wrapper(machine, program);
    let mut machine = machine.clone();
    machine.variables.retain(|name, _| {
        !name.to_string_lossy().starts_with("OPENCODE_") || INHERITED.iter().any(|kept| name == kept)
    });
    // The one folder for which OpenCode looks for no workspace plugins: its own config folder.
    let session_folder = folder.root.join("config").join("opencode");
    let mut launch = Launch { cwd: session_folder.clone(), ..program.launch(&machine).args(pin::ARGUMENTS) }
        .env("XDG_CONFIG_HOME", folder.root.join("config"))
        .env("OPENCODE_TEST_HOME", folder.home())
        .env("OPENCODE_DB", folder.root.join(DATABASE))
        .env("OPENCODE_CONFIG", models.path)
        .env(config::INLINE, policy::policy().to_string())
        .env("OPENCODE_EXPERIMENTAL_LSP_TOOL", "1")
        .env("npm_config_offline", "true")
        // A repository above our folder would count as the project, and get a file written into it.
        .env("GIT_DIR", folder.root.join("no-repository"));
    for switch in SWITCHES {
        launch = launch.env(switch, "1");
    }
    for (value, variable) in models.variables_by_value {
        launch = launch.env(&variable, value);
    }
    let rules = WebRules {
        modes: &["build", "plan"],
        session_folder: Some(session_folder),
        models: Some(choice.clone()),
        denials: Some(denials),
        eraser: Some(Arc::new(DatabaseEraser { machine: machine.clone(), program, folder: folder.clone() })),
        ..WebRules::default()
    };
    let web = WebLaunch { launch, rules, rights: None };
    if Confinement::of_this_system() == Confinement::None {
        Ok(web)
    } else {
        confined::confine(&machine, folder, &choice, web)
    }
}

/// OpenCode names a custom tool after its file, and lets it replace a tool of its own.
fn write_tools(folder: &WebFolder) -> Result<()> {
    folder.write_forwarder()?;
    folder.write("opencode/tools.mjs", include_str!("tools.mjs"))?;
    for tool in tool_names().chain(looking_tool_names()) {
        let source = format!(
            "import {{ forwardedTool }} from \"../../../opencode/tools.mjs\";\nexport default forwardedTool(\"{tool}\");\n"
        );
        folder.write(&format!("config/opencode/tool/{tool}.js"), &source)?;
    }
    Ok(())
}

fn past_any_wrapper(machine: &Machine, program: &Program) -> Program {
    // With this variable OpenCode's binary is plain Bun.
    let ask = || program::runtime_behind(program.launch(machine).env("BUN_BE_BUN", "1"));
    let real = program::is_wrapper(&program.path, pin::EXECUTABLE).then(ask).flatten();
    Program { path: real.unwrap_or_else(|| program.path.clone()), ..program.clone() }
}
