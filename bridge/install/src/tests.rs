//! Each system's paths, manifests and registry values, and the stored formats.

use std::fmt::Write;

use dexly_base::machine::{Machine, files, os::Os};

use super::{
    browsers::{self, Family, Location},
    registration::Manifest,
    state::{NewerFormat, Release, State},
};

fn describe(os: Os, home: &str, variables: &[(&str, &str)]) -> String {
    let machine = Machine::new(os, home.into(), variables.iter().copied());
    let mut state = State::new(Release { version: "2.3.4".parse().unwrap(), sha256: String::new() });
    state.extension_ids.insert("a".repeat(32));
    let layout = &machine.layout;
    let mut text = format!(
        "state {}\nlauncher {}\nbinary {}\n\n",
        layout.state().display(),
        layout.launcher().display(),
        layout.binary("2.3.4").display()
    );
    for target in browsers::all_targets(&machine) {
        let value = if let Location::RegistryKey(_) = target.location {
            target.location.wanted(&machine, &state).unwrap()
        } else {
            String::new()
        };
        writeln!(text, "{}", format!("{}: {} {value}", target.browser, target.location).trim_end()).unwrap();
    }
    let families = [Family::Chromium, browsers::all_targets(&machine).last().unwrap().location.family()];
    format!("{text}\n{}", families.map(|family| Manifest::new(&machine, &state, family).text().unwrap()).concat())
}

#[test]
fn each_system_has_its_places() {
    insta::assert_snapshot!("linux", describe(Os::Linux, "/home/zoë \"z\"", &[]));
    insta::assert_snapshot!(
        "linux_moved",
        describe(Os::Linux, "/home/z", &[("XDG_DATA_HOME", "/data"), ("XDG_CONFIG_HOME", "/config")])
    );
    insta::assert_snapshot!("macos", describe(Os::MacOs, "/Users/zoë z", &[("XDG_CONFIG_HOME", "/ignored")]));
    insta::assert_snapshot!("windows", describe(Os::Windows, r"C:\Users\Zoë Z", &[("LocalAppData", r"D:\Local Data")]));
}

/// Written by release 2.0.0. Every later release must read it whole.
const FORMAT_1: &str = include_str!("install-format-1.json");

fn read(text: &str) -> anyhow::Result<State> {
    let folder = tempfile::tempdir().unwrap();
    let layout = Machine::new(Os::Linux, folder.path().into(), [("", ""); 0]).layout;
    files::write(&layout.state(), text.as_bytes()).unwrap();
    State::read(&layout).map(Option::unwrap)
}

#[test]
fn a_state_of_format_1_opens_whole_however_it_was_saved() {
    let with_later_field = FORMAT_1.replacen('{', r#"{"later": [1],"#, 1);
    for text in [FORMAT_1, &format!("\u{feff}{}\r\n", FORMAT_1.replace('\n', "\r\n")), &with_later_field] {
        let expected: serde_json::Value = serde_json::from_str(files::without_bom(text)).unwrap();
        assert_eq!(serde_json::to_value(read(text).unwrap()).unwrap(), expected);
    }
    assert!(read(r#"{"formatVersion": 2}"#).unwrap_err().is::<NewerFormat>());
}
