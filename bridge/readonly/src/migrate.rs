//! Brings what earlier releases stored into today's form, before an agent starts. No other module knows their forms.
//!
//! | Release | Stored | Becomes |
//! |---|---|---|
//! | 2.0.0 | OpenCode's workspaces in its own folder | Records, which it cannot change |
//! | 2.0.0 | OpenCode's database at the top of its folder | The same in the one folder that it may write |
//! | 2.0.0 | DeepSeek Harness's sessions with their workspace as working directory | Sessions in our folder, with records |
//! | 2.1.0 and earlier | DeepSeek Harness's images in the user's own harness home | Copies in our folder |
//! | 2.1.0 | One set of databases for all of Codex's sessions | Nothing: each session's file has it all |
//! | 2.1.0 | Copies of OpenCode's logins with no record | The same with one, so that a renewed token goes back |
//!
//! Hosts take turns by a lock. Each step can be cut off anywhere, and the next start finishes it.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use dexly_agents::opencode::logins::login_file;
use dexly_base::machine::{
    Machine, files,
    layout::{CODEX_ACP, WEB_LOCK},
    log::Log,
};
use dexly_schema::compatibility::{deepseek, opencode};

use crate::{
    agents::{
        codex::databases::database_files,
        deepseek::{log, users_home},
        opencode::{DATABASE, login_copy},
    },
    folder::WebFolder,
    kernel::Confinement,
    records::{self, Record},
};

#[cfg(test)]
mod tests;

/// In the records. Once it is there, the agent's own files no longer count as evidence of a session's workspace.
const OPENCODE_DONE: &str = "taken-over";
/// The same for DeepSeek Harness, and for which of the user's images its sessions hold.
const DEEPSEEK_DONE: &str = "sessions-taken-over";
/// In the records. Holds a session while its header changes, since the harness refuses a log in the wrong folder.
const MOVING: &str = "moving";

pub fn run(machine: &Machine, agent_id: &str, folder: &WebFolder) -> Result<()> {
    let _turn = files::lock(&machine.layout, WEB_LOCK, &|_| {})?;
    let migrated = match agent_id {
        CODEX_ACP => remove_shared_databases(folder),
        id if id == opencode::FACTS.id => migrate_opencode(folder),
        id if id == deepseek::FACTS.id => migrate_deepseek(machine, folder),
        _ => Ok(()),
    };
    migrated.context("the sessions of an earlier version cannot be taken over; close its chats, and connect again")
}

/// For a step that believes the agent's files. It runs before the agent first starts, and never after it could forge one.
fn once(folder: &WebFolder, marker: &str, step: impl FnOnce() -> Result<()>) -> Result<()> {
    let marker = folder.records.join(marker);
    if marker.exists() {
        return Ok(());
    }
    step()?;
    files::write(&marker, b"")
}

fn migrate_opencode(folder: &WebFolder) -> Result<()> {
    once(folder, OPENCODE_DONE, || record_opencode_workspaces(folder))?;
    if Confinement::of_this_system() != Confinement::None {
        move_opencode_database(folder)?;
    }
    Ok(())
}

fn record_opencode_workspaces(folder: &WebFolder) -> Result<()> {
    for file in files::all_entries(&folder.root.join("bindings"))? {
        // Any other file is a draft that was never finished.
        let Some(session) = session_id(&file) else { continue };
        let workspace = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Record::Workspace.write(folder, session, &workspace)?;
    }
    Ok(())
}

/// The database itself goes last, so that nothing opens it without its write-ahead log.
fn move_opencode_database(folder: &WebFolder) -> Result<()> {
    for name in ["-wal", "-shm", ""].map(|ending| format!("{DATABASE}{ending}")) {
        let old = folder.root.join(&name);
        if old.exists() && !old.is_symlink() {
            move_into(&old, &folder.sessions())?;
        }
    }
    Ok(())
}

fn migrate_deepseek(machine: &Machine, folder: &WebFolder) -> Result<()> {
    let our_cwd = folder.empty().to_string_lossy().into_owned();
    let our_sessions = folder.sessions().join(log::folder_name(&our_cwd));
    let mut elsewhere = BTreeMap::new();
    for session in log::session_folders(&folder.sessions())? {
        if session.starts_with(&our_sessions) {
            continue;
        }
        match movable_from(&session, &our_sessions) {
            Some(workspace) => {
                elsewhere.insert(session, workspace);
            }
            None => Log::new(&machine.layout).record("a stored session of DeepSeek Harness is in an unknown form"),
        }
    }

    once(folder, DEEPSEEK_DONE, || {
        for (session, workspace) in &elsewhere {
            if let Some(id) = session_id(session)
                && Record::Workspace.read(folder, id).is_none()
            {
                Record::Workspace.write(folder, id, workspace)?;
            }
        }
        copy_deepseek_images(&users_home(machine), folder)
    })?;

    let moving = folder.records.join(MOVING);
    for session in elsewhere.keys() {
        move_into(session, &moving)?;
        // The folder's name tells the workspace. It stays while it holds another session.
        let _ = fs::remove_dir(session.with_file_name(""));
    }
    for session in files::all_entries(&moving)? {
        files::remove_drafts(&session);
        log::set_working_directory(&session, &our_cwd)?;
        move_into(&session, &our_sessions)?;
    }
    Ok(())
}

/// The session's working directory, unless it is stored otherwise than we know, or its id is taken.
fn movable_from(session: &Path, our_sessions: &Path) -> Option<String> {
    let cwd = log::working_directory(session)?;
    let is_where_expected = session.parent()?.ends_with(log::folder_name(&cwd));
    let is_taken = our_sessions.join(session_id(session)?).exists();
    (is_where_expected && !is_taken).then_some(cwd)
}

/// The originals stay, since the user's own sessions may hold the same images.
fn copy_deepseek_images(users_home: &Path, folder: &WebFolder) -> Result<()> {
    for digest in log::images_in(&log::session_folders(&folder.sessions())?)? {
        let original = log::image_file(users_home, &digest);
        let copy = log::image_file(&folder.home(), &digest);
        if original.is_file() && !copy.exists() {
            let image = fs::read(&original).with_context(|| format!("cannot read {}", original.display()))?;
            files::write(&copy, &image)?;
        }
    }
    Ok(())
}

/// They would keep the text of a session after it is deleted.
fn remove_shared_databases(folder: &WebFolder) -> Result<()> {
    database_files(&folder.home()).iter().try_for_each(|file| files::remove(file))
}

/// This step belongs to `leftovers`, which also runs before an agent starts in `code`: that one needs the token too.
///
/// The record says that the copy has the user's logins if it is the newer file.
pub fn record_login_copies(machine: &Machine) -> Result<()> {
    let original = login_file(machine);
    let changed_at = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    login_copy::record_unrecorded(&login_copy::copies_folder(machine), &original, |copy| {
        changed_at(copy) >= changed_at(&original)
    })
}

fn session_id(path: &Path) -> Option<&str> {
    path.file_name()?.to_str().filter(|name| records::check_name(name).is_ok())
}

/// In one step, and under the same name.
fn move_into(path: &Path, folder: &Path) -> Result<()> {
    files::create_private_folder(folder)?;
    let moved = fs::rename(path, folder.join(path.file_name().unwrap_or_default()));
    moved.with_context(|| format!("cannot move {}", path.display()))
}
