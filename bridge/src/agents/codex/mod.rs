//! Codex: the native binary inside a global npm install, or `codex` on PATH.

mod install;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::codex as pin};
use semver::Version;

use super::{Agent, Freshness, Program, SignIn};
use crate::setup::{
    Progress, files,
    machine::Machine,
    node,
    os::{NODE_ARCH, Os},
};

const WRAPPER: &str = "bin/codex.js";

pub struct Codex;

impl Agent for Codex {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let packages = install::last_prefix(machine)
            .into_iter()
            .chain(node::global_prefixes(machine))
            .map(|prefix| node::global_modules(machine.os, &prefix).join(pin::PACKAGE));
        let mut found: Vec<_> =
            packages.map(|package| package.join(WRAPPER)).filter(|wrapper| wrapper.is_file()).collect();
        found.extend(machine.programs(pin::EXECUTABLE));
        found
    }

    /// npm's wrapper costs a Node process, and hides how Codex ended.
    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        let Some(package) = package_behind(executable) else { return Program::direct(executable) };
        let native = native_binary(machine.os, &package);
        Program::direct(
            &native
                .with_context(|| format!("{} has no binary for this system. {}", package.display(), self.remedy()))?,
        )
    }

    fn supports(&self, version: &str) -> bool {
        matches!((Version::parse(version), Version::parse(pin::VERSION)), (Ok(found), Ok(pinned)) if found >= pinned)
    }

    fn install_command(&self) -> Option<String> {
        Some(format!("npm install -g {}@{}", pin::PACKAGE, pin::VERSION))
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        install::install(machine, progress)
    }

    fn sign_in(&self, machine: &Machine, _program: &Program, _freshness: Freshness) -> SignIn {
        let home = machine.folder("CODEX_HOME", ".codex");
        let status = if home.join("auth.json").is_file() {
            AuthenticationStatus::Authenticated
        } else {
            // Another provider needs no login, and a keyring holds one where we do not look.
            let configs = [home.join("config.toml"), "/etc/codex/config.toml".into()];
            let config: String = configs.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
            let may_not_need_it = config.contains("model_provider") || config.contains("cli_auth_credentials_store");
            if may_not_need_it { AuthenticationStatus::Unknown } else { AuthenticationStatus::Required }
        };
        let advice = (status == AuthenticationStatus::Required).then(sign_in_advice);
        SignIn { status, advice }
    }
}

pub fn sign_in_advice() -> String {
    format!("Codex is not signed in. Run `{}` in a terminal.", pin::AUTH_COMMAND)
}

/// The npm package, if `executable` is its wrapper, a link to that, or a Windows shim beside it.
fn package_behind(executable: &Path) -> Option<PathBuf> {
    let real = dunce::canonicalize(executable).ok()?;
    if real.ends_with(WRAPPER) {
        return Some(real.parent()?.parent()?.to_owned());
    }
    let beside = node::global_modules(Os::Windows, real.parent()?).join(pin::PACKAGE);
    (Program::direct(&real).is_err() && beside.is_dir()).then_some(beside)
}

/// Platform packages are nested in the package or hoisted beside it. Their names and the folders
/// in them have changed between releases, so they are listed from the disk.
fn native_binary(os: Os, package: &Path) -> Option<PathBuf> {
    let scope = Path::new(pin::PACKAGE).parent()?;
    let is_for_this_system =
        |folder: &PathBuf| folder.file_name().is_some_and(|name| name.to_string_lossy().contains(os.node_name()));
    let mut platforms: Vec<_> = [package.join("node_modules").join(scope), package.parent()?.to_owned()]
        .iter()
        .flat_map(|folder| files::entries(folder))
        .filter(is_for_this_system)
        .collect();
    platforms.sort_by_key(|folder| !folder.to_string_lossy().ends_with(NODE_ARCH));
    let targets = platforms.iter().flat_map(|platform| files::entries(&platform.join("vendor")));
    let name = os.executable(pin::EXECUTABLE);
    targets
        .flat_map(|target| files::entries(&target))
        .map(|folder| folder.join(&name))
        .find(|binary| files::is_executable(binary))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// Lays out `files` (`link -> target` makes a link) and returns what would be started, with `bin` on PATH.
    fn found(os: Os, bin: &str, files: &[&str]) -> Result<String, String> {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap();
        for file in files {
            let (path, target) = file.split_once(" -> ").map_or((*file, None), |(path, target)| (path, Some(target)));
            let path = root.join(path.replace("ARCH", NODE_ARCH));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match target {
                Some(target) => symlink(root.join(target), path).unwrap(),
                None => {
                    fs::write(&path, "\u{feff}; mine\r\nprefix = \"~/custom\" ; here\r\n").unwrap();
                    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
                }
            }
        }
        let machine = Machine::new(os, root.clone(), [("PATH", root.join(bin))]);
        let first = Codex.candidates(&machine).into_iter().next().ok_or("missing")?;
        let program = Codex.program(&machine, &first).map_err(|error| error.to_string())?;
        Ok(program.path.strip_prefix(root).unwrap().to_string_lossy().replace(NODE_ARCH, "ARCH"))
    }

    #[test]
    fn the_native_binary_is_found_in_each_systems_npm_layout() {
        for (os, bin, modules, name) in [
            (Os::Linux, "usr/bin", "usr/lib/node_modules", "codex"),
            (Os::MacOs, "homebrew/bin", "homebrew/lib/node_modules", "codex"),
            (Os::Windows, "npm", "npm/node_modules", "codex.exe"),
        ] {
            let (package, system) = (format!("{modules}/@openai/codex"), os.node_name());
            for platforms in [format!("{package}/node_modules/@openai"), format!("{modules}/@openai")] {
                let native = format!("{platforms}/codex-{system}-ARCH/vendor/some-new-triple/any/{name}");
                let files = [
                    &format!("{package}/bin/codex.js"),
                    &format!("{platforms}/codex-aix-ARCH/vendor/a/bin/{name}"),
                    &format!("{platforms}/codex-{system}-0ther/vendor/a/bin/{name}"),
                    &format!("{bin}/codex.cmd"),
                    &format!("{bin}/{name}"),
                    &native,
                ];
                assert_eq!(found(os, bin, &files.map(String::as_str)), Ok(native));
            }
        }
    }

    #[test]
    fn other_installs_are_found() {
        let native = "store/@openai/codex-linux-ARCH/vendor/t/bin/codex";
        let linked = ["store/@openai/codex/bin/codex.js", native, "bin/codex -> store/@openai/codex/bin/codex.js"];
        assert_eq!(found(Os::Linux, "bin", &linked).unwrap(), native);
        assert_eq!(found(Os::Linux, "bin", &["bin/codex"]).unwrap(), "bin/codex");
        let native = "custom/lib/node_modules/@openai/codex-linux-ARCH/vendor/t/bin/codex";
        assert_eq!(
            found(Os::Linux, "bin", &[".npmrc", "custom/lib/node_modules/@openai/codex/bin/codex.js", native]).unwrap(),
            native
        );
    }

    #[test]
    fn neither_a_shim_nor_the_wrapper_is_ever_started() {
        assert_eq!(found(Os::Windows, "npm", &["npm/codex", "npm/codex.cmd", "npm/codex.ps1"]), Err("missing".into()));
        let error = found(Os::Linux, "bin", &["lib/node_modules/@openai/codex/bin/codex.js"]).unwrap_err();
        assert!(error.ends_with(&format!(
            "has no binary for this system. Run `npm install -g @openai/codex@{}`.",
            pin::VERSION
        )));
        assert!(Program::direct(Path::new("codex.CMD")).is_err());
    }
}
