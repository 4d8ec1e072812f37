//! Embeds the side panel if it has been built.

use std::{env, fs, path::Path};

/// It is always there: Cargo would build again each time for a path that is missing.
const PANELS: &str = "../release/extension/dist";

fn main() {
    println!("cargo::rerun-if-changed={PANELS}");
    let variable = |name| env::var(name).unwrap_or_default();
    let panels = Path::new(&variable("CARGO_MANIFEST_DIR")).join(PANELS);
    let chromium = embedded(&panels.join("gzip/chromium"));
    let firefox = embedded(&panels.join("gzip/firefox"));
    let code = format!("Builds {{ chromium: {chromium}, firefox: {firefox} }}");
    fs::write(Path::new(&variable("OUT_DIR")).join("panel.rs"), code).expect("OUT_DIR is ours");
}

/// A build has no folders, and its files are compressed already. The compiler keeps one copy of a file that both builds have.
fn embedded(build: &Path) -> String {
    let files = fs::read_dir(build).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        files.map(|file| format!("({:?}, include_bytes!({:?})),", file.file_name(), file.path())).collect();
    entries.sort();
    format!("&[{}]", entries.concat())
}
