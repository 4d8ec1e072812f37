//! The `Read(…)` denials in the user's config, for the files that a prompt links to. Cursor does its other reading itself.

use std::path::Path;

use anyhow::{Context, Result};
use dexly_base::machine::Machine;
use globset::GlobSet;

use super::config::{CONFIG_FILE, users_config};
use crate::workspace::{DenialSource, Denials, DeniedGlobs, Repository, RuleFiles};

#[derive(Debug)]
pub struct ReadDenials(pub Machine);

struct DeniedReads(GlobSet);

impl DenialSource for ReadDenials {
    fn load(&self, workspace: &Path) -> Result<Box<dyn Denials>> {
        let machine = &self.0;
        let files = RuleFiles::of_real_workspace(machine.os, workspace);
        // What is denied from the top of a project stays denied when a folder in it is the workspace.
        let top = Repository::around(workspace, files)?.map(|repository| repository.top);
        let denied: Option<Vec<String>> = serde_json::from_value(users_config(machine)?["permissions"]["deny"].clone())
            .ok()
            .with_context(|| format!("`permissions.deny` in Cursor's {CONFIG_FILE} is no list of rules"))?;
        let mut globs = DeniedGlobs::new(machine.os);
        for rule in denied.unwrap_or_default() {
            let Some(pattern) = rule.trim().strip_prefix("Read(") else { continue };
            let pattern = pattern.strip_suffix(')').unwrap_or(pattern).trim();
            let in_home = pattern.strip_prefix("~/");
            let starts = if in_home.is_some() {
                vec![&*machine.user_home]
            } else {
                top.as_deref().into_iter().chain([workspace]).collect()
            };
            let pattern = in_home.unwrap_or(pattern);
            // Cursor does not document whether a bare name holds at any depth.
            let pattern = if pattern.contains(['/', '\\']) || in_home.is_some() {
                pattern.to_owned()
            } else {
                format!("**/{pattern}")
            };
            for start in starts {
                globs.add(start, &pattern, files).with_context(|| format!("Cursor's {CONFIG_FILE}"))?;
            }
        }
        Ok(Box::new(DeniedReads(globs.build()?)))
    }
}

impl Denials for DeniedReads {
    fn name(&self) -> &str {
        "Cursor's `permissions.deny`"
    }

    fn denies_path(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::workspace::fake::Scratch;

    #[test]
    fn each_form_of_a_read_denial_holds() {
        let files = ["open/a", "shut/b.db"];
        for (rule, expected) in [
            ("Write(shut/**)", &files[..]),
            ("Read(shut/**)", &["open/a"]),
            ("Read(./shut/)", &["open/a"]),
            ("Read(*.db)", &["open/a"]),
            ("Read(b.db)", &["open/a"]),
            ("Read(ROOT/w/shut/b.db)", &["open/a"]),
            ("Read(~/../w/shut)", &["open/a"]),
            ("Read(**)", &[]),
        ] {
            let config = json!({ "permissions": { "deny": [rule] } }).to_string();
            let mut scratch = Scratch::new(&[("home/.cursor/cli-config.json", &config)]);
            scratch.denials = |machine| Some(Arc::new(ReadDenials(machine.clone())));
            scratch.fill(&files);
            assert_eq!(scratch.readable(&files), expected, "{rule}");
        }
    }
}
