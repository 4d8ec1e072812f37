//! The rows of the harness's profile, as `dsh --dump-config` prints them.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Tagged;

#[derive(Deserialize)]
pub struct Row {
    #[serde(default, deserialize_with = "plain_text")]
    pub id: Option<String>,
    /// What it loads.
    #[serde(default, rename = "name", deserialize_with = "plain_text")]
    pub package: Option<String>,
    /// A `!!js` expression in it is read as its text.
    #[serde(default)]
    pub config: Value,
}

impl Row {
    pub fn loads(&self, package: &str) -> bool {
        self.package.as_deref() == Some(package)
    }
}

/// `None` for a `!!js` expression, whose value only the harness knows.
fn plain_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let Tagged(text, tag) = Tagged::<Option<String>>::deserialize(deserializer)?;
    Ok(text.filter(|_| tag.is_none()))
}

pub fn parse(dump: &str) -> Result<Vec<Row>> {
    // The parser's own message is not passed on, since it quotes the line, which may hold a key.
    let rows: Option<Vec<Row>> = serde_saphyr::from_str(dump).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        anyhow!("line {line} of `dsh --dump-config` cannot be read, so the tools to remove are unknown")
    })?;
    let rows = rows.unwrap_or_default();
    ensure!(!rows.is_empty(), "`dsh --dump-config` listed no rows, so the tools to remove are unknown");
    Ok(rows)
}
