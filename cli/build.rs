//! Embeds the side panel if it has been built, and links a Linux release with the host's code in one place.

use std::{env, fs, path::Path};

/// docs/performance.md says why.
const ORDER: &str = "host-order.ld";
/// It is always there: Cargo would build again each time for a path that is missing.
const PANELS: &str = "../release/extension/dist";

fn main() {
    println!("cargo::rerun-if-changed={ORDER}\ncargo::rerun-if-changed={PANELS}");
    let variable = |name| env::var(name).unwrap_or_default();
    let panels = Path::new(&variable("CARGO_MANIFEST_DIR")).join(PANELS);
    let builds = ["chromium", "firefox"].map(|browser| embedded(&panels.join(browser)));
    fs::write(Path::new(&variable("OUT_DIR")).join("panel.rs"), format!("[{}]", builds.join(",")))
        .expect("OUT_DIR is ours");

    // mold and gold cannot read the script.
    let has_own_linker = !variable("RUSTC_LINKER").is_empty() || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("CARGO_CFG_TARGET_OS") == "linux" && variable("PROFILE") == "release" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/{ORDER}", variable("CARGO_MANIFEST_DIR"));
    }
}

/// A build has no folders. The compiler keeps one copy of a file that both builds have.
fn embedded(build: &Path) -> String {
    let files = fs::read_dir(build).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        files.map(|file| format!("({:?}, include_bytes!({:?})),", file.file_name(), file.path())).collect();
    entries.sort();
    format!("&[{}]", entries.concat())
}
