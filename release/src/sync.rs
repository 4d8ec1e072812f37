//! The files that repeat something from the release manifest. npm's manifests do not: `pack` fills them in.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use crate::manifest::{Manifest, read_text};

pub fn check(root: &Path, manifest: &Manifest) -> Result<()> {
    let stale: Vec<_> = stale(root, manifest)?.into_iter().map(|(name, _)| name).collect();
    ensure!(stale.is_empty(), "out of date: {}. Run `dexly-release sync`", stale.join(", "));
    Ok(())
}

pub fn write(root: &Path, manifest: &Manifest) -> Result<()> {
    for (name, text) in stale(root, manifest)? {
        fs::write(root.join(name), text)?;
        println!("wrote {name}");
    }
    Ok(())
}

fn stale(root: &Path, manifest: &Manifest) -> Result<Vec<(&'static str, String)>> {
    let with_version = |name: &'static str, follows: fn(&str) -> bool| -> Result<_> {
        let (mut text, mut previous) = (String::new(), "");
        let original = read_text(&root.join(name))?;
        for line in original.lines() {
            let is_ours = follows(previous) && line.starts_with("version = ");
            text += &if is_ours { format!("version = \"{}\"\n", manifest.version) } else { format!("{line}\n") };
            previous = line;
        }
        ensure!(text.contains(&format!("version = \"{}\"", manifest.version)), "{name} has no version of ours to set");
        Ok((name, text))
    };
    let mut files = vec![
        with_version("Cargo.toml", |line| line == "[workspace.package]")?,
        with_version("Cargo.lock", |line| line.starts_with("name = \"dexly"))?,
        ("docs/schemas/companion-release.schema.json", format!("{:#}\n", schemars::schema_for!(Manifest).as_value())),
    ];
    files.retain(|(name, text)| !read_text(&root.join(name)).is_ok_and(|found| found.lines().eq(text.lines())));
    Ok(files)
}
