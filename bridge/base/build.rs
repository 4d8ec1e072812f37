//! Takes the package's name and the public key from the release manifest.

use std::{error::Error, fs};

const MANIFEST: &str = "../../release/companion-release.json";
/// The length of a minisign key in base64. With no key the stamp is as long, so tests can put theirs into a binary.
const KEY_LENGTH: usize = 56;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={MANIFEST}");
    let manifest: serde_json::Value =
        serde_json::from_str(fs::read_to_string(MANIFEST)?.trim_start_matches('\u{feff}'))?;
    let name = manifest["packageName"].as_str().ok_or("the release manifest has no packageName")?;
    let key = manifest["publicKey"].as_str().unwrap_or_default();
    println!("cargo::rustc-env=DEXLY_PACKAGE_NAME={name}");
    println!("cargo::rustc-env=DEXLY_PUBLIC_KEY={key:-<KEY_LENGTH$}");
    Ok(())
}
