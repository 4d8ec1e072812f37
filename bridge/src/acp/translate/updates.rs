//! A turn's events, and a thread's history, as ACP session updates.

use std::collections::{BTreeMap, HashSet};

use dexly_schema::{
    acp::{
        ContentBlock, ContentChunk, ImageContent, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate,
        TextContent, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate, UsageUpdate,
    },
    codex::{ThreadItem, TurnPlanStep, TurnPlanStepStatus, UserInput},
};
use serde_json::json;

use super::{meta::meta, tool_call};
use crate::codex::Event;

/// ACP replaces a tool call's content, so sending all output at each step would be quadratic. The end has all of it.
const LIVE_OUTPUT_LIMIT: usize = 4 * 1024;

#[derive(Default)]
pub struct Updates {
    /// Messages and thoughts that have come as deltas, and so are not sent again whole.
    streamed: HashSet<String>,
    open_calls: BTreeMap<String, OpenCall>,
}

struct OpenCall {
    first_content: Vec<ToolCallContent>,
    end_of_output: String,
}

impl Updates {
    pub fn translate(&mut self, event: Event) -> Option<SessionUpdate> {
        match event {
            Event::Text { item_id, delta } => Some(SessionUpdate::AgentMessageChunk(self.stream(item_id, delta))),
            Event::Reasoning { item_id, delta } => Some(SessionUpdate::AgentThoughtChunk(self.stream(item_id, delta))),
            Event::Output { item_id, delta } => {
                let output = &mut self.open_calls.get_mut(&item_id)?.end_of_output;
                output.push_str(&delta);
                output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_LIMIT)));
                Some(new_content(item_id, tool_call::output_content(output)))
            }
            Event::Progress { item_id, message } => {
                self.open_calls.contains_key(&item_id).then(|| new_content(item_id, tool_call::text_content(message)))
            }
            Event::Started(item) => {
                let call = tool_call::from_item(item, false)?;
                let open = OpenCall { first_content: call.content.clone(), end_of_output: String::new() };
                self.open_calls.insert(call.tool_call_id.to_string(), open);
                Some(SessionUpdate::ToolCall(call))
            }
            Event::Completed(item) => self.complete(item),
            Event::Plan(steps) => Some(SessionUpdate::Plan(Plan::new(steps.into_iter().map(plan_entry).collect()))),
            Event::Usage(usage) => {
                let (size, used) =
                    (usage.model_context_window?.try_into().ok()?, usage.last.total_tokens.try_into().ok()?);
                Some(SessionUpdate::UsageUpdate(UsageUpdate {
                    meta: meta(json!({ "tokens": usage.last })),
                    ..UsageUpdate::new(size, used)
                }))
            }
        }
    }

    /// What an open tool call showed when it began.
    pub fn first_content(&self, item_id: &str) -> Option<Vec<ToolCallContent>> {
        self.open_calls.get(item_id).map(|call| call.first_content.clone())
    }

    /// Ends the tool calls of a turn that did not finish, so that no client shows them running for ever.
    pub fn abandon(&mut self) -> Vec<SessionUpdate> {
        let fail =
            |id: String| ToolCallUpdate { status: Some(ToolCallStatus::Failed), ..ToolCallUpdate::new(id.into()) };
        std::mem::take(&mut self.open_calls).into_keys().map(fail).map(SessionUpdate::ToolCallUpdate).collect()
    }

    fn stream(&mut self, item_id: String, text: String) -> ContentChunk {
        self.streamed.insert(item_id.clone());
        chunk(item_id, ContentBlock::Text(TextContent::new(text)))
    }

    fn complete(&mut self, item: ThreadItem) -> Option<SessionUpdate> {
        let (id, text, wrap): (_, _, fn(ContentChunk) -> SessionUpdate) = match item {
            ThreadItem::AgentMessage { id, text, .. } | ThreadItem::Plan { id, text } => {
                (id, text, SessionUpdate::AgentMessageChunk)
            }
            ThreadItem::Reasoning { id, summary, content } => {
                (id, if summary.is_empty() { content } else { summary }.join("\n\n"), SessionUpdate::AgentThoughtChunk)
            }
            item => {
                let call = tool_call::from_item(item, true)?;
                return Some(if self.open_calls.remove(&*call.tool_call_id).is_some() {
                    finished(call)
                } else {
                    SessionUpdate::ToolCall(call)
                });
            }
        };
        (!self.streamed.remove(&id) && !text.is_empty())
            .then(|| wrap(chunk(id, ContentBlock::Text(TextContent::new(text)))))
    }
}

pub fn history(item: ThreadItem) -> Vec<SessionUpdate> {
    let ThreadItem::UserMessage { id, content, .. } = item else {
        return Updates::default().complete(item).into_iter().collect();
    };
    let blocks = content.into_iter().filter_map(|input| match input {
        UserInput::Text { text, .. } => Some(ContentBlock::Text(TextContent::new(text))),
        UserInput::Image { url, .. } => {
            let (mime_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
            Some(ContentBlock::Image(ImageContent::new(data.to_owned(), mime_type.to_owned())))
        }
        _ => None,
    });
    blocks.map(|block| SessionUpdate::UserMessageChunk(chunk(id.clone(), block))).collect()
}

fn chunk(item_id: String, content: ContentBlock) -> ContentChunk {
    ContentChunk { message_id: Some(item_id.into()), ..ContentChunk::new(content) }
}

fn new_content(item_id: String, content: ToolCallContent) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate {
        content: Some(vec![content]),
        ..ToolCallUpdate::new(item_id.into())
    })
}

fn finished(ToolCall { tool_call_id, title, status, content, raw_output, .. }: ToolCall) -> SessionUpdate {
    let content = (!content.is_empty()).then_some(content);
    SessionUpdate::ToolCallUpdate(ToolCallUpdate {
        title: Some(title),
        status,
        content,
        raw_output,
        ..ToolCallUpdate::new(tool_call_id)
    })
}

fn plan_entry(TurnPlanStep { status, step }: TurnPlanStep) -> PlanEntry {
    let status = match status {
        TurnPlanStepStatus::Completed => PlanEntryStatus::Completed,
        TurnPlanStepStatus::InProgress => PlanEntryStatus::InProgress,
        _ => PlanEntryStatus::Pending,
    };
    PlanEntry::new(step, PlanEntryPriority::Medium, status)
}
