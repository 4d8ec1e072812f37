//! Random trees, turns and later edits. Every line that is written is unique, so it can be traced.

use std::{cell::Cell, collections::BTreeSet, fs, io, path::Path};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{Node, Tree, World};
use crate::text::merge;

/// Few, so that steps meet. Some are a file in one step and a folder in another.
const PATHS: [&str; 7] = ["a", "a/b", "a/b/c", "d", "e/f", "e/ü 田", "g"];

#[derive(Clone, Debug)]
enum Step {
    Write { path: &'static str, lines: usize, end: &'static str },
    Splice { path: &'static str, at: usize, removed: usize, added: usize },
    Remove(&'static str),
    Rename { from: &'static str, to: &'static str },
    MakeFolder(&'static str),
    SetMode { path: &'static str, mode: u32 },
    Link { path: &'static str, target: &'static str },
}

fn steps(most: usize) -> impl Strategy<Value = Vec<Step>> {
    let path = || select(&PATHS[..]);
    let step = prop_oneof![
        4 => (path(), 0..12usize, select(&["\n", "\r\n", "\0\n"][..]))
            .prop_map(|(path, lines, end)| Step::Write { path, lines, end }),
        8 => (path(), 0..12usize, 0..2usize, 0..3usize)
            .prop_map(|(path, at, removed, added)| Step::Splice { path, at, removed, added }),
        1 => path().prop_map(Step::Remove),
        2 => (path(), path()).prop_map(|(from, to)| Step::Rename { from, to }),
        1 => path().prop_map(Step::MakeFolder),
        1 => (path(), select(&[0o700, 0o755, 0o775][..])).prop_map(|(path, mode)| Step::SetMode { path, mode }),
        1 => (path(), select(&["nowhere", "../nowhere"][..])).prop_map(|(path, target)| Step::Link { path, target }),
    ];
    proptest::collection::vec(step, 0..most)
}

struct Author<'a> {
    world: &'a World,
    last_line: Cell<usize>,
}

impl Author<'_> {
    fn run(&self, steps: &[Step]) {
        for step in steps {
            let _did_not_fit_the_tree = self.take(step);
        }
    }

    fn lines(&self, count: usize, end: &str) -> Vec<String> {
        (0..count).map(|_| format!("line {}{end}", self.last_line.replace(self.last_line.get() + 1))).collect()
    }

    /// Removes whatever is in the way of a new entry.
    fn clear(&self, path: &str) -> io::Result<()> {
        let full = self.world.path(path);
        for folder in full.ancestors().skip(1).filter(|folder| folder.is_symlink() || folder.is_file()) {
            fs::remove_file(folder)?;
        }
        self.world.remove(path);
        fs::create_dir_all(full.parent().unwrap())
    }

    fn take(&self, step: &Step) -> io::Result<()> {
        let world = self.world;
        match *step {
            Step::Write { path, lines, end } => {
                self.clear(path)?;
                fs::write(world.path(path), self.lines(lines, end).concat())
            }
            Step::Splice { path, at, removed, added } => {
                let text = fs::read_to_string(world.path(path))?;
                let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
                let range = at.min(lines.len())..(at + removed).min(lines.len());
                lines.splice(range, self.lines(added, "\n"));
                fs::write(world.path(path), lines.concat())
            }
            Step::Remove(path) => self.clear(path),
            Step::Rename { from, to } => {
                self.clear(to)?;
                fs::rename(world.path(from), world.path(to))
            }
            Step::MakeFolder(path) => fs::create_dir_all(world.path(path)),
            Step::SetMode { path, mode } => set_mode(&world.path(path), mode),
            Step::Link { path, target } => {
                self.clear(path)?;
                link(target, &world.path(path))
            }
        }
    }
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// It needs a privilege there.
#[cfg(windows)]
fn link(_target: &str, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn lines_in(tree: &Tree) -> BTreeSet<&[u8]> {
    let contents = tree.values().filter_map(|node| match node {
        Node::File { bytes, .. } => Some(bytes),
        _ => None,
    });
    contents.flat_map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n')).collect()
}

fn without_folders(mut tree: Tree) -> Tree {
    tree.retain(|_, node| !matches!(node, Node::Folder { .. }));
    tree
}

fn repetitive_text() -> impl Strategy<Value = Vec<u8>> {
    proptest::collection::vec(select(&b"ab\n\n"[..]), 0..30)
}

proptest! {
    #![proptest_config(Config {
        cases: if cfg!(windows) { 24 } else { 160 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn undo_then_redo_is_exact_and_loses_nothing(start in steps(20), agents in steps(10), users in steps(10)) {
        let world = World::new();
        let author = Author { world: &world, last_line: Cell::new(0) };
        author.run(&start);
        let before = world.tree();
        let turn = world.turn(|| author.run(&agents));
        let after = world.tree();
        prop_assert!(turn.uncovered().is_empty(), "{:?}", turn.uncovered());
        if turn.changes.file_count == 0 {
            prop_assert_eq!(without_folders(before), without_folders(after));
            return Ok(());
        }
        prop_assert!(world.undo(&turn).left.is_empty());
        prop_assert_eq!(&world.tree(), &before);
        prop_assert!(world.redo(&turn).left.is_empty());
        prop_assert_eq!(&world.tree(), &after);

        author.run(&users);
        let edited = world.tree();
        let result = world.undo(&turn);
        let undone = world.tree();
        let users_lines = &lines_in(&edited) - &lines_in(&after);
        prop_assert!(users_lines.is_subset(&lines_in(&undone)));
        prop_assert_eq!(result.changes.undone_count + result.left.len() as u64, result.changes.file_count);
        for left in &result.left {
            let file = |tree: &Tree| without_folders(tree.clone()).remove(Path::new(&left.path));
            prop_assert_eq!(file(&undone), file(&edited));
        }
        prop_assert!(world.redo(&turn).left.is_empty());
        prop_assert_eq!(without_folders(world.tree()), without_folders(edited));
    }

    #[test]
    fn a_merge_with_one_edited_side_gives_that_side(base in repetitive_text(), edited in repetitive_text()) {
        prop_assert_eq!(merge(&base, &base, &edited), Some(edited.clone()));
        prop_assert_eq!(merge(&base, &edited, &edited), Some(edited));
    }
}
