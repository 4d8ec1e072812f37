//! Ends Codex's sandboxed commands on Linux so that they leave nothing behind.
//!
//! Each runs below a helper that makes empty folders, such as `.git`, to mount on. Only the helper knows which folders
//! it has made, and whether another command still needs them. It removes them as its command ends or on SIGTERM, but
//! Codex ends it with SIGKILL.

use std::{
    collections::BTreeMap,
    fs, thread,
    time::{Duration, Instant},
};

use super::{
    launch::Commands,
    system,
    table::{self, Pid, Process},
};

const HELPER_NAME: &[u8] = b"codex-linux-sandbox";
/// A helper needs a few milliseconds. One that takes longer is left to the kill that follows.
const TIDY_LIMIT: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(2);

/// The helpers of `commands` among `members`. Those of a Codex without `tree_mark` are left to the `dexly` in between.
pub fn helpers(members: &BTreeMap<Pid, u64>, tree_mark: &[u8], commands: Commands<'_>) -> Vec<Process> {
    let mut table: Vec<_> = members.keys().filter_map(|pid| system::process(*pid)).collect();
    table.retain(|process| members.get(&process.pid) == Some(&process.started));
    table.sort_by_key(|process| (process.started, process.pid));
    if let Commands::Marked { mark, spared } = commands {
        let is_marked = |pid: Pid| has_variable(pid, mark.as_bytes());
        let begins_command = |process: &Process| {
            members.contains_key(&process.parent) && is_marked(process.pid) && !is_marked(process.parent)
        };
        table = table.into_iter().filter(begins_command).skip(spared).collect();
    }
    let mut helpers = outermost_helpers(table);
    helpers.retain(|helper| has_variable(helper.parent, tree_mark));
    helpers
}

/// The same program also runs inside the sandbox.
pub fn outermost_helpers(mut table: Vec<Process>) -> Vec<Process> {
    let helpers: Vec<_> = table.iter().filter(|process| is_helper(process.pid)).map(|helper| helper.pid).collect();
    let children = table.iter().filter(|process| helpers.contains(&process.parent)).collect();
    let inside = table::with_descendants(&table, children);
    table.retain(|process| helpers.contains(&process.pid) && !inside.contains_key(&process.pid));
    table
}

/// Returns once the helpers have tidied up.
pub fn end(mut helpers: Vec<Process>) {
    let deadline = Instant::now() + TIDY_LIMIT;
    while !helpers.is_empty() && Instant::now() < deadline {
        let table = system::processes();
        helpers.retain(|helper| {
            table.iter().any(|now| now.pid == helper.pid && now.started == helper.started && !now.is_zombie)
        });
        // First, since the folders protect the project for as long as the command lives.
        let children = table.iter().filter(|process| helpers.iter().any(|helper| helper.pid == process.parent));
        table::signal(table::with_descendants(&table, children.collect()).into_keys(), libc::SIGKILL);
        table::signal(helpers.iter().map(|helper| helper.pid), libc::SIGTERM);
        thread::sleep(POLL);
    }
}

fn is_helper(pid: Pid) -> bool {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    arguments.split(|byte| *byte == 0).next().is_some_and(|program| program.ends_with(HELPER_NAME))
}

fn has_variable(pid: Pid, entry: &[u8]) -> bool {
    system::environment(pid).iter().any(|variable| variable == entry)
}
