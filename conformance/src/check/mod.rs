//! Checks each message of a transcript against the schema of its own method. The protocols' root schemas accept junk.

mod bridge;
mod conversation;
mod explain;
mod findings;
pub mod output;
mod schemas;
mod unknown_fields;

use anyhow::{Result, ensure};

pub use self::findings::{Finding, Findings, Severity};
use self::{bridge::BridgeChecker, conversation::Conversation, schemas::Schemas};
use crate::transcript::{Entry, Protocol};

pub struct Checker {
    bridge: Schemas,
    codex: Schemas,
    acp: Schemas,
}

impl Default for Checker {
    fn default() -> Self {
        Self {
            bridge: Schemas::new(Protocol::Bridge),
            codex: Schemas::new(Protocol::Codex),
            acp: Schemas::new(Protocol::Acp),
        }
    }
}

impl Checker {
    /// Holds one message at a time, besides the requests that are still open.
    pub fn check(
        &self,
        protocol: Protocol,
        file: &str,
        entries: impl Iterator<Item = Result<Entry>>,
    ) -> Result<Findings> {
        let mut findings = Findings::new(file);
        let mut port = BridgeChecker::new(self);
        let mut conversation = Conversation::new(if protocol == Protocol::Codex { &self.codex } else { &self.acp });
        for entry in entries {
            findings.messages += 1;
            match protocol {
                Protocol::Bridge => port.message(entry?, &mut findings),
                _ => conversation.message(&entry?, "", &mut findings),
            }
        }
        ensure!(findings.messages > 0, "{file} has no messages");
        port.finish(&mut findings);
        conversation.finish(&mut findings);
        findings.listed.sort_by_key(|finding| finding.line);
        Ok(findings)
    }
}
