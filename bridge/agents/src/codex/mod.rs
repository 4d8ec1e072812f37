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
use dexly_base::process::Launch;
use dexly_schema::{AgentFacts, compatibility::codex as pin};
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

    fn server(&self, machine: &Machine, program: &Program) -> Launch {
        Launch { is_killed_with_us: true, ..program.launch(machine).args(self.facts().arguments) }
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
        let Some(version) = version else { return };
        let is_older_than_tested = Version::parse(version).ok() < Version::parse(pin::NEWEST_TESTED_VERSION).ok();
        if is_older_than_tested {
            package::set_up_home(machine, &home(machine), &self.server(machine, program));
        }
    }

    fn supports(&self, version: &str) -> bool {
        let Ok(found) = Version::parse(version) else { return false };
        Version::parse(pin::VERSION).is_ok_and(|pinned| found >= pinned)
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
        if login::StoredLogin::read(machine).digest().is_some() {
            return SignIn::authenticated();
        }
        let configs = [home(machine).join("config.toml"), "/etc/codex/config.toml".into()];
        if configs.iter().any(|config| may_need_no_login_file(config)) {
            return SignIn::unknown();
        }
        SignIn::required(sign_in_advice())
    }
}

/// Another provider needs no login, and a keyring holds one where we do not look. A damaged config may name either.
fn may_need_no_login_file(config: &Path) -> bool {
    let Ok(text) = fs::read_to_string(config) else { return false };
    let Ok(config) = files::without_bom(&text).parse::<toml::Table>() else { return true };
    config.contains_key("model_provider") || config.contains_key("cli_auth_credentials_store")
}

/// The variables that the provider in the user's config takes its key and its headers from.
pub fn variables_named(machine: &Machine) -> Vec<String> {
    let text = fs::read_to_string(home(machine).join("config.toml")).unwrap_or_default();
    let config: toml::Table = files::without_bom(&text).parse().unwrap_or_default();
    let provider_id = config.get("model_provider").and_then(toml::Value::as_str).unwrap_or("openai");
    let Some(provider) = config.get("model_providers").and_then(|providers| providers.get(provider_id)) else {
        return Vec::new();
    };
    let mut names = Vec::new();
    if let Some(headers) = provider.get("env_http_headers").and_then(toml::Value::as_table) {
        names.extend(headers.values());
    }
    names.extend(provider.get("env_key"));
    names.into_iter().filter_map(toml::Value::as_str).map(str::to_owned).collect()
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
            let mut parts = file.split(" -> ");
            let path = root.join(parts.next().unwrap().replace("ARCH", NODE_ARCH));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match parts.next() {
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
            let package = format!("{modules}/@openai/codex");
            let system = os.node_name();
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
    fn a_link_on_path_leads_to_its_packages_native_binary() {
        let native = "store/@openai/codex-linux-ARCH/vendor/t/bin/codex";
        let linked = ["store/@openai/codex/bin/codex.js", native, "bin/codex -> store/@openai/codex/bin/codex.js"];
        assert_eq!(found(Os::Linux, "bin", &linked).unwrap(), native);
    }

    #[test]
    fn a_native_binary_on_path_is_found() {
        assert_eq!(found(Os::Linux, "bin", &["bin/codex"]).unwrap(), "bin/codex");
    }

    #[test]
    fn the_prefix_in_npmrc_is_searched() {
        let native = "custom/lib/node_modules/@openai/codex-linux-ARCH/vendor/t/bin/codex";
        assert_eq!(
            found(Os::Linux, "bin", &[".npmrc", "custom/lib/node_modules/@openai/codex/bin/codex.js", native]).unwrap(),
            native
        );
    }

    #[test]
    fn a_shim_is_never_started() {
        assert_eq!(found(Os::Windows, "npm", &["npm/codex", "npm/codex.cmd", "npm/codex.ps1"]), Err("missing".into()));
        assert!(Program::direct(Path::new("codex.CMD")).is_err());
    }

    #[test]
    fn a_wrapper_with_no_native_binary_is_not_started() {
        let error = found(Os::Linux, "bin", &["lib/node_modules/@openai/codex/bin/codex.js"]).unwrap_err();
        let advice = format!("has no binary for this system. Run `npm install -g @openai/codex@{}`.", pin::VERSION);
        assert!(error.ends_with(&advice), "{error}");
    }
}
