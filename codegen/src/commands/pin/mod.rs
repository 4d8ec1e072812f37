//! Moves a pin and all that follows from it. The work is done on a copy of `schema/`, and the checkout changes last.

mod kept;
mod leftovers;
mod opencode;
mod protocol;
#[cfg(test)]
mod tests;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::Args;
use tempfile::TempDir;

use super::{
    files::{self, DerivedFile},
    generate,
};

#[derive(Args)]
pub struct Options {
    /// codex@VERSION, acp@VERSION or opencode@VERSION; a version may be an npm tag. A .json schema moves only the schema
    #[arg(value_name = "VERSION")]
    name: String,
    /// Move it though the drift is breaking, or a package of OpenCode cannot be downloaded
    #[arg(long)]
    force: bool,
}

/// A move that is worked out, and not made yet.
pub struct Move {
    /// The checkout's `schema/`.
    schemas: PathBuf,
    /// `schema/` as it will be.
    staged: TempDir,
    files: Vec<DerivedFile>,
    /// A schema that was kept for the tests, and is the pinned one again.
    needless: Option<PathBuf>,
    /// The version that was pinned, as `pin` takes it.
    earlier: String,
    /// What a person has to do afterwards.
    left: Vec<String>,
}

/// Whether the pin may move.
enum Verdict {
    Move,
    Stay(String),
}

/// Returns whether the pin has moved.
pub fn run(schemas: &Path, Options { name, force }: &Options) -> Result<bool> {
    let mut planned = Move::new(schemas)?;
    let verdict = match name.strip_prefix("opencode@") {
        Some(version) => opencode::plan(&mut planned, version, *force)?,
        None => protocol::plan(&mut planned, name, *force)?,
    };
    if let Verdict::Stay(reason) = verdict {
        eprintln!("Nothing has changed: {reason}");
        return Ok(false);
    }
    planned.files.extend(generate::typescript_and_docs(planned.staged.path())?);

    let written = files::replace(&planned.files)?;
    if written.is_empty() {
        println!("The pin is at {name} already.");
        return Ok(true);
    }
    for path in written {
        println!("wrote {}", path.display());
    }
    if let Some(path) = &planned.needless {
        remove_with_empty_folder(path);
    }
    println!("\nLeft for you:");
    for task in &planned.left {
        println!("- {task}");
    }
    println!("- Run conformance/test. A schema does not show behaviour.");
    println!("\nTo go back: dexly-codegen pin {} --force", planned.earlier);
    Ok(true)
}

/// The pin has moved by now, and works with the file too.
fn remove_with_empty_folder(path: &Path) {
    match fs::remove_file(path) {
        Ok(()) => println!("removed {}", path.display()),
        Err(error) => eprintln!("{} is no longer needed, and cannot be removed: {error}", path.display()),
    }
    if let Some(folder) = path.parent() {
        let _ = fs::remove_dir(folder);
    }
}

impl Move {
    fn new(schemas: &Path) -> Result<Self> {
        let staged = tempfile::tempdir()?;
        copy_json(schemas, staged.path())?;
        Ok(Self {
            schemas: schemas.to_owned(),
            staged,
            files: Vec::new(),
            needless: None,
            earlier: String::new(),
            left: Vec::new(),
        })
    }

    /// `name` is relative to `schema/`.
    fn set_schema_file(&mut self, name: impl AsRef<Path>, text: String) -> Result<()> {
        fs::write(self.staged.path().join(&name), &text)?;
        self.files.push(DerivedFile::new(self.schemas.join(name), text));
        Ok(())
    }
}

fn copy_json(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let path = entry.path();
        if path.is_dir() {
            copy_json(&path, &to.join(entry.file_name()))?;
        } else if path.extension().is_some_and(|ending| ending == "json") {
            fs::write(to.join(entry.file_name()), files::read(&path)?)?;
        }
    }
    Ok(())
}
