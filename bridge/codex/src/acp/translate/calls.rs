//! The tool calls that the client shows as running.

use std::{collections::BTreeMap, time::Instant};

use dexly_schema::{
    Meta,
    acp::{SessionUpdate, Terminal, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind},
    codex::{CommandExecutionStatus, ThreadItem},
    extensions::{CommandOutput, StopCause, TerminalExit, TerminalInfo, TerminalOutput, ToolCallFacts},
    to_json,
};

use super::{
    content,
    item::{self, Stage},
    output::Output,
    stop,
};
use crate::app_server::{KILLED, Overwritten};

#[derive(Default)]
pub struct Calls {
    pub cwd: String,
    has_terminals: bool,
    open: BTreeMap<String, OpenCall>,
    /// By the id of a change of files that has not ended.
    overwritten: BTreeMap<String, Vec<Overwritten>>,
}

/// What a terminal is told when its command ends.
#[derive(Default)]
struct CommandEnd {
    whole_output: String,
    exit_code: Option<i32>,
}

struct OpenCall {
    /// As it was announced.
    call: ToolCall,
    is_command: bool,
    output: Output,
    /// Why a change of files has failed.
    failure: Option<String>,
}

impl Calls {
    pub fn new(cwd: &str, has_terminals: bool) -> Self {
        Self { cwd: cwd.to_owned(), has_terminals, ..Self::default() }
    }

    pub fn get(&self, id: &str) -> Option<&ToolCall> {
        self.open.get(id).map(|open| &open.call)
    }

    pub fn has_open_call(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn expect_overwrites(&mut self, id: String, files: Vec<Overwritten>) {
        self.overwritten.insert(id, files);
    }

    pub fn expect_failure(&mut self, id: &str, reason: String) {
        if let Some(open) = self.open.get_mut(id) {
            open.failure = Some(reason);
        }
    }

    fn overwritten_by(&self, item: &ThreadItem) -> &[Overwritten] {
        let ThreadItem::FileChange { id, .. } = item else { return &[] };
        self.overwritten.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn start(&mut self, item: ThreadItem, sub_agent: Option<&str>) -> Option<SessionUpdate> {
        let terminal_info = match &item {
            ThreadItem::CommandExecution { id, cwd, .. } if self.has_terminals => {
                Some(TerminalInfo { terminal_id: id.clone(), cwd: Some(cwd.to_string()) })
            }
            _ => None,
        };
        let is_command = matches!(item, ThreadItem::CommandExecution { .. });
        let overwritten = self.overwritten_by(&item);
        let mut call = item::tool_call(item, Stage::Started, overwritten, &self.cwd)?;
        mark_sub_agent(&mut call, sub_agent);
        if let Some(info) = &terminal_info {
            info.add_to(&mut call.meta);
            call.content = vec![terminal(&call.tool_call_id)];
        }
        self.announce(OpenCall { call, is_command, output: Output::new(terminal_info.is_some()), failure: None })
    }

    pub fn start_sub_agent(&mut self, id: String, label: &str) -> Option<SessionUpdate> {
        let call = ToolCall {
            kind: Some(ToolKind::Other),
            status: Some(ToolCallStatus::InProgress),
            ..ToolCall::new(format!("Sub-agent: {label}"), id.into())
        };
        self.announce(OpenCall { call, is_command: false, output: Output::new(false), failure: None })
    }

    /// `None` if the client has the call already.
    fn announce(&mut self, open: OpenCall) -> Option<SessionUpdate> {
        let call = open.call.clone();
        let id = call.tool_call_id.to_string();
        if self.open.contains_key(&id) {
            return None;
        }
        self.open.insert(id, open);
        Some(SessionUpdate::ToolCall(call))
    }

    pub fn output(&mut self, id: &str, delta: &str, now: Instant) -> Option<SessionUpdate> {
        let open = self.open.get_mut(id)?;
        open.output.push(delta);
        open.take_due(now)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.open.values().filter_map(|open| open.output.next_due()).min()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<SessionUpdate> {
        self.open.values_mut().filter_map(|open| open.take_due(now)).collect()
    }

    pub fn progress(&self, id: &str, message: String) -> Option<SessionUpdate> {
        let open = self.open.get(id)?;
        let update = ToolCallUpdate { content: Some(vec![content::text(message)]), ..open.empty_update() };
        Some(SessionUpdate::ToolCallUpdate(update))
    }

    pub fn complete(&mut self, mut item: ThreadItem, sub_agent: Option<&str>) -> Vec<SessionUpdate> {
        item::clear_false_kill(&mut item);
        let mut command_end = CommandEnd::default();
        if let ThreadItem::CommandExecution { id, aggregated_output, exit_code, .. } = &mut item
            && self.open.get(id).is_some_and(|open| open.output.is_terminal())
        {
            // Taken out of the item, so that it goes to the terminal and not into the content.
            command_end.whole_output = aggregated_output.take().unwrap_or_default();
            command_end.exit_code = exit_code.filter(|code| *code != KILLED);
        }
        let overwritten = self.overwritten_by(&item);
        let Some(mut call) = item::tool_call(item, Stage::Ended, overwritten, &self.cwd) else { return Vec::new() };
        self.overwritten.remove(&*call.tool_call_id);
        mark_sub_agent(&mut call, sub_agent);
        let Some(open) = self.open.remove(&*call.tool_call_id) else { return vec![SessionUpdate::ToolCall(call)] };
        call.content.extend(open.failure.as_deref().map(content::verbatim));
        let stopped = ToolCallFacts::read(&call.meta).and_then(|facts| facts.stopped);
        let end = ToolCallUpdate {
            meta: stopped.and_then(stop::meta),
            title: Some(call.title),
            locations: (call.locations != open.call.locations).then_some(call.locations),
            status: call.status,
            content: (!call.content.is_empty()).then_some(call.content),
            raw_output: call.raw_output,
            ..open.empty_update()
        };
        open.finish(end, command_end)
    }

    /// `whole_output` is a command's, if Codex has reported it.
    pub fn stop(&mut self, id: &str, cause: StopCause, whole_output: Option<String>) -> Vec<SessionUpdate> {
        self.overwritten.remove(id);
        let Some(open) = self.open.remove(id) else { return Vec::new() };
        let whole_output = whole_output.unwrap_or_default();
        let mut content = Vec::new();
        if open.is_command && !open.output.is_terminal() {
            let shown = if whole_output.is_empty() { open.output.tail() } else { whole_output.clone() };
            content.extend((!shown.is_empty()).then(|| content::verbatim(&shown)));
        }
        content.push(stop::content(cause));
        let no_exit_code = CommandOutput { exit_code: None, status: CommandExecutionStatus::Failed };
        let end = ToolCallUpdate {
            status: Some(ToolCallStatus::Failed),
            content: Some(content),
            raw_output: open.is_command.then(|| to_json(&no_exit_code)),
            meta: stop::meta(cause),
            ..open.empty_update()
        };
        open.finish(end, CommandEnd { whole_output, exit_code: None })
    }

    /// Ends a sub-agent's turn.
    pub fn end(&mut self, id: &str, status: ToolCallStatus, words: String) -> Vec<SessionUpdate> {
        let Some(open) = self.open.remove(id) else { return Vec::new() };
        let content = (!words.is_empty()).then(|| vec![content::text(words)]);
        let end = ToolCallUpdate { status: Some(status), content, ..open.empty_update() };
        open.finish(end, CommandEnd::default())
    }
}

impl OpenCall {
    fn empty_update(&self) -> ToolCallUpdate {
        ToolCallUpdate::new(self.call.tool_call_id.clone())
    }

    fn take_due(&mut self, now: Instant) -> Option<SessionUpdate> {
        let unsent = self.output.take_due(now)?;
        Some(self.output_update(unsent))
    }

    fn output_update(&self, output: String) -> SessionUpdate {
        let mut update = self.empty_update();
        if self.output.is_terminal() {
            update.meta = TerminalOutput { data: output, terminal_id: self.call.tool_call_id.to_string() }.to_meta();
        } else {
            update.content = Some(vec![content::verbatim(&output)]);
        }
        SessionUpdate::ToolCallUpdate(update)
    }

    /// The call's last updates: `end`, with the output that the client has not had.
    fn finish(mut self, mut end: ToolCallUpdate, command_end: CommandEnd) -> Vec<SessionUpdate> {
        let unsent = self.output.take().unwrap_or_default();
        if self.output.is_terminal() {
            return self.finish_terminal(end, unsent, command_end);
        }
        if end.content.is_none() && !unsent.is_empty() {
            end.content = Some(vec![content::verbatim(&unsent)]);
        }
        vec![SessionUpdate::ToolCallUpdate(end)]
    }

    fn finish_terminal(
        self,
        mut end: ToolCallUpdate,
        mut unsent: String,
        command_end: CommandEnd,
    ) -> Vec<SessionUpdate> {
        let missing = self.output.missing_from(&command_end.whole_output);
        let mut updates = Vec::new();
        unsent += missing.after;
        if !unsent.is_empty() {
            updates.push(self.output_update(unsent));
        }
        let mut content = vec![terminal(&self.call.tool_call_id)];
        if !missing.before.is_empty() {
            // A terminal takes nothing in front of what it has.
            content.insert(0, content::verbatim(missing.before));
        }
        content.extend(end.content.take().unwrap_or_default());
        end.content = Some(content);
        let terminal_id = self.call.tool_call_id.to_string();
        TerminalExit { exit_code: command_end.exit_code, signal: None, terminal_id }.add_to(&mut end.meta);
        updates.push(SessionUpdate::ToolCallUpdate(end));
        updates
    }
}

fn terminal(id: &str) -> ToolCallContent {
    ToolCallContent::Terminal(Terminal::new(id.to_owned().into()))
}

fn mark_sub_agent(call: &mut ToolCall, sub_agent: Option<&str>) {
    let Some(label) = sub_agent else { return };
    call.title += " (sub-agent)";
    let mut facts = ToolCallFacts::read(&call.meta).unwrap_or_default();
    facts.sub_agent = Some(label.to_owned());
    facts.add_to(&mut call.meta);
}
