//! Installs OpenCode's platform package. The `opencode-ai` wrapper would run an install script.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use dexly_base::machine::{
    Machine, Progress, files,
    npm::Npm,
    os::{NODE_ARCH, Os},
    quarantine,
};
use dexly_schema::compatibility::opencode as pin;
use flate2::read::GzDecoder;
use sha2::{Digest, Sha512};

use super::start;
use crate::install::{build_managed, prove_version};

pub fn install(machine: &Machine, progress: Progress<'_>) -> Result<()> {
    let name = Platform::current(machine.os).package_name();
    let specifier = format!("{name}@{}", pin::VERSION);
    let digest = pin_of(&name, pin::SHA256);
    let integrity = pin_of(&specifier, pin::INTEGRITY);
    refuse_unpinned(machine.os, &name, digest.or(integrity))?;
    let npm = Npm::find(machine)?;
    build_managed(machine, &pin::FACTS, |folder| {
        progress(&format!("Downloading {specifier}"));
        let tarball = npm.fetch_tarball(&folder.with_file_name("download"), &specifier)?;
        progress("Checking the new OpenCode");
        let file = machine.os.executable(pin::EXECUTABLE);
        let binary = unpack(&tarball, integrity, &file)?;
        let run = |copy: &Path| prove_version(machine, &pin::FACTS, &start::program(machine, copy)?);
        place(&binary, &folder.join(&file), digest, quarantine::clear, run)
    })
}

/// The binary, beside the tarball. Nothing is unpacked before the tarball has been verified.
fn unpack(tarball: &Path, pinned: Option<&str>, file: &str) -> Result<PathBuf> {
    if let Some(pinned) = pinned {
        let found = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(fs::read(tarball)?)));
        ensure!(
            found == pinned,
            "the package has the integrity {found}, not the pinned {pinned}; check npm's registry setting"
        );
    }
    let wanted = Path::new("package/bin").join(file);
    for entry in tar::Archive::new(GzDecoder::new(File::open(tarball)?)).entries()? {
        let entry = entry?;
        if entry.path()? == wanted {
            let binary = tarball.with_file_name(file);
            files::write_executable(&binary, entry)?;
            return Ok(binary);
        }
    }
    bail!("the package has no {file}; check npm's registry setting")
}

/// Where an install of the wrapper package has this system's binary: nested, hoisted, or copied by its install script.
pub fn binaries_in(os: Os, wrapper: &Path) -> Vec<PathBuf> {
    let name = Platform::current(os).package_name();
    let file = os.executable(pin::EXECUTABLE);
    let packages = [wrapper.join("node_modules").join(&name), wrapper.with_file_name(&name), wrapper.to_owned()];
    packages.map(|package| package.join("bin").join(&file)).into()
}

/// What chooses among OpenCode's builds.
struct Platform {
    os: Os,
    arch: &'static str,
    has_avx2: bool,
    is_musl: bool,
}

impl Platform {
    fn current(os: Os) -> Self {
        Self { os, arch: NODE_ARCH, has_avx2: has_avx2(), is_musl: is_musl() }
    }

    fn package_name(&self) -> String {
        let system = if self.os == Os::Windows { "windows" } else { self.os.node_name() };
        let baseline = if self.arch == "x64" && !self.has_avx2 { "-baseline" } else { "" };
        let libc = if self.is_musl { "-musl" } else { "" };
        format!("{}-{system}-{}{baseline}{libc}", pin::EXECUTABLE, self.arch)
    }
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
        let mut libraries = ["/lib", "/lib64"].iter().flat_map(|folder| files::entries(Path::new(folder)));
        libraries.any(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)))
    };
    has_loader("ld-musl-") && !has_loader("ld-linux-")
}

fn pin_of<'a>(package: &str, pins: &[(&str, &'a str)]) -> Option<&'a str> {
    pins.iter().find(|(name, _)| *name == package).map(|(_, digest)| *digest)
}

/// Lifting quarantine vouches for a binary, which only a pin can justify.
fn refuse_unpinned(os: Os, package: &str, pin: Option<&str>) -> Result<()> {
    ensure!(
        pin.is_some() || os != Os::MacOs,
        "this dexly has no digest for {package}. Run `dexly upgrade`, or install OpenCode {} yourself",
        pin::VERSION
    );
    Ok(())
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
    use std::cell::RefCell;

    use super::*;

    struct Placed {
        outcome: Result<()>,
        steps: Vec<&'static str>,
    }

    /// Places a binary that holds `abc`.
    fn place_with_pin(pinned: &str) -> Placed {
        let folder = tempfile::tempdir().unwrap();
        let download = folder.path().join("download");
        let copy = folder.path().join("copy");
        fs::write(&download, "abc").unwrap();
        let steps = RefCell::new(Vec::new());
        let note = |step, path: &Path| {
            assert_eq!(path, copy);
            steps.borrow_mut().push(step);
            Ok(())
        };
        let outcome =
            place(&download, &copy, Some(pinned), |path| note("unquarantine", path), |path| note("run", path));
        Placed { outcome, steps: steps.into_inner() }
    }

    /// A package whose binary holds `abc`.
    fn write_tarball(folder: &Path) -> PathBuf {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_size(3);
        builder.append_data(&mut header, "package/bin/opencode", &b"abc"[..]).unwrap();
        let tarball = folder.join("a.tgz");
        fs::write(&tarball, builder.into_inner().unwrap().finish().unwrap()).unwrap();
        tarball
    }

    #[test]
    fn quarantine_is_lifted_after_the_digests_and_before_the_version_check() {
        let digest_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let placed = place_with_pin(digest_of_abc);
        placed.outcome.unwrap();
        assert_eq!(placed.steps, ["unquarantine", "run"]);
    }

    #[test]
    fn a_mismatch_lifts_no_quarantine_and_runs_nothing() {
        let placed = place_with_pin("0");
        assert!(placed.outcome.is_err());
        assert!(placed.steps.is_empty(), "{:?}", placed.steps);
    }

    #[test]
    fn only_macos_needs_a_pin() {
        assert!(refuse_unpinned(Os::MacOs, "a", None).is_err());
        assert!(refuse_unpinned(Os::Linux, "a", None).is_ok());
    }

    #[test]
    fn every_package_has_a_pin() {
        for name in pin::PLATFORM_PACKAGES {
            let digest = pin_of(name, pin::SHA256);
            let integrity = pin_of(&format!("{name}@{}", pin::VERSION), pin::INTEGRITY);
            assert!(digest.or(integrity).is_some(), "{name}");
        }
    }

    #[test]
    fn a_tarball_with_the_pinned_integrity_is_unpacked() {
        let folder = tempfile::tempdir().unwrap();
        let tarball = write_tarball(folder.path());
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(fs::read(&tarball).unwrap())));
        let binary = unpack(&tarball, Some(&integrity), "opencode").unwrap();
        assert_eq!(fs::read(binary).unwrap(), b"abc");
    }

    #[test]
    fn a_tarball_with_another_integrity_is_not_unpacked() {
        let folder = tempfile::tempdir().unwrap();
        let tarball = write_tarball(folder.path());
        assert!(unpack(&tarball, Some("sha512-other"), "opencode").is_err());
        assert_eq!(files::entries(folder.path()), [tarball]);
    }

    #[test]
    fn each_platform_has_its_package() {
        for (platform, expected) in [
            (Platform { os: Os::MacOs, arch: "arm64", has_avx2: false, is_musl: false }, "opencode-darwin-arm64"),
            (Platform { os: Os::Windows, arch: "x64", has_avx2: true, is_musl: false }, "opencode-windows-x64"),
            (
                Platform { os: Os::Linux, arch: "x64", has_avx2: false, is_musl: true },
                "opencode-linux-x64-baseline-musl",
            ),
        ] {
            assert_eq!(platform.package_name(), expected);
            assert!(pin::PLATFORM_PACKAGES.contains(&expected));
        }
    }
}
