//! A list of denied paths and globs. Whatever lies in a folder that matches is denied with it.

use std::path::{self, Path, PathBuf};

use anyhow::{Result, anyhow};
use dexly_base::machine::os::Os;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{rule_files::RuleFiles, servers::without_steps_up};

pub struct DeniedGlobs {
    builder: GlobSetBuilder,
    ignores_case: bool,
}

impl DeniedGlobs {
    pub fn new(os: Os) -> Self {
        Self { builder: GlobSetBuilder::new(), ignores_case: os != Os::Linux }
    }

    /// A relative `pattern` starts at `folder`. No error quotes it, since it names what is held back.
    pub fn add(&mut self, folder: &Path, pattern: &str, files: RuleFiles<'_>) -> Result<()> {
        let as_written = without_steps_up(&folder.join(pattern));
        // Brackets may be part of a name, as in `app/[id]`.
        self.add_below(&as_written, "", files)?;
        let Some(first_wildcard) = pattern.find(['*', '?', '[', '{']) else { return Ok(()) };
        let plain_length = pattern[..first_wildcard].rfind(path::is_separator).map_or(0, |separator| separator + 1);
        let (plain, wild) = pattern.split_at(plain_length);
        let wild = wild.replace(path::MAIN_SEPARATOR, "/");
        let wild = wild.trim_end_matches('/');
        // With no slash it matches at any depth, as in an ignore file.
        let rest = if wild.contains('/') { format!("/{wild}") } else { format!("/**/{wild}") };
        self.add_below(&without_steps_up(&folder.join(plain)), &rest, files)
    }

    fn add_below(&mut self, start: &Path, rest: &str, files: RuleFiles<'_>) -> Result<()> {
        let mut spellings: Vec<PathBuf> = vec![start.to_owned(), files.real_path(start)];
        spellings.dedup();
        for start in spellings {
            let start = start.to_string_lossy().replace(path::MAIN_SEPARATOR, "/");
            let start = globset::escape(start.trim_end_matches('/'));
            for glob in [format!("{start}{rest}"), format!("{start}{rest}/**")] {
                let mut glob = GlobBuilder::new(&glob);
                glob.literal_separator(true).backslash_escape(false).case_insensitive(self.ignores_case);
                self.builder.add(glob.build().map_err(|error| anyhow!("a glob cannot be used: {}", error.kind()))?);
            }
        }
        Ok(())
    }

    pub fn build(self) -> Result<GlobSet> {
        self.builder.build().map_err(|_| anyhow!("there are too many globs"))
    }
}
