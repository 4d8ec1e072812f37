//! Checks each message of a transcript against the schema of its own method, and the whole against the protocol's rules.
//! The protocols' root schemas accept junk.

mod acp;
mod bridge;
mod codex;
mod conversation;
mod findings;
mod life_cycle;
mod live;
mod location;
pub mod output;

use anyhow::Result;
use dexly_codegen::methods::Sender;

use self::{bridge::BridgeChecker, conversation::Conversation, location::Location};
pub use self::{
    findings::{Finding, Findings, Relayed},
    live::ClientChecker,
};
use crate::{
    rules::{Policy, Rule},
    schemas::{Catalogue, Protocol},
    transcript::{Item, Transcript},
};

/// Holds one message at a time, besides the ids that are in use.
pub fn check(catalogue: &Catalogue, transcript: &Transcript<'_>, policy: &Policy) -> Result<Findings> {
    let Transcript { protocol, sides, .. } = *transcript;
    let mut findings = Findings::new(&transcript.name, policy);
    findings.protocol = Some(protocol);
    findings.sides = Some(sides);
    let mut port = BridgeChecker::new(catalogue, sides);
    let mut conversation = Conversation::new(catalogue.of(protocol), sides, "");
    for item in transcript.items()? {
        match item {
            Item::Message(entry) => {
                findings.messages += 1;
                match protocol {
                    Protocol::Bridge => port.message(entry, &mut findings),
                    _ => conversation.message(&entry, &mut findings),
                }
            }
            Item::Stray(line) | Item::Remark(line) => {
                let mut location =
                    Location { line, from: Sender::Either, method: "", base: "", protocol, findings: &mut findings };
                location.report(Rule::StrayOutput, "", "is other text, so no message in it was checked");
            }
            Item::Unusable(line, problem) => findings.add_error(format!("{}:{line}: {problem}", transcript.name)),
        }
    }
    port.finish(&mut findings);
    conversation.finish(&mut findings);
    findings.listed.sort_by_key(|finding| finding.line);
    Ok(findings)
}
