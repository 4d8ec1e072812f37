//! A Web session's workspace: which folder may be one, and the reading and searching that the host does in it.

mod choice;
mod credentials;
mod denials;
mod git_config;
mod globs;
mod ignore_file;
mod ignores;
mod listing;
mod preferences;
mod read;
mod repository;
mod rule_files;
mod search;
mod servers;
mod tools;
mod view;
mod walk;
mod workspaces;

#[cfg(test)]
pub mod fake;
#[cfg(test)]
mod tests;

pub use self::{
    choice::{open, refuse_code},
    denials::{Action, DenialSource, Denials},
    globs::DeniedGlobs,
    ignore_file::{Dialect, IgnoreFile},
    listing::{has_readable_content, visit_readable_files},
    preferences::managed_preferences,
    read::Attachment,
    repository::Repository,
    rule_files::RuleFiles,
    tools::{tool_names, tools},
    workspaces::Workspaces,
};
