//! This binary's version, and the npm package that others come from.

use std::hint::black_box;

/// An upgrade looks for this before it runs a download. So does the release tool, in binaries for other systems.
static STAMP: &str = concat!("dexly-companion-version:", env!("CARGO_PKG_VERSION"), ";");

pub fn current() -> &'static str {
    black_box(STAMP).split([':', ';']).nth(1).expect("the stamp has a version")
}

/// Whether `binary` is a dexly of that version.
pub fn is_stamped(binary: &[u8], version: &semver::Version) -> bool {
    memchr::memmem::find(binary, format!("{}:{version};", STAMP.split(':').next().unwrap_or_default()).as_bytes())
        .is_some()
}

pub fn package_name() -> String {
    let release: serde_json::Value =
        serde_json::from_str(include_str!("../../../release/companion-release.json")).expect("it is JSON");
    release["packageName"].as_str().expect("the release names its package").to_owned()
}
