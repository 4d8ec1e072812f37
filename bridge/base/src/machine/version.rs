//! This binary's version, and the npm package and signing key that others come with.

use std::hint::black_box;

pub const PACKAGE_NAME: &str = env!("DEXLY_PACKAGE_NAME");

/// The release tool looks for these in binaries for other systems, and 2.0.0 for the first when it upgrades.
static VERSION_STAMP: &str = concat!("dexly-companion-version:", env!("CARGO_PKG_VERSION"), ";");
static KEY_STAMP: &str = concat!("dexly-companion-key:", env!("DEXLY_PUBLIC_KEY"), ";");

pub fn current() -> &'static str {
    value_of(VERSION_STAMP)
}

/// The minisign key that releases are signed with, if this build has one.
pub fn public_key() -> Option<&'static str> {
    Some(value_of(KEY_STAMP)).filter(|key| !key.starts_with('-'))
}

fn value_of(stamp: &'static str) -> &'static str {
    black_box(stamp).split([':', ';']).nth(1).expect("a stamp has a value")
}
