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

#[cfg(test)]
mod tests {
    use dexly_schema::bridge::Profile;

    use super::*;

    #[test]
    fn only_codex_over_acp_has_the_web_profile() {
        let capabilities = unpinned();
        assert_eq!(capabilities.codex_acp.runtime_profiles, [Profile::Code, Profile::WebReadonly]);
        assert_eq!(capabilities.any_other.runtime_profiles, [Profile::Code]);
    }
}
