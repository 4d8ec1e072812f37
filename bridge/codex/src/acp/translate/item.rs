//! Codex's items as ACP tool calls.

use dexly_schema::{
    acp::{Content, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolKind},
    codex::{CollabAgentTool, CommandExecutionStatus, DynamicToolCallOutputContentItem, ThreadItem},
    extensions::{CommandInput, CommandOutput, FileChangeOutput, StopCause, SubAgentInput, WebSearchInput},
    to_json,
};
use serde::Serialize;
use serde_json::Value;

use super::{
    command,
    content::{self, short_path},
    patch, stop,
};
use crate::app_server::{KILLED, Overwritten};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Started,
    Ended,
}

/// `None` for an item that is no tool call.
pub fn tool_call(mut item: ThreadItem, stage: Stage, overwritten: &[Overwritten], cwd: &str) -> Option<ToolCall> {
    clear_false_kill(&mut item);
    let is_done = stage == Stage::Ended;
    let plain_status = if is_done { ToolCallStatus::Completed } else { ToolCallStatus::InProgress };
    let call = |id: String, kind, title| ToolCall {
        kind: Some(kind),
        status: Some(plain_status),
        ..ToolCall::new(title, id.into())
    };
    Some(match item {
        ThreadItem::CommandExecution {
            id,
            command,
            command_actions,
            cwd: folder,
            aggregated_output,
            exit_code,
            status,
            ..
        } => {
            let command::Description { kind, title, locations } = command::describe(&command, &command_actions, cwd);
            let output = aggregated_output.filter(|output| !output.is_empty());
            // In a thread's history, a command that ended with its Codex is still in progress.
            let was_stopped = is_done && (exit_code == Some(KILLED) || status == CommandExecutionStatus::InProgress);
            let status = if was_stopped { CommandExecutionStatus::Failed } else { status };
            let exit_code = exit_code.filter(|_| !was_stopped);
            let stopped = was_stopped.then_some(StopCause::Unknown);
            ToolCall {
                meta: stopped.and_then(stop::meta),
                raw_input: Some(to_json(&CommandInput { command, cwd: folder.into() })),
                raw_output: is_done.then(|| to_json(&CommandOutput { exit_code, status })),
                content: output
                    .as_deref()
                    .map(content::verbatim)
                    .into_iter()
                    .chain(stopped.map(stop::content))
                    .collect(),
                locations,
                status: status_of(status, plain_status),
                ..call(id, kind, title)
            }
        }
        ThreadItem::FileChange { id, changes, status } => ToolCall {
            raw_output: is_done.then(|| to_json(&FileChangeOutput { status })),
            status: status_of(status, plain_status),
            ..patch::call(id, changes, overwritten, cwd)
        },
        ThreadItem::McpToolCall { id, server, tool, arguments, result, error, status, .. } => {
            let blocks = result.into_iter().flat_map(|result| result.content).map(mcp_content);
            ToolCall {
                raw_input: Some(arguments),
                content: blocks.chain(error.map(|error| content::text(error.message))).collect(),
                status: status_of(status, plain_status),
                ..call(id, ToolKind::Other, format!("{server}.{tool}"))
            }
        }
        ThreadItem::DynamicToolCall { id, tool, arguments, content_items, status, .. } => {
            let subject = arguments["pattern"].as_str().or(arguments["filePath"].as_str()).unwrap_or_default();
            let begun = match tool.as_str() {
                "read" => call(id, ToolKind::Read, format!("Read {subject}")),
                "look" => call(id, ToolKind::Read, "Look at the tab".to_owned()),
                "logs" => call(id, ToolKind::Read, "Read the tab's logs".to_owned()),
                "screenshot" => call(id, ToolKind::Read, "Take a screenshot of the tab".to_owned()),
                _ => call(id, ToolKind::Search, format!("Search for {subject}")),
            };
            let texts = content_items.into_iter().flatten().filter_map(|item| match item {
                DynamicToolCallOutputContentItem::InputText { text } => Some(content::verbatim(&text)),
                _ => None,
            });
            ToolCall {
                raw_input: Some(arguments),
                content: texts.collect(),
                status: status_of(status, plain_status),
                ..begun
            }
        }
        ThreadItem::WebSearch { id, query, .. } => ToolCall {
            raw_input: Some(to_json(&WebSearchInput { query: query.clone() })),
            ..call(id, ToolKind::Search, format!("Search the web: {query}"))
        },
        ThreadItem::ImageView { id, path } => ToolCall {
            locations: vec![ToolCallLocation::new(path.to_string())],
            ..call(id, ToolKind::Read, format!("View {}", short_path(&path, cwd)))
        },
        ThreadItem::ImageGeneration { id, revised_prompt, saved_path } => ToolCall {
            content: revised_prompt.map(content::text).into_iter().collect(),
            locations: saved_path.map(|path| ToolCallLocation::new(path.into())).into_iter().collect(),
            ..call(id, ToolKind::Other, "Generate an image".to_owned())
        },
        ThreadItem::CollabAgentToolCall { id, tool, prompt, status, .. } => {
            let title = match tool {
                CollabAgentTool::SpawnAgent => "Start a sub-agent",
                CollabAgentTool::SendInput => "Write to a sub-agent",
                CollabAgentTool::Wait => "Wait for sub-agents",
                CollabAgentTool::CloseAgent => "Close a sub-agent",
                _ => "Work with a sub-agent",
            };
            ToolCall {
                raw_input: Some(to_json(&SubAgentInput { prompt })),
                status: status_of(status, plain_status),
                ..call(id, ToolKind::Other, title.to_owned())
            }
        }
        ThreadItem::Sleep { id, duration_ms } => {
            call(id, ToolKind::Other, format!("Wait for {} s", duration_ms.div_ceil(1000)))
        }
        ThreadItem::EnteredReviewMode { id, review } => call(id, ToolKind::Think, format!("Review {review}")),
        ThreadItem::ContextCompaction { id } => call(id, ToolKind::Think, "Compact the conversation".to_owned()),
        _ => return None,
    })
}

/// Codex 0.177.4 gives a command that cannot start the exit code of one that was killed.
pub fn clear_false_kill(item: &mut ThreadItem) {
    if let ThreadItem::CommandExecution { exit_code, aggregated_output: Some(output), .. } = item
        && output.starts_with("Failed to create unified exec process")
    {
        exit_code.take_if(|code| *code == KILLED);
    }
}

/// ACP's blocks are MCP's. Any other is shown as it is.
fn mcp_content(block: Value) -> ToolCallContent {
    match serde_json::from_value(block.clone()) {
        Ok(block) => ToolCallContent::Content(Content::new(block)),
        Err(_) => content::verbatim(&block.to_string()),
    }
}

/// Each kind of item has its own status type, with the same words.
fn status_of(status: impl Serialize, otherwise: ToolCallStatus) -> Option<ToolCallStatus> {
    Some(match to_json(&status).as_str() {
        Some("failed" | "declined" | "interrupted") => ToolCallStatus::Failed,
        // It ended with its Codex.
        Some("inProgress") if otherwise == ToolCallStatus::Completed => ToolCallStatus::Failed,
        _ => otherwise,
    })
}
