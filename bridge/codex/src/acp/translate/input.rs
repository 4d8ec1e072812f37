//! What the client sends, for Codex. An error is a sentence for the client.

use dexly_schema::{
    acp::{ContentBlock, EmbeddedResourceResource, McpServer},
    codex::UserInput,
};
use serde_json::{Map, Value, json};

use crate::app_server::Notice;

/// Starts the line that the `web-readonly` guard puts in front of a prompt.
pub const GUARDS_MARK: char = '\u{200b}';

pub struct Prompt {
    pub items: Vec<UserInput>,
    /// About what Codex cannot take.
    pub left_out: Vec<Notice>,
}

pub fn prompt(blocks: Vec<ContentBlock>) -> Result<Prompt, String> {
    let image =
        |mime_type: &str, data: &str| UserInput::Image { url: format!("data:{mime_type};base64,{data}"), detail: None };
    let (mut items, mut left_out) = (Vec::new(), Vec::new());
    for block in blocks {
        items.push(match block {
            ContentBlock::Text(block) => text(block.text),
            ContentBlock::Image(block) => image(&block.mime_type, &block.data),
            ContentBlock::ResourceLink(link) => text(format!("[{}]({})", link.name, link.uri)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents { uri, text: content, .. } => {
                    text(format!("<context ref={}>\n{content}\n</context>", json!(uri)))
                }
                EmbeddedResourceResource::BlobResourceContents { mime_type: Some(kind), blob, .. }
                    if kind.starts_with("image/") =>
                {
                    image(&kind, &blob)
                }
                EmbeddedResourceResource::BlobResourceContents { uri, .. } => {
                    let reason = "Codex takes no binary content but images, and got only its address".to_owned();
                    left_out.push(Notice::warning(format!("The content of {uri} was not sent"), Some(reason)));
                    text(format!("<context ref={}>(Its binary content was not sent.)</context>", json!(uri)))
                }
            },
            ContentBlock::Audio(_) => {
                left_out.push(Notice::warning("Codex takes no audio, so that was not sent", None));
                continue;
            }
        });
    }
    match (items.is_empty(), left_out.is_empty()) {
        (true, true) => Err("The prompt is empty.".into()),
        (true, false) => Err("Codex takes no audio. Send text.".into()),
        _ => Ok(Prompt { items, left_out }),
    }
}

pub fn text(text: String) -> UserInput {
    UserInput::Text { text, text_elements: Vec::new() }
}

pub fn first_text(items: &[UserInput]) -> Option<&str> {
    let mut texts = items
        .iter()
        .filter_map(|item| if let UserInput::Text { text, .. } = item { Some(text.as_str()) } else { None });
    texts.find(|text| !text.starts_with(GUARDS_MARK))
}

/// Config overrides that add `servers` to the user's own. Codex would merge two of one name, and so could send the
/// user's token for one to the address of the other.
pub fn mcp_config(servers: &Map<String, Value>, taken: &[String]) -> Map<String, Value> {
    let entry = |(name, settings): (&String, &Value)| {
        let mut free = name.clone();
        while taken.contains(&free) || (free != *name && servers.contains_key(&free)) {
            free += "_client";
        }
        (format!("mcp_servers.{free}"), settings.clone())
    };
    servers.iter().map(entry).collect()
}

/// Codex's settings for each of the client's MCP servers, by name.
pub fn mcp_servers(servers: &[McpServer]) -> Result<Map<String, Value>, String> {
    let mut config = Map::new();
    for server in servers {
        let pair = |name: &String, value: &String| (name.clone(), Value::from(value.as_str()));
        let (name, settings) = match server {
            McpServer::Http { name, url, headers, .. } => (
                name,
                json!({ "url": url, "http_headers": headers.iter().map(|header| pair(&header.name, &header.value)).collect::<Map<_, _>>() }),
            ),
            McpServer::Sse { name, .. } => {
                return Err(format!("Codex cannot reach the MCP server {name} over SSE. Use HTTP or stdio."));
            }
            McpServer::Stdio { name, command, args, env, .. } => (
                name,
                json!({ "command": command, "args": args, "env": env.iter().map(|item| pair(&item.name, &item.value)).collect::<Map<_, _>>() }),
            ),
        };
        // Codex allows only these characters, and a dot would start another key.
        let plain = name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
        if plain.is_empty() || config.insert(plain, settings).is_some() {
            return Err(format!("The MCP server \"{name}\" needs a name of its own, in letters, digits, - and _."));
        }
    }
    Ok(config)
}
