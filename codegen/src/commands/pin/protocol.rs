//! Plans the move of Codex's or ACP's pin.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use dexly_codegen::{
    bundle::read_json,
    npm::{self, Pin},
    protocols::{Family, Protocol, Protocols},
    typed::{KEPT_FILE, Kept, Typed},
    versions::Published,
};
use serde_json::{Value, json};

use super::{Move, Verdict, kept, leftovers};
use crate::commands::{
    drift::{self, Version},
    drift_report::Report,
    files::{self, DerivedFile},
};

/// The checker's tests use a schema in here in place of the pin, since their logs are of its version.
const TEST_SCHEMAS: &str = "conformance/tests/schemas";
/// Its packages include the ACP SDK, which the tests use as a client.
const TEST_PACKAGE: &str = "conformance";
const RECORDED_EVENTS: &str = "bridge/codex/src/acp/recorded";

pub fn plan(planned: &mut Move, name: &str, force: bool) -> Result<Verdict> {
    let schemas = planned.schemas.clone();
    let is_named = name.starts_with("codex@") || name.starts_with("acp@") || name.ends_with(".json");
    ensure!(is_named, "name codex@VERSION, acp@VERSION, opencode@VERSION or a .json schema, and not `{name}`");
    let published = Published::named(&schemas, name, Family::Codex)?;
    let family = published.family;
    let new = Version {
        name: published.version.clone().unwrap_or(name.to_owned()),
        family,
        protocol: published.protocol(&schemas)?,
    };
    let report = drift::from_pin(&schemas, &new)?;
    print!("{}", report.text());
    if !report.compatible && !force {
        return Ok(Verdict::Stay(
            "the drift is breaking. With --force the pin moves, and the build names what has to be mended. \
             To undo a pin takes --force too, since what that one added is then removed."
                .into(),
        ));
    }

    let protocols = Protocols::load(&schemas)?;
    let old = protocols.of(family);
    stage_schema(planned, &published, old, &new.protocol, &report)?;
    if old.bundle.definitions != new.protocol.bundle.definitions {
        keep_for_tests(planned, family, old, &new.protocol)?;
    }
    planned.earlier = format!("{}@{}", family.name(), family.pin(&schemas)?.version);
    match &published.version {
        Some(version) => set_version(planned, family, version)?,
        None => planned.left.push(format!(
            "The version in schema/{} has not moved, so `refresh --check` fails until you pin one with this schema.",
            family.pin_file()
        )),
    }
    planned.left.extend(leftovers::unknown_results(old, &new.protocol));
    Ok(Verdict::Move)
}

/// The vendored files, and the shapes that keep the Rust types as they are.
pub fn stage_schema(
    planned: &mut Move,
    published: &Published,
    old: &Protocol,
    new: &Protocol,
    report: &Report,
) -> Result<()> {
    for file in &published.files {
        planned.set_schema_file(published.vendor_folder().join(file.name), file.text.clone())?;
    }
    let breaks = report.changes.iter().filter(|change| !change.compatible);
    let broken: Vec<_> = breaks.map(|change| change.subject()).collect();
    let mut typed = Typed::load(&planned.schemas, published.family, old)?;
    let kept = match kept::before_force(&typed.kept, new) {
        Some(earlier) => {
            planned.left.push("This undoes a forced move. Take back any edit that you made for that one.".into());
            earlier
        }
        None => {
            if !broken.is_empty() {
                planned
                    .left
                    .push("Mend each BREAKING change above. The build fails on those that our Rust uses.".into());
            }
            kept::shapes_to_keep(&mut typed, old, new, &broken)
        }
    };
    planned.left.extend(leftovers::kept_shapes(&kept));
    if !report.changes.is_empty() {
        planned.left.push("To use a new field or variant in Rust, list it in schema/typed.json.".into());
    }

    let mut by_protocol: BTreeMap<String, Kept> = read_json(&planned.schemas.join(KEPT_FILE))?;
    by_protocol.insert(published.family.name().to_owned(), kept);
    by_protocol.retain(|_, kept| !kept.is_empty());
    planned.set_schema_file(KEPT_FILE, serde_json::to_string_pretty(&by_protocol)? + "\n")
}

fn keep_for_tests(planned: &mut Move, family: Family, old: &Protocol, new: &Protocol) -> Result<()> {
    let path = Path::new(TEST_SCHEMAS).join(format!("{}.json", family.name()));
    let schema_of = |protocol: &Protocol| json!({ "$defs": protocol.bundle.without_descriptions().definitions });
    if !path.exists() {
        planned.left.push(format!(
            "The checker's tests keep the earlier schema, in {}. Delete it once their logs are of the new version.",
            path.display()
        ));
        planned.files.push(DerivedFile::new(path, format!("{}\n", schema_of(old))));
    } else if read_json::<Value>(&path)? == schema_of(new) {
        planned.needless = Some(path);
    }
    Ok(())
}

fn set_version(planned: &mut Move, family: Family, version: &str) -> Result<()> {
    let earlier = family.pin(&planned.schemas)?;
    if earlier.version == version {
        return Ok(());
    }
    let mut pin_file: Value = read_json(&planned.schemas.join(family.pin_file()))?;
    pin_file["version"] = version.into();
    match family {
        Family::Codex => raise_other_codex_versions(planned, &mut pin_file, &earlier.version, version)?,
        Family::Acp => set_tested_sdk(planned, &Pin { package: earlier.package, version: version.to_owned() })?,
    }
    planned.left.extend(leftovers::measured_on(&earlier.version)?);
    planned.set_schema_file(family.pin_file(), format!("{pin_file:#}\n"))
}

/// `dexly` refuses a Codex that is older than the pin, so none that we ship or test may be.
fn raise_other_codex_versions(
    planned: &mut Move,
    compatibility: &mut Value,
    earlier: &str,
    version: &str,
) -> Result<()> {
    let minimum = semver::Version::parse(version)?;
    let is_going_back = minimum < semver::Version::parse(earlier)?;
    for field in ["embeddedVersion", "newestTestedVersion"] {
        let present = compatibility[field].as_str().with_context(|| format!("Codex's {field} is missing"))?;
        if semver::Version::parse(present)? < minimum {
            planned.left.extend(leftovers::measured_on(present)?);
            compatibility[field] = version.into();
        } else if is_going_back && present == earlier {
            planned.left.push(format!(
                "{field} stays at {present}. If an earlier pin raised it, lower it in \
                 schema/codex-compatibility.json and run `dexly-codegen generate`."
            ));
        }
    }
    if !Path::new(RECORDED_EVENTS).join(version).is_dir() {
        planned.left.push(format!(
            "Record the events of {version}: conformance/rig/offline node conformance/rig/record-codex-events.mjs"
        ));
    }
    Ok(())
}

fn set_tested_sdk(planned: &mut Move, sdk: &Pin) -> Result<()> {
    const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];
    let package = Path::new(TEST_PACKAGE);
    let copy = tempfile::tempdir()?;
    for name in MANIFESTS.into_iter().chain([".npmrc"]) {
        fs::write(copy.path().join(name), files::read(&package.join(name))?)?;
    }
    let mut install = npm::command(copy.path())?;
    install.args(["install", "--package-lock-only", "--save-dev", "--save-exact", "--", &sdk.specifier()]);
    npm::run(&mut install).with_context(|| format!("cannot put {} into the tests' packages", sdk.specifier()))?;
    for name in MANIFESTS {
        planned.files.push(DerivedFile::new(package.join(name), files::read(&copy.path().join(name))?));
    }
    Ok(())
}
