//! The five requests. Each takes the lock of its folder's part, and keeps nothing in memory for the next.

use std::{
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use dexly_base::{
    machine::{
        Machine, files,
        layout::{Layout, UNDO_FORMAT_PREFIX},
    },
    process::random_token,
};
use dexly_schema::bridge::{ChangeDiffResult, TurnChanges, UndoDirection, UndoResult};

use super::{
    compare::compare,
    copy::Copier,
    folder_store::{self, FolderStore, Record},
    manifest::Manifest,
    report,
    restore::{self, Restorer},
    scan::{Moment, Scanner},
    trim,
    turn::Turn,
    watch::Watch,
};

/// Each format has a folder of its own, so that a rollback harms no newer store.
const FORMAT: u32 = 1;
const GIB: u64 = 1024 * 1024 * 1024;
static NEVER_CANCELLED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Limits {
    /// Bytes on disk, for all folders.
    pub store: u64,
    /// Bytes of one folder's files, before compression. A turn may add half as much again.
    pub folder: u64,
    /// Files and folders that are looked at.
    pub entries: usize,
    /// For a snapshot to get the lock and list the folder.
    pub listing: Duration,
    /// From the start of a snapshot, until it copies no more.
    pub copying: Duration,
    /// In place of those two, where no prompt waits.
    pub after_turn: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            store: 2 * GIB,
            folder: GIB,
            entries: 250_000,
            listing: Duration::from_secs(7),
            copying: Duration::from_secs(5),
            after_turn: Duration::from_secs(20),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("This turn's changes are no longer kept, so they cannot be shown or undone.")]
pub struct Gone;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidInput(&'static str);

pub struct Store {
    root: PathBuf,
    own_folder: PathBuf,
    user_home: PathBuf,
    /// Git's `core.excludesFile`.
    global_excludes: Option<PathBuf>,
    limits: Limits,
}

/// A turn's place in the store, with the lock.
struct Place {
    part: FolderStore,
    /// Without an extension.
    record: PathBuf,
}

/// What an Undo or a Redo is for. Files go by the names that the turn's changes give them.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    Turn { except: &'a [String] },
    File(&'a str),
}

impl Store {
    pub fn of(machine: &Machine) -> Self {
        let global_excludes = ignore::gitignore::gitconfig_excludes_path();
        Self { global_excludes, ..Self::new(&machine.layout, &machine.user_home, Limits::default()) }
    }

    pub fn new(layout: &Layout, user_home: &Path, limits: Limits) -> Self {
        Self {
            root: files::real_path(&layout.undo()).join(format!("{UNDO_FORMAT_PREFIX}{FORMAT}")),
            own_folder: files::real_path(&layout.root),
            user_home: files::real_path(user_home),
            global_excludes: None,
            limits,
        }
    }

    /// Returns the snapshot's id.
    pub fn snapshot(&self, chat_id: &str, folder: &Path, cancelled: &AtomicBool) -> Result<String> {
        let watch = Watch::new(self.limits.listing, cancelled);
        let folder = self.checked_folder(folder)?;
        trim::trim(&self.root, self.limits.store, &watch)?;
        let key = files::short_digest(folder.as_os_str().as_encoded_bytes());
        let chat = chat_key(chat_id);
        let part = FolderStore::lock(&self.root, &key, &watch)?;
        part.create(&folder, &chat)?;
        let manifest = self.scan(&part, &folder, Moment::BeforeTurn, &part.latest(), &watch)?;
        watch.check_cancelled()?;

        let earlier_records = files::all_entries(&part.chat(&chat))?;
        let token = random_token();
        part.save_latest(&manifest, Some(&part.chat(&chat).join(&token).with_extension(Record::BEFORE)))?;
        for record in earlier_records.iter().filter(|record| folder_store::is_kind(record, Record::UNCHANGED)) {
            files::remove(record)?;
        }
        Ok(format!("{key}-{token}"))
    }

    pub fn changes(&self, chat_id: &str, snapshot_id: &str) -> Result<TurnChanges> {
        let watch = Watch::new(self.limits.after_turn, &NEVER_CANCELLED);
        let place = self.place(chat_id, snapshot_id, &watch)?;
        let before_file = place.file(Record::BEFORE);
        if place.is_recorded() || !before_file.exists() {
            files::remove(&before_file)?;
            return Ok(report::changes(&place.load()?));
        }
        let before: Manifest = folder_store::load(&before_file)?;
        let after = self.scan(&place.part, &place.part.folder()?, Moment::AfterTurn, &before, &watch)?;
        let mut turn = compare(&before, &after);
        report::count_lines(&mut turn, &place.part.objects);
        if turn.is_empty() {
            files::private_file().write(true).open(place.file(Record::UNCHANGED))?;
        } else {
            place.save(&turn)?;
        }
        files::remove(&before_file)?;
        // The turn is recorded. The next snapshot does both of these again, and reports a failure.
        let _no_cache = place.part.save_latest(&after, None);
        drop(place);
        let _not_trimmed = trim::trim(&self.root, self.limits.store, &watch);
        Ok(report::changes(&turn))
    }

    pub fn diff(&self, chat_id: &str, snapshot_id: &str, path: &str) -> Result<ChangeDiffResult> {
        let place = self.place(chat_id, snapshot_id, &Watch::new(self.limits.after_turn, &NEVER_CANCELLED))?;
        let turn = place.load()?;
        report::diff(&turn.files[index_of(&turn, path)?], &place.part.objects)
    }

    pub fn undo(
        &self,
        chat_id: &str,
        snapshot_id: &str,
        scope: Scope<'_>,
        direction: UndoDirection,
    ) -> Result<UndoResult> {
        let place = self.place(chat_id, snapshot_id, &Watch::new(self.limits.after_turn, &NEVER_CANCELLED))?;
        let mut turn = place.load()?;
        let chosen = match scope {
            Scope::File(path) => vec![index_of(&turn, path)?],
            Scope::Turn { except } => {
                (0..turn.files.len()).filter(|index| !except.contains(&turn.files[*index].name())).collect()
            }
        };
        if chosen.is_empty() {
            return Ok(UndoResult { changes: report::changes(&turn), merged: Vec::new(), left: Vec::new() });
        }
        let folder = place.part.folder()?;
        let mut restorer = Restorer::new(&folder, &place.part.objects, direction)?;
        ensure!(
            folder.try_exists()? || turn.has_deleted_its_folder(),
            "the folder {} is gone. If it was moved, put it back first",
            folder.display()
        );
        restorer.plan(&mut turn, &chosen);
        if matches!(scope, Scope::Turn { .. }) && direction == UndoDirection::Undo {
            restorer.spare_only_copies(&mut turn);
        }
        place.part.add_usage(restorer.merged_size)?;
        place.save(&turn)?;
        let restored = restorer.apply(&mut turn, &chosen);
        // If this fails, the next request finds the same state from the plan and the folder.
        let _left_to_recovery = place.save(&turn);
        Ok(UndoResult {
            changes: report::changes(&turn),
            merged: report::bounded(restored.merged),
            left: report::bounded(restored.left),
        })
    }

    pub fn forget(&self, chat_id: &str) -> Result<()> {
        let chat = chat_key(chat_id);
        for key in trim::keys(&self.root)? {
            if folder_store::chat_folder(&self.root.join(&key), &chat).try_exists()? {
                let watch = Watch::new(self.limits.after_turn, &NEVER_CANCELLED);
                FolderStore::lock(&self.root, &key, &watch)?.forget(&chat)?;
            }
        }
        Ok(())
    }

    fn checked_folder(&self, folder: &Path) -> Result<PathBuf> {
        ensure!(folder.is_absolute(), InvalidInput("/params/folder must be an absolute path"));
        let real = dunce::canonicalize(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        ensure!(real.is_dir(), "{} is not a folder", folder.display());
        ensure!(
            !self.user_home.starts_with(&real),
            "your whole home folder is not copied, since it holds your keys and logins. Choose a project's folder"
        );
        let overlaps_store = self.root.starts_with(&real) && real.starts_with(&self.own_folder);
        ensure!(!overlaps_store && !real.starts_with(&self.root), "this is Dexly's own folder. Choose a project's");
        Ok(real)
    }

    fn scan(
        &self,
        part: &FolderStore,
        folder: &Path,
        moment: Moment,
        earlier: &Manifest,
        watch: &Watch<'_>,
    ) -> Result<Manifest> {
        let limits = self.limits;
        let scanner = Scanner {
            folder,
            moment,
            earlier,
            own_folder: &self.own_folder,
            global_excludes: self.global_excludes.as_deref(),
            entry_limit: limits.entries,
            watch,
        };
        let (mut manifest, wanted) = scanner.scan(part.now()?)?;
        let (room, time) = match moment {
            Moment::BeforeTurn => (limits.folder, limits.copying),
            Moment::AfterTurn => (limits.folder + limits.folder / 2, limits.after_turn),
        };
        Copier { folder, store: part, room, time, watch }.copy(&mut manifest, wanted)?;
        Ok(manifest)
    }

    fn place(&self, chat_id: &str, snapshot_id: &str, watch: &Watch<'_>) -> Result<Place> {
        let (key, token) = snapshot_id
            .split_once('-')
            .filter(|(key, token)| is_hex(key) && is_hex(token))
            .ok_or(InvalidInput("/params/snapshotId must come from `host/snapshot`"))?;
        let part = FolderStore::lock(&self.root, key, watch)?;
        Ok(Place { record: part.chat(&chat_key(chat_id)).join(token), part })
    }
}

impl Place {
    fn file(&self, kind: &str) -> PathBuf {
        self.record.with_extension(kind)
    }

    fn is_recorded(&self) -> bool {
        self.file(Record::TURN).exists() || self.file(Record::UNCHANGED).exists()
    }

    fn load(&self) -> Result<Turn> {
        if self.file(Record::UNCHANGED).exists() {
            return Ok(Turn::default());
        }
        if !self.file(Record::TURN).try_exists()? {
            ensure!(self.file(Record::BEFORE).exists(), Gone);
            return Err(InvalidInput("`host/changes` must come first").into());
        }
        let mut turn = folder_store::load(&self.file(Record::TURN))?;
        if restore::recover(&mut turn, &self.part.folder()?)? {
            // On a full disk the turn can still be shown.
            let _recovered_again_next_time = self.save(&turn);
        }
        Ok(turn)
    }

    fn save(&self, turn: &Turn) -> Result<()> {
        folder_store::save(&self.file(Record::TURN), turn)
    }
}

fn chat_key(chat_id: &str) -> String {
    files::short_digest(chat_id.as_bytes())
}

fn index_of(turn: &Turn, path: &str) -> Result<usize, InvalidInput> {
    let index = turn.files.iter().position(|file| file.name() == path);
    index.ok_or(InvalidInput("/params/path must be that of a file that the turn has changed"))
}

/// Whether it can be one of our digests or tokens, and so is safe as a file's name.
pub fn is_hex(text: &str) -> bool {
    (16..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
