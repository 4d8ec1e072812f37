//! The capabilities of the agents that have no compatibility file.

use dexly_schema::bridge::AgentCapabilities;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UnpinnedCapabilities {
    pub codex_acp: AgentCapabilities,
    /// The least that an ACP agent can do. Only its own handshake says more.
    pub any_other: AgentCapabilities,
}

pub fn unpinned() -> UnpinnedCapabilities {
    serde_json::from_str(include_str!("../../../schema/unpinned-capabilities.json")).expect("a test reads the file")
}

/// The profiles of well-known agents. The rest of each row is for the crate that keeps the profile.
pub const ASK_PROFILES: &str = include_str!("../../../schema/ask-profiles.json");

#[derive(Deserialize)]
struct AskProfile {
    id: String,
    capabilities: AgentCapabilities,
}

/// Those of a well-known agent that has the `web-readonly` profile.
pub fn with_ask_profile(id: &str) -> Option<AgentCapabilities> {
    let profiles: Vec<AskProfile> = serde_json::from_str(ASK_PROFILES).expect("a test reads the file");
    profiles.into_iter().find(|profile| profile.id == id).map(|profile| profile.capabilities)
}

#[cfg(test)]
mod tests {
    use dexly_schema::bridge::Profile;

    use super::*;

    #[test]
    fn codex_over_acp_has_the_web_profile_and_any_other_agent_has_not() {
        let capabilities = unpinned();
        assert_eq!(capabilities.codex_acp.runtime_profiles, [Profile::Code, Profile::WebReadonly]);
        assert_eq!(capabilities.any_other.runtime_profiles, [Profile::Code]);
    }
}
