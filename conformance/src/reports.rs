//! The files that a command writes its report to, while it prints another format.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::check::output::Format;

/// How our JSON and JUnit reports begin.
const OPENINGS: [&str; 2] = ["{\n  \"conforms\": ", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite"];
const OPENING_LIMIT: u64 = 64;

#[derive(Args)]
pub struct Reporting {
    /// What to print
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a JSON report to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Default)]
pub struct ReportFiles {
    files: Vec<(Format, PathBuf)>,
    refusals: Vec<String>,
}

impl Reporting {
    /// Before the run, so that a wrong path costs nothing, and a run that is killed leaves no earlier verdict.
    pub fn prepare(&self, inputs: &[PathBuf], unfinished: impl Fn(Format) -> String) -> ReportFiles {
        let mut reports = ReportFiles::default();
        if let (Some(junit), Some(json)) = (&self.junit, &self.json)
            && is_same_file(junit, json)
        {
            reports.refusals.push(format!("{}: give each report its own file", cannot_write(json)));
            return reports;
        }
        for (format, path) in [(Format::Junit, &self.junit), (Format::Json, &self.json)] {
            let Some(path) = path else { continue };
            match reports.claim(path, inputs, &unfinished(format)).with_context(|| cannot_write(path)) {
                Ok(()) => reports.files.push((format, path.clone())),
                Err(error) => reports.refusals.push(format!("{error:#}")),
            }
        }
        reports
    }
}

impl ReportFiles {
    fn claim(&self, path: &Path, inputs: &[PathBuf], unfinished: &str) -> Result<()> {
        ensure!(path != Path::new("-"), "--format chooses what is printed");
        ensure!(!inputs.iter().any(|input| is_same_file(input, path)), "this run uses that file; give another name");
        ensure!(!self.files.iter().any(|(_, other)| is_same_file(other, path)), "give each report its own file");
        // After `--junit logs/*.jsonl`, the path is that of a log.
        let has_content = fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        ensure!(!has_content || is_report(path), "that file is no earlier report; give another name, or delete it");
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        // The reader of a pipe must get one report.
        if !path.exists() || path.is_file() || path.is_dir() {
            fs::write(path, unfinished)?;
        }
        Ok(())
    }

    pub fn ensure_writable(&self) -> Result<()> {
        ensure!(self.refusals.is_empty(), "{}", self.refusals.join("; "));
        Ok(())
    }

    /// Returns an error for each file that could not be written.
    pub fn write(&self, render: impl Fn(Format) -> String) -> Vec<anyhow::Error> {
        let write = |(format, path): &(Format, PathBuf)| fs::write(path, render(*format)).context(cannot_write(path));
        self.files.iter().map(write).filter_map(Result::err).collect()
    }
}

pub fn is_report(path: &Path) -> bool {
    let mut opening = Vec::new();
    let is_read =
        path.is_file() && File::open(path).and_then(|file| file.take(OPENING_LIMIT).read_to_end(&mut opening)).is_ok();
    is_read && OPENINGS.iter().any(|known| opening.starts_with(known.as_bytes()))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the report to {}", path.display())
}

/// Neither need exist yet.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_real_folder).or(Some(path.clone()))
    };
    real(one).is_some_and(|one| Some(one) == real(other))
}
