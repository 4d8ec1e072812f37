//! The install's state, browser registration, upgrade, rollback, uninstall and doctor.

pub mod browsers;
pub mod doctor;
mod download;
pub mod environment;
mod exchange;
mod launcher;
mod macos_apps;
mod misplaced;
mod owned;
pub mod panel;
pub mod registration;
pub mod repair;
mod replaced;
pub mod state;
pub mod system_wide;
pub mod uninstall;
pub mod upgrade;

#[cfg(all(test, unix))]
mod tests;
