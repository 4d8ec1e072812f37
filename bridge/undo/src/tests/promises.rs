use std::{fs, thread, time::Duration};

use dexly_schema::bridge::{DiffNote, UndoDirection};

use super::{CHAT, WHOLE_TURN, World};
use crate::{
    InvalidInput, Scope,
    folder_store::{load, save},
    objects::Objects,
    restore::Restorer,
    turn::Turn,
};

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";
/// Longer than a tick of the clock that stamps files.
pub const TICK: Duration = Duration::from_millis(80);

#[test]
fn undo_and_redo_are_exact() {
    let world = World::new();
    world.write("crlf.txt", "\u{feff}a\r\nb");
    world.write("old/deep/gone.bin", [0, 255, 13, 10]);
    world.write("Zoë 田中.md", "name");
    fs::create_dir(world.path("empty")).unwrap();
    let before = world.tree();
    let turn = world.turn(|| {
        world.write("crlf.txt", "a\nb\n");
        world.write("new/made.txt", "made");
        world.remove("old");
        world.remove("empty");
        world.rename("Zoë 田中.md", "new/ñ.md");
    });
    let after = world.tree();
    assert_eq!(
        turn.files(),
        ["changed crlf.txt", "created new/made.txt", "renamed new/ñ.md", "deleted old/deep/gone.bin"]
    );
    assert_eq!(turn.changes.files[2].from.as_deref(), Some("Zoë 田中.md"));
    assert_eq!(turn.changes.files[3].is_binary, Some(true));

    assert_eq!(world.undo(&turn).changes.undone_count, 4);
    assert_eq!(world.tree(), before);
    assert_eq!(world.redo(&turn).changes.undone_count, 0);
    assert_eq!(world.tree(), after);
}

#[test]
fn a_rename_that_changes_only_case_is_undone() {
    let world = World::new();
    world.write("readme.md", "text");
    world.write("src/a.txt", "a");
    let before = world.tree();
    let turn = world.turn(|| {
        world.rename("readme.md", "README.md");
        world.rename("src", "Src");
    });
    world.undo(&turn);
    assert_eq!(world.tree(), before);
}

#[test]
fn a_folder_that_the_turn_deleted_whole_comes_back() {
    let world = World::new();
    world.write("src/a.txt", "a");
    let before = world.tree();
    let turn = world.turn(|| fs::remove_dir_all(&world.folder).unwrap());
    world.undo(&turn);
    assert_eq!(world.tree(), before);
}

#[test]
fn a_folder_that_was_moved_away_is_not_made_again() {
    let world = World::new();
    world.write("a", "a");
    let turn = world.turn(|| world.remove("a"));
    fs::rename(&world.folder, world.home.join("elsewhere")).unwrap();
    let error = world.store.undo(CHAT, &turn.id, WHOLE_TURN, UndoDirection::Undo).unwrap_err().to_string();
    assert!(error.contains("is gone"), "{error}");
    assert!(!world.folder.exists());
}

#[test]
fn turns_that_are_undone_out_of_order_end_at_the_start() {
    let world = World::new();
    let first = world.turn(|| world.write("n", "n"));
    let second = world.turn(|| world.remove("n"));
    assert_eq!(world.undo(&first).left[0].reason, "It is no longer there.");
    world.undo(&second);
    assert_eq!(world.undo(&first).changes.undone_count, 1);
    assert!(world.tree().is_empty());
}

#[test]
fn an_edit_that_was_reverted_by_hand_does_not_count_as_undone() {
    let world = World::new();
    world.write("a", "old");
    let turn = world.turn(|| world.write("a", "new"));
    world.write("a", "old");
    let result = world.undo(&turn);
    assert_eq!(result.left[0].reason, "The turn's change is no longer in it.");
    assert_eq!(result.changes.undone_count, 0);
}

#[cfg(unix)]
#[test]
fn a_reason_has_no_error_number() {
    let reason = |errno: rustix::io::Errno| crate::sentence(&std::io::Error::from(errno).into());
    assert_eq!(reason(rustix::io::Errno::NOSPC), "The disk is full. Make room, and try again.");
    assert_eq!(reason(rustix::io::Errno::ACCESS), "Permission denied.");
}

#[test]
fn one_file_is_undone_alone() {
    let world = World::new();
    let turn = world.turn(|| {
        world.write("a/a.txt", "a");
        world.write("b/b.txt", "b");
    });
    let changes = world.store.undo(CHAT, &turn.id, Scope::File("a/a.txt"), UndoDirection::Undo).unwrap().changes;
    assert!(changes.files[0].is_undone);
    assert!(!changes.files[1].is_undone);
    assert!(!world.path("a").exists());
    assert_eq!(world.read("b/b.txt"), "b");
}

#[test]
fn an_edit_of_the_same_size_in_the_same_tick_is_seen() {
    let world = World::new();
    for round in 0..10 {
        world.write("a.txt", format!("old {round}"));
        let modified = world.path("a.txt").metadata().unwrap().modified().unwrap();
        let turn = world.turn(|| {
            world.write("a.txt", format!("new {round}"));
            #[cfg(unix)]
            fs::File::open(world.path("a.txt")).unwrap().set_modified(modified).unwrap();
        });
        assert_eq!(turn.files(), ["changed a.txt"], "it was written at {modified:?}");
    }
}

#[test]
fn a_later_edit_is_merged_and_redo_is_exact() {
    let world = World::new();
    world.write("a.txt", LINES);
    let turn = world.turn(|| world.write("a.txt", LINES.replace("one", "agent")));
    let edited = "agent\ntwo\nthree\nfour\nuser\n";
    world.write("a.txt", edited);
    assert_eq!(world.undo(&turn).merged, ["a.txt"]);
    assert_eq!(world.read("a.txt"), LINES.replace("five", "user"));
    assert!(world.redo(&turn).merged.is_empty());
    assert_eq!(world.read("a.txt"), edited);
}

#[test]
fn a_later_edit_that_cannot_be_merged_is_left_and_named() {
    let world = World::new();
    world.write("changed", LINES);
    world.write("deleted", "deleted");
    world.write("old-name", "renamed");
    let turn = world.turn(|| {
        world.write("changed", LINES.replace("one", "agent"));
        world.write("created", "created");
        world.remove("deleted");
        world.rename("old-name", "renamed");
    });
    let names = ["changed", "created", "deleted", "renamed"];
    for name in names {
        world.write(name, LINES.replace("one", "user"));
    }
    let edited = world.tree();
    let result = world.undo(&turn);
    assert_eq!(result.left.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), names);
    assert_eq!(result.changes.undone_count, 0);
    assert_eq!(world.tree(), edited);
}

#[test]
fn a_change_of_the_ignore_rules_makes_no_file_look_new_or_deleted() {
    let world = World::new();
    world.write(".gitignore", "\u{feff}.env\r\nbuild/\r\n");
    world.write(".env", "secret");
    world.write("build/out", "out");
    world.write("notes.txt", "notes");
    let turn = world.turn(|| world.write(".gitignore", "notes.txt\n"));
    assert_eq!(turn.files(), ["changed .gitignore"]);
    assert!(turn.uncovered().is_empty());
}

#[test]
fn ignored_files_that_were_changed_or_deleted_are_named() {
    let world = World::new();
    world.write(".gitignore", ".env\nbuild/\n*.log\n");
    world.write(".env", "secret");
    world.write("build/out", "out");
    let turn = world.turn(|| {
        world.write(".env", "another secret");
        world.remove("build");
        world.write("new.log", "log");
    });
    assert!(turn.files().is_empty());
    assert_eq!(turn.uncovered(), ["ignored .env", "ignored build"]);
}

/// Wine gives a file the time of its last change for that of its creation.
#[cfg(unix)]
#[test]
fn undo_does_not_delete_the_only_copy_of_a_file_that_was_moved_in() {
    let world = World::new();
    world.write("../photo.png", "the only copy");
    thread::sleep(TICK);
    let turn = world.turn(|| {
        world.rename("../photo.png", "photo.png");
        world.write("page.html", "page");
    });
    assert_eq!(turn.uncovered(), ["moved photo.png"]);
    world.undo(&turn);
    assert_eq!(world.read("photo.png"), "the only copy");
}

#[cfg(unix)]
#[test]
fn undo_follows_no_link_out_of_the_folder() {
    let world = World::new();
    world.write("sub/deleted", "deleted");
    world.write("sub/changed", "old");
    let turn = world.turn(|| {
        world.remove("sub/deleted");
        world.write("sub/changed", "new");
        world.write("sub/created", "created");
    });
    world.rename("sub", "../outside");
    std::os::unix::fs::symlink("../outside", world.path("sub")).unwrap();
    let outside = super::tree(&world.home.join("outside"));
    let left = world.undo(&turn).left;
    let names: Vec<_> = left.iter().map(|file| file.path.as_str()).collect();
    assert_eq!(names, ["sub/changed", "sub/created", "sub/deleted"]);
    assert_eq!(super::tree(&world.home.join("outside")), outside);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_comes_back() {
    let world = World::new();
    let path = world.folder.join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9"));
    fs::write(&path, "latin").unwrap();
    let turn = world.turn(|| fs::remove_file(&path).unwrap());
    world.store.undo(CHAT, &turn.id, Scope::File(&turn.changes.files[0].path), UndoDirection::Undo).unwrap();
    assert_eq!(fs::read(path).unwrap(), b"latin");
}

#[test]
fn an_undo_whose_end_was_not_saved_can_be_redone() {
    let world = World::new();
    world.write("a.txt", LINES);
    let turn = world.turn(|| world.write("a.txt", LINES.replace("one", "agent")));
    world.write("a.txt", "agent\ntwo\nthree\nfour\nuser\n");
    let edited = world.tree();

    let record = world.stored("chats").remove(0);
    let objects = Objects::at(record.ancestors().nth(3).unwrap().join("objects"));
    let mut stored: Turn = load(&record).unwrap();
    let mut restorer = Restorer::new(&world.folder, &objects, UndoDirection::Undo).unwrap();
    restorer.plan(&mut stored, &[0]);
    save(&record, &stored).unwrap();
    restorer.apply(&mut stored, &[0]);

    assert_eq!(world.store.changes(CHAT, &turn.id).unwrap().undone_count, 1);
    world.redo(&turn);
    assert_eq!(world.tree(), edited);
}

#[test]
fn a_damaged_copy_is_never_written_into_the_folder() {
    let world = World::new();
    world.write("a.txt", "old");
    thread::sleep(TICK);
    let turn = world.turn(|| world.write("a.txt", "new"));
    for object in world.stored("objects") {
        fs::remove_file(&object).unwrap();
        fs::write(object, "").unwrap();
    }
    let edited = world.tree();
    assert_eq!(world.undo(&turn).left[0].reason, "Our copy of it is missing or damaged.");
    assert_eq!(world.tree(), edited);
}

#[test]
fn a_diff_has_the_hunks_of_the_turn() {
    let world = World::new();
    world.write("a.txt", LINES);
    let turn = world.turn(|| world.write("a.txt", LINES.replace("five\n", "5\n6")));
    assert_eq!(turn.changes.files[0].added, Some(2));
    assert_eq!(turn.changes.files[0].removed, Some(1));
    let patch = world.store.diff(CHAT, &turn.id, "a.txt").unwrap().patch.unwrap();
    assert_eq!(patch, "@@ -2,4 +2,5 @@\n two\n three\n four\n-five\n+5\n+6\n\\ No newline at end of file\n");
}

#[test]
fn a_diff_that_cannot_be_shown_has_a_note() {
    let world = World::new();
    let turn = world.turn(|| {
        world.write("binary", [0, 1]);
        world.write("large", "a line\n".repeat(30_000));
    });
    for (path, note) in [("binary", DiffNote::Binary), ("large", DiffNote::Large)] {
        let diff = world.store.diff(CHAT, &turn.id, path).unwrap();
        assert_eq!(diff.note, Some(note));
        assert_eq!(diff.patch, None);
    }
}

#[test]
fn only_a_changed_file_and_a_real_id_can_be_named() {
    let world = World::new();
    let turn = world.turn(|| world.write("a.txt", "a"));
    assert!(world.store.diff(CHAT, &turn.id, "../a.txt").unwrap_err().is::<InvalidInput>());
    assert!(world.store.changes(CHAT, "../..-a").unwrap_err().is::<InvalidInput>());
}
