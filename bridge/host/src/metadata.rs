//! What every result says of the host.

use std::path::Path;

use dexly_base::machine::version;
use dexly_schema::{
    bridge::{AgentDescriptor, HostCapabilities, HostMetadata, Profile},
    compatibility::codex,
    host::AGENT_PROTOCOL_VERSION,
};

/// `connected` is the agent, its profile and that profile's folder.
pub fn metadata(agents: Vec<AgentDescriptor>, connected: Option<(&str, Profile, Option<&Path>)>) -> HostMetadata {
    let codex = agents.iter().find(|agent| *agent.id == codex::FACTS.id);
    HostMetadata {
        host_version: version::current().to_owned(),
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
        connected_agent_id: connected.map(|(agent, ..)| agent.to_owned().into()),
        connected_agent_profile: connected.map(|(_, profile, _)| profile),
        profile_working_directory: connected.and_then(|(.., folder)| Some(folder?.to_string_lossy().into_owned())),
        agents,
    }
}
