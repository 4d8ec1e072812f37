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
    let targets = browsers::all_targets(&machine);
    for target in &targets {
        write!(text, "{}: {}", target.browser, target.location).unwrap();
        if let Location::RegistryKey(_) = target.location {
            write!(text, " {}", target.location.wanted(&machine, &state).unwrap()).unwrap();
        }
        text.push('\n');
    }
    text.push('\n');
    let firefox = targets.iter().find(|target| target.browser == "Firefox").unwrap();
    for family in [Family::Chromium, firefox.location.family()] {
        text += &Manifest::new(&machine, &state, family).text().unwrap();
    }
    text
}

#[test]
fn the_places_on_linux() {
    insta::assert_snapshot!("linux", describe(Os::Linux, "/home/zoë \"z\"", &[]));
}

#[test]
fn the_places_on_linux_follow_the_xdg_variables() {
    let variables = [("XDG_DATA_HOME", "/data"), ("XDG_CONFIG_HOME", "/config")];
    insta::assert_snapshot!("linux_moved", describe(Os::Linux, "/home/z", &variables));
}

#[test]
fn the_places_on_macos() {
    insta::assert_snapshot!("macos", describe(Os::MacOs, "/Users/zoë z", &[("XDG_CONFIG_HOME", "/ignored")]));
}

#[test]
fn the_places_on_windows() {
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

fn assert_is_read_whole(text: &str) {
    let expected: serde_json::Value = serde_json::from_str(files::without_bom(text)).unwrap();
    assert_eq!(serde_json::to_value(read(text).unwrap()).unwrap(), expected);
}

#[test]
fn a_state_of_format_1_opens_whole_however_it_was_saved() {
    assert_is_read_whole(FORMAT_1);
    assert_is_read_whole(&format!("\u{feff}{}\r\n", FORMAT_1.replace('\n', "\r\n")));
}

#[test]
fn a_field_of_a_later_release_is_kept() {
    assert_is_read_whole(&FORMAT_1.replacen('{', r#"{"later": [1],"#, 1));
}

#[test]
fn a_state_of_a_newer_format_is_refused() {
    assert!(read(r#"{"formatVersion": 2}"#).unwrap_err().is::<NewerFormat>());
}
