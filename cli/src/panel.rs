//! The side panel that this binary was built with, and what a person is told of it.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use dexly_base::machine::{Machine, layout::Layout};
use dexly_install::panel::{self, Builds, Found};

use crate::terminal::{self, Mark};

const BUILDS: Builds = include!(concat!(env!("OUT_DIR"), "/panel.rs"));

pub fn write(only_checks: bool) -> Result<ExitCode> {
    ensure!(BUILDS.iter().all(|build| !build.is_empty()), "this dexly has no side panel");
    let layout = Machine::from_process()?.layout;
    let is_current =
        if only_checks { panel::is_current(&layout, BUILDS) } else { panel::write(&layout, BUILDS).is_ok() };
    Ok(if is_current { ExitCode::SUCCESS } else { panel::STALE.into() })
}

pub fn report(found: Found, layout: &Layout) {
    let [chromium, firefox] = layout.panels();
    match found {
        Found::Current => {
            terminal::marked(Mark::Good, "The side panel is ready to load:");
            for step in [
                "Chrome: open chrome://extensions, turn on Developer mode, choose Load unpacked, and select".into(),
                format!("  {}", chromium.display()),
                "Firefox: open about:debugging#/runtime/this-firefox, choose Load Temporary Add-on, and select".into(),
                format!("  {}", firefox.join("manifest.json").display()),
            ] {
                terminal::line(format_args!("{:8}{step}", ""));
            }
        }
        Found::Stale => terminal::marked(
            Mark::Bad,
            format_args!(
                "Cannot write the side panel. Move {} and {} away, and run `dexly install`.",
                chromium.display(),
                firefox.display()
            ),
        ),
        Found::NotBuilt => {
            terminal::marked(Mark::Note, format_args!("This dexly has no side panel. {}", panel::HOW_TO_GET))
        }
    }
}
