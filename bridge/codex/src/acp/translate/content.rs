//! Text as a tool call's content, and paths as a person reads them.

use std::path::Path;

use dexly_schema::acp::{Content, ContentBlock, TextContent, ToolCallContent};

pub fn text(text: String) -> ToolCallContent {
    ToolCallContent::Content(Content::new(ContentBlock::Text(TextContent::new(text))))
}

/// Clients render text as Markdown. The fence is longer than any run of backticks inside it.
pub fn verbatim(output: &str) -> ToolCallContent {
    let longest = output.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    text(format!("{fence}\n{}\n{fence}", output.trim_end_matches('\n')))
}

/// Relative if it lies in the session's folder.
pub fn short_path<'a>(path: &'a str, cwd: &str) -> &'a str {
    match Path::new(path).strip_prefix(cwd).ok().and_then(Path::to_str) {
        Some("") => ".",
        relative => relative.unwrap_or(path),
    }
}
