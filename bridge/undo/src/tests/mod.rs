//! These run on real files, also under Wine. What needs git or a process is in `conformance/e2e/undo*.test.mjs`.

mod limits;
mod losses;
mod promises;
mod properties;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use dexly_base::machine::{files, layout::Layout, os::Os};
use dexly_schema::bridge::{TurnChanges, UndoDirection, UndoResult};

use super::{Limits, Scope, Store, manifest::Stamp};

const CHAT: &str = "chat";
const WHOLE_TURN: Scope<'_> = Scope::Turn { except: &[] };

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Folder { mode: u32 },
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

type Tree = BTreeMap<PathBuf, Node>;

struct World {
    _scratch: tempfile::TempDir,
    home: PathBuf,
    folder: PathBuf,
    layout: Layout,
    store: Store,
}

struct Recorded {
    id: String,
    changes: TurnChanges,
}

impl World {
    fn new() -> Self {
        Self::with(Limits::default())
    }

    fn with(limits: Limits) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = files::real_path(scratch.path());
        let folder = home.join("project");
        fs::create_dir(&folder).unwrap();
        let layout = Layout::new(home.join("ours"), if cfg!(windows) { Os::Windows } else { Os::Linux });
        let store = Store::new(&layout, &home, limits);
        Self { _scratch: scratch, home, folder, layout, store }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.join(relative)
    }

    fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn remove(&self, relative: &str) {
        files::remove(&self.path(relative)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn snapshot(&self, chat: &str) -> anyhow::Result<String> {
        self.store.snapshot(chat, &self.folder, &AtomicBool::new(false))
    }

    fn turn(&self, work: impl FnOnce()) -> Recorded {
        self.turn_of(CHAT, work)
    }

    fn turn_of(&self, chat: &str, work: impl FnOnce()) -> Recorded {
        let id = self.snapshot(chat).unwrap();
        work();
        Recorded { changes: self.store.changes(chat, &id).unwrap(), id }
    }

    fn undo(&self, turn: &Recorded) -> UndoResult {
        self.store.undo(CHAT, &turn.id, WHOLE_TURN, UndoDirection::Undo).unwrap()
    }

    fn redo(&self, turn: &Recorded) -> UndoResult {
        self.store.undo(CHAT, &turn.id, WHOLE_TURN, UndoDirection::Redo).unwrap()
    }

    fn tree(&self) -> Tree {
        tree(&self.folder)
    }

    /// The files in the store whose path has this part.
    fn stored(&self, part: &str) -> Vec<PathBuf> {
        let root = self.layout.undo();
        let files = tree(&root).into_iter().filter(|(_, node)| matches!(node, Node::File { .. }));
        files.filter(|(path, _)| path.iter().any(|name| name == part)).map(|(path, _)| root.join(path)).collect()
    }
}

impl Recorded {
    fn files(&self) -> Vec<String> {
        self.changes.files.iter().map(|file| format!("{} {}", file.change, file.path)).collect()
    }

    fn deleted_uncovered(&self) -> Vec<&str> {
        let deleted = self.changes.uncovered.iter().filter(|change| change.is_deleted == Some(true));
        deleted.map(|change| change.path.as_deref().unwrap_or(".")).collect()
    }

    fn uncovered(&self) -> Vec<String> {
        let uncovered = self.changes.uncovered.iter();
        uncovered.map(|change| format!("{} {}", change.kind, change.path.as_deref().unwrap_or("."))).collect()
    }
}

fn tree(root: &Path) -> Tree {
    let mut tree = Tree::new();
    let mut paths = files::all_entries(root).unwrap();
    while let Some(path) = paths.pop() {
        let metadata = path.symlink_metadata().unwrap();
        let mode = Stamp::of(&metadata).mode;
        let node = if metadata.is_symlink() {
            Node::Link(fs::read_link(&path).unwrap())
        } else if metadata.is_dir() {
            paths.extend(files::all_entries(&path).unwrap());
            Node::Folder { mode }
        } else {
            Node::File { bytes: fs::read(&path).unwrap(), mode }
        };
        tree.insert(path.strip_prefix(root).unwrap().to_owned(), node);
    }
    tree
}
