//! Plans the move of OpenCode's pin.

use anyhow::Result;
use dexly_codegen::{bundle::read_json, npm::Pin};
use serde_json::{Map, Value};

use super::{Move, Verdict, leftovers};
use crate::commands::digests::{self, OPENCODE_FILE};

pub fn plan(planned: &mut Move, version: &str, force: bool) -> Result<Verdict> {
    let path = planned.schemas.join(OPENCODE_FILE);
    let earlier = Pin::read(&path)?;
    let version = earlier.at(version)?.version;
    planned.earlier = format!("opencode@{}", earlier.version);
    if version == earlier.version {
        return Ok(Verdict::Move);
    }
    let mut compatibility: Value = read_json(&path)?;
    let missing = digests::fill(&mut compatibility, &version)?.join(", ");
    if !missing.is_empty() {
        if !force {
            return Ok(Verdict::Stay(format!(
                "{missing} could not be downloaded. Try again, or move the pin without them with --force."
            )));
        }
        planned.left.push(format!(
            "Run `dexly-codegen pins` where {missing} can be downloaded, or give their `integrity` in \
             schema/{OPENCODE_FILE}. The tests fail until then."
        ));
    }
    compatibility["version"] = version.into();
    // Those are of the earlier version's tarballs.
    compatibility["integrity"] = Map::new().into();
    compatibility["integritySource"] = "".into();
    planned.left.push(
        "Read OpenCode's changes for new sources of config, plugins or tools. `web-readonly` has to know them all."
            .into(),
    );
    planned.left.extend(leftovers::measured_on(&earlier.version)?);
    planned.set_schema_file(OPENCODE_FILE, format!("{compatibility:#}\n"))?;
    Ok(Verdict::Move)
}
