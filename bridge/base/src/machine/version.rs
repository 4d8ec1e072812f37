//! This binary's version, and the npm package and signing key that others come with.

use std::hint::black_box;

pub const PACKAGE_NAME: &str = env!("DEXLY_PACKAGE_NAME");

/// The release tool looks for both stamps in binaries for other systems. 2.0.0 looks for the version's when it upgrades.
static VERSION_STAMP: &str = concat!("dexly-companion-version:", env!("CARGO_PKG_VERSION"), ";");
static KEY_STAMP: &str = concat!("dexly-companion-key:", env!("DEXLY_PUBLIC_KEY"), ";");

pub fn current() -> &'static str {
    value_of(VERSION_STAMP)
}

/// The minisign key that releases are signed with, if this build has one.
pub fn public_key() -> Option<&'static str> {
    let key = value_of(KEY_STAMP);
    let is_placeholder = key.starts_with('-');
    if is_placeholder { None } else { Some(key) }
}

/// `black_box` keeps the whole stamp in the binary.
fn value_of(stamp: &'static str) -> &'static str {
    black_box(stamp).split([':', ';']).nth(1).expect("a stamp has a value")
}
