//! What a `host/result` holds: the request's own outcome, beside what every result says of the host.

use std::path::Path;

use dexly_base::machine::version;
use dexly_schema::{
    bridge::{
        AgentDescriptor, AuthenticateAgentOutcome, BrowserServer, CommandsOutcome, ConnectOutcome, FindFilesOutcome,
        FolderOutcome, HealthOutcome, HostCapabilities, HostMetadata, InstallAgentOutcome, InstallCodexOutcome,
        OpenFileOutcome, Profile, StopCommandOutcome, UpdateOutcome,
    },
    compatibility::codex,
    host::AGENT_PROTOCOL_VERSION,
};
use serde::Serialize;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Health(HealthOutcome),
    Connect(ConnectOutcome),
    InstallCodex(InstallCodexOutcome),
    InstallAgent(InstallAgentOutcome),
    AuthenticateAgent(AuthenticateAgentOutcome),
    Folder(FolderOutcome),
    FindFiles(FindFilesOutcome),
    OpenFile(OpenFileOutcome),
    Commands(CommandsOutcome),
    StopCommand(StopCommandOutcome),
    Update {
        #[serde(flatten)]
        outcome: UpdateOutcome,
        /// The version that the next port will get. This one result gives it as `hostVersion`.
        #[serde(skip)]
        new_version: String,
    },
}

impl Outcome {
    pub fn connected(browser_server: Option<BrowserServer>) -> Self {
        Self::Connect(ConnectOutcome { connected: true, browser_server })
    }
}

#[derive(Clone, Copy)]
pub struct ConnectedAgent<'a> {
    pub id: &'a str,
    pub profile: Profile,
    pub web_folder: Option<&'a Path>,
}

/// The result of every request that has `HostMetadata`.
#[derive(Serialize)]
pub struct FullResult {
    #[serde(flatten)]
    metadata: HostMetadata,
    #[serde(flatten)]
    outcome: Outcome,
}

impl FullResult {
    pub fn new(outcome: Outcome, agents: Vec<AgentDescriptor>, connected: Option<ConnectedAgent<'_>>) -> Self {
        let host_version = match &outcome {
            Outcome::Update { new_version, .. } => new_version.as_str(),
            _ => version::current(),
        };
        let codex = agents.iter().find(|agent| *agent.id == codex::FACTS.id);
        let web_folder = connected.and_then(|agent| agent.web_folder);
        let metadata = HostMetadata {
            host_version: host_version.to_owned(),
            codex_version: codex.and_then(|codex| codex.version.clone()),
            codex_installed: codex.is_some_and(|codex| codex.installed),
            capabilities: HostCapabilities {
                agents: true,
                authenticate_agent: true,
                install_agent: true,
                install_codex: true,
                rollback: true,
                update: true,
            },
            agent_protocol_version: AGENT_PROTOCOL_VERSION,
            connected_agent_id: connected.map(|agent| agent.id.to_owned().into()),
            connected_agent_profile: connected.map(|agent| agent.profile),
            profile_working_directory: web_folder.map(|folder| folder.to_string_lossy().into_owned()),
            agents,
        };
        Self { metadata, outcome }
    }
}

#[cfg(test)]
mod tests {
    use dexly_schema::bridge::UpdateResult;

    use super::*;

    #[test]
    fn the_result_of_an_update_tells_the_new_version() {
        let outcome = UpdateOutcome { updated: true, previous_version: "1.0.0".into(), target_specifier: "a@b".into() };
        let result = FullResult::new(Outcome::Update { outcome, new_version: "9.0.0".into() }, Vec::new(), None);
        let sent = serde_json::to_value(result).unwrap();
        assert_eq!(sent["hostVersion"], "9.0.0");

        let as_the_schema_has_it: UpdateResult = serde_json::from_value(sent.clone()).unwrap();
        assert_eq!(sent, serde_json::to_value(as_the_schema_has_it).unwrap());
    }
}
