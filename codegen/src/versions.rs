//! Any version of Codex's or ACP's schema: from npm, or from a file.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail};

use crate::{
    bundle::Bundle,
    methods,
    npm::{self, Pin},
    protocols::{ACP_UNSTABLE, CODEX_BUNDLE, Family, Protocol, Protocols},
};

const FORMS: &str = "name codex@VERSION, acp@VERSION, or a .json schema; a version may be an npm tag";

impl Family {
    /// In `schema/`, the file that has the version.
    pub fn pin_file(self) -> &'static str {
        match self {
            Self::Codex => "codex-compatibility.json",
            Self::Acp => "vendor/acp/source.json",
        }
    }

    pub fn pin(self, schemas: &Path) -> Result<Pin> {
        Pin::read(&schemas.join(self.pin_file()))
    }
}

/// One version's schema, as it is published.
pub struct Published {
    pub family: Family,
    /// `None` if it comes from a file.
    pub version: Option<String>,
    /// What belongs in the protocol's folder in `schema/vendor`. The first is the schema itself.
    pub files: Vec<VendorFile>,
    /// For errors.
    origin: String,
}

pub struct VendorFile {
    pub name: &'static str,
    pub text: String,
}

/// `name` is `codex@VERSION`, `acp@VERSION`, a version of the family `usual`, or the path of a schema.
pub fn load(schemas: &Path, name: &str, usual: Family) -> Result<(Family, Protocol)> {
    let published = Published::named(schemas, name, usual)?;
    Ok((published.family, published.protocol(schemas)?))
}

impl Published {
    /// `name` is as for [`load`].
    pub fn named(schemas: &Path, name: &str, usual: Family) -> Result<Self> {
        if name.ends_with(".json") || Path::new(name).is_file() {
            return Self::from_file(Path::new(name));
        }
        let (family, version) = match name.split_once('@') {
            Some(("codex", version)) => (Family::Codex, version),
            Some(("acp", version)) => (Family::Acp, version),
            _ => (usual, name),
        };
        let is_well_formed = version != name || semver::Version::parse(name).is_ok();
        let explain = |error| if is_well_formed { error } else { anyhow!("{error:#}; {FORMS}") };
        Self::from_npm(family, &family.pin(schemas)?.at(version).map_err(explain)?)
    }

    pub fn from_npm(family: Family, pin: &Pin) -> Result<Self> {
        let files = match family {
            Family::Codex => codex_files(pin)?,
            Family::Acp => acp_files(pin)?,
        };
        let origin = format!("{}@{}", family.name(), pin.version);
        Ok(Self { family, version: Some(pin.version.clone()), files, origin })
    }

    fn from_file(path: &Path) -> Result<Self> {
        let bundle = Bundle::load(path)?;
        let (family, name) = if bundle.definitions.contains_key("ServerRequest") {
            (Family::Codex, CODEX_BUNDLE)
        } else if !methods::acp(&bundle).is_empty() {
            (Family::Acp, "schema.json")
        } else {
            bail!("{} has no methods. Name Codex's {CODEX_BUNDLE}, or ACP's schema.json", path.display());
        };
        let mut files = vec![VendorFile::read(name, path)?];
        let unstable = path.with_file_name(ACP_UNSTABLE);
        if family == Family::Acp && unstable.is_file() {
            files.push(VendorFile::read(ACP_UNSTABLE, &unstable)?);
        }
        Ok(Self { family, version: None, files, origin: path.display().to_string() })
    }

    /// With the lists of `methods.json` in `schemas`.
    pub fn protocol(&self, schemas: &Path) -> Result<Protocol> {
        let bundle = Bundle::parse(&self.origin, &self.files[0].text)?;
        let list = Protocols::load(schemas)?.of(self.family).list.clone();
        let protocol = match self.family {
            Family::Codex => Protocol::codex(bundle, list)?,
            Family::Acp => {
                let unstable = match self.files.iter().find(|file| file.name == ACP_UNSTABLE) {
                    Some(file) => Bundle::parse(ACP_UNSTABLE, &file.text)?,
                    None => Bundle::load(&schemas.join("vendor/acp").join(ACP_UNSTABLE))?,
                };
                Protocol::acp(bundle, &unstable, list)?
            }
        };
        protocol.reached()?;
        Ok(protocol)
    }

    pub fn vendor_folder(&self) -> PathBuf {
        Path::new("vendor").join(self.family.name())
    }
}

impl VendorFile {
    fn read(name: &'static str, path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { name, text })
    }
}

/// What that Codex says its protocol is.
fn codex_files(pin: &Pin) -> Result<Vec<VendorFile>> {
    let download = pin.download()?;
    let folder = download.folder.path();
    let mut codex = Command::new("node");
    codex.arg(download.package.join("bin/codex.js"));
    codex.args(["app-server", "generate-json-schema", "--experimental", "--out"]).arg(folder.join("out"));
    npm::run(codex.env("CODEX_HOME", folder)).with_context(|| format!("Codex {} wrote no schema", pin.version))?;
    Ok(vec![VendorFile::read(CODEX_BUNDLE, &folder.join("out").join(CODEX_BUNDLE))?])
}

fn acp_files(pin: &Pin) -> Result<Vec<VendorFile>> {
    let download = pin.download()?;
    // The folder `v1` came with the protocol's second version.
    let folders = ["schema/v1", "schema"].map(|folder| download.package.join(folder));
    let folder = folders.iter().find(|folder| folder.join("schema.json").is_file());
    let folder = folder.with_context(|| format!("{}@{} has no schema", pin.package, pin.version))?;
    let mut files = vec![VendorFile::read("schema.json", &folder.join("schema.json"))?];
    for (name, folder) in [(ACP_UNSTABLE, folder), ("LICENSE", &download.package)] {
        if folder.join(name).is_file() {
            files.push(VendorFile::read(name, &folder.join(name))?);
        }
    }
    Ok(files)
}
