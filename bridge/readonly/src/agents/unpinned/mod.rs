//! The profile of an agent that we do not pin. What differs between them is data: a row of `schema/ask-profiles.json`.
//!
//! The agent runs on a home of its own, with none of its own tools. It gets the host's tools from an MCP server that each
//! session starts, and of the user's settings only the login and the model.

mod claude_login;
pub mod connection;
mod denials;
mod erase;
mod gemini_policy;
mod login;
mod package;
mod places;
mod provider;
pub mod row;
mod settings;
mod variables;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use dexly_agents::program::Program;
use dexly_base::{
    machine::{Machine, files},
    process::Launch,
};
use dexly_schema::KnownAgent;
use serde_json::Value;

use self::{
    connection::Connection,
    erase::NamedFiles,
    package::Package,
    places::{UsersPlaces, fill, fill_json, instructions, own_folder},
    provider::SameProvider,
    row::{Renewal, Row},
    settings::PrivateSettings,
};
use crate::{
    folder::WebFolder,
    kernel::Rights,
    profile::{LoginRenewal, McpTools, WebLaunch, WebRules},
    workspace::DenialSource,
};

/// The user's own rules about what this agent may read.
pub fn denials(machine: &Machine, row: &'static Row) -> Arc<dyn DenialSource> {
    Arc::new(denials::SettingsDenials { machine: machine.clone(), row })
}

pub fn launch(
    machine: &Machine,
    program: &Program,
    folder: &WebFolder,
    row: &'static Row,
    known: &KnownAgent,
) -> Result<WebLaunch> {
    let package = Package::find(machine, program, row)?;
    let places = UsersPlaces::find(machine, row);
    let users_settings = settings::merged(&settings::users_layers(machine, row)?);
    let PrivateSettings { settings, secrets } = settings::private(&users_settings, row);
    let mut own = variables::carried(machine, row, &users_settings, &settings)?;
    login::refuse_unusable(row, &places, &users_settings, &own)?;

    let connection = Connection::open(machine, row, folder)?;
    write_files(folder, row, &settings)?;
    let mut read = login::lend(machine, row, &places, folder)?;
    read.push(package.code());
    read.extend(extra_reads(row, &places, &own));
    let start = |machine: &Machine| machine.launch(&package.node).args([&package.script]);
    let mut renewal: Option<Arc<dyn LoginRenewal>> = None;
    if row.login.renewal == Some(Renewal::Claude) {
        let adapter = start(&own);
        if let Some(token) = claude_login::arrange(machine, &places, own_folder(folder, row), &mut own, adapter)? {
            renewal = Some(Arc::new(token));
        }
    }

    for (name, value) in known.env {
        own.set_variable(name, value);
    }
    for (name, secret) in secrets {
        own.set_variable(&name, secret);
    }
    for (name, value) in &row.variables.fixed {
        own.set_variable(name, fill(value, folder, row));
    }
    for name in ["TMPDIR", "TEMP", "TMP"] {
        own.set_variable(name, folder.temporary());
    }
    let arguments = row.arguments.iter().map(|argument| fill(argument, folder, row));
    let launch = Launch { cwd: folder.empty(), ..start(&own).args(known.args).args(arguments) };

    let rights =
        Rights { read, write: vec![folder.home(), connection.pipes.clone()], execute: package.executables(row) };
    folder.write_forwarder()?;
    let script = folder.write("mcp/tool-server.mjs", include_str!("tool-server.mjs"))?;
    let rules = WebRules {
        modes: &row.modes,
        session_folder: Some(folder.empty()),
        session_meta: row.session_meta.as_ref().map(|meta| fill_json(meta, folder, row)),
        tool_query: row.tool_query.as_deref(),
        is_listed_by_host: !row.lists_sessions,
        refuses_sign_in: true,
        denials: Some(denials(machine, row)),
        eraser: Some(Arc::new(NamedFiles { row, folder: folder.clone() })),
        renewal,
        workspace_check: Some(Arc::new(SameProvider { row, places, settings: users_settings, machine: own })),
        mcp_tools: Some(McpTools { node: package.node, script, connection, is_listed_late: row.lists_tools_late }),
        ..WebRules::default()
    };
    Ok(WebLaunch { launch, rules, rights: Some(rights) })
}

/// The agent must be able to write its own folder, so whatever it could load from there is made anew.
fn write_files(folder: &WebFolder, row: &Row, settings: &Value) -> Result<()> {
    let own = own_folder(folder, row);
    files::create_private_folder(&own)?;
    files::create_private_folder(&folder.temporary())?;
    for name in &row.cleared {
        files::remove(&own.join(name))?;
        files::remove(&folder.home().join(name))?;
    }
    files::write(&own.join("settings.json"), settings.to_string().as_bytes())?;
    folder.write("instructions.md", &instructions())?;
    for (name, text) in &row.files {
        folder.write(name, text)?;
    }
    Ok(())
}

fn extra_reads(row: &Row, places: &UsersPlaces, own: &Machine) -> Vec<PathBuf> {
    let path_of = |read: &row::ExtraRead| {
        let named = own.path_variable(&read.variable)?;
        Some(read.path.as_deref().map_or(named, |path| places.path(path)))
    };
    row.reads.iter().filter_map(path_of).collect()
}
