//! Logs that are written out in the tests.

use std::path::Path;

use dexly_conformance::{
    check::{self, Findings},
    rules::Policy,
    schemas::Catalogue,
    transcript::{Hints, Transcript},
};

thread_local!(pub static CATALOGUE: Catalogue = catalogue_of_the_logs());

/// When a pin moves on, `dexly-codegen pin` leaves the schema that the tests' logs are written for in `tests/schemas`.
fn catalogue_of_the_logs() -> Catalogue {
    let mut catalogue = Catalogue::default();
    for protocol in ["acp", "codex"] {
        let earlier = format!("{}/tests/schemas/{protocol}.json", env!("CARGO_MANIFEST_DIR"));
        if Path::new(&earlier).exists() {
            catalogue.replace(&earlier, None).unwrap();
        }
    }
    catalogue
}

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
