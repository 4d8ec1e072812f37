//! Sorts an agent's processes into commands. It is pure: the caller reads the table of processes.
//!
//! Codex, OpenCode, Gemini CLI and Qwen Code each run a command in a new process session, and keep their MCP servers
//! and language servers in their own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Member, RunningCommand, arguments, label::label};
use crate::privacy::Scrubber;

/// Commands are numbered as they are first seen.
type Number = u64;

pub struct Tracker {
    agent: u32,
    /// Starts each id, so that an id from another connection names nothing here.
    prefix: String,
    scrubber: Scrubber,
    /// As of the last update. A command keeps its number when the shell that began it ends.
    commands: BTreeMap<Number, Vec<Member>>,
    last_number: Number,
}

impl Tracker {
    pub fn new(agent: u32, prefix: String, scrubber: Scrubber) -> Self {
        Self { agent, prefix, scrubber, commands: BTreeMap::new(), last_number: 0 }
    }

    /// `table` has the agent and its descendants, orphans included, and no other process.
    pub fn update(&mut self, table: &[Member]) {
        let is_agents_own = |member: &&Member| member.pid == self.agent || is_detached_helper(member);
        let own_sessions: BTreeSet<_> = table.iter().filter(is_agents_own).filter_map(|own| own.session).collect();
        let mut commands = BTreeMap::<Number, Vec<Member>>::new();
        for member in parents_first(table) {
            let number = match find(&commands, |other| member.is_child_of(other)) {
                Some(parents) => parents,
                None if self.begins_command(member, table, &own_sessions) => {
                    self.known_number(member, &commands, &own_sessions).unwrap_or_else(|| self.next_number())
                }
                None => continue,
            };
            commands.entry(number).or_default().push(member.clone());
        }
        self.commands = commands;
    }

    /// The oldest comes first.
    pub fn commands(&self) -> Vec<RunningCommand> {
        let describe = |(number, processes): (&Number, &Vec<Member>)| RunningCommand {
            id: self.id(*number),
            label: label(processes, &self.scrubber),
        };
        self.commands.iter().map(describe).collect()
    }

    /// Empty for an id that names no running command.
    pub fn processes_of(&self, id: &str) -> Vec<Member> {
        let command = self.commands.iter().find(|(number, _)| self.id(**number) == id);
        command.map(|(_, processes)| processes.clone()).unwrap_or_default()
    }

    /// For a member whose parent belongs to no command.
    fn begins_command(&self, member: &Member, table: &[Member], own_sessions: &BTreeSet<u32>) -> bool {
        if member.pid == self.agent || arguments::is_helper(&member.arguments) {
            return false;
        }
        let is_orphan = !table.iter().any(|other| member.is_child_of(other));
        match member.session {
            Some(session) => is_orphan || !own_sessions.contains(&session),
            None => is_orphan || arguments::shell_script(&member.arguments).is_some(),
        }
    }

    /// The command that `member` was in at the last update, or the one that has its session. `sorted` has the commands
    /// of this update so far.
    fn known_number(
        &self,
        member: &Member,
        sorted: &BTreeMap<Number, Vec<Member>>,
        own_sessions: &BTreeSet<u32>,
    ) -> Option<Number> {
        if let Some(number) = find(&self.commands, |seen| seen.pid == member.pid && seen.started == member.started) {
            return Some(number);
        }
        // A new leader's session is new too, even if an earlier one had its id.
        let session = member.session.filter(|session| *session != member.pid && !own_sessions.contains(session))?;
        let is_in_session = |other: &Member| other.session == Some(session);
        find(sorted, is_in_session).or_else(|| find(&self.commands, is_in_session))
    }

    fn next_number(&mut self) -> Number {
        self.last_number += 1;
        self.last_number
    }

    fn id(&self, number: Number) -> String {
        format!("{}-{number}", self.prefix)
    }
}

/// A helper that a command has started shares that command's session, which does not make it the agent's.
fn is_detached_helper(member: &Member) -> bool {
    member.session == Some(member.pid) && arguments::is_helper(&member.arguments)
}

/// The command that has such a process.
fn find(commands: &BTreeMap<Number, Vec<Member>>, is_wanted: impl Fn(&Member) -> bool) -> Option<Number> {
    commands.iter().find(|(_, processes)| processes.iter().any(&is_wanted)).map(|(number, _)| *number)
}

/// Otherwise in the order of their starts.
fn parents_first(table: &[Member]) -> Vec<&Member> {
    let mut by_age: Vec<_> = table.iter().collect();
    by_age.sort_by_key(|member| (member.started, member.pid));
    let mut waiting = VecDeque::from(by_age);
    let mut ordered = Vec::new();
    while let Some(mut member) = waiting.pop_front() {
        // A parent may have the same start time as its child, and a higher id.
        let mut ancestry = vec![member];
        while let Some(position) = waiting.iter().position(|other| member.is_child_of(other)) {
            member = waiting.remove(position).expect("the position was just found");
            ancestry.push(member);
        }
        ordered.extend(ancestry.into_iter().rev());
    }
    ordered
}
