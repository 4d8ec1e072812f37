//! This binary's version.

use std::hint::black_box;

/// The release tool searches binaries for this, since it cannot run those of other systems.
static STAMP: &str = concat!("dexly-companion-version:", env!("CARGO_PKG_VERSION"), ";");

pub fn current() -> &'static str {
    black_box(STAMP).split([':', ';']).nth(1).expect("the stamp has a version")
}
