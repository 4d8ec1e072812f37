//! The side panel that this binary was built with, and what a person is told of it.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use dexly_base::machine::{Machine, layout::Layout};
use dexly_install::panel::{self, Builds, PanelStatus};

use crate::terminal::{self, Mark};

const BUILDS: Builds = include!(concat!(env!("OUT_DIR"), "/panel.rs"));
const HOW_TO_PASTE: &str = if cfg!(target_os = "macos") {
    "Press Cmd+Shift+G in it, and paste the path."
} else if cfg!(windows) {
    "Paste the path into the field at its bottom."
} else {
    "Press Ctrl+L in it, and paste the path."
};

pub fn write(only_checks: bool) -> Result<ExitCode> {
    ensure!(BUILDS.are_present(), "this dexly has no side panel");
    let layout = Machine::from_process()?.layout;
    let is_current = if only_checks {
        panel::is_current(&layout, &BUILDS)
    } else {
        panel::write(&layout, &BUILDS).inspect_err(terminal::error).is_ok()
    };
    Ok(if is_current { ExitCode::SUCCESS } else { panel::STALE.into() })
}

pub fn report(status: &PanelStatus, layout: &Layout) {
    let chromium = layout.chromium_panel();
    let firefox = layout.firefox_panel();
    match status {
        PanelStatus::Current => {
            terminal::marked(Mark::Good, "The side panel is ready to load:");
            terminal::indented(
                "Chrome: open chrome://extensions, turn on Developer mode, choose Load unpacked, and select",
            );
            terminal::indented(format_args!("  {}", chromium.display()));
            terminal::indented(
                "Firefox: open about:debugging#/runtime/this-firefox, choose Load Temporary Add-on, and select",
            );
            terminal::indented(format_args!("  {}", firefox.join("manifest.json").display()));
            if panel::HAS_FIREFOX_ZIP {
                terminal::indented("If Firefox is a Snap, as on Ubuntu, select this instead:");
                terminal::indented(format_args!("  {}", panel::firefox_zip(layout).display()));
            }
            terminal::indented(format_args!("The file picker may hide that folder. {HOW_TO_PASTE}"));
        }
        PanelStatus::Stale { cause } => {
            terminal::marked(
                Mark::Bad,
                format_args!(
                    "Cannot write the side panel. Move {} and {} away, and run `dexly install`.",
                    chromium.display(),
                    firefox.display()
                ),
            );
            for line in cause.lines() {
                terminal::indented(line);
            }
        }
        PanelStatus::NotBuilt => {
            terminal::marked(Mark::Note, format_args!("This dexly has no side panel. {}", panel::HOW_TO_GET))
        }
    }
}
