//! Follows a thread's file for what Codex tells only the model.
//!
//! It reports no item for a command that fails at once with words such as "permission denied", though that has run.
//! Nor does it say why a patch has failed. Its raw events have both, but a resumed thread cannot ask for them.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    path::PathBuf,
    time::SystemTime,
};

use dexly_base::wire::fields;
use dexly_schema::codex::ThreadItem;

use super::stored_work::{CallState, StoredWork};

#[derive(Default)]
pub struct Unreported {
    file: Option<PathBuf>,
    /// The bytes of it that have been read.
    offset: u64,
    /// Has the calls that are not answered yet.
    work: StoredWork,
    /// The items that Codex has reported, until the file has their answers.
    reported: HashSet<String>,
}

/// The file may be ahead of the notifications. What it has beyond this point, Codex may yet report.
pub enum Until {
    Time(SystemTime),
    EndOfTurn(String),
}

impl Unreported {
    /// Follows it from its present end.
    pub fn new(file: Option<PathBuf>) -> Self {
        let offset = file.as_ref().and_then(|file| fs::metadata(file).ok()).map_or(0, |found| found.len());
        Self { file, offset, ..Self::default() }
    }

    pub fn note_reported(&mut self, id: &str) {
        if self.file.is_some() {
            self.reported.insert(id.to_owned());
        }
    }

    /// The commands that have failed with no report since the last call.
    pub fn take_commands(&mut self, until: &Until, cwd: &str) -> Vec<ThreadItem> {
        let Ok(mut file) = self.open() else { return Vec::new() };
        while let Some(line) = next_line(&mut file) {
            let text = String::from_utf8_lossy(&line);
            if matches!(until, Until::Time(time) if !is_before(&text, *time)) {
                break;
            }
            self.offset += line.len() as u64;
            self.work.add(&text);
            if matches!(until, Until::EndOfTurn(id) if ends_turn(&text, id)) {
                break;
            }
        }
        self.work.turns.clear();
        self.work.patch_failures.clear();
        let mut commands = Vec::new();
        for call in self.work.calls.extract_if(.., |call| call.state != CallState::Unanswered) {
            let was_reported = self.reported.remove(&call.id);
            if !was_reported && matches!(call.state, CallState::Exited(1..) | CallState::NotStarted) {
                commands.extend(call.command_item(cwd));
            }
        }
        commands
    }

    /// Why the patch has failed. Codex stores that before it reports the patch's end.
    pub fn failure_of(&self, id: &str) -> Option<String> {
        let mut file = self.open().ok()?;
        let mut work = StoredWork::default();
        while let Some(line) = next_line(&mut file) {
            work.add(&String::from_utf8_lossy(&line));
        }
        work.patch_failures.remove(id)
    }

    fn open(&self) -> io::Result<BufReader<File>> {
        let mut file = File::open(self.file.as_ref().ok_or(io::ErrorKind::NotFound)?)?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(BufReader::new(file))
    }
}

/// `None` also for a line that is still being written.
fn next_line(file: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    file.read_until(b'\n', &mut line).ok()?;
    line.ends_with(b"\n").then_some(line)
}

fn is_before(line: &str, time: SystemTime) -> bool {
    let ([timestamp], _) = fields::pick(line, ["timestamp"]);
    let written = fields::read::<String>(timestamp).and_then(|text| humantime::parse_rfc3339(&text).ok());
    written.is_none_or(|written| written < time)
}

fn ends_turn(line: &str, id: &str) -> bool {
    let ([Some(payload)], _) = fields::pick(line, ["payload"]) else { return false };
    let ([kind, turn_id], _) = fields::pick(payload.get(), ["type", "turn_id"]);
    let is_end = matches!(fields::read::<String>(kind).as_deref(), Some("task_complete" | "turn_aborted"));
    is_end && fields::read::<String>(turn_id).as_deref() == Some(id)
}
