//! Publishes a whole release, or nothing.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::{
    manifest::{Manifest, read_json},
    npm, pack, panel,
    platform::{Binaries, Platform, TOOLS},
    signing::Signer,
    sync,
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Channel {
    Latest,
    Beta,
    Canary,
}

pub fn publish(
    root: &Path,
    manifest: &Manifest,
    binaries: &Binaries,
    signer: Option<&Signer>,
    out: &Path,
    channel: Channel,
) -> Result<()> {
    let version = &manifest.version;
    sync::check(root, manifest)?;
    ensure!(
        channel != Channel::Latest || version.pre.is_empty(),
        "{version} is a pre-release; publish it as beta or canary"
    );
    let mut gaps = gaps(root, binaries)?;
    gaps.extend(signer.is_none().then(|| "- no signature; pass --key, with the file that `keygen` wrote".to_owned()));
    gaps.extend((!panel::is_built(root)).then(|| format!("- {}", panel::NOT_BUILT)));
    ensure!(gaps.is_empty(), "the release is not complete, so nothing was published:\n{}", gaps.join("\n"));

    let tag = format!("{channel:?}").to_lowercase();
    for tarball in pack::pack(root, manifest, binaries, signer, out)? {
        let specifier = format!("{}@{version}", tarball.name);
        // A publish that stopped half-way can be run again, and so can a promotion to another channel.
        if npm::run(root, &["view", &specifier, "version"]).is_ok_and(|found| !found.is_empty()) {
            npm::run(root, &["dist-tag", "add", &specifier, &tag])?;
        } else {
            npm::run(root, &["publish", &tarball.path.to_string_lossy(), "--tag", &tag, "--access", "public"])?;
        }
        println!("{specifier} is {tag}");
    }
    Ok(())
}

fn gaps(root: &Path, binaries: &Binaries) -> Result<Vec<String>> {
    let unbuilt = Platform::all().filter(|platform| binaries.0.iter().all(|(built, _)| built != platform));
    let mut gaps: Vec<_> =
        unbuilt.map(|platform| format!("- no binary for {platform}; pass --binaries with all platforms")).collect();
    let with_tools = binaries.with_tools()?;
    let lacking = binaries.0.iter().filter(|(platform, _)| with_tools.iter().all(|(whole, _)| whole != platform));
    gaps.extend(lacking.map(|(_, dexly)| format!("- no {} beside {}", TOOLS.join(" and "), dexly.display())));
    // Without its digest, OpenCode cannot be installed on that kind of Mac.
    let opencode: Value = read_json(&root.join("schema/opencode-compatibility.json"))?;
    let packages = opencode["platformPackages"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let integrity = |package| opencode["integrity"].get(format!("{package}@{}", opencode["version"].as_str()?));
    let unpinned = packages.filter(|package| {
        package.contains("darwin") && opencode["sha256"].get(package).or(integrity(*package)).is_none()
    });
    gaps.extend(
        unpinned.map(|package| format!("- no SHA-256 for {package}; run `dexly-codegen pins`, then build again")),
    );
    Ok(gaps)
}
