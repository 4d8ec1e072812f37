//! Builds the npm tarballs: one for each platform, the launcher, the DeepSeek Harness plugins, and the tools.
//! None has an install script.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::{
    manifest::{Manifest, read_json},
    notices, npm,
    platform::{Binaries, Platform, TOOLS},
    signing::Signer,
};

const PLUGINS: [&str; 2] = ["dsh-codex-mcp", EMBEDDED_CODEX];
const EMBEDDED_CODEX: &str = "dsh-embedded-codex";

pub struct Tarball {
    pub name: String,
    pub path: PathBuf,
}

/// In the order to publish them: a package after those that it depends on.
pub fn pack(
    root: &Path,
    manifest: &Manifest,
    binaries: &Binaries,
    signer: Option<&Signer>,
    out: &Path,
) -> Result<Vec<Tarball>> {
    let mut packages = Vec::new();
    for (platform, binary) in &binaries.0 {
        let package = Package::native(&manifest.package_name, *platform)?;
        let file = format!("bin/{}", platform.executable("dexly"));
        package.add_binary(binary, &file)?;
        if let Some(signer) = signer {
            let signature =
                signer.sign(binary, &format!("{}-{platform}@{}", manifest.package_name, manifest.version))?;
            fs::write(package.folder.path().join(format!("{file}.minisig")), signature)?;
        }
        packages.push(package);
    }

    let mut launcher = Package::launcher(&root.join("release/launcher"), &manifest.package_name, manifest)?;
    launcher.manifest["dexly"] =
        json!({ "minimumVersion": manifest.minimum_version, "recommendedVersion": manifest.recommended_version });
    packages.push(launcher);

    for name in PLUGINS {
        let mut plugin = Package::plugin(&root.join("release/plugins"), name)?;
        if name == EMBEDDED_CODEX {
            let codex: Value = read_json(&root.join("schema/codex-compatibility.json"))?;
            let (package, version) =
                codex["package"].as_str().zip(codex["embeddedVersion"].as_str()).context("Codex has no pin")?;
            // Not Codex's wrapper, which depends on every platform: at each later change to the profile,
            // pnpm 10 and 11 download the other platforms' packages and then never exit.
            for (platform, _) in &binaries.0 {
                plugin.manifest["optionalDependencies"][format!("{package}-{platform}")] =
                    format!("npm:{package}@{version}-{platform}").into();
            }
        }
        // Inside the plugin, so that a tarball works by itself, and always with the dexly that it was made for.
        for (platform, binary) in &binaries.0 {
            plugin.add_binary(binary, &format!("bin/{platform}/{}", platform.executable("dexly")))?;
        }
        packages.push(plugin);
    }

    packages.extend(tools(root, manifest, binaries)?);

    // The binaries carry the side panel, if it was built.
    let of_panel =
        fs::read_to_string(root.join("release/extension/dist/chromium/DEXLY-NOTICES.txt")).unwrap_or_default();
    let all_notices = format!("{}\n{of_panel}", fs::read_to_string(root.join(notices::FILE))?);
    for package in &mut packages {
        package.manifest["license"] = "Apache-2.0".into();
        fs::copy(root.join("LICENSE"), package.folder.path().join("LICENSE"))?;
        fs::write(package.folder.path().join("NOTICES.txt"), &all_notices)?;
    }
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    packages.into_iter().map(|package| package.finish(manifest, &path::absolute(out)?)).collect()
}

/// Apart from `dexly`'s own packages, which every user downloads.
fn tools(root: &Path, manifest: &Manifest, binaries: &Binaries) -> Result<Vec<Package>> {
    let name = format!("{}-tools", manifest.package_name);
    let mut packages = Vec::new();
    for (platform, folder) in binaries.with_tools()? {
        let package = Package::native(&name, platform)?;
        // `replay` tests the dexly beside it.
        for file in TOOLS.into_iter().chain(["dexly"]).map(|program| platform.executable(program)) {
            package.add_binary(&folder.join(&file), &format!("bin/{file}"))?;
        }
        packages.push(package);
    }
    if !packages.is_empty() {
        let launcher = Package::launcher(&root.join("release/tools"), &name, manifest)?;
        for tool in TOOLS {
            fs::copy(root.join("release/launcher/dexly.cjs"), launcher.folder.path().join(format!("{tool}.cjs")))?;
        }
        packages.push(launcher);
    }
    Ok(packages)
}

struct Package {
    folder: TempDir,
    manifest: Value,
}

impl Package {
    fn new(manifest: Value) -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, manifest })
    }

    fn native(launcher: &str, platform: Platform) -> Result<Self> {
        let name = format!("{launcher}-{platform}");
        let description = format!("The {platform} build of {launcher}");
        Self::new(json!({ "name": name, "description": description, "os": [platform.os], "cpu": [platform.cpu] }))
    }

    fn launcher(source: &Path, name: &str, release: &Manifest) -> Result<Self> {
        let mut package = Self::new(read_json(&source.join("package.json"))?)?;
        copy_folder(source, package.folder.path())?;
        let natives = Platform::all().map(|platform| (format!("{name}-{platform}"), json!(release.version)));
        package.manifest["name"] = name.into();
        package.manifest["optionalDependencies"] = natives.collect::<Map<_, _>>().into();
        Ok(package)
    }

    /// The plugin's folder and `common` stay side by side, as its imports expect.
    fn plugin(plugins: &Path, name: &str) -> Result<Self> {
        let package = Self::new(read_json(&plugins.join(name).join("package.json"))?)?;
        let top = package.folder.path();
        copy_folder(&plugins.join("common"), &top.join("common"))?;
        copy_folder(&plugins.join(name), &top.join("plugin"))?;
        for file in ["package.json", "README.md"] {
            fs::rename(top.join("plugin").join(file), top.join(file))?;
        }
        Ok(package)
    }

    fn add_binary(&self, binary: &Path, name: &str) -> Result<()> {
        let path = self.folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::copy(binary, &path)?;
        // A CI artifact has lost its execute bit.
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        Ok(())
    }

    fn finish(mut self, release: &Manifest, out: &Path) -> Result<Tarball> {
        self.manifest["version"] = json!(release.version);
        fs::write(self.folder.path().join("package.json"), format!("{:#}\n", self.manifest))?;
        let file =
            npm::run(self.folder.path(), &["pack", "--loglevel=error", "--pack-destination", &out.to_string_lossy()])?;
        Ok(Tarball {
            name: self.manifest["name"].as_str().context("a package has no name")?.to_owned(),
            path: out.join(file),
        })
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &target)?
        } else {
            fs::copy(entry.path(), target).map(drop)?
        }
    }
    Ok(())
}
