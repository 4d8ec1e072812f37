//! Our folder and its state, browser registration, npm, upgrade and rollback.

pub mod browsers;
pub mod capture;
mod download;
pub mod exchange;
pub mod files;
pub mod install;
pub mod launcher;
pub mod layout;
pub mod log;
pub mod machine;
pub mod node;
pub mod npm;
pub mod os;
mod owned;
pub mod quarantine;
pub mod recording;
pub mod registration;
mod replaced;
pub mod state;
pub mod uninstall;
pub mod upgrade;
pub mod version;

#[cfg(all(test, unix))]
mod tests;

/// Told what a long job is doing, in a few words for people.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);
