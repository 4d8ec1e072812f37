//! Review and undo of a turn. docs/undo.md has the promises.
//!
//! `scan` makes a `Manifest` of a folder, and copies its files into our own object store. `compare` makes a `Turn` of
//! two manifests, and `restore` takes a turn back. Only `disk` writes in the user's folder.

mod compare;
mod copy;
mod disk;
mod folder_store;
mod ignored;
mod manifest;
mod objects;
mod parallel;
mod report;
mod repository;
mod restore;
mod rules;
mod scan;
mod store;
mod text;
mod trim;
mod turn;
mod watch;
mod words;

#[cfg(test)]
mod tests;

pub use self::{
    store::{Gone, InvalidInput, Limits, Scope, Store},
    words::{cause, sentence},
};
