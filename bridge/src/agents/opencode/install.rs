//! Installs OpenCode's platform package. The `opencode-ai` wrapper would run an install script.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use dexly_schema::compatibility::opencode as pin;

use super::start;
use crate::{
    agents::install::{build_managed, prove_version},
    machine::{
        Machine, Progress, files,
        npm::Npm,
        os::{NODE_ARCH, Os},
        quarantine,
    },
};

pub fn install(machine: &Machine, progress: Progress<'_>) -> Result<()> {
    let name = package_name(machine.os, NODE_ARCH, has_avx2(), is_musl());
    let digest = pinned_digest(machine.os, &name, pin::SHA256)?;
    let npm = Npm::find(machine)?;
    build_managed(machine, &pin::FACTS, |folder| {
        progress(&format!("Downloading {name}@{}", pin::VERSION));
        let package =
            npm.install_into(&folder.with_file_name("download"), &name, pin::VERSION, &["--ignore-scripts"])?;
        progress("Checking the new OpenCode");
        let file = machine.os.executable(pin::EXECUTABLE);
        let run = |copy: &Path| prove_version(machine, &pin::FACTS, &start::program(machine, copy)?);
        place(&package.join("bin").join(&file), &folder.join(&file), digest, quarantine::clear, run)
    })
}

fn package_name(os: Os, arch: &str, has_avx2: bool, is_musl: bool) -> String {
    let system = if os == Os::Windows { "windows" } else { os.node_name() };
    let baseline = if arch == "x64" && !has_avx2 { "-baseline" } else { "" };
    format!("{}-{system}-{arch}{baseline}{}", pin::EXECUTABLE, if is_musl { "-musl" } else { "" })
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// A glibc system may have musl installed too, and then still takes the glibc build.
fn is_musl() -> bool {
    let has_loader = |prefix: &str| {
        let libraries = ["/lib", "/lib64"].iter().flat_map(|folder| files::entries(Path::new(folder)));
        libraries.filter_map(|path| Some(path.file_name()?.to_str()?.starts_with(prefix))).any(|found| found)
    };
    has_loader("ld-musl-") && !has_loader("ld-linux-")
}

/// Lifting quarantine vouches for a binary, which only a pin can justify.
fn pinned_digest<'a>(os: Os, package: &str, pins: &[(&str, &'a str)]) -> Result<Option<&'a str>> {
    let digest = pins.iter().find(|(name, _)| *name == package).map(|(_, digest)| *digest);
    if digest.is_none() && os == Os::MacOs {
        bail!(
            "this dexly has no SHA-256 for {package}. Run `dexly upgrade`, or install OpenCode {} yourself",
            pin::VERSION
        );
    }
    Ok(digest)
}

/// Nothing is unquarantined or run before both the download and our copy have been verified.
fn place(
    download: &Path,
    copy: &Path,
    pinned: Option<&str>,
    unquarantine: impl FnOnce(&Path) -> Result<()>,
    run: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let digest = files::sha256(download)?;
    if let Some(pinned) = pinned {
        ensure!(
            digest == pinned,
            "the package's binary has SHA-256 {digest}, not the pinned {pinned}; check npm's registry setting"
        );
    }
    files::copy_executable(download, copy)?;
    ensure!(files::sha256(copy)? == digest, "our copy of the binary differs from the package's; check the disk");
    unquarantine(copy)?;
    run(copy)
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, fs};

    use super::*;

    fn steps(pinned: Option<&str>) -> (bool, Vec<&'static str>) {
        let (folder, steps) = (tempfile::tempdir().unwrap(), RefCell::new(Vec::new()));
        let (download, copy) = (folder.path().join("download"), folder.path().join("copy"));
        fs::write(&download, "abc").unwrap();
        let note = |step, path: &Path| {
            assert_eq!(path, copy);
            steps.borrow_mut().push(step);
            Ok(())
        };
        let outcome = place(&download, &copy, pinned, |path| note("unquarantine", path), |path| note("run", path));
        (outcome.is_ok(), steps.into_inner())
    }

    #[test]
    fn quarantine_is_lifted_after_the_digests_and_before_the_version_check() {
        let digest_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(steps(Some(digest_of_abc)), (true, vec!["unquarantine", "run"]));
    }

    #[test]
    fn a_mismatch_lifts_no_quarantine_and_runs_nothing() {
        assert_eq!(steps(Some("0")), (false, vec![]));
    }

    #[test]
    fn only_macos_needs_a_pin() {
        assert!(pinned_digest(Os::MacOs, "a", &[("b", "1")]).is_err());
        assert_eq!(pinned_digest(Os::MacOs, "b", &[("b", "1")]).unwrap(), Some("1"));
        assert_eq!(pinned_digest(Os::Windows, "a", &[]).unwrap(), None);
    }

    #[test]
    fn each_platform_has_its_package() {
        for (name, expected) in [
            (package_name(Os::MacOs, "arm64", false, false), "opencode-darwin-arm64"),
            (package_name(Os::Windows, "x64", true, false), "opencode-windows-x64"),
            (package_name(Os::Linux, "x64", false, true), "opencode-linux-x64-baseline-musl"),
        ] {
            assert_eq!(name, expected);
            assert!(pin::PLATFORM_PACKAGES.contains(&expected));
        }
    }
}
