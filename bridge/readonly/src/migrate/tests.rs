use std::{path::PathBuf, thread};

use dexly_base::machine::os::Os;
use serde_json::json;
use tempfile::TempDir;

use super::*;

const WORKSPACE: &str = "/projects/app";
const EVENTS: &str = "{\"type\":\"user\",\"text\":\"hello\"}\n{\"type\":\"cut off";

struct Home {
    _scratch: TempDir,
    machine: Machine,
    agent: &'static str,
    folder: WebFolder,
}

impl Home {
    fn of(agent: &'static str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let machine = Machine::new(Os::CURRENT, scratch.path().to_owned(), [("PATH", "")]);
        let folder = WebFolder::create(&machine, agent).unwrap();
        Self { _scratch: scratch, machine, agent, folder }
    }

    fn migrate(&self) {
        run(&self.machine, self.agent, &self.folder).unwrap();
    }

    fn workspace_of(&self, session: &str) -> Option<String> {
        Record::Workspace.read(&self.folder, session)
    }

    fn our_cwd(&self) -> String {
        self.folder.empty().to_string_lossy().into_owned()
    }

    fn log_file(&self, cwd: &str, session: &str) -> PathBuf {
        self.folder.sessions().join(log::folder_name(cwd)).join(session).join("session.jsonl")
    }

    /// As 2.0.0 had the harness store it.
    fn store_session(&self, session: &str, events: &str) -> PathBuf {
        let file = self.log_file(WORKSPACE, session);
        files::write(&file, log_text(session, WORKSPACE, events).as_bytes()).unwrap();
        file
    }

    #[track_caller]
    fn assert_is_in_our_folder(&self, session: &str) {
        let file = self.log_file(&self.our_cwd(), session);
        assert_eq!(fs::read_to_string(&file).unwrap(), log_text(session, &self.our_cwd(), EVENTS));
        assert_eq!(files::entries(file.parent().unwrap()), [file]);
        assert!(!self.log_file(WORKSPACE, session).exists());
    }
}

fn log_text(session: &str, cwd: &str, events: &str) -> String {
    format!("{}\n{events}", json!({ "type": "session", "id": session, "cwd": cwd, "laterField": 1 }))
}

#[test]
fn a_harness_session_moves_whole_into_our_folder_and_keeps_its_workspace() {
    let home = Home::of(deepseek::FACTS.id);
    home.store_session("s", EVENTS);
    home.migrate();
    home.assert_is_in_our_folder("s");
    assert_eq!(home.workspace_of("s").as_deref(), Some(WORKSPACE));
}

#[test]
fn a_move_that_was_cut_off_is_finished() {
    let home = Home::of(deepseek::FACTS.id);
    let moving = home.folder.records.join(MOVING);
    let leave = |file: &str, text: &str| files::write(&moving.join(file), text.as_bytes()).unwrap();
    leave("before/session.jsonl", &log_text("before", WORKSPACE, EVENTS));
    leave(&format!("before/{}half", files::DRAFT_PREFIX), "{");
    leave("after/session.jsonl", &log_text("after", &home.our_cwd(), EVENTS));
    home.migrate();
    home.assert_is_in_our_folder("before");
    home.assert_is_in_our_folder("after");
}

#[test]
fn hosts_that_start_at_once_lose_no_session() {
    let home = Home::of(deepseek::FACTS.id);
    let sessions = ["a", "b", "c", "d", "e"];
    for session in sessions {
        home.store_session(session, EVENTS);
    }
    thread::scope(|hosts| {
        for _ in 0..3 {
            hosts.spawn(|| home.migrate());
        }
    });
    for session in sessions {
        home.assert_is_in_our_folder(session);
        assert_eq!(home.workspace_of(session).as_deref(), Some(WORKSPACE));
    }
}

#[test]
fn a_log_that_appears_after_the_first_start_is_moved_but_names_no_workspace() {
    let home = Home::of(deepseek::FACTS.id);
    home.migrate();
    home.store_session("s", EVENTS);
    home.migrate();
    home.assert_is_in_our_folder("s");
    assert_eq!(home.workspace_of("s"), None);
}

#[test]
fn a_log_in_an_unknown_form_stays_as_it_is() {
    let home = Home::of(deepseek::FACTS.id);
    let damaged = home.log_file(WORKSPACE, "damaged");
    files::write(&damaged, b"{").unwrap();
    let in_other_layout = home.log_file("/by/another/scheme", "other");
    files::write(&in_other_layout, log_text("other", WORKSPACE, EVENTS).as_bytes()).unwrap();
    home.migrate();
    assert_eq!(fs::read(damaged).unwrap(), b"{");
    assert_eq!(fs::read_to_string(in_other_layout).unwrap(), log_text("other", WORKSPACE, EVENTS));
}

#[test]
fn only_the_images_that_a_session_holds_are_copied_from_the_users_home() {
    let home = Home::of(deepseek::FACTS.id);
    let held = "a".repeat(64);
    let unrelated = "b".repeat(64);
    for digest in [&held, &unrelated] {
        files::write(&log::image_file(&users_home(&home.machine), digest), b"IMAGE").unwrap();
    }
    home.store_session("s", &json!({ "attachmentId": format!("sha256:{held}") }).to_string());
    home.migrate();
    assert_eq!(fs::read(log::image_file(&home.folder.home(), &held)).unwrap(), b"IMAGE");
    assert!(log::image_file(&users_home(&home.machine), &held).exists());
    assert!(!log::image_file(&home.folder.home(), &unrelated).exists());
}

#[test]
fn opencodes_workspaces_are_taken_over_only_once() {
    let home = Home::of(opencode::FACTS.id);
    home.folder.write("bindings/old", WORKSPACE).unwrap();
    home.migrate();
    home.folder.write("bindings/later", WORKSPACE).unwrap();
    home.migrate();
    assert_eq!(home.workspace_of("old").as_deref(), Some(WORKSPACE));
    assert_eq!(home.workspace_of("later"), None);
}

#[cfg(unix)]
#[test]
fn workspaces_that_cannot_be_listed_are_taken_over_at_a_later_start() {
    let home = Home::of(opencode::FACTS.id);
    let bindings = home.folder.root.join("bindings");
    std::os::unix::fs::symlink(&bindings, &bindings).unwrap();
    assert!(run(&home.machine, home.agent, &home.folder).is_err());
    fs::remove_file(bindings).unwrap();
    home.folder.write("bindings/old", WORKSPACE).unwrap();
    home.migrate();
    assert_eq!(home.workspace_of("old").as_deref(), Some(WORKSPACE));
}

#[test]
fn opencodes_database_follows_a_write_ahead_log_that_has_already_moved() {
    let home = Home::of(opencode::FACTS.id);
    home.folder.write("sessions.db", "ROWS").unwrap();
    home.folder.write("sessions/sessions.db-wal", "NEWER ROWS").unwrap();
    move_opencode_database(&home.folder).unwrap();
    assert_eq!(fs::read(home.folder.sessions().join("sessions.db")).unwrap(), b"ROWS");
    assert_eq!(fs::read(home.folder.sessions().join("sessions.db-wal")).unwrap(), b"NEWER ROWS");
}

#[test]
fn codexs_shared_databases_go_and_its_sessions_stay() {
    let home = Home::of(CODEX_ACP);
    let database = home.folder.write("home/state_5.sqlite", "").unwrap();
    let write_ahead_log = home.folder.write("home/state_5.sqlite-wal", "").unwrap();
    let session = home.folder.write("home/sessions/rollout.jsonl", "").unwrap();
    home.migrate();
    assert!(!database.exists());
    assert!(!write_ahead_log.exists());
    assert!(session.exists());
}

// Only Linux confines an agent, and so makes copies.
#[cfg(target_os = "linux")]
#[test]
fn an_abandoned_copy_of_the_logins_gives_its_renewal_back_and_goes() {
    let home = Home::of(opencode::FACTS.id);
    let logins = |token: &str, expires: u32| json!({ "a": { "type": "oauth", "access": token, "refresh": token, "expires": expires } });
    let copies = login_copy::copies_folder(&home.machine);
    files::write(&login_file(&home.machine), logins("old", 1).to_string().as_bytes()).unwrap();
    files::write(&copies.join("old/opencode/auth.json"), logins("new", 2).to_string().as_bytes()).unwrap();
    crate::leftovers::remove(&home.machine);
    assert_eq!(files::read_json::<serde_json::Value>(&login_file(&home.machine)).unwrap(), logins("new", 2));
    assert_eq!(files::entries(&copies), [] as [PathBuf; 0]);
}
