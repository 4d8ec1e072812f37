//! `host/open-file`. The path is a page's or a model's word.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, editor::Editor},
    process::start_detached,
};
use dexly_readonly::workspace::RuleFiles;
use dexly_schema::bridge::{ErrorCode, OpenFileOutcome, OpenFileParams};

use super::failure::Failure;

/// An editor that still runs after this has started well.
const START_LIMIT: Duration = Duration::from_secs(1);
const NO_EDITOR: &str = "No editor was found. Put the command of VS Code, Cursor, Zed, Sublime Text or a JetBrains IDE \
                         on PATH, or name it in VISUAL. Then run `dexly install` in that terminal.";

pub fn open_file(machine: &Machine, params: &OpenFileParams) -> Result<OpenFileOutcome, Failure> {
    let refused = |error| Failure::new(ErrorCode::InvalidRequest, error);
    let folder = machine.typed_folder(&params.folder).map_err(refused)?;
    let file = file_in(machine, &folder, &params.path).map_err(refused)?;
    let editor = Editor::find(machine).ok_or_else(|| Failure::new(ErrorCode::NoEditor, NO_EDITOR))?;
    let line = params.line.map_or(1, |line| line as u32).max(1);
    let launch = editor.launch(machine, &file, line).map_err(refused)?;

    let failed = |cause: String| {
        let message = format!("{} failed ({cause}). Check that it starts in a terminal.", launch.program.display());
        Failure::new(ErrorCode::EditorFailed, message)
    };
    match start_detached(&launch, START_LIMIT) {
        Err(error) => Err(failed(error.to_string())),
        Ok(Some(status)) if !status.success() => Err(failed(status.to_string())),
        Ok(_) => Ok(OpenFileOutcome { editor: editor.name.to_owned() }),
    }
}

/// The real path of a regular file in `folder`. A missing file and one outside get the same refusal.
fn file_in(machine: &Machine, folder: &Path, path: &str) -> Result<PathBuf> {
    let joined = folder.join(path);
    let missing = || format!("There is no file {path} in {}. Only this chat's files are opened.", folder.display());
    // Windows would sign in to a server that the path names, just to look at it.
    RuleFiles::of_workspace(machine.os, folder).refuse_other_servers(&joined).ok().with_context(missing)?;
    let real = dunce::canonicalize(&joined).ok().filter(|real| real.starts_with(folder) && real.is_file());
    real.with_context(missing)
}
