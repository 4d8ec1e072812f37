//! Logs that are written out in the tests.

use dexly_conformance::{
    check::{self, Findings},
    rules::Policy,
    schemas::Catalogue,
    transcript::{Hints, Transcript},
};

thread_local!(pub static CATALOGUE: Catalogue = Catalogue::default());

pub fn check_with(hints: Hints, policy: &Policy, name: &str, log: impl AsRef<[u8]>) -> anyhow::Result<Findings> {
    CATALOGUE
        .with(|catalogue| check::check(catalogue, &Transcript::read(name, log.as_ref(), catalogue, hints)?, policy))
}

/// Messages from the client start with `>`, and those from the agent with `<`.
pub fn labelled(script: &str) -> String {
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty());
    let sender = |line: &str| if line.starts_with('>') { "client" } else { "agent" };
    lines.map(|line| format!("{{\"ms\":0,\"from\":\"{}\",\"message\":{}}}\n", sender(line), &line[1..])).collect()
}
