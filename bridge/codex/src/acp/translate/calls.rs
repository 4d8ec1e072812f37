//! The tool calls that the client shows as running.

use std::{collections::BTreeMap, time::Instant};

use dexly_schema::{
    acp::{SessionUpdate, Terminal, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind},
    codex::ThreadItem,
};
use serde_json::{Map, Value, json};

use super::{content, item, meta::meta, output::Output};

#[derive(Default)]
pub struct Calls {
    pub cwd: String,
    has_terminals: bool,
    open: BTreeMap<String, Open>,
}

struct Open {
    /// As it was announced.
    call: ToolCall,
    output: Output,
}

impl Calls {
    pub fn new(cwd: &str, has_terminals: bool) -> Self {
        Self { cwd: cwd.to_owned(), has_terminals, open: BTreeMap::new() }
    }

    pub fn get(&self, id: &str) -> Option<&ToolCall> {
        self.open.get(id).map(|open| &open.call)
    }

    pub fn has_open_call(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn start(&mut self, item: ThreadItem, sub_agent: Option<&str>) -> Option<SessionUpdate> {
        let is_terminal = self.has_terminals && matches!(item, ThreadItem::CommandExecution { .. });
        let mut call = credited(item::tool_call(item, false, &self.cwd)?, sub_agent);
        if is_terminal {
            let info = json!({ "terminal_id": call.tool_call_id, "cwd": json!(call.raw_input)["cwd"] });
            call.meta.get_or_insert_default().insert("terminal_info".into(), info);
            call.content = vec![terminal(&call.tool_call_id)];
        }
        self.announce(call, is_terminal)
    }

    pub fn start_sub_agent(&mut self, id: String, label: &str) -> Option<SessionUpdate> {
        let call = ToolCall {
            kind: Some(ToolKind::Other),
            status: Some(ToolCallStatus::InProgress),
            ..ToolCall::new(format!("Sub-agent: {label}"), id.into())
        };
        self.announce(call, false)
    }

    fn announce(&mut self, call: ToolCall, is_terminal: bool) -> Option<SessionUpdate> {
        let id = call.tool_call_id.to_string();
        let is_new = !self.open.contains_key(&id);
        self.open.entry(id).or_insert_with(|| Open { call: call.clone(), output: Output::new(is_terminal) });
        is_new.then_some(SessionUpdate::ToolCall(call))
    }

    pub fn output(&mut self, id: &str, delta: &str, now: Instant) -> Option<SessionUpdate> {
        let open = self.open.get_mut(id)?;
        open.output.push(delta);
        open.output.take_due(now).map(|news| SessionUpdate::ToolCallUpdate(open.show(&news)))
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.open.values().filter_map(|open| open.output.next_due()).min()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<SessionUpdate> {
        let due = self.open.values_mut().filter_map(|open| open.output.take_due(now).map(|news| open.show(&news)));
        due.map(SessionUpdate::ToolCallUpdate).collect()
    }

    pub fn progress(&self, id: &str, message: String) -> Option<SessionUpdate> {
        let update = ToolCallUpdate { content: Some(vec![content::text(message)]), ..self.open.get(id)?.blank() };
        Some(SessionUpdate::ToolCallUpdate(update))
    }

    pub fn complete(&mut self, mut item: ThreadItem, sub_agent: Option<&str>) -> Vec<SessionUpdate> {
        let mut whole_output = String::new();
        if let ThreadItem::CommandExecution { id, aggregated_output, .. } = &mut item
            && self.open.get(id).is_some_and(|open| open.output.is_terminal())
        {
            whole_output = aggregated_output.take().unwrap_or_default();
        }
        let Some(call) = item::tool_call(item, true, &self.cwd) else { return Vec::new() };
        let call = credited(call, sub_agent);
        let Some(open) = self.open.remove(&*call.tool_call_id) else { return vec![SessionUpdate::ToolCall(call)] };
        let end = ToolCallUpdate {
            title: Some(call.title),
            locations: (call.locations != open.call.locations).then_some(call.locations),
            status: call.status,
            content: (!call.content.is_empty()).then_some(call.content),
            raw_output: call.raw_output,
            ..open.blank()
        };
        open.finish(end, &whole_output)
    }

    /// For what has no item of its own to end it.
    pub fn end(&mut self, id: &str, status: ToolCallStatus, words: String) -> Vec<SessionUpdate> {
        let Some(open) = self.open.remove(id) else { return Vec::new() };
        let content = (!words.is_empty()).then(|| vec![content::text(words)]);
        let end = ToolCallUpdate { status: Some(status), content, ..open.blank() };
        open.finish(end, "")
    }
}

impl Open {
    fn blank(&self) -> ToolCallUpdate {
        ToolCallUpdate::new(self.call.tool_call_id.clone())
    }

    fn show(&self, output: &str) -> ToolCallUpdate {
        if self.output.is_terminal() {
            ToolCallUpdate { meta: self.terminal_meta("terminal_output", json!({ "data": output })), ..self.blank() }
        } else {
            ToolCallUpdate { content: Some(vec![content::verbatim(output)]), ..self.blank() }
        }
    }

    fn terminal_meta(&self, key: &str, mut fields: Value) -> Option<Map<String, Value>> {
        fields["terminal_id"] = json!(self.call.tool_call_id);
        Some(Map::from_iter([(key.to_owned(), fields)]))
    }

    /// With the output that the client has not had.
    fn finish(mut self, mut end: ToolCallUpdate, whole_output: &str) -> Vec<SessionUpdate> {
        let mut news = self.output.take().unwrap_or_default();
        if !self.output.is_terminal() {
            end.content = end.content.or_else(|| self.show(&news).content.filter(|_| !news.is_empty()));
            return vec![SessionUpdate::ToolCallUpdate(end)];
        }
        let (before, after) = self.output.missing_from(whole_output);
        news += after;
        // A terminal takes nothing in front of what it has.
        let before = (!before.is_empty()).then(|| content::verbatim(before));
        end.content = Some(before.into_iter().chain([terminal(&self.call.tool_call_id)]).collect());
        let exit = json!({ "exit_code": json!(end.raw_output)["exitCode"], "signal": null });
        end.meta = self.terminal_meta("terminal_exit", exit);
        let last_output = (!news.is_empty()).then(|| self.show(&news));
        last_output.into_iter().chain([end]).map(SessionUpdate::ToolCallUpdate).collect()
    }
}

fn terminal(id: &str) -> ToolCallContent {
    ToolCallContent::Terminal(Terminal::new(id.to_owned().into()))
}

fn credited(call: ToolCall, sub_agent: Option<&str>) -> ToolCall {
    let Some(label) = sub_agent else { return call };
    ToolCall { title: format!("{} (sub-agent)", call.title), meta: meta(json!({ "subAgent": label })), ..call }
}
