//! Turns that delete or move what is not covered.

use std::{fs, thread};

use dexly_schema::bridge::UndoDirection;

use super::{CHAT, World, promises::TICK};
use crate::{Scope, objects::FILE_LIMIT};

const HEAD: &str = "ref: refs/heads/main";

#[test]
fn a_new_file_that_may_be_an_only_copy_goes_only_when_it_is_undone_by_itself() {
    for lost in [".env", "notes", "notes/deep", "notes/deep/n", "large", "lib/.git"] {
        let world = World::new();
        world.write(".gitignore", ".env\nnotes\n");
        world.write(".env", "mine");
        world.write("notes/deep/n", "mine");
        world.write("lib/.git/HEAD", HEAD);
        world.write("edited", "old");
        fs::File::create(world.path("large")).unwrap().set_len(FILE_LIMIT + 1).unwrap();
        let turn = world.turn(|| {
            world.write("copy", "Mine");
            world.write("edited", "new");
            world.remove(lost);
        });
        assert_eq!(turn.deleted_uncovered(), [lost.trim_end_matches("/.git")]);

        let left = world.undo(&turn).left;
        assert_eq!(left.len(), 1, "{lost}");
        assert!(left[0].reason.contains(lost), "{}", left[0].reason);
        assert_eq!(world.read("copy"), "Mine");
        assert_eq!(world.read("edited"), "old");

        world.store.undo(CHAT, &turn.id, Scope::File("copy"), UndoDirection::Undo).unwrap();
        assert!(!world.path("copy").exists(), "{lost}");
    }
}

#[test]
fn an_only_copy_is_kept_also_when_other_files_are_excepted() {
    let world = World::new();
    world.write(".gitignore", ".env\n");
    world.write(".env", "mine");
    world.write("edited", "old");
    world.write("shared", "old");
    let turn = world.turn(|| {
        world.write("copy", "Mine");
        world.write("edited", "new");
        world.write("shared", "another's");
        world.remove(".env");
    });
    let scope = Scope::Turn { except: &["shared".to_owned()] };
    world.store.undo(CHAT, &turn.id, scope, UndoDirection::Undo).unwrap();
    assert_eq!(world.read("copy"), "Mine");
    assert_eq!(world.read("edited"), "old");
    assert_eq!(world.read("shared"), "another's");
}

#[test]
fn build_output_and_logs_keep_no_new_file_from_being_undone() {
    let world = World::new();
    world.write(".gitignore", "dist\n__pycache__\nlogs\n");
    world.write("dist/app-1.js", "1");
    world.write("__pycache__/a.pyc", "a");
    world.write("logs/first", "1");
    let turn = world.turn(|| {
        world.write("new.js", "new");
        world.remove("dist");
        world.write("dist/app-2.js", "2");
        world.remove("__pycache__");
        world.write("logs/first", "12");
        for number in 0..250 {
            world.write(&format!("logs/{number}"), "");
        }
    });
    assert!(world.undo(&turn).left.is_empty());
    assert!(!world.path("new.js").exists());
}

#[test]
fn a_deleted_repository_is_named_as_deleted() {
    for (removed, named) in [(".git", "."), ("lib", "lib")] {
        let world = World::new();
        world.write(".git/HEAD", HEAD);
        world.write("lib/.git/HEAD", HEAD);
        let turn = world.turn(|| world.remove(removed));
        assert_eq!(turn.uncovered(), [format!("commit {named}")]);
        assert_eq!(turn.deleted_uncovered(), [named]);
    }
}

#[test]
fn what_stays_behind_in_a_renamed_folder_is_named() {
    let world = World::new();
    world.write("app/.git/HEAD", HEAD);
    world.write("app/.gitignore", ".env\nnode_modules\n");
    world.write("app/.env", "mine");
    world.write("app/node_modules/a", "a");
    thread::sleep(TICK);
    let turn = world.turn(|| world.rename("app", "web"));
    assert_eq!(turn.uncovered(), ["stranded web/.env", "stranded web/.git", "stranded web/node_modules"]);
    world.undo(&turn);
    assert!(world.path("app/.gitignore").exists());
    assert_eq!(world.read("web/.env"), "mine");
}
