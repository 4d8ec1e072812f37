//! Codex: the native binary inside a global npm install, or `codex` on PATH.

mod install;
pub mod login;
pub mod package;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dexly_base::machine::{Machine, Progress, files, node, places};
use dexly_schema::{AgentFacts, bridge::AuthenticationStatus, compatibility::codex as pin};
use semver::Version;

use self::package::WRAPPER;
pub use self::package::home;
use super::{
    pinned::{Pinned, SignIn},
    program::Program,
};

pub struct Codex;

impl Pinned for Codex {
    fn facts(&self) -> &'static AgentFacts {
        &pin::FACTS
    }

    fn candidates(&self, machine: &Machine) -> Vec<PathBuf> {
        let packages = install::last_prefix(machine)
            .into_iter()
            .chain(node::global_prefixes(machine))
            .map(|prefix| node::global_modules(machine.os, &prefix).join(pin::PACKAGE))
            .chain([places::volta_package(machine, pin::PACKAGE)]);
        let mut found: Vec<_> =
            packages.map(|package| package.join(WRAPPER)).filter(|wrapper| wrapper.is_file()).collect();
        found.extend(places::commands(machine, pin::EXECUTABLE));
        found
    }

    fn program(&self, machine: &Machine, executable: &Path) -> Result<Program> {
        package::program(machine, executable)
    }

    fn prepare(&self, machine: &Machine, program: &Program, version: Option<&str>) {
        if version.is_some_and(|version| Version::parse(version).ok() < Version::parse(pin::NEWEST_TESTED_VERSION).ok())
        {
            package::set_up_home(machine, &home(machine), &self.server(machine, program));
        }
    }

    fn supports(&self, version: &str) -> bool {
        matches!((Version::parse(version), Version::parse(pin::VERSION)), (Ok(found), Ok(pinned)) if found >= pinned)
    }

    fn install_command(&self) -> Option<String> {
        Some(package::install_command())
    }

    fn may_downgrade(&self, version: Option<&str>) -> bool {
        version.is_none_or(|version| version != pin::VERSION && self.supports(version))
    }

    fn install(&self, machine: &Machine, progress: Progress<'_>) -> Result<()> {
        install::install(machine, progress)
    }

    fn sign_in(&self, machine: &Machine, _program: &Program) -> SignIn {
        let status = if login::StoredLogin::read(machine).digest().is_some() {
            AuthenticationStatus::Authenticated
        } else {
            // Another provider needs no login, and a keyring holds one where we do not look.
            let may_not_need_it = |config: &PathBuf| match fs::read_to_string(config)
                .map(|text| files::without_bom(&text).parse::<toml::Table>())
            {
                Ok(Ok(config)) => {
                    config.contains_key("model_provider") || config.contains_key("cli_auth_credentials_store")
                }
                Ok(Err(_)) => true,
                Err(_) => false,
            };
            let configs = [home(machine).join("config.toml"), "/etc/codex/config.toml".into()];
            if configs.iter().any(may_not_need_it) {
                AuthenticationStatus::Unknown
            } else {
                AuthenticationStatus::Required
            }
        };
        let advice = (status == AuthenticationStatus::Required).then(sign_in_advice);
        SignIn { status, advice }
    }
}

/// The variables that the provider in the user's config takes its key and its headers from.
pub fn variables_named(machine: &Machine) -> Vec<String> {
    let text = fs::read_to_string(home(machine).join("config.toml")).unwrap_or_default();
    let config = serde_json::json!(files::without_bom(&text).parse::<toml::Table>().unwrap_or_default());
    let provider = &config["model_providers"][config["model_provider"].as_str().unwrap_or("openai")];
    let headers = provider["env_http_headers"].as_object().into_iter().flat_map(|headers| headers.values());
    headers.chain([&provider["env_key"]]).filter_map(|name| name.as_str().map(str::to_owned)).collect()
}

pub fn sign_in_advice() -> String {
    format!("Codex is not signed in. Run `{}` in a terminal.", pin::AUTH_COMMAND)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use dexly_base::machine::os::{NODE_ARCH, Os};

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
