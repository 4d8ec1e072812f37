//! How long jobs report to people.

/// Told what a long job is doing, in a few words.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);
