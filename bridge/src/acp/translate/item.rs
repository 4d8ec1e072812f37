//! Codex's items as ACP tool calls.

use dexly_schema::{
    acp::{
        Content, ContentBlock, Diff, TextContent, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolKind,
    },
    codex::{FileUpdateChange, PatchChangeKind, ThreadItem},
};
use serde::Serialize;
use serde_json::json;

use crate::codex::touched_paths;

pub fn text_content(text: String) -> ToolCallContent {
    ToolCallContent::Content(Content::new(ContentBlock::Text(TextContent::new(text))))
}

/// Clients render text as Markdown. The fence is longer than any run of backticks inside it.
pub fn output_content(output: &str) -> ToolCallContent {
    let longest = output.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    text_content(format!("{fence}\n{}\n{fence}", output.trim_end_matches('\n')))
}

/// `None` for an item that is no tool call.
pub fn from_item(item: ThreadItem, is_done: bool) -> Option<ToolCall> {
    let call = |id: String, kind, title, status| ToolCall {
        kind: Some(kind),
        status: Some(status),
        ..ToolCall::new(title, id.into())
    };
    let plain_status = if is_done { ToolCallStatus::Completed } else { ToolCallStatus::InProgress };
    Some(match item {
        ThreadItem::CommandExecution { id, command, cwd, aggregated_output: output, exit_code, status, .. } => {
            ToolCall {
                raw_input: Some(json!({ "command": command, "cwd": cwd })),
                raw_output: is_done.then(|| json!({ "output": output, "exitCode": exit_code, "status": status })),
                content: output
                    .iter()
                    .filter(|output| !output.is_empty())
                    .map(|output| output_content(output))
                    .collect(),
                ..call(id, ToolKind::Execute, command, status_of(status, plain_status))
            }
        }
        ThreadItem::FileChange { id, changes, status } => {
            let paths: Vec<_> = changes.iter().flat_map(touched_paths).cloned().collect();
            ToolCall {
                raw_output: is_done.then(|| json!({ "status": status })),
                content: changes.into_iter().flat_map(diffs).map(ToolCallContent::Diff).collect(),
                locations: paths.iter().cloned().map(ToolCallLocation::new).collect(),
                ..call(id, ToolKind::Edit, format!("Edit {}", paths.join(", ")), status_of(status, plain_status))
            }
        }
        ThreadItem::McpToolCall { id, server, tool, arguments, result, error, status, .. } => {
            let blocks = result
                .iter()
                .flat_map(|result| &result.content)
                .filter_map(|block| serde_json::from_value(block.clone()).ok());
            let content = blocks
                .map(|block| ToolCallContent::Content(Content::new(block)))
                .chain(error.map(|error| text_content(error.message)));
            ToolCall {
                raw_input: Some(arguments),
                content: content.collect(),
                ..call(id, ToolKind::Other, format!("{server}.{tool}"), status_of(status, plain_status))
            }
        }
        ThreadItem::WebSearch { id, query, .. } => ToolCall {
            raw_input: Some(json!({ "query": query })),
            ..call(id, ToolKind::Search, format!("Search the web: {query}"), plain_status)
        },
        ThreadItem::ImageView { id, path } => call(id, ToolKind::Read, format!("View {}", *path), plain_status),
        ThreadItem::CollabAgentToolCall { id, tool, prompt, status, .. } => ToolCall {
            raw_input: Some(json!({ "tool": tool, "prompt": prompt })),
            ..call(id, ToolKind::Other, "Work with a sub-agent".to_owned(), status_of(status, plain_status))
        },
        ThreadItem::ContextCompaction { id } => {
            call(id, ToolKind::Think, "Compact the conversation".to_owned(), plain_status)
        }
        _ => return None,
    })
}

/// Each kind of item has its own status type, with the same words.
fn status_of(status: impl Serialize, otherwise: ToolCallStatus) -> ToolCallStatus {
    match json!(status).as_str() {
        Some("failed" | "declined") => ToolCallStatus::Failed,
        _ => otherwise,
    }
}

/// Codex gives the whole text of an added or deleted file, and a unified diff of a changed one: one `Diff` for each hunk.
fn diffs(FileUpdateChange { path, kind, diff }: FileUpdateChange) -> Vec<Diff> {
    let (path, hunks) = match kind {
        PatchChangeKind::Add => return vec![Diff::new(diff, path)],
        PatchChangeKind::Delete => (path, vec![[diff, String::new()]]),
        PatchChangeKind::Update { move_path } => (move_path.unwrap_or(path), hunks(&diff)),
        PatchChangeKind::Unrecognized(_) => (path, hunks(&diff)),
    };
    hunks.into_iter().map(|[old, new]| Diff { old_text: Some(old), ..Diff::new(new, path.clone()) }).collect()
}

fn hunks(diff: &str) -> Vec<[String; 2]> {
    let (mut hunks, mut sides) = (Vec::<[String; 2]>::new(), 0..0);
    for line in diff.split_inclusive('\n') {
        let (mark, text) = line.split_at_checked(1).unwrap_or_default();
        if mark == "@" {
            hunks.push(Default::default());
        }
        let Some(hunk) = hunks.last_mut() else { continue };
        if mark == "\\" {
            // "No newline at end of file", about the line before.
            hunk[sides.clone()].iter_mut().for_each(|side| side.truncate(side.trim_end_matches('\n').len()));
            continue;
        }
        sides = match mark {
            " " => 0..2,
            "-" => 0..1,
            "+" => 1..2,
            _ => 0..0,
        };
        hunk[sides.clone()].iter_mut().for_each(|side| side.push_str(text));
    }
    hunks
}
