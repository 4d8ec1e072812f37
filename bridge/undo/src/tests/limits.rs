use std::{fs, sync::atomic::AtomicBool, time::Duration};

use dexly_schema::bridge::UndoDirection;

use super::{CHAT, WHOLE_TURN, World};
use crate::{Gone, Limits, Store, objects::FILE_LIMIT};

#[test]
fn a_very_large_file_is_named_only_when_it_changes() {
    let world = World::new();
    let resize = |size| fs::File::create(world.path("large")).unwrap().set_len(size).unwrap();
    resize(FILE_LIMIT + 1);
    assert!(world.turn(|| {}).uncovered().is_empty());
    assert_eq!(world.turn(|| resize(FILE_LIMIT + 2)).uncovered(), ["large large"]);
    assert!(world.stored("objects").is_empty());
}

#[test]
fn a_file_that_there_was_no_time_or_room_for_is_named_and_left() {
    let no_time = Limits { copying: Duration::ZERO, ..Limits::default() };
    let no_room = Limits { folder: 0, ..Limits::default() };
    for limits in [no_time, no_room] {
        let world = World::with(limits);
        world.write("changed", "old");
        world.write("untouched", "same");
        let turn = world.turn(|| world.write("changed", "newer"));
        assert_eq!(turn.uncovered(), ["unkept changed"]);
        world.undo(&turn);
        assert_eq!(world.read("changed"), "newer");
    }
}

#[test]
fn a_snapshot_that_fails_says_why_and_leaves_none() {
    let too_many = Limits { entries: 0, ..Limits::default() };
    let too_slow = Limits { listing: Duration::ZERO, ..Limits::default() };
    for (limits, cause) in [(too_many, "more than 0 files"), (too_slow, "took more than 0 s")] {
        let world = World::with(limits);
        world.write("a", "a");
        let error = world.snapshot(CHAT).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(world.stored("chats").is_empty());
    }
}

#[test]
fn a_cancelled_snapshot_harms_no_later_one() {
    let world = World::new();
    world.write("a", "a");
    assert!(world.store.snapshot(CHAT, &world.folder, &AtomicBool::new(true)).is_err());
    assert_eq!(world.turn(|| world.remove("a")).files(), ["deleted a"]);
}

#[test]
fn the_home_folder_is_refused() {
    let world = World::new();
    let error = world.store.snapshot(CHAT, &world.home, &AtomicBool::new(false)).unwrap_err();
    assert!(error.to_string().contains("home folder"));
}

#[test]
fn our_own_folder_is_left_out() {
    let mut world = World::new();
    world.store = Store::new(&world.layout, &world.home.with_file_name("elsewhere"), Limits::default());
    world.folder = world.home.clone();
    assert_eq!(world.turn(|| world.write("a", "a")).files(), ["created a"]);
}

#[test]
fn only_500_files_are_listed_and_all_are_undone() {
    let world = World::new();
    let turn = world.turn(|| {
        for number in 0..501 {
            world.write(&format!("many/{number}"), "");
        }
    });
    assert_eq!(turn.changes.files.len(), 500);
    assert_eq!(turn.changes.file_count, 501);
    world.undo(&turn);
    assert!(world.tree().is_empty());
}

#[test]
fn a_turn_with_no_change_keeps_nothing_and_answers_alike() {
    let world = World::new();
    let turn = world.turn(|| {});
    world.write("later", "later");
    assert_eq!(world.store.changes(CHAT, &turn.id).unwrap().file_count, 0);
    world.turn(|| {});
    let records = world.stored("chats");
    assert_eq!(records.len(), 1);
    assert_eq!(records[0].metadata().unwrap().len(), 0);
}

#[test]
fn forgetting_a_chat_deletes_what_only_it_needed() {
    let world = World::new();
    world.write("shared", "shared");
    let kept = world.turn(|| world.write("shared", "edited"));
    let needed = world.stored("objects");
    let forgotten = world.turn_of("other", || world.write("private", "private"));
    assert_ne!(world.stored("objects"), needed);

    world.store.forget("other").unwrap();
    assert_eq!(world.stored("objects"), needed);
    assert!(world.store.changes("other", &forgotten.id).unwrap_err().is::<Gone>());
    world.undo(&kept);
    assert_eq!(world.read("shared"), "shared");
}

#[test]
fn forgetting_a_folders_last_chat_leaves_only_a_lock() {
    let world = World::new();
    world.turn(|| world.write("a", "a"));
    world.store.forget(CHAT).unwrap();
    assert_eq!(world.stored("format-1"), world.stored("locks"));
}

#[test]
fn past_the_limit_the_oldest_turns_go() {
    const LIMIT: u64 = 64 * 1024;
    let world = World::with(Limits { store: LIMIT, ..Limits::default() });
    let turns: Vec<_> = (0..20).map(|number| world.turn(|| world.write("a", format!("version {number}")))).collect();
    assert!(world.stored("objects").len() + world.stored("chats").len() <= (LIMIT / 4096) as usize);
    assert!(world.store.undo(CHAT, &turns[0].id, WHOLE_TURN, UndoDirection::Undo).unwrap_err().is::<Gone>());
    world.undo(&turns[19]);
    assert_eq!(world.read("a"), "version 18");
}
